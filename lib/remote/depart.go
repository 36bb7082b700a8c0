package remote

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/store"
	"agentutils/lib/trust"
)

// Departure is a conversation that is to go on elsewhere.
type Departure struct {
	State   string // this machine's state folder
	Folder  trust.Folder
	Secrets Secrets
	Session store.Session
	Log     event.Log
	Job     Job
}

// start asks for a session to be set up and run. The server answers with its Haves, and gets a pack.
type start struct {
	Session store.Session
	Log     event.Log
	Job     Job

	Root, Subfolder string   // where it was
	Roots           []string // the commits without parents, by which a repository is known again
	Shallow         bool     // they only seem to have none
	Staged          string   // a tree
	LeftOut         []string // what the copy lacks, as told to the user

	Distrusted bool
	Trusted    []string // folders, relative to Root
}

// Send starts a copy of the conversation on the remote, in a copy of the checkout.
func (r Remote) Send(ctx context.Context, d Departure) (Link, error) {
	repo, err := checkoutAt(ctx, d.Folder.Path)
	if err != nil {
		return Link{}, err
	}
	if repo.resolve(ctx, "HEAD") == "" {
		return Link{}, fault.New(fault.Usage, "%s has no commit yet", repo.dir).Hint("commit something first")
	}
	taken, err := repo.snapshot(ctx, d.Secrets)
	if err != nil {
		return Link{}, err
	}
	q, err := r.describe(ctx, repo, taken, d)
	if err != nil {
		return Link{}, err
	}
	ticket, id, err := r.ticket(d.State, q, taken.working)
	if err != nil {
		return Link{}, err
	}
	if q.Job.Start = taken.head; taken.working != repo.resolve(ctx, taken.head+"^{tree}") {
		if q.Job.Start, err = repo.commit(ctx, taken.working, "Changes that were uncommitted when the session left", taken.head); err != nil {
			return Link{}, err
		}
	}
	err = r.persist(ctx, func() (bool, error) {
		return false, r.call(ctx, request{ID: id, Start: q}, func(c *connection) error {
			return c.each(func(has reply) error {
				return repo.sendPack(ctx, c.wire, []string{q.Job.Start, q.Staged}, has.Haves)
			})
		})
	})
	if err != nil {
		return Link{}, err
	}
	_ = os.Remove(ticket) // the link matters more
	return Link{r, id}, nil
}

func checkoutAt(ctx context.Context, dir string) (repository, error) {
	root, err := repository{dir: dir}.git(ctx, "rev-parse", "--show-toplevel")
	if err != nil && strings.Contains(err.Error(), "not a git repository") {
		err = fault.New(fault.Usage, "%s is not in a git repository", dir).Hint("work travels as commits: go to the project's checkout, or run git init and commit")
	}
	return repository{dir: root}, err
}

func (r Remote) describe(ctx context.Context, repo repository, taken snapshot, d Departure) (*start, error) {
	q := &start{Session: d.Session, Log: portable(d.Log), Job: d.Job, Root: repo.dir, Staged: taken.staged}
	q.Job.Base = taken.head
	q.Subfolder, _ = filepath.Rel(repo.dir, d.Folder.Path) // both are absolute
	roots, err := repo.git(ctx, "rev-list", "--max-parents=0", taken.head)
	if err != nil {
		return nil, err
	}
	shallow, err := repo.git(ctx, "rev-parse", "--is-shallow-repository")
	if err != nil {
		return nil, err
	}
	q.Roots, q.Shallow = strings.Fields(roots), shallow == "true"
	if err := r.nameWhatStays(ctx, repo, taken, d.Secrets, q); err != nil {
		return nil, err
	}

	// Where a change to the settings stays here, the remote has ones that the user did not agree to.
	otherSettings := slices.ContainsFunc(taken.left, func(c change) bool {
		return c.committed && (filepath.Base(c.path) == ".mcp.json" || strings.Contains("/"+c.path, "/.agent/"))
	})
	if otherSettings && d.Folder.State == trust.Trusted {
		r.Say("the folder is not trusted on %s, because its settings differ from the committed ones", r.Name)
	}
	q.Distrusted = d.Folder.State == trust.Denied || len(d.Folder.Skipped) > 0 || otherSettings
	for _, dir := range d.Folder.SettingDirs {
		if inside, _ := filepath.Rel(repo.dir, dir); filepath.IsLocal(inside) && !d.Folder.Changed && !otherSettings {
			q.Trusted = append(q.Trusted, inside)
		}
	}
	return q, nil
}

// nameWhatStays tells of what the copy will lack, and of what the commit cannot go without.
func (r Remote) nameWhatStays(ctx context.Context, repo repository, taken snapshot, secrets Secrets, q *start) error {
	files, submodules, err := repo.contents(ctx, taken.head)
	if err != nil {
		return err
	}
	large, err := repo.git(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard", ":(attr:filter=lfs)")
	if err != nil {
		return err
	}
	unfinished, err := repo.unfinished(ctx)
	if err != nil {
		return err
	}
	leaveOut := func(what, names string) {
		if names != "" {
			q.LeftOut = append(q.LeftOut, what+" "+names)
			r.Say("left out %s %s", what, names)
		}
	}
	leaveOut("the changes to", taken.leftOut())
	leaveOut("git's record of the unfinished", unfinished)
	leaveOut("the submodules", list(submodules))
	leaveOut("the content of these Git LFS files, which go as pointers:", list(strings.FieldsFunc(large, func(r rune) bool { return r == 0 })))
	guarded := slices.DeleteFunc(files, func(path string) bool { return !secrets.Hidden(filepath.Join(repo.dir, path)) })
	if len(guarded) > 0 {
		r.Say("these guarded files are part of the commit, and go as committed: %s", list(guarded))
	}
	return nil
}

// ticket gives a request its session's id. Until the remote is known to have
// started it, the same request gets the same id, so it can never start twice.
func (r Remote) ticket(state string, q *start, tree string) (path, id string, err error) {
	digest := sha256.New()
	if err := json.NewEncoder(digest).Encode(q); err != nil {
		return "", "", err
	}
	fmt.Fprintln(digest, r.Name, tree)
	folder := filepath.Join(state, "remote", "tickets")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", "", err
	}
	// A link appears whole or not at all.
	path, id = filepath.Join(folder, fmt.Sprintf("%.16x", digest.Sum(nil))), store.NewID()
	if err = os.Symlink(id, path); errors.Is(err, fs.ErrExist) {
		id, err = os.Readlink(path)
	}
	return path, id, err
}
