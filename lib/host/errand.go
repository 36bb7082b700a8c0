package host

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/mail"
	"agentutils/lib/plaintext"
	"agentutils/lib/store"
)

// A longer message goes through a file: a command line has a limit, and a large paste is slow.
const maxInlineBytes = 32 << 10

// handPatience is how long an agent gets to take up a message, or to show a screen that we know.
const handPatience = time.Minute

const dialog = "an answer to its dialog: "

// status is what a pane shows of its agent.
type status struct {
	activity store.Activity // "" if nothing known shows
	detail   string
	resting  bool // between turns, with no dialog open
	typeable bool // and with nothing in the input box
}

// errand is the one message that an agent has been handed and has not finished.
type errand struct {
	mail *store.Mail
	bookmark
	handed time.Time
	pasted bool // and not entered yet
}

func (v *vendor) read(screen string) status {
	s, patterns := status{}, v.Screen
	if what, waiting := patterns.Waiting.find(screen); waiting {
		return status{activity: store.Waiting, detail: dialog + plaintext.Line(what, 100)}
	}
	switch {
	case patterns.Busy.matches(screen):
		s.activity = store.Busy
	case patterns.Input.matches(screen):
		s.activity, s.resting, s.typeable = store.Idle, true, patterns.Empty.matches(screen)
	default:
		return s
	}
	if why, blocked := patterns.Blocked.find(screen); blocked {
		s.activity, s.detail = store.Blocked, plaintext.Line(why, 200)
	}
	return s
}

// look reads the pane, and whatever else the agent tells of itself.
func (k *keeper) look() (status, error) {
	screen, err := k.tmux().screen(k.session.Host)
	if err != nil {
		return status{}, err
	}
	s := k.vendor.read(screen)
	id := k.hosting.Conversation
	if shown, _ := k.vendor.Screen.ID.find(screen); !strings.HasPrefix(id, shown) {
		id = k.vendor.completeID(shown)
	}
	for _, own := range k.vendor.running() {
		if own.PID != k.agent.Process.Pid && own.ID != k.hosting.Conversation {
			continue
		}
		if id = own.ID; own.Activity == store.Waiting || own.Activity == store.Busy && s.activity != store.Blocked {
			if s = (status{activity: own.Activity}); own.Activity == store.Waiting {
				s.detail = dialog + own.Detail
			}
		} else if own.Activity == store.Busy {
			s.resting, s.typeable = false, false
		}
	}
	return s, k.learnID(id)
}

// step does what the pane's state allows. quiet means that it has been still for a long time.
func (k *keeper) step(quiet bool) (acted bool, err error) {
	s, err := k.look()
	if err != nil {
		return false, err
	}
	switch {
	case s.activity != "":
		k.understood = time.Now()
	case !quiet && time.Since(k.understood) < handPatience:
		return false, nil
	default:
		s = status{activity: store.Waiting, detail: "an answer to what is on its screen"}
	}
	k.shown = true
	if k.errand == nil && k.reported.resting && s.activity == store.Busy {
		k.since.Store(time.Now().UnixMilli()) // it was not we who set it to work
	}
	if k.errand != nil {
		acted, err = k.follow(s, quiet)
	}
	if err == nil && k.errand == nil && s.resting {
		acted, err = k.begin(&s)
	}
	if err != nil || !k.shown {
		return acted, err
	}
	if k.errand != nil && s.resting {
		s = status{activity: store.Busy}
	}
	return acted, k.report(s)
}

func (k *keeper) report(s status) error {
	last := k.reported
	if k.reported = s; s.activity == last.activity && s.detail == last.detail {
		return nil
	}
	if s.activity == store.Waiting && last.activity != store.Waiting {
		if err := k.TellStuck(s.detail); err != nil {
			return err
		}
	}
	return k.Report(s.activity, s.detail)
}

// begin gives a resting agent its move or its next message.
func (k *keeper) begin(s *status) (acted bool, err error) {
	h, err := k.Store.Hosting(k.session.ID)
	if err != nil {
		return false, err
	}
	if waits, err := k.Store.HasMail(k.session.ID); err != nil || !waits && h.MoveTo == "" {
		return false, err
	}
	v := k.vendor
	switch {
	case v.Screen.Empty != "" && !s.typeable:
		s.activity, s.detail = store.Waiting, "its input box to be emptied"
		return false, nil
	case h.MoveTo != "" && CheckFolder(h.MoveTo) != nil:
		return true, k.Moved(k.session.ID, h.MoveTo)
	case h.MoveTo != "":
		if err := k.relocate(k.session, h.MoveTo); err != nil {
			return false, err
		}
		k.session.Workspace = h.MoveTo
		return true, k.restartAgent()
	case len(v.Queue) > 0 && v.transcript(k.hosting.Conversation) == "":
		return true, k.restartAgent() // it has no queue before its first message
	}
	text, err := k.takeErrand()
	if err != nil || text == "" {
		return false, err
	}
	if len(v.Queue) > 0 {
		ctx, cancel := context.WithTimeout(context.Background(), handPatience)
		defer cancel()
		queue := k.command(ctx, v.Queue, text)
		queue.WaitDelay = time.Second
		if output, err := queue.CombinedOutput(); err != nil {
			k.errand, s.activity = nil, store.Blocked
			s.detail = fmt.Sprintf("%s refused a message: %s", v.Command, plaintext.Line(plaintext.Tail(string(output), 200), 200))
			return false, nil
		}
		return true, k.Store.MarkDelivered(k.errand.mail.ID) // its queue outlives it
	}
	// An agent may treat a long paste as quoted material, so the header goes by itself.
	header, body, _ := strings.Cut(text, "\n")
	k.errand.pasted = true
	return true, cmp.Or(k.tmux().paste(k.session.Host, header+" "), k.tmux().paste(k.session.Host, "\n"+body+" "))
}

// takeErrand makes the next message the errand and returns its text, or "" if there is none.
func (k *keeper) takeErrand() (string, error) {
	for {
		m, err := k.Store.NextMail(k.session.ID)
		if err != nil || m == nil {
			return "", err
		}
		e := &errand{mail: m, handed: time.Now()}
		if e.advance(k.vendor, k.hosting.Conversation, m.ID); !e.found {
			k.errand = e
			return k.present(*m)
		}
		// An earlier keeper was killed just after handing it over.
		if err := cmp.Or(k.Store.MarkDelivered(m.ID), k.Abandon()); err != nil {
			return "", err
		}
	}
}

func (k *keeper) present(m store.Mail) (string, error) {
	if len(m.Body) > maxInlineBytes {
		file, err := os.CreateTemp(k.temp, "message-*.txt")
		if err != nil {
			return "", err
		}
		_, err = file.WriteString(mail.Text(m, Program("agent-send")))
		if err := cmp.Or(err, file.Close()); err != nil {
			return "", err
		}
		m.Body = "This message is long. Read it in " + file.Name()
	}
	return plaintext.Safe(mail.Text(m, Program("agent-send"))), nil
}

// follow sees the errand into the agent's transcript and through its turn.
func (k *keeper) follow(s status, quiet bool) (acted bool, err error) {
	e, untraced := k.errand, k.vendor.Transcript.Path == ""
	// Enter is pressed only on a fresh sight of the input box, never into a dialog.
	if e.pasted && s.resting && (!s.typeable || untraced) {
		e.pasted = false
		_, err := k.tmux().run("send-keys", "-t", pane(k.session.Host), "Enter")
		return true, err
	}
	seen := e.found
	e.advance(k.vendor, k.hosting.Conversation, e.mail.ID)
	if e.found = e.found || untraced && !e.pasted; e.found && !seen {
		defer mail.Announce(k.Paths.State, k.session.ID)
		return true, k.Store.MarkDelivered(e.mail.ID)
	}
	over := e.found && (e.answer != "" || untraced || s.activity == store.Blocked)
	if !s.resting || !over && !quiet {
		return false, nil
	}
	if !e.found && time.Since(e.handed) < handPatience {
		return true, nil
	}
	k.errand = nil // if it never arrived, it is still queued
	result := event.NewResult(nil)
	if result.Text = e.answer; e.answer == "" || s.activity == store.Blocked {
		result = event.NewResult(fault.New(fault.Failure, "%s", cmp.Or(s.detail, "its turn ended without an answer")).Hint("see it with agent-session attach"))
	}
	return false, k.Settle(result, s.activity == store.Blocked)
}
