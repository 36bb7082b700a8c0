package store

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
)

// head is the part of a session's row that follows its log.
type head struct {
	account
	lastSeq          int64
	title, awaiting  string
	unlogged, paused bool
}

func loadHead(tx conn, id string) (head, error) {
	h := head{id: id}
	err := tx.QueryRow(`SELECT number, workspace, team, parent, started_by, subagent, last_seq, title, awaiting, unlogged, paused
		FROM sessions WHERE id = ?`, id).
		Scan(&h.number, &h.workspace, &h.team, &h.parent, &h.startedBy, &h.subagent, &h.lastSeq, &h.title, &h.awaiting, &h.unlogged, &h.paused)
	if errors.Is(err, sql.ErrNoRows) {
		return h, notFound(id)
	}
	return h, err
}

// follow takes account of the next event.
func (h *head) follow(e *event.Event) {
	h.lastSeq = max(h.lastSeq, e.Seq)
	switch e.Type {
	case event.TypeMessage:
		// Until an end says otherwise, so that a killed turn does not pass for a finished one.
		h.paused = h.paused || e.IsPrompt() || e.Role != event.User
		h.awaiting = ""
		if h.title == "" && e.IsPrompt() && !h.unlogged {
			h.title = plaintext.Line(e.Shown(), maxTitle)
		}
	case event.TypeApproval:
		if !h.unlogged {
			h.awaiting = plaintext.Line(e.Action.Call.Name+" "+e.Action.Summary, maxTitle)
		}
	case event.TypeAnswer, event.TypeToolStart:
		h.awaiting = ""
	case event.TypeEnd:
		h.paused = e.Result.ExitCode != fault.Finished
	}
}

// Append adds events to a session's log in one transaction, sets their Seq and
// Time, and enters any Usage in the ledger. Of an unlogged session's events only
// the numbers are kept.
func (s *Store) Append(id string, events ...*event.Event) error {
	return s.write(func(tx conn) error { return appendEvents(tx, id, events...) })
}

// appendEvents is Append within a transaction.
func appendEvents(tx conn, id string, events ...*event.Event) error {
	_, err := appendAt(tx, id, events, time.Now().UnixMilli())
	return err
}

func appendAt(tx conn, id string, events []*event.Event, now int64) (head, error) {
	if len(events) == 0 {
		return head{}, nil
	}
	h, err := loadHead(tx, id)
	if err != nil {
		return h, err
	}
	for i, e := range events {
		e.Seq, e.Time = h.lastSeq+1+int64(i), now
		if e.Message != nil && e.Usage != nil {
			if err := h.spend(tx, Spending{id, e.Model, *e.Usage, e.CostUSD}, now); err != nil {
				return h, err
			}
		}
	}
	err = h.insert(tx, events, now)
	return h, err
}

// insert stores events that have their numbers already.
func (h *head) insert(tx conn, events []*event.Event, now int64) error {
	for _, e := range events {
		if !complete(e) {
			return fmt.Errorf("an event of type %q lacks its content", e.Type)
		}
		if h.follow(e); h.unlogged {
			continue
		}
		packed, rest, err := encode(*e)
		if err != nil {
			return err
		}
		result, err := tx.Exec("INSERT INTO events (session, seq, type, rest, packed) VALUES (?, ?, ?, ?, ?)",
			h.number, e.Seq, string(e.Type), rest, packed)
		if err != nil {
			return err
		}
		row, err := result.LastInsertId()
		if err == nil && row%blockSize == 0 {
			err = indexBlock(tx, row/blockSize-1)
		}
		if err != nil {
			return err
		}
	}
	if slices.ContainsFunc(events, func(e *event.Event) bool { return e.Type == event.TypeRewind }) {
		if err := h.retrace(tx); err != nil {
			return err
		}
	}
	_, err := tx.Exec("UPDATE sessions SET last_seq = ?, title = ?, awaiting = ?, paused = ?, updated_at = ? WHERE number = ?",
		h.lastSeq, h.title, h.awaiting, h.paused, now, h.number)
	return err
}

// retrace works out anew where the session stands, as it must after a rewind.
func (h *head) retrace(tx conn) error {
	log, err := readLog(tx, h.id, 0)
	h.paused, h.awaiting = false, ""
	for _, e := range log.Active() {
		h.follow(&e)
	}
	return err
}

// Log returns a session's events with a Seq above after.
func (s *Store) Log(id string, after int64) (log event.Log, err error) {
	err = s.read(func(db conn) error {
		log, err = readLog(db, id, after)
		return err
	})
	return log, err
}

func readLog(db conn, id string, after int64) (event.Log, error) {
	const condition = "session = (SELECT number FROM sessions WHERE id = ?) AND seq > ?"
	var count int
	if err := db.Get(&count, "SELECT count(*) FROM events WHERE "+condition, id, after); err != nil || count == 0 {
		return nil, err
	}
	log := make(event.Log, 0, count+count/8) // with room for the turn that a resume adds
	err := eachEvent(db, func(row eventRow) error {
		e, err := row.decode()
		log = append(log, e)
		return err
	}, condition+" ORDER BY seq", id, after)
	if err != nil {
		return nil, err
	}
	return log, nil
}

// eachEvent visits the rows of events that meet a condition.
func eachEvent(db conn, visit func(eventRow) error, condition string, args ...any) error {
	rows, err := db.Query("SELECT id, session, packed, rest FROM events WHERE "+condition, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	var row eventRow
	for rows.Next() {
		if err := rows.Scan(&row.id, &row.session, &row.packed, &row.rest); err != nil {
			return err
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	return rows.Err()
}

// HasLog says why a session has no conversation to show or continue, if it has none.
func (s Session) HasLog() error {
	switch {
	case s.Unlogged:
		return fault.New(fault.Usage, "session %s ran with session_logging.enabled = false, so its conversation was not stored", ShortID(s.ID)).
			Hint("set enabled = true under [session_logging] to keep later ones")
	case s.Tool != OwnTool:
		return fault.New(fault.Usage, "session %s is run by %s, which keeps the conversation itself", ShortID(s.ID), s.Tool).
			Hint("see it with agent-session attach or agent-session resume")
	}
	return nil
}
