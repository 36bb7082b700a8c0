package remote

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"agentutils/lib/agent"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/host"
	"agentutils/lib/store"
	"agentutils/lib/trust"
	"agentutils/lib/worktree"
)

// branchOf names a session's branch, on both machines.
func branchOf(id string) string { return "remote-" + store.ShortID(id) }

// arrive sets a session up and starts it. Cut off at any point, it can be run again.
func (s *server) arrive(ctx context.Context, q *start) error {
	repo, err := s.repositoryFor(ctx, q)
	if err != nil {
		return err
	}
	haves, err := repo.git(ctx, "for-each-ref", "--format=%(objectname)", "refs/agent/base")
	if err != nil {
		return err
	}
	if err := send(s.wire, reply{Haves: strings.Fields(haves)}); err != nil {
		return err
	}
	if err := repo.receivePack(ctx, s.wire, repo.dir); err != nil {
		return err
	}
	turn, err := s.store.WaitToOwn(ctx, "receiving "+s.id)
	if err != nil {
		return err
	}
	defer turn.Release()
	if _, err = s.store.Find(s.id); errors.Is(err, store.ErrNotFound) {
		err = s.unpack(ctx, repo, q)
	}
	if err != nil {
		return err
	}
	job, log, err := s.jobAndLog()
	if err != nil {
		return err
	}
	if job.Pending(log) == nil {
		s.notes = append(s.notes, "an earlier try has already started this")
		return nil
	}
	err = s.launch(job)
	// If nothing has been done here, the sender still has it all.
	if now, _ := s.store.Find(s.id); err != nil && now.ID != "" && now.LastSeq == job.After && s.store.Remove(s.id) == nil {
		_, _ = repo.git(ctx, "worktree", "remove", "--force", job.Worktree)
		_ = os.RemoveAll(jobFolder(s.paths.State, s.id))
	}
	return err
}

// repositoryFor returns the repository that all sessions of one project share, so that its history crosses once.
func (s *server) repositoryFor(ctx context.Context, q *start) (repository, error) {
	roots := strings.Join(slices.Sorted(slices.Values(q.Roots)), "\n") + "\n"
	key := sha256.Sum256([]byte(roots + q.Root))
	repo := repository{dir: filepath.Join(s.paths.State, "remote", "repositories", fmt.Sprintf("%.6x", key), filepath.Base(q.Root))}
	turn, err := s.store.WaitToOwn(ctx, repo.dir)
	if err != nil {
		return repo, err
	}
	defer turn.Release()
	if err := os.MkdirAll(repo.dir, 0o700); err != nil {
		return repo, err
	}
	format := "sha1"
	if len(q.Job.Base) == 2*sha256.Size {
		format = "sha256"
	}
	if _, err := repo.git(ctx, "init", "--quiet", "--template=", "--object-format="+format); err != nil {
		return repo, err
	}
	// Git LFS, if this machine has it, would fail to fetch what the pointers name, and keep new files from a pull.
	if err := repo.setGitFile("info/attributes", "* !filter\n"); err != nil || !q.Shallow {
		return repo, err
	}
	return repo, repo.setGitFile("shallow", roots)
}

// setGitFile replaces a file in the git folder in one step, since other sessions may be reading it.
func (r repository) setGitFile(name, content string) error {
	path := filepath.Join(r.dir, ".git", name)
	return cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path+".new", []byte(content), 0o600), os.Rename(path+".new", path))
}

// unpack makes the worktree as the checkout was, and stores the session last.
func (s *server) unpack(ctx context.Context, repo repository, q *start) error {
	branch := s.unusedBranch(ctx, repo)
	refs := fmt.Sprintf("update refs/agent/base/%[1]s %[2]s\nupdate refs/heads/%[3]s %[5]s\nupdate %[4]s %[5]s\n",
		s.id, q.Job.Base, branch, s.pulledRef(), q.Job.Start)
	if _, err := repo.feed(ctx, refs, "update-ref", "--stdin"); err != nil {
		return err
	}
	tree, err := worktree.Open(ctx, s.paths.State, repo.dir, branch)
	if err != nil {
		return err
	}
	defer tree.Close()
	if err := q.uncommit(ctx, repository{dir: tree.Path}); err != nil {
		return err
	}
	dir := filepath.Join(tree.Path, q.Subfolder)
	if err := cmp.Or(os.MkdirAll(dir, 0o777), s.carryTrust(q, tree.Path)); err != nil {
		return err
	}

	job := q.Job
	job.Worktree = tree.Path
	if len(q.Log) > 0 {
		job.After = q.Log[len(q.Log)-1].Seq
	}
	if note := q.arrivalNote(tree.Path); note != "" {
		job.Messages = slices.Insert(job.Messages, 0, agent.Note(note).Message)
	}
	for _, m := range slices.Concat(q.Log.Messages(), job.Messages) {
		rebase(m, q.Root, tree.Path)
	}
	if err := s.saveJob(job); err != nil {
		return err
	}
	from := q.Session
	return s.store.Import(&store.Session{
		ID: s.id, Workspace: dir, Agent: job.Terms.Agent.Name, Model: from.Model, Thinking: from.Thinking, Team: from.Team,
		Level: from.Level, Sandbox: job.Terms.Sandbox, Activity: store.Ended,
	}, q.Log)
}

// uncommit takes the branch and the index of a checkout of Start back to where the user had them.
func (q *start) uncommit(ctx context.Context, checkout repository) error {
	if _, err := checkout.git(ctx, "update-ref", "HEAD", q.Job.Base); err != nil {
		return err
	}
	// To write the index, git reads again every file that is as new as it: here, most of them.
	if checkout.resolve(ctx, q.Job.Start+"^{tree}") == q.Staged {
		return nil
	}
	_, err := checkout.git(ctx, "read-tree", "--reset", q.Staged)
	return err
}

// unusedBranch passes over what a killed try has left: its worktree may be half made, with a git still at work in it.
func (s *server) unusedBranch(ctx context.Context, repo repository) string {
	branch := branchOf(s.id)
	for n := 2; repo.resolve(ctx, "refs/heads/"+branch) != ""; n++ {
		if path, _ := repo.git(ctx, "for-each-ref", "--format=%(worktreepath)", "refs/heads/"+branch); path != "" {
			_, _ = repo.git(ctx, "worktree", "remove", "--force", "--force", path) // no session has used it
		}
		branch = fmt.Sprintf("%s-%d", branchOf(s.id), n)
	}
	return branch
}

// carryTrust makes the decisions on the worktree that the user made on the checkout.
func (s *server) carryTrust(q *start, root string) (err error) {
	if q.Distrusted {
		err = trust.Decide(s.store, s.paths, root, false)
	}
	for _, dir := range q.Trusted {
		err = cmp.Or(err, trust.Decide(s.store, s.paths, filepath.Join(root, dir), true))
	}
	return err
}

func (q *start) arrivalNote(root string) (note string) {
	if len(q.Log) > 0 {
		note = fmt.Sprintf("This session has moved to another machine. The checkout that was in %s is now in %s, without its ignored files. ", q.Root, root)
	}
	if len(q.LeftOut) > 0 {
		note += "Not copied from the user's checkout to this machine: " + strings.Join(q.LeftOut, "; ")
	}
	return strings.TrimSpace(note)
}

// rebase lets the files that the model has seen in one folder count as seen in its copy.
func rebase(m *event.Message, from, to string) {
	seen := map[string]string{}
	for path, digest := range m.Seen {
		if inside, ok := strings.CutPrefix(path, from+"/"); ok {
			seen[filepath.Join(to, inside)] = digest
		}
	}
	m.Seen = seen
}

func (s *server) saveJob(job Job) error {
	folder := jobFolder(s.paths.State, s.id)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	if job.Schema != "" {
		file := filepath.Join(folder, "schema.json")
		if err := os.WriteFile(file, []byte(job.Schema), 0o600); err != nil {
			return err
		}
		job.Flags = append(job.Flags, "--schema="+file)
	}
	encoded, err := json.Marshal(job)
	return cmp.Or(err, os.WriteFile(filepath.Join(folder, "job.json"), encoded, 0o600))
}

// launch runs the session apart from this connection. It returns once the run
// has stored something, or with the reason why it ended before that.
func (s *server) launch(job *Job) error {
	before, err := s.store.Find(s.id)
	if err != nil || s.store.Live(s.id) {
		return err
	}
	path := filepath.Join(jobFolder(s.paths.State, s.id), "stderr")
	stderr, err := os.Create(path)
	if err != nil {
		return err
	}
	defer stderr.Close()
	run := exec.Command(host.Program("agent-run"), append([]string{"--no-stdin", "--resume=" + s.id}, job.Flags...)...)
	run.Dir, run.Stderr, run.SysProcAttr = before.Workspace, stderr, &syscall.SysProcAttr{Setsid: true}
	if err := run.Start(); err != nil {
		return fault.New(fault.Usage, "%w", err).Hint("install all five commands side by side")
	}
	exited := make(chan struct{})
	go func() {
		_ = run.Wait() // its exit code says how it went
		close(exited)
	}()
	for {
		var ended *os.ProcessState
		select {
		case <-exited:
			ended = run.ProcessState
		case <-time.After(10 * time.Millisecond):
		}
		now, err := s.store.Find(s.id)
		if err != nil {
			return err
		}
		// Busy and Unapproved leave it with another run, or with a call that still waits.
		code := fault.Code(ended.ExitCode())
		if now.LastSeq > before.LastSeq || code == fault.Busy || code == fault.Unapproved {
			lines, _ := saidIn(path)
			s.notes = append(s.notes, lines...)
			return nil
		}
		if ended != nil {
			return failedLaunch(path, ended)
		}
	}
}

// saidIn splits up what agent-run has written to stderr.
func saidIn(path string) (lines []string, hint string) {
	said, _ := os.ReadFile(path)
	text, hint, _ := strings.Cut(strings.ReplaceAll("\n"+string(said), "\nagent-run: ", "\n"), "\nhint: ")
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' }), strings.TrimSpace(hint)
}

func failedLaunch(stderr string, ended *os.ProcessState) error {
	lines, hint := saidIn(stderr)
	if code := fault.Code(ended.ExitCode()); len(lines) > 0 && code > fault.Finished && code <= fault.Busy {
		return fault.New(code, "%s", lines[len(lines)-1]).Hint("%s", hint)
	}
	return fault.New(fault.Failure, "agent-run ended before it began: %s", ended).Hint("try agent-run by hand there")
}
