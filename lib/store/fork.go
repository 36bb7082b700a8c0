package store

import (
	"slices"

	"agentutils/lib/event"
)

// Fork copies a session, up to but not including the event before, or whole for 0.
// The copy has no name, has spent nothing, and needs its own approvals.
func (s *Store) Fork(id string, before int64) (Session, error) { return s.ForkAs(id, before, "") }

// ForkAs is Fork with a name for the copy.
func (s *Store) ForkAs(id string, before int64, name string) (fork Session, err error) {
	err = s.write(func(tx conn) error {
		from, err := sessionByID(tx, id)
		if err != nil {
			return err
		}
		if err := from.HasLog(); err != nil {
			return err
		}
		log, err := readLog(tx, id, 0)
		if err != nil {
			return err
		}
		log = slices.DeleteFunc(log, func(e event.Event) bool { return before > 0 && e.Seq >= before || e.Type == event.TypeAnswer })
		fork = Session{
			Name: name, Title: from.stored().Title, Workspace: from.Workspace, Agent: from.Agent, Model: from.Model,
			Thinking: from.Thinking, Team: from.Team, Level: from.Level, Sandbox: from.Sandbox, Activity: Ended,
		}
		return importSession(tx, &fork, log)
	})
	return fork, err
}

// Import stores a new session with a log from elsewhere. The events keep their
// Seq and Time, and their Usage is not entered in the ledger again.
func (s *Store) Import(session *Session, log event.Log) error {
	return s.write(func(tx conn) error { return importSession(tx, session, log) })
}

func importSession(tx conn, session *Session, log event.Log) error {
	if err := createSession(tx, session); err != nil {
		return err
	}
	h, err := loadHead(tx, session.ID)
	if err != nil {
		return err
	}
	events := make([]*event.Event, len(log))
	for i := range log {
		events[i] = &log[i]
	}
	if err := h.insert(tx, events, session.UpdatedAt); err != nil {
		return err
	}
	*session, err = sessionByID(tx, session.ID)
	return err
}
