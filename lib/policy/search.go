package policy

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentutils/lib/config"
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
	// skipsHidden is set for ripgrep, unless its flags could bring in names that start with a dot.
	skipsHidden bool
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
		case t.skipsHidden && entry.Name()[0] == '.' && (entry.IsDir() || w.places.guarded(w.role, file)) && !mayUnhide(file):
			if entry.IsDir() {
				return fs.SkipDir
			}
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

// holdsCredentials reports whether git's settings have a password in a URL, or a header to send.
func holdsCredentials(file string) bool {
	text, _ := safefile.ReadText(file, maxSecretBytes)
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
	text, err := safefile.ReadText(file, maxSecretBytes)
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
