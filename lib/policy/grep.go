package policy

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentutils/lib/safefile"
)

// plainGlobs returns the globs if all are ones that we match as the program does, and otherwise none.
func plainGlobs(globs []word) []string {
	var plain []string
	for _, glob := range globs {
		head, rest, braced := strings.Cut(glob.text, "{")
		choices, tail, _ := strings.Cut(rest, "}")
		if !glob.known || glob.text == "" || strings.ContainsAny(head+choices+tail, `/\[{}!`) {
			return nil
		}
		if plain = append(plain, glob.text); braced {
			for choice := range strings.SplitSeq(choices, ",") {
				plain = append(plain, head+choice+tail)
			}
		}
	}
	return plain
}

// searchOperands splits the operands of grep and its like into patterns and paths.
func searchOperands(parsed arguments) (needles []string, paths []word) {
	patterns, paths := parsed.values("-e --regexp"), parsed.operands
	if len(patterns) == 0 && len(paths) > 0 {
		if patterns = paths[:1]; paths[0].under == nil { // which may be the pattern and the files at once
			paths = paths[1:]
		}
	}
	if parsed.has("-v --invert-match") {
		return nil, paths
	}
	return needlesOf(patterns), paths
}

func (in *inspection) searchAll(t tree, roots []word) {
	for _, root := range roots {
		one := t
		if one.dir, one.root = in.dir, root; root.under != nil {
			one = *root.under
			one.needles = t.needles
			if t.recursive { // find may hand it a folder, whatever the names in that
				one.include, one.follows = nil, true
			}
		}
		in.touches = append(in.touches, func() {
			if t.recursive || root.under != nil {
				in.walker.search(one)
			} else {
				in.walker.path(in.dir, root, reads)
			}
		})
	}
}

const (
	searchShort = "A:B:C:e:m:FHPabcilnoqsvwx"
	searchLong  = "after-context= before-context= context= regexp= max-count= fixed-strings with-filename no-filename text count ignore-case " +
		"files-with-matches files-without-match line-number only-matching quiet invert-match word-regexp line-regexp null no-messages version "
)

func grep(in *inspection) string {
	parsed, objection := in.parse(flags{short: searchShort + "EGILRZhr" + digits,
		long: searchLong + "color colour extended-regexp perl-regexp recursive line-buffered binary-files= include= exclude= exclude-dir="})
	needles, paths := searchOperands(parsed)
	t := tree{needles: needles, recursive: parsed.has("-r -R --recursive"), follows: parsed.has("-R"), skip: literalGlobs(parsed.values("--exclude-dir"))}
	// With both kinds, their order decides.
	if includes, excludes := parsed.values("--include"), parsed.values("--exclude"); len(excludes) == 0 {
		t.include = plainGlobs(includes)
	} else if len(includes) == 0 {
		t.exclude = literalGlobs(excludes)
	}
	if t.recursive {
		paths = orHere(paths)
	}
	in.searchAll(t, paths)
	return objection
}

// literalGlobs returns the globs that surely exclude what we think they do.
func literalGlobs(globs []word) []string {
	var plain []string
	for _, glob := range globs {
		if glob.known && !strings.ContainsAny(glob.text, `/\[{`) {
			plain = append(plain, glob.text)
		}
	}
	return plain
}

// ripgrep is taken to read ignored files too.
func ripgrep(in *inspection) string {
	parsed, objection := in.parse(flags{short: searchShort + "0ILNSUu.g:t:T:M:j:r:d:",
		long: searchLong + "color= glob= type= type-not= hidden no-ignore no-ignore-vcs smart-case case-sensitive heading no-heading no-line-number " +
			"column vimgrep json multiline multiline-dotall pcre2 max-columns= max-depth= max-filesize= replace= sort= stats trim count-matches files type-list follow"})
	if parsed.has("--files --type-list") {
		in.touch(lists, orHere(parsed.operands)...)
		if parsed.has("-L --follow") {
			return "--follow"
		}
		return objection
	}
	needles, paths := searchOperands(parsed)
	t := tree{needles: needles, recursive: true, follows: parsed.has("-L --follow")}
	globs := parsed.values("-g --glob")
	if t.include = plainGlobs(globs); !slices.ContainsFunc(globs, func(g word) bool { return !g.known || !strings.HasPrefix(g.text, "!") }) {
		for _, glob := range literalGlobs(globs) {
			t.exclude = append(t.exclude, glob[1:])
		}
		t.skip = t.exclude
	}
	if len(globs) == 0 {
		t.include = typeGlobs(parsed.values("-t --type"))
	}
	t.skipsHidden = !parsed.has("-u -. --hidden -t --type") && objection == "" && os.Getenv("RIPGREP_CONFIG_PATH") == "" && len(in.settings) == 0 &&
		!slices.ContainsFunc(globs, func(g word) bool { return !g.known || !strings.HasPrefix(g.text, "!") })
	in.searchAll(t, orHere(paths))
	return objection
}

// mayUnhide reports whether an ignore file could make ripgrep read a hidden name, as "!.env" does.
func mayUnhide(file string) bool {
	for dir := file; dir != "/"; {
		dir = filepath.Dir(dir)
		for name := range strings.FieldsSeq(".gitignore .ignore .rgignore .git/info/exclude") {
			if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
				continue
			}
			text, err := safefile.ReadText(filepath.Join(dir, name), maxSecretBytes)
			if err != nil {
				return true
			}
			for line := range strings.Lines(text) {
				glob, negated := strings.CutPrefix(strings.TrimSpace(line), "!")
				if negated && (strings.ContainsAny(glob, `[{\`) || matchesAny([]string{filepath.Base(glob)}, filepath.Base(file))) {
					return true
				}
			}
		}
	}
	return false
}

// typeGlobs stands in for ripgrep's types of source code. No secret has such a name unless its folder makes it one.
func typeGlobs(types []word) []string {
	var globs []string
	for _, name := range types {
		extensions := map[string]string{"go": "go", "py": "py pyi", "rust": "rs", "ts": "ts tsx cts mts", "js": "js jsx cjs mjs vue"}[name.text]
		if extensions == "" || !name.known {
			return nil
		}
		for extension := range strings.FieldsSeq(extensions) {
			globs = append(globs, "*."+extension)
		}
	}
	return globs
}

// diff reads the files in a folder even without -r.
func diff(in *inspection) string {
	parsed, objection := in.parse(flags{short: "abBcdiNpqrstuwyU:C:W:x:", long: "brief recursive unified color new-file side-by-side ignore-all-space strip-trailing-cr suppress-common-lines exclude="})
	if parsed.has("-q --brief") {
		in.touch(lists, parsed.operands...)
	} else {
		in.searchAll(tree{recursive: true, follows: true}, parsed.operands)
	}
	return objection
}
