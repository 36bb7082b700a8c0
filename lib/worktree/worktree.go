// Package worktree gives a session a git worktree of its own.
package worktree

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
	"unicode"

	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
)

// maxName keeps a name, with git's suffixes, within a file name.
const maxName = 200

// Worktree is a checkout below the state folder, on a branch of its own.
type Worktree struct {
	Path, Branch string
	Repository   string // the checkout that it was opened from, or that one's main checkout
	Created      bool   // by this Open, not an earlier one

	subfolder string
	newBranch bool
	start     string   // the commit that it was on when opened
	inUse     *os.File // a shared lock, which tells other sessions not to remove it
}

// Open returns the worktree called name of the repository that holds dir. If
// there is none it makes one, on the branch name, which starts at dir's HEAD if it is new.
func Open(ctx context.Context, stateDir, dir, name string) (*Worktree, error) {
	w, common, err := locate(ctx, dir)
	if err != nil {
		return nil, err
	}
	if err := checkName(ctx, dir, name); err != nil {
		return nil, err
	}
	digest := sha256.Sum256([]byte(common))
	home := filepath.Join(stateDir, "worktrees", fmt.Sprintf("%s-%x", plaintext.Head(filepath.Base(w.Repository), maxName), digest[:4]))
	if err := os.MkdirAll(home, 0o700); err != nil {
		return nil, err
	}
	if home, err = filepath.EvalSymlinks(home); err != nil {
		return nil, err
	}
	// No branch has a ~ in its name, so no two names share a folder.
	w.Path, w.Branch = filepath.Join(home, strings.ReplaceAll(name, "/", "~")), name

	unlock, err := lock(ctx, home)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if CommonDir(w.Path) != common {
		if err := w.create(ctx, dir); err != nil {
			return nil, err
		}
	}
	if w.start, err = Git(ctx, w.Path, "rev-parse", "HEAD"); err != nil {
		return nil, err
	}
	// The subfolder may hold nothing that git tracks.
	if err := os.MkdirAll(w.Dir(), 0o777); err != nil {
		return nil, err
	}
	if w.inUse, err = os.Open(w.Path); err != nil {
		return nil, err
	}
	_ = syscall.Flock(int(w.inUse.Fd()), syscall.LOCK_SH|syscall.LOCK_NB)
	return w, nil
}

func locate(ctx context.Context, dir string) (w *Worktree, commonDir string, err error) {
	output, err := Git(ctx, dir, "rev-parse", "--path-format=absolute", "--git-common-dir", "--show-toplevel", "--show-prefix")
	if err != nil && strings.Contains(err.Error(), "not a git repository") {
		return nil, "", fault.New(fault.Usage, "cannot make a worktree: %s is not in a git repository", dir).
			Hint("run git init and commit, or leave out --worktree")
	}
	if err != nil {
		return nil, "", fault.New(fault.Usage, "cannot make a worktree: %w", err)
	}
	lines := strings.Split(output, "\n")
	if len(lines) != 3 {
		return nil, "", fault.New(fault.Usage, "cannot make a worktree for %q", dir).Hint("it needs git 2.31 or later, and a path without line breaks")
	}
	w = &Worktree{Repository: lines[1], subfolder: lines[2]}
	if main := MainCheckout(w.Repository); main != "" {
		w.Repository = main
	}
	return w, lines[0], nil
}

func checkName(ctx context.Context, dir, name string) error {
	// git expands names such as @{-1}, so it has to give back the same one.
	if checked, _ := Git(ctx, dir, "check-ref-format", "--branch", name); checked != name || name == "" || name == "@" || len(name) > maxName {
		return fault.New(fault.Usage, "%q cannot be the name of a worktree's branch", plaintext.Line(name, 60)).
			Hint("use a name such as fix-login; if that was your prompt, put it before --worktree")
	}
	return nil
}

func (w *Worktree) create(ctx context.Context, from string) error {
	if entries, _ := os.ReadDir(w.Path); len(entries) > 0 {
		return fault.New(fault.Usage, "%s exists and is not a worktree of this repository", w.Path).Hint("move it away, or choose another name")
	}
	holder, err := w.checkedOutAt(ctx)
	if err != nil {
		return err
	}
	add := []string{"worktree", "add", "--quiet"}
	switch holder {
	case "":
	case w.Path: // its folder was deleted by hand
		add = append(add, "--force")
	default:
		return fault.New(fault.Usage, "the branch %s is checked out in %s", w.Branch, holder).Hint("work there, or choose another name")
	}
	if _, err := Git(ctx, from, "rev-parse", "--verify", "refs/heads/"+w.Branch); err == nil {
		add = append(add, w.Path, w.Branch)
	} else if _, err := Git(ctx, from, "rev-parse", "--verify", "HEAD"); err == nil {
		add, w.newBranch = append(add, "--no-track", "-b", w.Branch, w.Path, "HEAD"), true
	} else {
		return fault.New(fault.Usage, "cannot make a worktree: %s has no commit yet", w.Repository).Hint("commit something first")
	}
	if _, err := Git(ctx, from, add...); err != nil {
		return fault.New(fault.Usage, "cannot make the worktree %s: %w", w.Branch, err)
	}
	w.Created = true
	return nil
}

// checkedOutAt returns the checkout that has the branch, or "".
func (w *Worktree) checkedOutAt(ctx context.Context) (string, error) {
	list, err := Git(ctx, w.Repository, "worktree", "list", "--porcelain")
	var path string
	for line := range strings.SplitSeq(list, "\n") {
		if rest, ok := strings.CutPrefix(line, "worktree "); ok {
			path = rest
		} else if line == "branch refs/heads/"+w.Branch {
			return path, nil
		}
	}
	return "", err
}

// lock takes turns with others who change a repository's worktrees: git fails if it meets a half-made one.
func lock(ctx context.Context, dir string) (unlock func(), err error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	for syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == syscall.EWOULDBLOCK {
		select {
		case <-ctx.Done():
			file.Close()
			return nil, context.Cause(ctx)
		case <-time.After(10 * time.Millisecond):
		}
	}
	return func() { file.Close() }, nil
}

// Dir is the folder in the worktree that matches the one it was opened from.
func (w *Worktree) Dir() string { return filepath.Join(w.Path, w.subfolder) }

// Pristine reports whether it holds no changes and no untracked files, and has
// gained no commits since it was opened. Ignored files count too: one may be a .env.
func (w *Worktree) Pristine(ctx context.Context) (bool, error) {
	status, err := Git(ctx, w.Path, "status", "--porcelain", "--untracked-files=normal", "--ignored", "--ignore-submodules=none")
	if err != nil || status != "" {
		return false, err
	}
	gained, err := Git(ctx, w.Path, "rev-list", "--max-count=1", "--ignore-missing", "HEAD", "refs/heads/"+w.Branch, "^"+w.start, "--")
	return err == nil && gained == "", err
}

// Remove deletes the worktree. Without force it has to be Created and Pristine.
// Its branch goes too only if Open made it and it has not moved, so no commit on it is lost.
func (w *Worktree) Remove(ctx context.Context, force bool) error {
	unlock, err := lock(ctx, filepath.Dir(w.Path))
	if err != nil {
		return err
	}
	defer unlock()
	if err := w.checkRemovable(ctx, force); err != nil {
		return err
	}
	if _, err := Git(ctx, w.Repository, "worktree", "remove", "--force", w.Path); err != nil {
		return err
	}
	w.Close()
	if tip, _ := Git(ctx, w.Repository, "rev-parse", "--verify", "refs/heads/"+w.Branch); w.newBranch && tip == w.start {
		_, err = Git(ctx, w.Repository, "branch", "-D", w.Branch)
	}
	return err
}

func (w *Worktree) checkRemovable(ctx context.Context, force bool) error {
	kept := func(why string) error {
		return fault.New(fault.Usage, "kept the worktree %s: %s", w.Path, why).Hint("git worktree remove deletes it")
	}
	if !force {
		pristine, err := w.Pristine(ctx)
		switch {
		case err != nil:
			return err
		case !w.Created:
			return kept("this session did not make it")
		case !pristine:
			return kept("it holds work")
		}
	}
	if syscall.Flock(int(w.inUse.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == syscall.EWOULDBLOCK {
		_ = syscall.Flock(int(w.inUse.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) // the attempt gave it up
		return kept("another session is using it")
	}
	return nil
}

// Close says that this session no longer uses the worktree. So does the end of the process.
func (w *Worktree) Close() { w.inUse.Close() }

// NameFor makes a branch name from a prompt's first words and a random suffix.
func NameFor(prompt string) string {
	const maxWords, maxBytes = 5, 48
	words := strings.FieldsFunc(strings.ToLower(plaintext.Head(prompt, 1<<10)), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r)
	})
	stem := strings.TrimSuffix(plaintext.Head(strings.Join(words[:min(len(words), maxWords)], "-"), maxBytes), "-")
	if stem == "" {
		stem = "session"
	}
	return stem + "-" + strings.ToLower(rand.Text()[:6])
}
