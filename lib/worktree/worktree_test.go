package worktree

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"agentutils/lib/fault"
)

type fixture struct {
	*testing.T
	root, repo, state string
}

func newFixture(t *testing.T) fixture {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	for name, value := range map[string]string{
		"HOME": root, "XDG_CONFIG_HOME": root, "GIT_CONFIG_NOSYSTEM": "1", "GIT_CEILING_DIRECTORIES": root,
		"GIT_AUTHOR_NAME": "t", "GIT_COMMITTER_NAME": "t", "EMAIL": "t@localhost",
	} {
		t.Setenv(name, value)
	}
	f := fixture{t, root, root + "/my répo", root + "/state"}
	f.sh(root, `mkdir -p "my répo/sub"; cd my*; git init -qb main; echo a >a; echo .env >.gitignore; git add .; git commit -qm first`)
	return f
}

func (f fixture) sh(dir, script string) string {
	f.Helper()
	cmd := exec.Command("sh", "-ec", "unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE;"+script)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		f.Fatalf("%s: %v: %s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (f fixture) open(dir, name string) *Worktree {
	f.Helper()
	w, err := Open(f.Context(), f.state, dir, name)
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(w.Close)
	return w
}

func TestOpenCreatesThenReuses(t *testing.T) {
	f := newFixture(t)
	f.sh(f.repo, `mkdir -p .git/hooks; printf '#!/bin/sh\nexit 1' >.git/hooks/post-checkout; chmod +x .git/hooks/post-checkout`)
	t.Setenv("GIT_DIR", f.root) // as in a git hook
	w := f.open(f.repo+"/sub", "fix/login")
	if !w.Created || w.Repository != f.repo || !strings.HasPrefix(w.Path, f.state+"/worktrees/") || w.Dir() != w.Path+"/sub" ||
		f.sh(w.Dir(), "git branch --show-current") != "fix/login" {
		t.Fatalf("%+v", w)
	}
	for _, dir := range []string{f.repo, w.Path} {
		if again := f.open(dir, "fix/login"); again.Created || again.Path != w.Path || again.Repository != f.repo {
			t.Fatalf("%+v", again)
		}
	}
	f.sh(w.Path, "git commit -q --allow-empty -m kept")
	if err := os.RemoveAll(w.Path); err != nil {
		t.Fatal(err)
	}
	if again := f.open(f.repo, "fix/login"); f.sh(again.Path, "git log -1 --format=%s") != "kept" {
		t.Fatal("a deleted worktree did not come back on its branch")
	}
}

func TestOpenSaysWhyNot(t *testing.T) {
	f := newFixture(t)
	f.sh(f.root, "mkdir plain; git init -q empty")
	taken := f.open(f.repo, "taken")
	f.sh(taken.Path, "rm .git")
	for _, c := range []struct{ dir, name, want string }{
		{f.root + "/plain", "x", "not in a git repository"}, {f.root + "/empty", "x", "no commit yet"},
		{f.repo, "main", "checked out in " + f.repo}, {f.repo, "taken", "is not a worktree"}, {f.repo, "main/x", "cannot make the worktree"},
		{f.repo, "Fix the bug", "cannot be the name"}, {f.repo, "../x", "cannot be the name"}, {f.repo, "-f", "cannot be the name"},
		{f.repo, "@{-1}", "cannot be the name"}, {f.repo, "HEAD", "cannot be the name"}, {f.repo, "", "cannot be the name"},
		{f.repo, strings.Repeat("x", 300), "cannot be the name"},
	} {
		if _, err := Open(t.Context(), f.state, c.dir, c.name); fault.CodeOf(err) != fault.Usage || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: %v", c.name, err)
		}
	}
}

func TestRemoveKeepsWork(t *testing.T) {
	f := newFixture(t)
	f.sh(f.repo, "git config status.showUntrackedFiles no")
	const commit = "git commit -q --allow-empty -m work"
	for i, work := range []string{"echo b >a", "touch new", "touch .env", commit, commit + "; git checkout -q --detach main", "git checkout -q --detach;" + commit} {
		w := f.open(f.repo, fmt.Sprint("w", i))
		f.sh(w.Path, work)
		if err := w.Remove(t.Context(), false); err == nil || !strings.Contains(err.Error(), "holds work") {
			t.Fatalf("%s: %v", work, err)
		}
		if err := w.Remove(t.Context(), true); err != nil {
			t.Fatal(err)
		}
	}
	if got := f.sh(f.repo, "git branch --format='%(refname:short)'"); got != "main\nw3\nw4" {
		t.Fatalf("only branches with commits should stay: %q", got)
	}
}

func TestRemoveTakesOnlyWhatWeMade(t *testing.T) {
	f := newFixture(t)
	f.sh(f.repo, "git branch theirs")
	first, second := f.open(f.repo, "theirs"), f.open(f.repo, "theirs")
	if second.Remove(t.Context(), false) == nil || first.Remove(t.Context(), true) == nil || second.Remove(t.Context(), true) == nil {
		t.Fatal("removed a worktree that is in use")
	}
	second.Close()
	if err := first.Remove(t.Context(), false); err != nil {
		t.Fatal(err)
	}
	f.sh(f.repo, "git rev-parse --verify theirs; test $(git worktree list | wc -l) -eq 1")
}

func TestConcurrentOpens(t *testing.T) {
	f := newFixture(t)
	var wg sync.WaitGroup
	var created atomic.Int32
	for i := range 16 {
		wg.Go(func() {
			w, err := Open(t.Context(), f.state, f.repo, fmt.Sprint("item-", i/2))
			if err != nil {
				t.Error(err)
				return
			}
			defer w.Close()
			if w.Created {
				created.Add(1)
			}
		})
	}
	if wg.Wait(); created.Load() != 8 {
		t.Fatal(created.Load(), "were created")
	}
}

func TestMainCheckoutNeedsBothSides(t *testing.T) {
	f := newFixture(t)
	f.sh(f.repo, "git worktree add -q ../linked; mkdir ../copied ../pointed; cp ../linked/.git ../copied; ln -s ../linked/.git ../pointed/.git")
	for dir, want := range map[string]string{"linked": f.repo, "copied": "", "pointed": "", "my répo": "", "absent": ""} {
		if got := MainCheckout(filepath.Join(f.root, dir)); got != want {
			t.Errorf("%s: %q", dir, got)
		}
	}
}

func FuzzNameFor(f *testing.F) {
	for _, prompt := range []string{"", "Fix the login bug", "--force ../x.lock @{1}", strings.Repeat("ログイン", 99), "\xff\x00\n"} {
		f.Add(prompt)
	}
	f.Fuzz(func(t *testing.T, prompt string) {
		name := NameFor(prompt)
		if err := checkName(t.Context(), t.TempDir(), name); err != nil || name == NameFor(prompt) {
			t.Fatal(name, err)
		}
	})
}
