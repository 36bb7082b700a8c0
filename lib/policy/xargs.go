package policy

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// fileList returns the word that stands for the output of a command that
// lists files, so that xargs after one can be judged. Otherwise it is unknown.
func (w *walker) fileList(producer, consumer *syntax.Stmt, s scope) word {
	next, simple := consumer.Cmd.(*syntax.CallExpr)
	if !simple || len(next.Args) == 0 || next.Args[0].Lit() != "xargs" || w.unsure || len(s.dirs) != 1 || s.dirs[0] == "" || !w.onlySilencesErrors(consumer) {
		return word{}
	}
	filtered := false
	for {
		pipe, piped := producer.Cmd.(*syntax.BinaryCmd)
		if !piped || pipe.Op != syntax.Pipe || len(producer.Redirs) > 0 || !picksLines(w.plainArguments(pipe.Y, s)) {
			break
		}
		producer, filtered = pipe.X, true
	}
	args := w.plainArguments(producer, s)
	if filtered && slices.ContainsFunc(args, func(a word) bool { return among("-print0 -z", a.text) }) {
		return word{} // grep would print a message in place of the names
	}
	files, ok := listedTree(args)
	if files.dir, files.opensLinks = s.dirs[0], true; !ok || !w.hasPlainNames(files) {
		return word{}
	}
	return word{text: "./", single: true, under: &files}
}

// plainArguments returns the words of a simple command if all are known, and otherwise none.
func (w *walker) plainArguments(stmt *syntax.Stmt, s scope) []word {
	call, simple := stmt.Cmd.(*syntax.CallExpr)
	if !simple || len(call.Assigns) > 0 || !w.onlySilencesErrors(stmt) {
		return nil
	}
	args := w.expandAll(call.Args, s)
	if slices.ContainsFunc(args, func(a word) bool { return !a.known }) {
		return nil
	}
	return args
}

// picksLines reports whether a command prints nothing but whole lines of its input.
func picksLines(args []word) bool {
	if len(args) == 0 {
		return false
	}
	short, filters := map[string]string{"head": "n:" + digits, "tail": "n:" + digits, "sort": "ru", "grep": "viwEF"}[args[0].text]
	parsed, objection := flags{short: short}.parse(args[1:], allowance{})
	patterns := 0
	if args[0].text == "grep" {
		patterns = 1
	}
	return filters && objection == "" && len(parsed.operands) == patterns && !slices.ContainsFunc(args, func(a word) bool { return a.pattern != "" })
}

// listedTree returns the files among which a command finds the names that it prints, if it prints nothing else.
func listedTree(args []word) (files tree, ok bool) {
	if len(args) < 2 {
		return files, false
	}
	switch args[0].text {
	case "find":
		in := &inspection{args: args}
		if slices.ContainsFunc(args, func(a word) bool { return among("-printf -ls -exec -execdir -ok -okdir", a.text) }) || find(in) != "" || len(in.found) != 1 {
			return files, false
		}
		return in.found[0], true
	case "git":
		return tree{root: known(".")}, args[1].text == "ls-files" &&
			!slices.ContainsFunc(args[2:], func(a word) bool { return isOption(a.text) && a.text != "-z" || containsAny(a.text, ".. : /") })
	case "grep":
		parsed, objection := flags{short: "rliwEF", long: "include= exclude-dir="}.parse(args[1:], allowance{})
		files, ok = searchedTree(parsed.operands, 1)
		files.include = plainGlobs(parsed.values("--include"))
		return files, ok && objection == "" && parsed.has("-r") && parsed.has("-l")
	case "rg":
		parsed, objection := flags{short: "liwFSg:t:", long: "files glob= type="}.parse(args[1:], allowance{})
		if files, ok = searchedTree(parsed.operands, 1); parsed.has("--files") {
			files, ok = searchedTree(parsed.operands, 0)
		}
		return files, ok && objection == "" && parsed.has("-l --files") && os.Getenv("RIPGREP_CONFIG_PATH") == ""
	}
	return files, false
}

// searchedTree returns the one folder that follows a number of patterns.
func searchedTree(operands []word, patterns int) (files tree, ok bool) {
	roots := orHere(operands[min(patterns, len(operands)):])
	return tree{root: roots[0]}, len(roots) == 1 && roots[0].text != "-" && !slices.ContainsFunc(operands, func(a word) bool { return a.pattern != "" })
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
