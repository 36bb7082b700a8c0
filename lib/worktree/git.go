package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
)

// repositoryVariables are set when we run from a git hook, and would point git away from dir.
var repositoryVariables = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"}

// Git runs git in dir and returns its output without the last newline. The
// repository's hooks and file monitor do not run: nobody has approved them.
func Git(ctx context.Context, dir string, args ...string) (string, error) {
	var output strings.Builder
	if err := Pipe(ctx, dir, nil, nil, &output, args...); err != nil {
		return "", err
	}
	return strings.TrimSuffix(output.String(), "\n"), nil
}

// Pipe is Git with more variables, on the given input and output.
func Pipe(ctx context.Context, dir string, env []string, in io.Reader, out io.Writer, args ...string) error {
	cmd := exec.CommandContext(ctx, "git", slices.Concat([]string{"-C", dir, "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"}, args)...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(repositoryVariables, name)
	}), "GIT_TERMINAL_PROMPT=0", "LC_ALL=C")
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // lets it remove its locks
	cmd.WaitDelay = 2 * time.Second
	var stderr bytes.Buffer
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = append(cmd.Env, env...), in, out, &stderr
	err := cmd.Run()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return fault.New(fault.Usage, "git is not installed").Hint("install git, or add it to PATH")
	case stderr.Len() > 0:
		return fmt.Errorf("git %s: %s", args[0], plaintext.Line(strings.TrimPrefix(stderr.String(), "fatal: "), 500))
	}
	return fmt.Errorf("git %s: %w", args[0], err)
}

// MainCheckout returns the checkout, or the bare repository, of which dir is
// the root of a linked worktree, or "" if it is not one.
func MainCheckout(dir string) string {
	common := CommonDir(dir)
	if filepath.Base(common) == ".git" {
		return filepath.Dir(common)
	}
	return common
}

// CommonDir returns the git folder that the linked worktree at dir shares with
// its repository, or "" if dir is not one. Anyone can write a .git file that
// names a repository, so the repository has to name dir too.
func CommonDir(dir string) string {
	own := follow(filepath.Join(dir, ".git"), "gitdir: ")
	if own == "" || filepath.Base(filepath.Dir(own)) != "worktrees" {
		return ""
	}
	resolved, err := filepath.EvalSymlinks(dir)
	common := filepath.Dir(filepath.Dir(own))
	if err != nil || follow(filepath.Join(own, "gitdir"), "") != filepath.Join(resolved, ".git") || follow(filepath.Join(own, "commondir"), "") != common {
		return ""
	}
	return common
}

// follow resolves the path that one of git's pointer files holds, or returns "".
func follow(file, prefix string) string {
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := plaintext.ReadFile(file, 8<<10)
	path, ok := strings.CutPrefix(strings.TrimSuffix(text, "\n"), prefix)
	if !ok || path == "" {
		return ""
	}
	if !filepath.IsAbs(path) {
		path = filepath.Dir(file) + "/" + path
	}
	resolved, _ := filepath.EvalSymlinks(path)
	return resolved
}
