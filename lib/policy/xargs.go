package policy

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// fileList returns the word that stands for the output of a plain find or git
// ls-files, so that xargs after one can be judged. Otherwise it is unknown.
func (w *walker) fileList(producer, consumer *syntax.Stmt, s scope) word {
	call, simple := producer.Cmd.(*syntax.CallExpr)
	next, nextSimple := consumer.Cmd.(*syntax.CallExpr)
	if !simple || !nextSimple || len(next.Args) == 0 || next.Args[0].Lit() != "xargs" || w.unsure || len(s.dirs) != 1 || s.dirs[0] == "" ||
		len(call.Assigns) > 0 || !w.onlySilencesErrors(producer) || !w.onlySilencesErrors(consumer) {
		return word{}
	}
	args := w.expandAll(call.Args, s)
	if len(args) < 2 || slices.ContainsFunc(args, func(a word) bool { return !a.known }) {
		return word{}
	}
	files := tree{dir: s.dirs[0], root: known("."), opensLinks: true}
	has := func(list string) bool {
		return slices.ContainsFunc(args, func(a word) bool { return among(list, a.text) })
	}
	switch {
	case args[0].text == "find" && !has("-printf -ls -exec -execdir -ok -okdir"):
		in := &inspection{command: command{args: args}}
		if find(in) != "" || len(in.found) != 1 {
			return word{}
		}
		files.root, files.include = in.found[0].root, in.found[0].include
	case args[0].text == "git" && args[1].text == "ls-files":
		if slices.ContainsFunc(args[2:], func(a word) bool { return isOption(a.text) && a.text != "-z" || containsAny(a.text, ".. : /") }) {
			return word{}
		}
	default:
		return word{}
	}
	if !w.hasPlainNames(files) {
		return word{}
	}
	return word{text: "./", single: true, under: &files}
}

func (w *walker) onlySilencesErrors(stmt *syntax.Stmt) bool {
	return !slices.ContainsFunc(stmt.Redirs, func(r *syntax.Redirect) bool { return w.text(r) != "2>/dev/null" })
}

// hasPlainNames reports whether xargs would take each path below a folder for one file, and never for a flag.
func (w *walker) hasPlainNames(t tree) bool {
	const separators = " \t\n'\"\\"
	plain := t.root.text != "" && !strings.ContainsAny(t.root.text, separators)
	_ = filepath.WalkDir(resolve("/", from(t.dir, t.root.text)), func(file string, entry fs.DirEntry, err error) error {
		w.entries++
		odd := err == nil && (strings.ContainsAny(entry.Name(), separators) || entry.Name()[0] == '-') && (entry.IsDir() || t.selects(file))
		if plain = plain && !odd && w.entries <= maxEntries; !plain {
			return fs.SkipAll
		}
		return nil
	})
	return plain
}
