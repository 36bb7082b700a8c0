package store

import (
	"cmp"
	"database/sql"
	"errors"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"
	"uuid"

	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
)

// Activity is what a session is doing.
type Activity string

// The activities.
const (
	Busy    Activity = "busy"
	Idle    Activity = "idle"
	Waiting Activity = "waiting" // for a person
	Blocked Activity = "blocked" // by a provider or a limit
	Ended   Activity = "ended"
)

// OwnTool is the Tool of sessions that our own agent runs.
const OwnTool = "agent"

const (
	maxName  = 200 // characters
	maxTitle = 200
)

// Session is what is known about a conversation, apart from its log.
type Session struct {
	ID        string
	Name      string // unique, or ""
	Title     string // falls back to the first message, then the id
	Workspace string // a path
	Terminal  string
	Agent     string
	Model     string
	Thinking  string
	Team      string
	Tool      string // OwnTool by default

	Parent    string // of a subagent or an attached child
	StartedBy string
	Subagent  bool // left out of listings
	Unlogged  bool // no text of the conversation is stored
	Hidden    bool

	Level    int
	Sandbox  bool
	Host     string // the tmux id, if hosted
	PID      int
	Activity Activity // as last reported; Record knows whether the process still lives
	Detail   string   // what it waits for, or is blocked by
	Paused   bool     // its latest turn has not finished

	CreatedAt int64
	UpdatedAt int64

	// The store keeps the fields below; Create and Update ignore them.

	Awaiting string      // the call, in a line, that is stored for a later decision and has none
	LastSeq  int64       // of the latest event
	Usage    event.Usage // its own and its subagents'
	CostUSD  *float64    // likewise; nil if a price was unknown

	number int64
}

// NewID returns a fresh session id.
func NewID() string { return uuid.NewV4().String() }

// IsID reports whether text is a whole id, as NewID writes it.
func IsID(text string) bool {
	id, err := uuid.Parse(text)
	return err == nil && id.String() == text
}

// ShortID returns the prefix of an id that is shown to people.
func ShortID(id string) string { return plaintext.Head(id, 8) }

const (
	settableColumns = `name, title, workspace, terminal, agent, model, thinking, team, tool, parent, started_by,
		subagent, unlogged, hidden, level, sandbox, host, pid, activity, detail, paused, created_at, updated_at`
	settableValues = `?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?`
	keptColumns    = `id, awaiting, last_seq, input, output, cache_read, cache_write, cost_usd`
	selectSessions = `SELECT ` + settableColumns + `, ` + keptColumns + `, number FROM sessions `
)

// settable returns the fields of settableColumns, to scan into or to bind.
func (s *Session) settable() []any {
	return []any{&s.Name, &s.Title, &s.Workspace, &s.Terminal, &s.Agent, &s.Model, &s.Thinking, &s.Team, &s.Tool, &s.Parent, &s.StartedBy,
		&s.Subagent, &s.Unlogged, &s.Hidden, &s.Level, &s.Sandbox, &s.Host, &s.PID, &s.Activity, &s.Detail, &s.Paused, &s.CreatedAt, &s.UpdatedAt}
}

// stored returns s without the text that must not reach the file.
func (s Session) stored() *Session {
	if s.Title == s.ID || s.Unlogged {
		s.Title = ""
	}
	if s.Unlogged {
		s.Detail = ""
	}
	s.Title = plaintext.Line(s.Title, maxTitle)
	return &s
}

// sessionsWhere returns the sessions that the clauses after FROM select.
func sessionsWhere(db conn, clauses string, args ...any) ([]Session, error) {
	rows, err := db.Query(selectSessions+clauses, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var sessions []Session
	var s Session
	fields := append(s.settable(), &s.ID, &s.Awaiting, &s.LastSeq,
		&s.Usage.Input, &s.Usage.Output, &s.Usage.CacheRead, &s.Usage.CacheWrite, &s.CostUSD, &s.number)
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return nil, err
		}
		s.Title = cmp.Or(s.Title, s.ID)
		sessions = append(sessions, s)
	}
	return sessions, rows.Err()
}

func sessionByID(db conn, id string) (Session, error) {
	found, err := sessionsWhere(db, "WHERE id = ?", id)
	if err != nil {
		return Session{}, err
	}
	if len(found) == 0 {
		return Session{}, notFound(id)
	}
	return found[0], nil
}

// Create stores a new session and its first events in one transaction. It fills
// in the id, if there is none, and the times. A name in use is ErrNameTaken.
func (s *Store) Create(session *Session, first ...*event.Event) error {
	return s.write(func(tx conn) error { return createSession(tx, session, first...) })
}

func createSession(tx conn, s *Session, first ...*event.Event) error {
	if s.ID == "" {
		s.ID = NewID()
	}
	s.Tool = cmp.Or(s.Tool, OwnTool)
	s.CreatedAt = cmp.Or(s.CreatedAt, time.Now().UnixMilli())
	s.UpdatedAt = cmp.Or(s.UpdatedAt, s.CreatedAt)
	if err := checkName(tx, s); err != nil {
		return err
	}
	result, err := tx.Exec(`INSERT INTO sessions (`+settableColumns+`, `+keptColumns+`) VALUES (`+settableValues+`, ?, '', 0, 0, 0, 0, 0, 0)`,
		append(s.stored().settable(), s.ID)...)
	if err != nil {
		return err
	}
	if s.number, err = result.LastInsertId(); err != nil {
		return err
	}
	head, err := appendAt(tx, s.ID, first, time.Now().UnixMilli())
	s.Title, s.LastSeq = cmp.Or(head.title, s.Title, s.ID), head.lastSeq
	return err
}

// Update changes a session in one transaction. change must not use the Store, except for Live.
func (s *Store) Update(id string, change func(*Session)) error {
	return s.write(func(tx conn) error { return updateSession(tx, id, change) })
}

func updateSession(tx conn, id string, change func(*Session)) error {
	before, err := sessionByID(tx, id)
	if err != nil {
		return err
	}
	after := before
	if change(&after); after == before {
		return nil
	}
	if after.Name != before.Name {
		if err := checkName(tx, &after); err != nil {
			return err
		}
	}
	// Naming only what changed spares the pages of the other indexes.
	var assignments []string
	var values []any
	old, changed := before.stored().settable(), after.stored().settable()
	for i, column := range strings.Split(settableColumns, ",") {
		if !reflect.DeepEqual(old[i], changed[i]) {
			assignments, values = append(assignments, column+" = ?"), append(values, changed[i])
		}
	}
	if len(values) == 0 {
		return nil
	}
	_, err = tx.Exec("UPDATE sessions SET "+strings.Join(assignments, ",")+" WHERE number = ?", append(values, before.number)...)
	return err
}

// CheckName says why a name could not be used to refer to a session.
func CheckName(name string) error {
	switch {
	case name == "-" || name == "latest":
		return fault.New(fault.Usage, "%q cannot name a session, because it has a meaning of its own", name).Hint("choose another name")
	case utf8.RuneCountInString(name) > maxName:
		return fault.New(fault.Usage, "a session's name may have at most %d characters", maxName).Hint("choose a shorter name")
	case name != strings.TrimSpace(name) || name != plaintext.Safe(name) || strings.ContainsAny(name, "\n\t"):
		return fault.New(fault.Usage, "the name %q has a control character, or a space at one end", name).Hint("use one line of plain text")
	}
	return nil
}

func checkName(tx conn, s *Session) error {
	if s.Name == "" {
		return nil
	}
	if err := CheckName(s.Name); err != nil {
		return err
	}
	var holder string
	err := tx.Get(&holder, "SELECT id FROM sessions WHERE name = ?1 AND name != '' OR id = ?1", s.Name)
	if errors.Is(err, sql.ErrNoRows) || holder == s.ID {
		return nil
	}
	if err != nil {
		return err
	}
	return fault.New(fault.Usage, "%w %q", ErrNameTaken, s.Name).
		Hint("choose another name, or free this one with agent-session rename %s NAME", ShortID(holder))
}
