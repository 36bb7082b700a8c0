package host

import (
	"context"
	"fmt"

	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/mail"
	"agentutils/lib/store"
)

// Report stores what the caller's session is doing, and wakes those who watch it.
func (d Desk) Report(activity store.Activity, detail string) error {
	self := d.Caller.Session.ID
	defer mail.Announce(d.Paths.State, self)
	return d.Store.Update(self, func(s *store.Session) { s.Activity, s.Detail = activity, detail })
}

// TellStuck tells the caller's parent, if it has one, what the caller needs from a person.
func (d Desk) TellStuck(detail string) error {
	return d.tellParent(fmt.Sprintf("It is stuck, waiting for %s. Only the user can answer; to show it to them, run: agent-session open %s",
		detail, store.ShortID(d.Caller.Session.ID)))
}

func (d Desk) tellParent(text string) error {
	s, err := d.refresh(d.Caller.Session)
	if err != nil || s.Parent == "" {
		return err
	}
	if _, err := d.Store.Find(s.Parent); err != nil {
		return nil // it has been removed
	}
	_, err = mail.Post(d.Store, d.Paths.State, mail.Notice(s, s.Parent, text))
	return err
}

// Settle closes the messages that the caller's turn took. With tell, its parent hears of a failure.
func (d Desk) Settle(result event.Result, tell bool) error {
	defer mail.Announce(d.Paths.State, d.Caller.Session.ID)
	if tell && result.ExitCode != fault.Finished {
		if err := d.tellParent("Its turn did not finish: " + result.Error); err != nil {
			return err
		}
	}
	return d.Store.SettleMail(d.Caller.Session.ID, result)
}

// adopt makes the caller answer for a session that it starts, unless that session is above it.
func (d Desk) adopt(id string, how launch) error {
	if d.Caller.isUser() {
		return d.GiveBack(id)
	}
	above, err := d.isAbove(id, d.Caller.Session)
	switch {
	case above && how.attach:
		return fault.New(fault.Usage, "a session cannot be attached below one of its own children").Hint("leave out --attach")
	case above || err != nil:
		return err
	}
	self, borrowed := d.Caller.Session.ID, false
	err = d.Store.Update(id, func(s *store.Session) {
		borrowed = s.StartedBy == "" && !how.isNew
		if s.StartedBy = self; how.attach {
			s.Parent = self
		}
	})
	if err != nil || !borrowed {
		return err
	}
	return d.Store.UpdateHosting(id, func(h *store.Hosting) { h.Borrowed = true })
}

// GiveBack ends an agent's hold on a session of the user's that it once resumed.
func (d Desk) GiveBack(id string) error {
	if h, err := d.Store.Hosting(id); err != nil || !h.Borrowed {
		return err
	}
	if err := d.Store.Update(id, func(s *store.Session) { s.StartedBy = "" }); err != nil {
		return err
	}
	return d.Store.UpdateHosting(id, func(h *store.Hosting) { h.Borrowed = false })
}

// AdmitNested puts a session that a command of the caller's has opened below the caller.
func (d Desk) AdmitNested(s store.Session, isNew bool) error {
	if d.Caller.outrankedBy(s) {
		return fault.New(fault.Unapproved, "this session would have more permission than %s, which runs it", called(d.Caller.Session)).
			Hint("give it the same --agent and --sandbox, or use agent-session new")
	}
	if err := d.checkRoom(); err != nil {
		return err
	}
	return d.adopt(s.ID, launch{isNew: isNew})
}

// Abandon answers the messages that an earlier owner of the caller's session took and did not finish.
func (d Desk) Abandon() error {
	return d.Settle(event.NewResult(
		fault.New(fault.Failure, "it ended before it answered").Hint("send the message again, with another --id if it had one")), false)
}

// watch arranges for a session's parent, if it has one, to be told of its end.
func (d Desk) watch(s store.Session) (err error) {
	if s, err = d.refresh(s); err != nil || s.Parent == "" {
		return err
	}
	defer mail.Announce(d.Paths.State, s.Parent)
	return d.Store.UpdateHosting(s.ID, func(h *store.Hosting) { h.Watched = true })
}

func (d Desk) unwatch(id string) error {
	return d.Store.UpdateHosting(id, func(h *store.Hosting) { h.Watched = false })
}

// NoteEnds posts a notice to the caller of each attached child that has ended, and returns the processes of the rest.
func (d Desk) NoteEnds() (pids []int, err error) {
	self := d.Caller.Session.ID
	children, err := d.Store.Watched(self)
	for _, child := range children {
		row, err := d.row(child.ID)
		if err != nil {
			continue // removed
		}
		if row.Status == store.Active {
			pids = append(pids, row.PID)
			continue
		}
		how := "It has ended"
		if row.Session.Activity != store.Ended {
			how = "It died unexpectedly"
		} else if row.Session.Host == "" { // it was woken, and has left as it should
			if err := d.unwatch(child.ID); err != nil {
				return nil, err
			}
			continue
		}
		if err := d.Store.PostEnd(mail.Notice(child, self,
			fmt.Sprintf("%s, and will send nothing more. To go on with it, run: agent-session resume %s", how, store.ShortID(child.ID)))); err != nil {
			return nil, err
		}
		mail.Ring(d.Paths.State, self)
	}
	return pids, err
}

// WatchChildren runs NoteEnds whenever a child may have ended, until ctx ends.
func (d Desk) WatchChildren(ctx context.Context) error {
	return d.until(ctx, d.Caller.Session.ID, func() (bool, []int, error) {
		pids, err := d.NoteEnds()
		return false, pids, err
	})
}

// AwaitMail reports whether the caller has mail, waiting for it while a session attached below works on a message.
func (d Desk) AwaitMail(ctx context.Context) (arrived bool, err error) {
	self := d.Caller.Session.ID
	err = d.until(ctx, mail.Everyone, func() (bool, []int, error) {
		engaged, err := d.Store.Engaged(self)
		if err != nil {
			return false, nil, err
		}
		var pids []int
		for _, s := range engaged {
			if row, err := d.row(s.ID); err == nil && row.Status == store.Active && row.Activity != store.Waiting {
				pids = append(pids, row.PID)
			}
		}
		// Last, because a child writes before it finishes.
		if _, err := d.NoteEnds(); err != nil {
			return false, nil, err
		}
		arrived, err = d.Store.HasMail(self)
		return arrived || len(pids) == 0, pids, err
	})
	return arrived, err
}
