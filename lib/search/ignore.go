package search

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agentutils/lib/config"
	"agentutils/lib/safefile"
)

// rule is one line of a .gitignore.
type rule struct {
	glob     string
	ending   string // what every match ends with; most paths fail on this alone
	negated  bool
	dirOnly  bool
	anchored bool // matches the path below the file's folder, not just the name
}

// namedClasses spells out what git takes within brackets, as in [[:digit:]].
var namedClasses = strings.NewReplacer(
	"[:alpha:]", "a-zA-Z", "[:alnum:]", "a-zA-Z0-9", "[:lower:]", "a-z", "[:upper:]", "A-Z",
	"[:digit:]", "0-9", "[:xdigit:]", "0-9a-fA-F", "[:blank:]", " \t", "[:space:]", " \t\n\r",
)

func parseRule(line string) (r rule, ok bool) {
	r.glob = strings.TrimRight(line, " \n")
	if strings.HasSuffix(r.glob, `\`) && strings.HasPrefix(line[len(r.glob):], " ") {
		r.glob += " "
	}
	if strings.HasPrefix(r.glob, "#") {
		return rule{}, false
	}
	r.glob, r.negated = strings.CutPrefix(r.glob, "!")
	r.glob, r.dirOnly = strings.CutSuffix(r.glob, "/")
	r.anchored = strings.Contains(r.glob, "/")
	r.glob = strings.TrimPrefix(r.glob, "/")
	r.glob = namedClasses.Replace(r.glob)
	// For git, "a/**" does not match a itself, and braces are plain characters.
	if strings.HasSuffix(r.glob, "/**") {
		r.glob += "/*"
	}
	for _, brace := range []string{"{", "}"} {
		r.glob = strings.ReplaceAll(strings.ReplaceAll(r.glob, `\`+brace, brace), brace, `\`+brace)
	}
	r.ending = r.glob[strings.LastIndexAny(r.glob, `*?]\/`)+1:]
	return r, r.glob != "" && doublestar.ValidatePattern(r.glob)
}

// ignores is the rules of one file, and through parent those that it overrides. Nil ignores nothing.
type ignores struct {
	parent *ignores
	dir    string // absolute, with a final slash
	rules  []rule
}

// with adds the rules of a file, if it can be read, for the paths below dir.
func (ig *ignores) with(dir, path string) *ignores {
	text, err := safefile.ReadText(path, safefile.MaxBytes)
	if err != nil {
		return ig
	}
	added := &ignores{parent: ig, dir: dir}
	for line := range strings.Lines(text) {
		if r, ok := parseRule(line); ok {
			added.rules = append(added.rules, r)
		}
	}
	return added
}

// withGitignore adds a folder's own rules. Like git, it does not follow a link to them.
func (ig *ignores) withGitignore(dir string) *ignores {
	if _, err := os.Readlink(dir + ".gitignore"); err == nil {
		return ig
	}
	return ig.with(dir, dir+".gitignore")
}

func (ig *ignores) match(path string, isDir bool) bool {
	name := path[strings.LastIndexByte(path, '/')+1:]
	for ; ig != nil; ig = ig.parent {
		for _, r := range slices.Backward(ig.rules) {
			subject := name
			if r.anchored {
				subject = path[len(ig.dir):]
			}
			if (isDir || !r.dirOnly) && strings.HasSuffix(name, r.ending) && doublestar.MatchUnvalidated(r.glob, subject) {
				return !r.negated
			}
		}
	}
	return false
}

// repositoryIgnores returns the rules that hold in a repository before any .gitignore.
func repositoryIgnores(dir string) *ignores {
	var ig *ignores
	user := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config"))
	if filepath.IsAbs(user) {
		ig = ig.with(dir, user+"/git/ignore")
	}
	return ig.with(dir, dir+".git/info/exclude")
}

// inheritedIgnores returns the rules of the folders above root. Whoever names
// an ignored folder wants to see into it, so none of them apply there.
func inheritedIgnores(root string) *ignores {
	dirs := config.ProjectDirs(root)
	var ig *ignores
	for i, dir := range dirs[:len(dirs)-1] {
		dir = withSlash(dir)
		if i == 0 {
			ig = repositoryIgnores(dir)
		}
		if ig = ig.withGitignore(dir); ig.match(dirs[i+1], true) {
			return nil
		}
	}
	return ig
}

func withSlash(dir string) string { return strings.TrimSuffix(dir, "/") + "/" }
