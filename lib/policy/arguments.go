package policy

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// path applies the rules for files to an argument.
func (w *walker) path(dir string, arg word, how use) {
	switch {
	case arg.under != nil && how == reads:
		w.search(*arg.under)
	case arg.under != nil && how == lists:
	case arg.known && (among("/dev/null /dev/stdout /dev/stderr", arg.text) || how != writes && among("/dev/stdin /dev/zero /dev/urandom", arg.text)):
	case arg.known && path.IsAbs(arg.text):
		w.examinePath("/", arg.text, how)
	case arg.known && dir != "":
		w.examinePath(w.realDir(dir), arg.text, how)
	default:
		w.unknownFiles(how, "a path is only known when it runs")
	}
}

func (w *walker) realDir(dir string) string {
	if dir == w.places.workspace {
		return dir
	}
	return resolve("/", dir)
}

// handledPaths applies the rules for files to whatever looks like one among the arguments of any program.
func (w *walker) handledPaths(c command) {
	for i, arg := range c.args[1:] {
		how := handles
		if among("rm rmdir unlink mv tee touch truncate shred chmod chown mkdir", c.name()) || among("cp ln install", c.name()) && i+2 == len(c.args) {
			how = writes
		} else if c.name() == "cp" {
			how = reads
		}
		if previous := c.args[i].text; isMessageFlag(previous) || among("--exclude --exclude-dir --ignore -path -name", previous) || strings.HasPrefix(arg.text, "--exclude") {
			continue
		}
		if !arg.known {
			if isURL := arg.single && (strings.HasPrefix(arg.text, "http://") || strings.HasPrefix(arg.text, "https://")); !isURL && c.name() != "kill" {
				w.path(c.dir, arg, how)
			}
			continue
		}
		w.handledFolder(c, i+1)
		_, value, _ := strings.Cut(arg.text, "=")
		if strings.HasPrefix(arg.text, "-") { // as in -o/etc/passwd
			arg.text = strings.TrimLeftFunc(arg.text, func(c rune) bool { return !strings.ContainsRune("/.=", c) })
		}
		for _, text := range []string{arg.text, value} {
			text = strings.TrimPrefix(text, "@")
			if text != "" && text[0] != '=' && (how == writes || w.looksLikePath(c.dir, text)) {
				w.path(c.dir, known(text), how)
			}
		}
	}
}

// handledFolder keeps a denylist from being passed by naming the folder around a file.
func (w *walker) handledFolder(c command, at int) {
	name, list := c.args[at].text, w.role.reading.Denylist
	if among("rm mv", c.name()) {
		list = slices.Concat(list, w.role.writing.Denylist)
	}
	if !among("rm mv cp tar zip rsync", c.name()) || name == "" || isOption(name) || c.dir == "" && !path.IsAbs(name) {
		return
	}
	if info, err := os.Stat(from(c.dir, name)); err != nil || !info.IsDir() {
		return
	}
	if among("cp mv", c.name()) && at == len(c.args)-1 && !slices.ContainsFunc(c.args, func(a word) bool { return spells(a.text, "-t") || spells(a.text, "--target-directory") }) {
		for _, source := range c.args[1:at] {
			if source.known && !isOption(source.text) {
				w.path(c.dir, known(name+"/"+path.Base(source.text)), writes)
			}
		}
		return
	}
	if len(list) == 0 {
		return
	}
	_ = filepath.WalkDir(resolve("/", from(c.dir, name)), func(file string, _ fs.DirEntry, _ error) error {
		if w.entries++; w.entries > maxEntries {
			w.note(evades, "%s has too many files to check against the denylist", name)
			return fs.SkipAll
		}
		if entry := w.places.denies(list, file); entry != "" {
			w.note(evades, "%s holds %s, which the denylist entry %q covers", name, w.places.short(file), entry)
			return fs.SkipAll
		}
		return nil
	})
}

func (w *walker) looksLikePath(dir, text string) bool {
	if dir == "" && !path.IsAbs(text) { // only a denylist makes it worth asking
		return len(w.role.writing.Denylist) > 0
	}
	if _, err := os.Lstat(from(dir, text)); err == nil {
		return true
	}
	if strings.ContainsAny(text, " \n") || strings.Contains(text, "://") {
		return false
	}
	if top, _, _ := strings.Cut(text[1:], "/"); text[0] == '/' {
		_, err := os.Lstat("/" + top)
		return err == nil
	}
	return text[0] == '.' || strings.Contains(text, "/")
}
