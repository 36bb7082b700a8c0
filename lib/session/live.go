package session

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"

	"agentutils/lib/agent"
	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/host"
	"agentutils/lib/mail"
	"agentutils/lib/store"
)

// live is a session's side of lib/mail and lib/host.
type live struct {
	bell      *mail.Bell
	wake      mail.Signal // for whoever calls Run
	rang      atomic.Bool // since the turn last looked for urgent mail
	movePends atomic.Bool // perhaps
	movesSelf atomic.Bool // the model asked for the move, and goes on after it
	tookMail  bool        // in this turn
	awaited   bool        // the message that began the last turn on mail

	home      string // the folder that it was opened in
	started   int64
	inherited host.Limits

	hasChildren atomic.Bool
	stopWatch   func() // guarded by mu, as is stopRelay
	stopRelay   func()
}

// desk acts for the session in its own business. Requests of its commands go to commandDesk.
func (s *Session) desk() host.Desk {
	return host.Desk{Store: s.store, Paths: s.paths, Caller: host.Caller{Session: s.Record()}}
}

// startLive opens the session to mail, and shows it as running.
func (s *Session) startLive() (err error) {
	l := &s.live
	l.wake = mail.NewSignal()
	l.home = s.project.dir
	if err := s.settleStarter(); err != nil {
		return err
	}
	if l.bell, err = mail.OpenBell(s.paths.State, s.ID(), s.rung); err != nil {
		return err
	}
	defer mail.Announce(s.paths.State, s.ID())
	if !s.created || host.OwnPane() != "" {
		if err := s.catchUp(); err != nil {
			return err
		}
	}
	waits, err := s.store.HasMail(s.ID())
	if !waits {
		return err
	}
	defer s.rung()
	return s.store.Hasten(s.ID()) // so that a prompt is answered in its light, and last
}

func (s *Session) rung() {
	s.live.rang.Store(true)
	s.live.movePends.Store(true)
	s.live.wake.Raise()
}

// settleStarter holds a session that another's command has opened to that one's limits,
// and gives one that the user has opened back to them.
func (s *Session) settleStarter() error {
	id := os.Getenv(config.SessionVariable)
	if id == "" && s.Record().StartedBy != "" && !host.Launched() {
		return s.desk().GiveBack(s.ID())
	}
	if id == "" || id == s.ID() || !s.store.Live(id) {
		return nil
	}
	outer, err := s.store.Find(id)
	if err != nil {
		return err
	}
	return host.Desk{Store: s.store, Paths: s.paths, Caller: host.Caller{Session: outer}}.AdmitNested(s.Record(), s.created)
}

// catchUp deals with what happened while the session had no owner.
func (s *Session) catchUp() error {
	desk := s.desk()
	if err := desk.Abandon(); err != nil {
		return err
	}
	running, err := desk.NoteEnds()
	if err != nil {
		return err
	}
	if len(running) > 0 {
		s.watchChildren()
	}
	s.live.movePends.Store(true)
	if s.activity = store.Idle; s.headless() {
		s.activity = store.Busy
	}
	return s.update(func(record *store.Session) {
		record.Activity, record.Detail, record.Hidden, record.Host = s.activity, "", false, host.OwnPane()
		record.Unlogged = !config.On(s.project.config.SessionLogging.Enabled, true)
	})
}

func (s *Session) watchChildren() {
	if s.live.hasChildren.Swap(true) {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() {
		if err := s.desk().WatchChildren(ctx); !errors.Is(err, context.Canceled) {
			logTrouble(err)
		}
	})
	s.write(&s.live.stopWatch, func() {
		cancel()
		watching.Wait()
	})
}

// logTrouble is for errors that must not end a turn. A store that has failed ends it at the next step.
func logTrouble(err error) {
	if err != nil {
		slog.Warn("keeping other sessions informed", "error", err)
	}
}

// stopLive shows the session as ended.
func (s *Session) stopLive() {
	s.closeRelay()
	if s.parent != nil || s.live.bell == nil {
		return
	}
	if stop := s.read(&s.live.stopWatch); stop != nil {
		stop()
	}
	// From here on a sender finds nobody home, and does its own waking.
	s.live.bell.Close()
	s.live.bell = nil
	desk := s.desk()
	logTrouble(desk.Report(store.Ended, ""))
	if parent := s.Record().Parent; parent != "" {
		mail.Announce(s.paths.State, parent)
	}
	if waits, _ := s.store.HasMail(s.ID()); !waits {
		return
	}
	s.created = false // it is worth keeping, even with an empty log
	asked, err := s.store.TakeWake(s.ID())
	if asked {
		_, err = desk.RunDetached(s.Record(), s.terms(), nil)
	}
	logTrouble(err)
}

// Wake signals that mail or a move may be waiting: call Run with no input when idle.
func (s *Session) Wake() <-chan struct{} { return s.live.wake }

// AwaitMail reports whether mail is waiting. While an attached child works on a message, it waits for some.
func (s *Session) AwaitMail(ctx context.Context) bool {
	if !s.live.hasChildren.Load() {
		waits, err := s.store.HasMail(s.ID())
		logTrouble(err)
		return waits
	}
	s.setActivity(store.Idle, "")
	arrived, err := s.desk().AwaitMail(ctx)
	if ctx.Err() == nil {
		logTrouble(err)
	}
	return arrived
}

// AnsweredSender reports whether the last turn on mail spoke to a sender who waited for it, and not to the user.
func (s *Session) AnsweredSender() bool { return s.live.awaited }

// claimMail moves waiting messages into the stored log, and returns them.
func (s *Session) claimMail(midTurn bool) ([]event.Event, error) {
	if midTurn && !s.live.rang.Swap(false) {
		return nil, nil
	}
	if !midTurn {
		s.live.wake.Lower()
		if err := s.moveIfAsked(); err != nil {
			return nil, err
		}
	}
	events, err := s.store.ClaimMail(s.ID(), midTurn, func(m store.Mail) event.Event {
		if m.Body = s.redactor.clean(m.Body); !midTurn {
			s.live.awaited = m.Awaited
		}
		return mail.Event(m)
	})
	if err != nil || len(events) == 0 {
		return nil, err
	}
	s.live.tookMail = true
	mail.Announce(s.paths.State, s.ID())
	more, err := s.store.HasMail(s.ID())
	if more {
		s.rung()
	}
	logTrouble(err) // the events are in the log, so the caller must have them
	return events, nil
}

// turnEnded answers those who wait for the turn, and makes the move that did.
func (s *Session) turnEnded(result event.Result) error {
	if s.live.tookMail {
		s.live.tookMail = false
		if err := s.desk().Settle(result, result.StopReason != agent.StopReason(agent.ErrInterrupted)); err != nil {
			return err
		}
	}
	if paused, _ := s.Log().Paused(); paused != nil {
		return nil // nothing may come between a call and its result
	}
	return s.moveIfAsked()
}

func (s *Session) moveIfAsked() error {
	if !s.live.movePends.Swap(false) {
		return nil
	}
	hosting, err := s.store.Hosting(s.ID())
	if err != nil || hosting.MoveTo == "" {
		return err
	}
	outcome := "The move that you asked for is done. Go on."
	if hosting.MoveTo != s.project.dir {
		err := host.CheckFolder(hosting.MoveTo)
		if err == nil {
			err = s.moveTo(context.Background(), hosting.MoveTo)
		}
		if err != nil {
			s.Notify("cannot move to %s: %v", hosting.MoveTo, err)
			outcome = "The move that you asked for failed: " + err.Error()
		}
	}
	if s.live.movesSelf.Swap(false) {
		_, err = mail.Post(s.store, s.paths.State, mail.Notice(s.Record(), s.ID(), outcome))
	}
	return cmp.Or(err, s.desk().Moved(s.ID(), hosting.MoveTo))
}

// activityChanged tells those who watch the session, and its parent if it needs a person.
func (s *Session) activityChanged(activity store.Activity, detail string) {
	if activity == store.Idle && s.headless() && !s.live.hasChildren.Load() {
		return // it is about to end, or to take up more mail
	}
	desk := s.desk()
	if activity == store.Waiting {
		logTrouble(desk.TellStuck(detail))
	}
	logTrouble(desk.Report(activity, detail))
}
