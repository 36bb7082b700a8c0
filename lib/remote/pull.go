package remote

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"uuid"

	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/llm"
	"agentutils/lib/policy"
	"agentutils/lib/store"
)

// work says what the pack that follows it holds.
type work struct {
	Base, Tip string
	Running   bool
}

// Pulled is what a pull has brought.
type Pulled struct {
	Session string `json:"session"` // the copy on this machine
	Link    string `json:"link"`
	Branch  string `json:"branch"`
	Commit  string `json:"commit"`
	Running bool   `json:"running"`
	// Result is that of the latest turn, or nil if it has not ended.
	Result *event.Result `json:"result"`
}

// Pull copies the session's conversation into the store, and its files to a branch
// of the current repository. It only ever adds to what an earlier pull left.
func (l Link) Pull(ctx context.Context, st *store.Store) (Pulled, error) {
	pulled := Pulled{Link: l.String()}
	dir, err := config.Workspace("")
	if err != nil {
		return pulled, err
	}
	repo, err := checkoutAt(ctx, dir)
	if err != nil {
		return pulled, err
	}
	var got reply
	err = l.persist(ctx, func() (bool, error) {
		return false, l.call(ctx, request{ID: l.ID, Pull: true}, func(c *connection) error {
			return c.each(func(r reply) error {
				if got = r; r.Work == nil || repo.resolve(ctx, r.Work.Base+"^{commit}") == "" {
					return fault.New(fault.Usage, "%s lacks the commit that the session left from", repo.dir).Hint("pull in the repository that it was sent from")
				}
				return repo.receivePack(ctx, c.wire, "", "--strict")
			})
		})
	})
	if err != nil {
		return pulled, err
	}
	if got.Session != nil && got.Work != nil {
		pulled.Commit, pulled.Running = repo.resolve(ctx, got.Work.Tip+"^{commit}"), got.Work.Running
	}
	if pulled.Commit == "" {
		return pulled, fault.New(fault.Failure, "the remote %s sent no commit", l.Name).Hint("pull again")
	}
	log := portable(got.Events)
	if pulled.Session, err = l.keep(st, store.Session{Workspace: dir, Model: got.Session.Model, Thinking: got.Session.Thinking}, log); err != nil {
		return pulled, err
	}
	message, _ := log.Last(event.TypeMessage)
	if end, ok := log.Last(event.TypeEnd); ok && end.Seq > message.Seq {
		result := *end.Result
		result.Hint, pulled.Result = l.Localize(result.Hint), &result
	}
	pulled.Branch, err = l.advance(ctx, repo, pulled.Commit)
	return pulled, err
}

// advance moves the session's branch forward. One that is checked out, or has commits of the user's, gets a sibling.
func (l Link) advance(ctx context.Context, repo repository, tip string) (string, error) {
	for n := 1; ; n++ {
		branch := branchOf(l.ID)
		if n > 1 {
			branch += fmt.Sprintf("-%d", n)
		}
		old := repo.resolve(ctx, "refs/heads/"+branch)
		switch {
		case old == "":
			_, err := repo.git(ctx, "branch", "--no-track", branch, tip)
			return branch, err
		case repo.isAncestor(ctx, tip, old):
			return branch, nil
		case repo.isAncestor(ctx, old, tip):
			// git refuses this while a checkout is on the branch, or rebases it.
			if _, err := repo.git(ctx, "branch", "--force", "--no-track", branch, tip); err == nil {
				return branch, nil
			}
		}
		l.Say("left the branch %s as it is: it is checked out, or has commits of its own", branch)
	}
}

// siblingID is the same at every pull, so that a later one finds the sibling again.
func siblingID(id string) string {
	digest := sha256.Sum256([]byte(id))
	digest[6], digest[8] = digest[6]&0x0f|0x80, digest[8]&0x3f|0x80 // a UUID of version 8
	return uuid.UUID(digest[:16]).String()
}

// keep stores a log. A copy that has been continued here, or is open, gets a sibling.
func (l Link) keep(st *store.Store, session store.Session, log event.Log) (string, error) {
	session.Activity = store.Ended
	for session.ID = l.ID; ; session.ID = siblingID(session.ID) {
		if _, err := st.Find(session.ID); errors.Is(err, store.ErrNotFound) {
			return session.ID, st.Import(&session, log)
		}
		have, err := st.Log(session.ID, 0)
		if err != nil {
			return "", err
		}
		have = portable(have)
		shared := min(len(have), len(log))
		same := slices.EqualFunc(have[:shared], log[:shared], func(a, b event.Event) bool { return a.Seq == b.Seq && a.Time == b.Time })
		if same && shared == len(log) {
			return session.ID, nil
		}
		if same {
			if extended, err := st.Extend(session.ID, log[shared:]); extended || err != nil {
				return session.ID, err
			}
		}
		l.Say("left session %s as it is: it has gone on here", store.ShortID(session.ID))
	}
}

// pulledRef is the latest commit that was handed back. Each descends from the one before.
func (s *server) pulledRef() string { return "refs/agent/pulled/" + s.id }

// handBack sends the conversation and the worktree as they are now, and leaves both alone.
func (s *server) handBack(ctx context.Context) error {
	running := s.store.Live(s.id)
	job, log, err := s.jobAndLog()
	if err != nil {
		return err
	}
	session, err := s.store.Find(s.id)
	if err != nil {
		return err
	}
	if _, err := os.Stat(job.Worktree); err != nil {
		return fault.New(fault.Usage, "the session's worktree is gone: %w", err).Hint("agent-session export still copies the conversation")
	}
	repo := repository{dir: job.Worktree}
	tip, err := s.commitWork(ctx, repo, job)
	if err != nil {
		return err
	}
	if err := send(s.wire, reply{Session: &session, Events: portable(log), Work: &work{job.Base, tip, running}}); err != nil {
		return err
	}
	return repo.sendPack(ctx, s.wire, []string{tip}, []string{job.Base})
}

// commitWork returns a commit of the files that descends from both the agent's commits and the last pull.
func (s *server) commitWork(ctx context.Context, repo repository, job *Job) (string, error) {
	turn, err := s.store.WaitToOwn(ctx, "pulling "+s.id)
	if err != nil {
		return "", err
	}
	defer turn.Release()
	cfg, err := config.Load(s.paths, nil)
	if err != nil {
		return "", err
	}
	cfg.Tools = job.Terms.Bound(cfg.Tools)
	guard := policy.New(policy.Options{Config: cfg, Agent: job.Terms.Agent, Workspace: repo.dir})
	taken, err := repo.snapshot(ctx, Secrets{guard.Hidden, llm.Keys(cfg)})
	if err != nil {
		return "", err
	}
	if err := s.nameWhatStays(ctx, repo, taken); err != nil {
		return "", err
	}
	independent, err := repo.git(ctx, "merge-base", "--independent", taken.head, cmp.Or(repo.resolve(ctx, s.pulledRef()), job.Start))
	if err != nil {
		return "", err
	}
	parents := strings.Fields(independent)
	tip := parents[0]
	if len(parents) > 1 || repo.resolve(ctx, tip+"^{tree}") != taken.working {
		if tip, err = repo.commit(ctx, taken.working, "Work of session "+store.ShortID(s.id), parents...); err != nil {
			return "", err
		}
	}
	_, err = repo.git(ctx, "update-ref", s.pulledRef(), tip)
	return tip, err
}

// nameWhatStays tells of the work that a pull does not bring. Submodules arrived empty, so whatever is in one is such work.
func (s *server) nameWhatStays(ctx context.Context, repo repository, taken snapshot) error {
	if left := taken.leftOut(); left != "" {
		s.notes = append(s.notes, "left out the changes to "+left)
	}
	_, submodules, err := repo.contents(ctx, taken.head)
	submodules = slices.DeleteFunc(submodules, func(path string) bool {
		entries, _ := os.ReadDir(filepath.Join(repo.dir, path)) // it may have been removed
		return len(entries) == 0
	})
	if len(submodules) > 0 {
		s.notes = append(s.notes, fmt.Sprintf("left out what is in the submodules %s, under %s", list(submodules), repo.dir))
	}
	return err
}
