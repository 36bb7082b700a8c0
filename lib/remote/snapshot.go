package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentutils/lib/plaintext"
)

// minKeyBytes keeps a placeholder such as "ollama" from counting as a key.
const minKeyBytes = 12

// Secrets say which changes stay on their machine.
type Secrets struct {
	Hidden func(path string) bool
	Keys   []string
}

// snapshot is a checkout as git objects, less what has to stay.
type snapshot struct {
	head            string
	staged, working string // trees
	left            []change
}

// change is a line of git status.
type change struct {
	path             string
	committed        bool
	staged, unstaged bool
	mode, blob       string // in the index, if staged
	stays            string // why it is left out
}

// snapshot touches neither the files nor the index, and stores nothing of what it leaves out.
func (r repository) snapshot(ctx context.Context, secrets Secrets) (s snapshot, err error) {
	if s.head, err = r.git(ctx, "rev-parse", "--verify", "HEAD"); err != nil {
		return s, err
	}
	status, err := r.git(ctx, "status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames")
	if err != nil {
		return s, err
	}
	var staged, removed, present strings.Builder
	for _, c := range parseStatus(status) {
		if c.stays == "" {
			if c.stays, err = r.whyItStays(ctx, c, secrets); err != nil {
				return s, err
			}
		}
		if c.stays != "" {
			s.left = append(s.left, c)
			continue
		}
		if c.staged {
			fmt.Fprintf(&staged, "%s %s\t%s\x00", c.mode, c.blob, c.path)
		}
		switch {
		case !c.unstaged:
		case r.holdsFile(c.path):
			present.WriteString(c.path + "\x00")
		default:
			removed.WriteString(c.path + "\x00")
		}
	}

	scratch, err := os.MkdirTemp("", "agent-index")
	if err != nil {
		return s, err
	}
	defer os.RemoveAll(scratch)
	r.index = filepath.Join(scratch, "index")
	step := func(input string, args ...string) (output string) {
		if err == nil {
			output, err = r.feed(ctx, input, args...)
		}
		return output
	}
	step("", "read-tree", s.head)
	step(staged.String(), "update-index", "-z", "--index-info")
	s.staged = step("", "write-tree")
	step(removed.String(), "update-index", "-z", "--force-remove", "--stdin")
	step(present.String(), "update-index", "-z", "--add", "--replace", "--stdin")
	s.working = step("", "write-tree")
	return s, err
}

// parseStatus reads git status --porcelain=v2 -z --no-renames.
func parseStatus(status string) (changes []change) {
	const ownRepository = "a repository of its own"
	for line := range strings.SplitSeq(status, "\x00") {
		var c change
		var fields []string
		switch kind, rest, _ := strings.Cut(line, " "); kind {
		case "?":
			if c = (change{path: rest, unstaged: true}); strings.HasSuffix(rest, "/") {
				c.stays = ownRepository
			}
		case "1": // XY, submodule, three modes, two objects, path
			if fields = strings.SplitN(rest, " ", 8); len(fields) == 8 && len(fields[0]) == 2 {
				c = change{path: fields[7], committed: fields[2] != "000000", staged: fields[0][0] != '.', unstaged: fields[0][1] != '.', mode: fields[3], blob: fields[6]}
			}
		case "u": // a conflict goes as the file has it
			if fields = strings.SplitN(rest, " ", 10); len(fields) == 10 {
				c = change{path: fields[9], committed: true, unstaged: true}
			}
		}
		if c.path == "" {
			continue
		}
		if len(fields) > 1 && strings.HasPrefix(fields[1], "S") {
			c.stays = ownRepository
		}
		changes = append(changes, c)
	}
	return changes
}

// holdsFile is false of a path that is gone, has become a folder, or now lies beyond a link.
func (r repository) holdsFile(path string) bool {
	file := filepath.Join(r.dir, path)
	info, err := os.Lstat(file)
	folder, _ := filepath.EvalSymlinks(filepath.Dir(file))
	return err == nil && !info.IsDir() && folder == filepath.Dir(file)
}

func (r repository) whyItStays(ctx context.Context, c change, secrets Secrets) (string, error) {
	file := filepath.Join(r.dir, c.path)
	if secrets.Hidden(file) {
		return "may hold secrets", nil
	}
	finder := &keyFinder{keys: slices.DeleteFunc(slices.Clone(secrets.Keys), func(key string) bool { return len(key) < minKeyBytes })}
	var err error
	if c.staged && c.mode != "000000" && len(finder.keys) > 0 && (c.unstaged || !r.holdsFile(c.path)) {
		err = r.pipe(ctx, nil, finder, "cat-file", "blob", c.blob)
	}
	if info, _ := os.Lstat(file); info != nil && info.Mode().IsRegular() && len(finder.keys) > 0 {
		err = cmp.Or(err, copyFile(finder, file))
	}
	switch {
	case finder.found:
		return "holds a provider key", nil
	case errors.Is(err, os.ErrPermission):
		return "cannot be read", nil
	}
	return "", err
}

func copyFile(to io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(to, file)
	return err
}

// keyFinder looks for keys in what is written to it, also across writes.
type keyFinder struct {
	keys   []string
	window []byte
	found  bool
}

func (f *keyFinder) Write(chunk []byte) (int, error) {
	f.window = append(f.window, chunk...)
	longest := 0
	for _, key := range f.keys {
		f.found, longest = f.found || bytes.Contains(f.window, []byte(key)), max(longest, len(key))
	}
	f.window = slices.Delete(f.window, 0, max(0, len(f.window)-longest))
	return len(chunk), nil
}

// leftOut names the changes that stay, or returns "".
func (s snapshot) leftOut() string {
	var names []string
	for _, c := range s.left {
		names = append(names, fmt.Sprintf("%s (%s)", plaintext.Line(c.path, 200), c.stays))
	}
	return list(slices.Compact(names))
}

func list(names []string) string {
	const most = 20
	if len(names) > most {
		names = append(names[:most:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(names, ", ")
}
