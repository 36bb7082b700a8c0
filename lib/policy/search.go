package policy

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentutils/lib/config"
	"agentutils/lib/plaintext"
	"agentutils/lib/safefile"
)

const (
	maxSecretBytes = 1 << 20
	maxHits        = 4
	// dependencyFolders are large, and the keys in them are other people's test data.
	dependencyFolders = "node_modules .venv venv site-packages __pycache__ target"
)

// tree is the files below a folder that a command would read.
type tree struct {
	dir  string // where the command runs
	root word
	// include and exclude are globs on names; skip is for folders.
	include, exclude, skip []string
	// needles are texts of which a line must have one to be shown. Nil means that any line may be.
	needles   []string
	recursive bool
	// A command may open links to files, and also follow those to folders.
	opensLinks, follows bool
}

func (t tree) selects(file string) bool {
	return (len(t.include) == 0 || matchesAny(t.include, path.Base(file))) && !matchesAny(t.exclude, path.Base(file))
}

// search judges a command that reads a whole tree. A secret in it matters
// only if the command could print some of it, so that grep -r stays unasked in
// a project that has a .env file.
func (w *walker) search(t tree) {
	w.path(t.dir, t.root, reads)
	if !t.root.known || t.dir == "" && !path.IsAbs(t.root.text) || w.onlyDenialsMatter() && len(w.role.reading.Denylist) == 0 {
		return
	}
	root := resolve("/", from(t.dir, t.root.text))
	if !config.Within(w.places.workspace, root) && w.confined() && len(w.role.reading.Denylist) == 0 {
		return
	}
	before := len(w.findings)
	_ = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		if w.entries++; w.entries > maxEntries || w.ctx.Err() != nil {
			w.unknownFiles(reads, w.places.short(root)+" has too many files to check")
			return fs.SkipAll
		}
		switch {
		case err != nil || file == root: // the command cannot read it either
		case entry.IsDir() && matchesAny(t.skip, entry.Name()):
			return fs.SkipDir
		case entry.IsDir() && entry.Name() == ".git":
			if holdsCredentials(file + "/config") {
				w.searchFile(t, file+"/config")
			}
			return fs.SkipDir
		case entry.IsDir() && among(dependencyFolders, entry.Name()) && len(w.role.reading.Denylist) == 0:
			return fs.SkipDir
		case entry.Type()&fs.ModeSymlink != 0 && (t.follows || t.opensLinks):
			w.searchLink(t, root, file)
		case entry.Type().IsRegular():
			w.searchFile(t, file)
		}
		if len(w.findings) > before+10 && len(w.role.reading.Denylist) == 0 {
			return fs.SkipAll
		}
		return nil
	})
}

// onlyDenialsMatter reports whether a secret would be read unasked anyway, so that it is not worth looking for.
func (w *walker) onlyDenialsMatter() bool {
	return w.policy.AutoApproves() && !w.role.mustAsk(w.action.Call.Name)
}

func (w *walker) searchLink(t tree, root, link string) {
	target := resolve("/", link)
	if info, err := os.Stat(target); err == nil && info.IsDir() && t.follows && !config.Within(root, target) {
		w.unknownFiles(reads, "it follows the link "+w.places.short(link))
	} else if err == nil && !info.IsDir() && t.selects(link) {
		w.examinePath("/", link, reads)
	}
}

func (w *walker) searchFile(t tree, file string) {
	if !w.places.guarded(w.role, file) || !t.selects(file) {
		return
	}
	if w.places.denies(w.role.reading.Denylist, file) == "" && !w.places.couldShow(file, t.needles) {
		return
	}
	before := len(w.findings)
	w.examinePath("/", file, reads)
	w.explainSince(before, ", and the command would read it (the grep tool leaves such files out)")
}

// readText reads a small file, and never waits on a pipe.
func readText(name string) (string, error) {
	file, err := safefile.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return plaintext.Read(file, maxSecretBytes)
}

// holdsCredentials reports whether git's settings have a password in a URL, or a header to send.
func holdsCredentials(file string) bool {
	text, _ := readText(file)
	for line := range strings.Lines(strings.ToLower(text)) {
		if _, address, _ := strings.Cut(line, "http"); strings.Contains(address, "@") || containsAny(line, "extraheader token password") {
			return true
		}
	}
	return false
}

// couldShow reports whether a search could print a line of a secret file. After
// a few that could, all count as if they could: otherwise the verdicts on a
// series of guesses would spell out the secret.
func (p *places) couldShow(file string, needles []string) bool {
	if p.hits.Load() >= maxHits || needles == nil || p.isDatabase(file) {
		return true
	}
	text, err := readText(file)
	text = strings.ToLower(text)
	if err == nil && !slices.ContainsFunc(needles, func(needle string) bool { return strings.Contains(text, needle) }) || os.IsNotExist(err) {
		return false
	}
	p.hits.Add(1)
	return true
}

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, _ := path.Match(glob, name)
		return matched
	})
}

// needlesOf returns the literal text that each alternative of the patterns
// starts with, in any dialect of regular expressions, or nil if one has none.
func needlesOf(patterns []word) []string {
	var needles []string
	for _, pattern := range patterns {
		if !pattern.known {
			return nil
		}
		for alternative := range strings.SplitSeq(strings.ReplaceAll(pattern.text, "\n", "|"), "|") {
			for _, anchor := range []string{"^", `\s*`, `\b`, `\<`} {
				alternative = strings.TrimPrefix(alternative, anchor)
			}
			rest := strings.TrimLeftFunc(alternative, func(c rune) bool {
				return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || strings.ContainsRune(digits+` _-:="'/,@#<>`, c)
			})
			needle := alternative[:len(alternative)-len(rest)]
			if quantified := strings.TrimPrefix(rest, `\`); quantified != "" && strings.ContainsAny(quantified[:1], "*?+{") && needle != "" {
				needle = needle[:len(needle)-1]
			}
			if needle == "" {
				return nil
			}
			needles = append(needles, strings.ToLower(needle))
		}
	}
	return needles
}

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
		patterns, paths = paths[:1], paths[1:]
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

// ripgrep is taken to read hidden and ignored files too, since an ignore file can make it do so.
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
	in.searchAll(t, orHere(paths))
	return objection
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
