package store

import (
	"fmt"
	"net/url"
	"strings"

	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
)

const newestFirst = " ORDER BY updated_at DESC, number DESC"

func (s *Store) sessions(clauses string, args ...any) (found []Session, err error) {
	err = s.read(func(db conn) error {
		found, err = sessionsWhere(db, clauses, args...)
		return err
	})
	return found, err
}

// Find returns the session with that id, else that name, else that id prefix.
// No match is ErrNotFound; the error for several lists them.
func (s *Store) Find(ref string) (Session, error) {
	if ref == "" {
		return Session{}, notFound(ref)
	}
	const shown = 10
	prefix := strings.ToLower(ref)
	found, err := s.sessions("WHERE id = ?1 OR name = ?1 AND name != ''", ref)
	if err == nil && len(found) == 0 {
		found, err = s.sessions("WHERE id >= ? AND id < ? LIMIT ?", prefix, prefix+"\xff", shown+1)
	}
	switch {
	case err != nil:
		return Session{}, err
	case len(found) == 0:
		return Session{}, s.suggest(ref)
	case len(found) == 1:
		return found[0], nil
	}
	var candidates strings.Builder
	for _, candidate := range found[:min(shown, len(found))] {
		fmt.Fprintf(&candidates, "\n  %s  %s", candidate.ID, plaintext.Line(candidate.Label(), 60))
	}
	if len(found) > shown {
		candidates.WriteString("\n  and more")
	}
	return Session{}, fault.New(fault.Usage, "%q matches several sessions", ref).Hint("give more of the id:%s", &candidates)
}

func (s *Store) suggest(ref string) error {
	var names []string
	if err := s.read(func(db conn) error { return db.Select(&names, "SELECT name FROM sessions WHERE name != ''") }); err != nil {
		return err
	}
	if near := plaintext.Closest(ref, names); near != "" {
		return notFound(ref).Hint("did you mean %q?", near)
	}
	return notFound(ref)
}

// Named returns the session with exactly that name, or ErrNotFound.
func (s *Store) Named(name string) (Session, error) {
	found, err := s.sessions("WHERE name = ? AND name != ''", name)
	if err != nil {
		return Session{}, err
	}
	if len(found) == 0 {
		return Session{}, notFound(name)
	}
	return found[0], nil
}

// Latest returns our agent's newest session in a workspace: that of the terminal
// if it has one there, else that of any. Sessions that other sessions started
// do not count. With none it returns ErrNotFound.
func (s *Store) Latest(workspace, terminal string) (Session, error) {
	found, err := s.sessions("WHERE workspace = ?1 AND ?2 IN (terminal, '') AND tool = ?3 AND NOT subagent AND NOT hidden"+
		" AND (started_by = '' OR EXISTS (SELECT 1 FROM hosting WHERE session = id AND borrowed))"+newestFirst+" LIMIT 1",
		workspace, terminal, OwnTool)
	switch {
	case err != nil:
		return Session{}, err
	case len(found) > 0:
		return found[0], nil
	case terminal != "":
		return s.Latest(workspace, "")
	}
	return Session{}, fault.New(fault.Usage, "%w has been saved in %s", ErrNotFound, workspace).
		Hint("agent-session ls -A lists those of other folders")
}

// Filter selects sessions. Its zero value selects all but subagents and hidden ones.
type Filter struct {
	Workspace string
	Parent    string
	StartedBy string
	// Unended keeps those not known to have ended, and those with a call that
	// awaits a decision. Their process may have been killed: ask Live or Record.
	Unended       bool
	UpdatedBefore int64
	Subagents     bool // include them
	Hidden        bool // include them
	Limit         int  // 0 for all
}

// List returns sessions, the most recently updated first.
func (s *Store) List(f Filter) ([]Session, error) {
	clauses, args := "WHERE true", []any(nil)
	and := func(applies bool, condition string, values ...any) {
		if applies {
			clauses, args = clauses+" AND "+condition, append(args, values...)
		}
	}
	and(f.Workspace != "", "workspace = ?", f.Workspace)
	and(f.Parent != "", "parent = ? AND parent != ''", f.Parent)
	and(f.StartedBy != "", "started_by = ? AND started_by != ''", f.StartedBy)
	and(f.Unended, "number IN (SELECT number FROM sessions INDEXED BY sessions_unended WHERE activity != 'ended' OR awaiting != '')")
	and(f.UpdatedBefore != 0, "updated_at < ?", f.UpdatedBefore)
	and(!f.Subagents, "NOT subagent")
	and(!f.Hidden, "NOT hidden")
	if f.Limit <= 0 {
		f.Limit = -1
	}
	return s.sessions(clauses+newestFirst+" LIMIT ?", append(args, f.Limit)...)
}

// Label is what to call a session in front of people: its name, else its title.
func (s Session) Label() string {
	if s.Name != "" {
		return s.Name
	}
	return s.Title
}

// Status says in one word where a session stands.
type Status string

// The statuses.
const (
	Active    Status = "active" // a process owns it
	Completed Status = "completed"
	Paused    Status = "paused" // its latest turn did not finish
)

// Record is a session as listings print it.
type Record struct {
	ID        string   `json:"id"`
	Title     string   `json:"title"`
	Status    Status   `json:"status"`
	Workspace string   `json:"workspace"` // a file URI
	UpdatedAt int64    `json:"updatedAt"`
	Name      string   `json:"name"`
	Tool      string   `json:"tool"`
	Activity  Activity `json:"activity"`
	Parent    *string  `json:"parent"`
	CostUSD   *float64 `json:"costUsd"`
	Detail    string   `json:"detail,omitempty"` // what it waits for, or is blocked by

	Session Session `json:"-"`
}

// Record describes a session as it is now: one whose process has died is not active.
func (s *Store) Record(session Session) Record { return session.Record(s.Live(session.ID)) }

// Record describes a session, given whether its process lives.
func (s Session) Record(live bool) Record {
	r := Record{
		ID: s.ID, Title: s.Title, Status: Completed, Workspace: FileURI(s.Workspace), UpdatedAt: s.UpdatedAt,
		Name: s.Name, Tool: s.Tool, Activity: Ended, CostUSD: s.CostUSD, Session: s,
	}
	if s.Parent != "" {
		r.Parent = &s.Parent
	}
	switch {
	case live && (s.Activity == "" || s.Activity == Ended): // just starting, or about to exit
		r.Status, r.Activity = Active, Busy
	case live:
		r.Status, r.Activity, r.Detail = Active, s.Activity, s.Detail
	case s.Awaiting != "":
		r.Status, r.Activity, r.Detail = Paused, Waiting, "approval of "+s.Awaiting
	case s.Paused:
		r.Status = Paused
	}
	return r
}

// FileURI returns the URI of an absolute path.
func FileURI(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }
