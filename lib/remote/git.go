package remote

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"

	"agentutils/lib/worktree"
)

// repository runs git in a folder.
type repository struct {
	dir   string
	index string // a file to use in place of the real one
}

// pipe runs git on the given input and output.
func (r repository) pipe(ctx context.Context, in io.Reader, out io.Writer, args ...string) error {
	// Without optional locks, git status leaves the index as it is.
	env := []string{"GIT_OPTIONAL_LOCKS=0",
		"GIT_AUTHOR_NAME=agentutils", "GIT_AUTHOR_EMAIL=agentutils@localhost", "GIT_COMMITTER_NAME=agentutils", "GIT_COMMITTER_EMAIL=agentutils@localhost"}
	if r.index != "" {
		env = append(env, "GIT_INDEX_FILE="+r.index)
	}
	return worktree.Pipe(ctx, r.dir, env, in, out, args...)
}

func (r repository) feed(ctx context.Context, input string, args ...string) (string, error) {
	var out strings.Builder
	err := r.pipe(ctx, strings.NewReader(input), &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

func (r repository) git(ctx context.Context, args ...string) (string, error) {
	return r.feed(ctx, "", args...)
}

// resolve returns the object that a name stands for, or "".
func (r repository) resolve(ctx context.Context, name string) string {
	id, _ := r.git(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", name)
	return id
}

func (r repository) isAncestor(ctx context.Context, older, newer string) bool {
	_, err := r.git(ctx, "merge-base", "--is-ancestor", older, newer)
	return err == nil
}

func (r repository) commit(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", "-m", message, tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	return r.git(ctx, args...)
}

// contents lists the paths in a commit.
func (r repository) contents(ctx context.Context, commit string) (files, submodules []string, err error) {
	entries, err := r.git(ctx, "ls-tree", "-r", "-z", commit)
	for entry := range strings.SplitSeq(entries, "\x00") {
		switch about, path, ok := strings.Cut(entry, "\t"); {
		case strings.Contains(about, " commit "):
			submodules = append(submodules, path)
		case ok:
			files = append(files, path)
		}
	}
	return files, submodules, err
}

// unfinished names the operation that git is in the middle of, or returns "".
func (r repository) unfinished(ctx context.Context) (string, error) {
	folder, err := r.git(ctx, "rev-parse", "--absolute-git-dir")
	for _, sign := range [][2]string{
		{"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"}, {"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"},
	} {
		if _, missing := os.Stat(filepath.Join(folder, sign[0])); missing == nil {
			return sign[1], err
		}
	}
	return "", err
}

// sendPack streams all that wants reach and haves do not. Haves may be unknown here.
func (r repository) sendPack(ctx context.Context, w wire, wants, haves []string) error {
	known, err := r.feed(ctx, strings.Join(haves, "\n"), "cat-file", "--batch-check=^%(objectname)")
	if err != nil {
		return err
	}
	for line := range strings.SplitSeq(known, "\n") {
		if strings.HasPrefix(line, "^") {
			wants = append(wants, line)
		}
	}
	err = r.pipe(ctx, strings.NewReader(strings.Join(wants, "\n")+"\n"), w, "pack-objects", "--quiet", "--revs", "--stdout", "--delta-base-offset")
	return cmp.Or(w.endStream(), err) // git also fails if the connection has
}

// receivePack stores a stream from sendPack. Git sees none of it unless all of it arrives.
func (r repository) receivePack(ctx context.Context, w wire, scratch string, options ...string) error {
	pack, err := os.CreateTemp(scratch, "pack")
	if err != nil {
		return err
	}
	defer pack.Close()
	_ = os.Remove(pack.Name())
	if err := w.readStream(pack); err != nil {
		return err
	}
	if _, err := pack.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return r.pipe(ctx, pack, io.Discard, append([]string{"index-pack", "--stdin"}, options...)...)
}
