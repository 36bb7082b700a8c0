package host

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"agentutils/lib/config"
	"agentutils/lib/fault"
	"agentutils/lib/mail"
	"agentutils/lib/store"
)

// stopPatience is how long a session gets to end by itself.
const stopPatience = 10 * time.Second

// Stop asks for sessions to end. Their conversations are kept.
type Stop struct {
	Sessions []string // "" is the caller's own
	Children bool     // stop what those started, not themselves
}

// Move asks for a session to go to another folder when its turn is over.
type Move struct {
	Session string // "" is the caller's own
	To      string // absolute
}

func (d Desk) stop(ctx context.Context, q Stop, r *Response) error {
	var targets []store.Session
	for _, ref := range q.Sessions {
		target, err := d.find(ref, r)
		if err == nil {
			err = d.checkReach("stop", target)
		}
		found := []store.Session{target}
		if err == nil && q.Children {
			found, err = d.runningBelow(target)
		}
		if err != nil {
			return err
		}
		targets = append(targets, found...)
	}
	var stops errgroup.Group
	for _, target := range targets {
		stops.Go(func() error { return d.stopOne(ctx, target) })
	}
	if err := stops.Wait(); err != nil {
		return err
	}
	for _, target := range targets {
		if target.ID == d.Caller.Session.ID {
			continue
		}
		if err := d.report(target, r); err != nil && !errors.Is(err, store.ErrNotFound) { // an unused chat leaves no record
			return err
		}
	}
	return nil
}

func (d Desk) runningBelow(top store.Session) ([]store.Session, error) {
	sessions, err := d.Store.List(store.Filter{Unended: true})
	return slices.DeleteFunc(sessions, func(s store.Session) bool {
		if s.ID == top.ID || !d.Store.Live(s.ID) {
			return true
		}
		above, _ := d.isAbove(top.ID, s)
		return !above
	}), err
}

func (d Desk) stopOne(ctx context.Context, s store.Session) error {
	_, err := d.Store.TakeWake(s.ID) // or it would start itself again
	if err == nil && s.Parent != "" {
		err = d.Store.Update(s.ID, func(s *store.Session) { s.Hidden = true })
	}
	// A parent is told only of a stop that came from outside its tree.
	if err == nil && !d.Caller.isUser() {
		err = d.unwatch(s.ID)
	}
	if err != nil || !d.Store.Live(s.ID) {
		return err
	}
	if s.ID == d.Caller.Session.ID {
		mail.AskToStop(d.Paths.State, s.ID)
		return nil
	}
	if d.askToEnd(ctx, s) == nil {
		return nil
	}
	if s.Host == "" {
		return fault.New(fault.Failure, "%s has not ended after %s", called(s), stopPatience).Hint("it may be suspended; its process is %d", s.PID)
	}
	if output, err := d.tmux().run("display-message", "-p", "-t", pane(s.Host), "#{pane_pid}"); err == nil {
		if pid, _ := strconv.Atoi(strings.TrimSpace(output)); pid > 1 {
			_ = syscall.Kill(-pid, syscall.SIGKILL)
		}
	}
	return d.askToEnd(ctx, s)
}

// askToEnd asks until it is heard, for an owner that is still starting does not listen, and waits for the end.
func (d Desk) askToEnd(ctx context.Context, s store.Session) error {
	ctx, cancel := context.WithTimeout(ctx, stopPatience)
	defer cancel()
	heard := false
	return d.until(ctx, s.ID, func() (bool, []int, error) {
		row, err := d.row(s.ID)
		heard = heard || mail.AskToStop(d.Paths.State, s.ID)
		if errors.Is(err, store.ErrNotFound) {
			err = nil
		}
		return row.Status != store.Active, []int{row.PID}, err
	})
}

func (d Desk) move(ctx context.Context, q Move, r *Response) error {
	s, err := d.find(q.Session, r)
	if err != nil {
		return err
	}
	dir, err := config.Workspace(q.To)
	if err := cmp.Or(err, d.checkReach("move", s)); err != nil {
		return err
	}
	if s.Tool != store.OwnTool {
		v, err := loadVendor(d.Paths, s.Tool)
		if err != nil {
			return err
		}
		if len(v.Resume) == 0 {
			return v.cannot("moved")
		}
	}
	if err := d.Caller.enter(ctx, dir); err != nil {
		return err
	}
	if err := d.Store.UpdateHosting(s.ID, func(h *store.Hosting) { h.MoveTo = dir }); err != nil {
		return err
	}
	if mail.Ring(d.Paths.State, s.ID) {
		err = d.untilMoved(ctx, s, dir, r)
	} else {
		err = d.relocate(s, dir)
	}
	return cmp.Or(err, d.report(s, r))
}

// untilMoved sees an idle session's move through. A busy one makes it later.
func (d Desk) untilMoved(ctx context.Context, s store.Session, dir string, r *Response) error {
	if s.Activity == store.Idle {
		ctx, cancel := context.WithTimeout(ctx, stopPatience)
		defer cancel()
		_ = d.until(ctx, s.ID, func() (bool, []int, error) {
			h, err := d.Store.Hosting(s.ID)
			return h.MoveTo == "" || !d.Store.Live(s.ID), []int{s.PID}, err
		})
	}
	h, err := d.Store.Hosting(s.ID)
	if err == nil {
		s, err = d.refresh(s)
	}
	switch {
	case err != nil:
		return err
	case h.MoveTo != "":
		r.note("%s moves to %s when its turn ends", called(s), dir)
	case s.Workspace != dir:
		return fault.New(fault.Failure, "%s could not move to %s", called(s), dir).Hint("it says why on its screen; see agent-session attach")
	}
	return nil
}

// relocate moves a session whose agent is not running, and leaves it a note.
func (d Desk) relocate(s store.Session, dir string) error {
	if s.Workspace != dir {
		if err := d.Store.Update(s.ID, func(s *store.Session) { s.Workspace = dir }); err != nil {
			return err
		}
		note := "This session has moved from " + s.Workspace + " to " + dir + ". Commands and relative paths now start there."
		if err := d.Store.Post(mail.Notice(s, s.ID, note)); err != nil {
			return err
		}
	}
	return d.Moved(s.ID, dir)
}

// Moved closes a move, unless another has been asked for since.
func (d Desk) Moved(id, dir string) error {
	defer mail.Announce(d.Paths.State, id)
	return d.Store.UpdateHosting(id, func(h *store.Hosting) {
		if h.MoveTo == dir {
			h.MoveTo = ""
		}
	})
}
