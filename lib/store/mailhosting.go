package store

import (
	"database/sql"
	"errors"
)

// Hosting is what we keep about a session that runs in the background or is being moved.
type Hosting struct {
	Conversation string // another vendor's id for it
	ForkOf       string `db:"fork_of"` // that vendor's conversation to copy at the first start
	MoveTo       string `db:"move_to"` // the folder to go to when the turn is over
	Watched      bool   // its parent is to be told when it ends
	Borrowed     bool   // it is the user's own, and StartedBy is an agent that only resumed it
}

func hostingOf(db conn, id string) (h Hosting, err error) {
	err = db.Get(&h, "SELECT conversation, fork_of, move_to, watched, borrowed FROM hosting WHERE session = ?", id)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return h, err
}

// Hosting returns a session's Hosting, which is empty until it is first updated.
func (s *Store) Hosting(id string) (h Hosting, err error) {
	err = s.read(func(db conn) error {
		h, err = hostingOf(db, id)
		return err
	})
	return h, err
}

// UpdateHosting changes a session's Hosting.
func (s *Store) UpdateHosting(id string, change func(*Hosting)) error {
	return s.write(func(tx conn) error {
		h, err := hostingOf(tx, id)
		if err != nil {
			return err
		}
		change(&h)
		_, err = tx.Exec("REPLACE INTO hosting VALUES (?, ?, ?, ?, ?, ?)", id, h.Conversation, h.ForkOf, h.MoveTo, h.Watched, h.Borrowed)
		return err
	})
}

// Watched returns the children whose end a session is to be told of.
func (s *Store) Watched(parent string) ([]Session, error) {
	return s.sessions("WHERE parent = ? AND parent != '' AND EXISTS (SELECT 1 FROM hosting WHERE session = id AND watched)", parent)
}

// PostEnd posts the notice of its sender's end, unless that has been done or is no longer wanted.
func (s *Store) PostEnd(notice *Mail) error {
	return s.write(func(tx conn) error {
		if h, err := hostingOf(tx, notice.Sender); err != nil || !h.Watched {
			return err
		}
		if _, err := tx.Exec("UPDATE hosting SET watched = 0 WHERE session = ?", notice.Sender); err != nil {
			return err
		}
		return post(tx, notice)
	})
}

// Lineage returns a session, its parent or starter, and so on to the top.
func (s *Store) Lineage(id string) (ids []string, err error) {
	err = s.read(func(db conn) error {
		h, err := loadHead(db, id)
		if err != nil {
			return err
		}
		line, err := h.lineage(db)
		for _, member := range line {
			ids = append(ids, member.id)
		}
		return err
	})
	return ids, err
}

// NamedLike returns the sessions whose name contains part, in any case of ASCII letters, the most recently active first.
func (s *Store) NamedLike(part string) ([]Session, error) {
	return s.sessions("INDEXED BY sessions_by_name WHERE name != '' AND instr(lower(name), lower(?)) AND NOT subagent"+newestFirst, part)
}

// HostedAs returns the sessions that last ran in a tmux session, the most recently active first.
func (s *Store) HostedAs(host string) ([]Session, error) {
	return s.sessions("WHERE host = ?"+newestFirst, host)
}
