package store

import (
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"agentutils/lib/event"
	"agentutils/lib/fault"
)

// Stage is how far a message has come.
type Stage int

// The stages, in order.
const (
	Queued    Stage = iota
	Delivered       // it is in the receiver's conversation
	Settled         // the turn that took it is over
)

// Mail is a message to a session.
type Mail struct {
	Number    int64 // orders a mailbox
	ID        string
	Recipient string
	Sender    string // a session, or "" for the user's shell
	Label     string // what to call the sender
	Notice    bool   // our own words about Sender
	Urgent    bool   // may arrive in the middle of a turn
	Awaited   bool   // gets a turn of its own, whose result is kept as its answer
	Wake      bool   // starts the recipient if that ends without taking it
	Stage     Stage
	Body      string // "" once delivered
	Chain
}

// Chain is the run of messages that has followed from something a person wrote.
type Chain struct {
	Origin int64 // when they wrote it
	Hops   int   // how many messages agents have passed since
}

// One turn takes at most this much of a backlog, and always one message.
const (
	maxBatch      = 100
	maxBatchBytes = 128 << 10
)

const selectMail = `SELECT number, id, recipient, sender, label, notice, urgent, awaited, wake, hops, origin, stage, body FROM mail `

// Post stores a message. If its id is known, nothing is stored and m gets the stage of the first copy.
func (s *Store) Post(m *Mail) error { return s.write(func(tx conn) error { return post(tx, m) }) }

func post(tx conn, m *Mail) error {
	digest := fmt.Sprintf("%.12x", sha256.Sum256([]byte(m.ID+m.Body)))
	var known string
	var awaited bool
	err := tx.QueryRow("SELECT digest, stage, awaited FROM mail WHERE id = ?", m.ID).Scan(&known, &m.Stage, &awaited)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		_, err = tx.Exec("INSERT INTO mail VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, 0, '', ?)",
			m.ID, m.Recipient, m.Sender, m.Label, m.Notice, m.Urgent, m.Awaited, m.Wake, m.Hops, m.Origin, digest, m.Body)
	case err != nil:
	case known != digest:
		return fault.New(fault.Usage, "that id was already used for a different message").Hint("give each message its own --id")
	case m.Stage == Queued:
		_, err = tx.Exec("UPDATE mail SET awaited = awaited OR ?, wake = wake OR ? WHERE id = ?", m.Awaited, m.Wake, m.ID)
	case m.Awaited && !awaited:
		return fault.New(fault.Usage, "that message was delivered without --wait, so no answer was kept").Hint("read it with agent-session show")
	}
	return err
}

// Withdraw removes a message that is still queued.
func (s *Store) Withdraw(mailID string) error {
	return s.write(func(tx conn) error {
		_, err := tx.Exec("DELETE FROM mail WHERE id = ? AND stage = 0", mailID)
		return err
	})
}

// Hasten makes a session's queued messages urgent, up to the first that needs a turn of its own.
func (s *Store) Hasten(id string) error {
	return s.write(func(tx conn) error {
		_, err := tx.Exec(`UPDATE mail SET urgent = 1 WHERE recipient = ?1 AND stage = 0 AND NOT urgent
			AND number < (SELECT ifnull(min(number), 1 << 62) FROM mail WHERE recipient = ?1 AND stage = 0 AND awaited)`, id)
		return err
	})
}

// NextMail returns the oldest queued message of a session, or nil.
func (s *Store) NextMail(id string) (*Mail, error) {
	var m Mail
	err := s.read(func(db conn) error {
		return db.Get(&m, selectMail+"WHERE recipient = ? AND stage = 0 ORDER BY number LIMIT 1", id)
	})
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return &m, err
}

// HasMail reports whether a message is queued for a session.
func (s *Store) HasMail(id string) (bool, error) {
	return s.anyMail("recipient = ? AND stage = 0", id)
}

// HasWritten reports whether one session has ever sent another a message.
func (s *Store) HasWritten(sender, recipient string) (bool, error) {
	return s.anyMail("recipient = ? AND sender = ? AND NOT notice", recipient, sender)
}

// Awaits reports whether one session has asked another for an answer that has not come.
func (s *Store) Awaits(sender, recipient string) (bool, error) {
	return s.anyMail("recipient = ? AND stage < 2 AND sender = ? AND awaited", recipient, sender)
}

func (s *Store) anyMail(condition string, args ...any) (found bool, err error) {
	err = s.read(func(db conn) error {
		return db.QueryRow("SELECT EXISTS (SELECT 1 FROM mail WHERE "+condition+")", args...).Scan(&found)
	})
	return found, err
}

// ClaimMail moves the next messages into a session's log, as the events that
// present makes of them, in one transaction. In the middle of a turn it takes
// only urgent ones, after what their senders wrote before.
func (s *Store) ClaimMail(id string, midTurn bool, present func(Mail) event.Event) (claimed []event.Event, err error) {
	err = s.write(func(tx conn) error {
		batch, err := nextBatch(tx, id, midTurn)
		if err != nil || len(batch) == 0 {
			return err
		}
		claimed = make([]event.Event, len(batch))
		events := make([]*event.Event, len(batch))
		for i, m := range batch {
			claimed[i], events[i] = present(m), &claimed[i]
			if err := markDelivered(tx, m.ID); err != nil {
				return err
			}
		}
		// Or the session would for a moment look idle, with nothing left to do.
		if _, err := tx.Exec("UPDATE sessions SET activity = ?1, detail = '' WHERE id = ?2 AND activity != ?1", Busy, id); err != nil {
			return err
		}
		return appendEvents(tx, id, events...)
	})
	if err != nil {
		return nil, err
	}
	return claimed, nil
}

func nextBatch(tx conn, id string, midTurn bool) (batch []Mail, err error) {
	condition := "WHERE recipient = ?1 AND stage = 0"
	if midTurn {
		condition += ` AND number IN (SELECT number FROM mail JOIN
			(SELECT sender, max(number) AS last FROM mail WHERE recipient = ?1 AND stage = 0 AND urgent GROUP BY sender) USING (sender)
			WHERE recipient = ?1 AND stage = 0 AND number <= last)`
	}
	rows, err := tx.Queryx(selectMail+condition+" ORDER BY number LIMIT ?2", id, maxBatch)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for size := 0; rows.Next(); {
		var m Mail
		if err := rows.StructScan(&m); err != nil {
			return nil, err
		}
		size += len(m.Body)
		if len(batch) > 0 && (size > maxBatchBytes || !midTurn && (m.Awaited || batch[0].Awaited)) {
			break
		}
		batch = append(batch, m)
	}
	return batch, rows.Err()
}

// MarkDelivered records that another vendor's agent has taken a message.
func (s *Store) MarkDelivered(mailID string) error {
	return s.write(func(tx conn) error { return markDelivered(tx, mailID) })
}

func markDelivered(tx conn, mailID string) error {
	_, err := tx.Exec("UPDATE mail SET stage = 1, delivered_at = ?, body = '' WHERE id = ? AND stage = 0", time.Now().UnixMilli(), mailID)
	return err
}

// SettleMail closes the messages that a session's turn took, with its result as the answer to those awaited.
func (s *Store) SettleMail(id string, result event.Result) error {
	answer, err := json.Marshal(result)
	if err != nil {
		return err
	}
	return s.write(func(tx conn) error {
		_, err := tx.Exec("UPDATE mail SET stage = 2, answer = iif(awaited, ?, '') WHERE recipient = ? AND stage = 1", string(answer), id)
		return err
	})
}

// Progress returns the stage of a message and, if it was awaited and is settled, its answer.
func (s *Store) Progress(mailID string) (stage Stage, answer *event.Result, err error) {
	var encoded []byte
	err = s.read(func(db conn) error {
		return db.QueryRow("SELECT stage, answer FROM mail WHERE id = ?", mailID).Scan(&stage, &encoded)
	})
	if errors.Is(err, sql.ErrNoRows) {
		return 0, nil, fault.New(fault.Failure, "the session was removed, and the message with it").Hint("send it to another")
	}
	if err == nil && len(encoded) > 0 {
		err = json.Unmarshal(encoded, &answer)
	}
	return stage, answer, err
}

// ForgetAnswer erases an answer that may not be kept.
func (s *Store) ForgetAnswer(mailID string) error {
	return s.write(func(tx conn) error {
		_, err := tx.Exec("UPDATE mail SET answer = '', awaited = 0 WHERE id = ?", mailID)
		return err
	})
}

// TakeWake reports whether a queued message asked to start a session. Each asks only once.
func (s *Store) TakeWake(id string) (bool, error) {
	const asking = "recipient = ? AND stage = 0 AND wake"
	if found, err := s.anyMail(asking, id); !found {
		return false, err
	}
	var taken int64
	err := s.write(func(tx conn) error {
		result, err := tx.Exec("UPDATE mail SET wake = 0 WHERE "+asking, id)
		if err == nil {
			taken, err = result.RowsAffected()
		}
		return err
	})
	return taken > 0, err
}

// Chain returns the newest chain that has reached a session, to which a person last wrote
// at since. Each notice adds a hop, because it starts a turn as a message does.
func (s *Store) Chain(id string, since int64) (c Chain, err error) {
	err = s.read(func(db conn) error {
		return db.Get(&c, `WITH newest (began) AS (SELECT max(?2, ifnull(max(origin), 0)) FROM mail WHERE recipient = ?1 AND stage > 0)
			SELECT (SELECT began FROM newest) AS origin,
				ifnull(max(hops * (origin = began)) + sum(notice AND delivered_at >= began), 0) AS hops
			FROM newest, mail WHERE recipient = ?1 AND stage > 0`, id, since)
	})
	return c, err
}

// Engaged returns the sessions attached below one, at any depth, that have a message to finish.
func (s *Store) Engaged(id string) ([]Session, error) {
	return s.sessions(`WHERE id IN (WITH RECURSIVE tree (id) AS (
			SELECT ?1 UNION SELECT s.id FROM tree JOIN sessions s ON s.parent = tree.id AND s.parent != '')
		SELECT id FROM tree WHERE id != ?1 AND EXISTS (SELECT 1 FROM mail WHERE recipient = tree.id AND stage < 2))`, id)
}

// Addressees returns the sessions, not known to have ended, for which a message is queued.
func (s *Store) Addressees() (ids []string, err error) {
	err = s.read(func(db conn) error {
		return db.Select(&ids, `SELECT id FROM sessions INDEXED BY sessions_unended WHERE (activity != 'ended' OR awaiting != '')
			AND EXISTS (SELECT 1 FROM mail WHERE recipient = sessions.id AND stage = 0)`)
	})
	return ids, err
}
