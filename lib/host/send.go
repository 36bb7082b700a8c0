package host

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"agentutils/lib/fault"
	"agentutils/lib/mail"
	"agentutils/lib/plaintext"
	"agentutils/lib/store"
)

// An idle receiver gets this long to take a message before the receipt calls it queued.
const receiptPatience = time.Second

// Send asks for a message to be delivered.
type Send struct {
	To, Body, Key   string
	Wait, Now, Wake bool
}

// Receipt says that a message is stored, and how far it has come.
type Receipt struct {
	ID       string         `json:"id"`
	To       string         `json:"to"`
	State    string         `json:"state"` // queued or delivered
	Name     string         `json:"name"`
	Activity store.Activity `json:"activity"` // of the receiver
}

// Address returns the session that a message to ref would reach, and whether the caller needs approval for that.
func (d Desk) Address(ref string) (target store.Session, escalates bool, err error) {
	if target, err = d.find(ref, &Response{}); err == nil {
		escalates, err = d.escalates(target)
	}
	return target, escalates, err
}

func checkBody(body string) error {
	switch {
	case strings.TrimSpace(body) == "":
		return fault.New(fault.Usage, "the message is empty").Hint("give it as an argument or on stdin")
	case len(body) > mail.MaxBytes:
		return fault.New(fault.Usage, "the message is larger than the limit of %s", plaintext.Size(mail.MaxBytes)).Hint("put it in a file and send the path")
	case strings.ContainsRune(body, 0):
		return fault.New(fault.Usage, "the message is not text").Hint("put it in a file and send the path")
	}
	return nil
}

func (d Desk) send(ctx context.Context, q Send, r *Response) error {
	if strings.TrimSpace(q.To) == "" {
		return fault.New(fault.Usage, "the target is empty").Hint("name a session; agent-session ps lists them")
	}
	if err := checkBody(q.Body); err != nil {
		return err
	}
	target, err := d.find(q.To, r)
	if err != nil {
		return err
	}
	m := mail.New(d.Caller.Session, target.ID, q.Key, q.Body)
	// A sender that waits does the waking itself.
	m.Urgent, m.Awaited, m.Wake = q.Now, q.Wait, q.Wake && !q.Wait
	if m.Chain, err = d.nextHop(); err != nil {
		return err
	}
	if err := d.checkReceiver(target, q.Wait); err != nil {
		return err
	}
	if err := d.approveWork(ctx, target, "send "+called(target)+", which may do more than this session: "+q.Body); err != nil {
		return err
	}
	heard, err := mail.Post(d.Store, d.Paths.State, m)
	if err != nil {
		return err
	}
	if q.Wait {
		return d.awaitAnswer(ctx, target, m, q.Wake, r)
	}
	if !heard && q.Wake && m.Stage == store.Queued {
		if err := d.wake(ctx, target); err != nil {
			return stillQueued(err)
		}
		heard, target.Activity = true, store.Idle
	}
	if heard && (target.Activity == store.Idle || target.Activity == store.Blocked) && target.Tool == store.OwnTool {
		d.awaitDelivery(ctx, target, m)
	}
	return d.writeReceipt(target, m, r)
}

func stillQueued(err error) error {
	return fault.New(fault.CodeOf(err), "the message stays queued: %w", err)
}

func (d Desk) approveWork(ctx context.Context, target store.Session, summary string) error {
	escalates, err := d.escalates(target)
	if err != nil || !escalates {
		return err
	}
	return d.Caller.escalate(ctx, ToSession, "%s", plaintext.Ends(summary, 2000))
}

// checkReceiver refuses a message that could never be read, or never be answered.
func (d Desk) checkReceiver(target store.Session, wait bool) error {
	self := d.Caller.Session.ID
	switch {
	case target.Unlogged && !d.Store.Live(target.ID):
		return target.HasLog()
	case !wait:
		return nil
	case target.Tool != store.OwnTool:
		v, err := loadVendor(d.Paths, target.Tool)
		if err != nil {
			return err
		}
		if v.Transcript.Answer == "" {
			return v.cannot("asked with --wait")
		}
	}
	if d.Caller.isUser() {
		return nil
	}
	mutual, err := d.Store.Awaits(target.ID, self)
	if mutual || target.ID == self {
		return fault.New(fault.Usage, "%s cannot answer before this turn ends", called(target)).Hint("leave out --wait, and end the turn")
	}
	return err
}

func (d Desk) awaitDelivery(ctx context.Context, target store.Session, m *store.Mail) {
	ctx, cancel := context.WithTimeout(ctx, receiptPatience)
	defer cancel()
	_ = d.until(ctx, target.ID, func() (bool, []int, error) { // the receipt tells how it went
		stage, _, err := d.Store.Progress(m.ID)
		return stage != store.Queued || !d.Store.Live(target.ID), []int{target.PID}, err
	})
}

func (d Desk) writeReceipt(target store.Session, m *store.Mail, r *Response) error {
	stage, _, err := d.Store.Progress(m.ID)
	if err == nil {
		target, err = d.refresh(target)
	}
	if err != nil {
		return err
	}
	record := d.Store.Record(target)
	r.Receipt = &Receipt{ID: m.ID, To: target.ID, State: "delivered", Name: target.Name, Activity: record.Activity}
	if stage == store.Queued {
		if r.Receipt.State = "queued"; record.Status != store.Active {
			r.note("%s is not running; the message waits until it is resumed, or use --wake", called(target))
		}
	}
	return nil
}

var errUnheard = errors.New("is not running")

func (d Desk) awaitAnswer(ctx context.Context, target store.Session, m *store.Mail, wake bool, r *Response) error {
	err := d.untilAnswer(ctx, target, m, r)
	// An owner that was just leaving may have taken the place of the one that we started.
	for tries := 0; errors.Is(err, errUnheard) && wake && tries < 3; tries++ {
		if err := d.wake(ctx, target); err != nil {
			return stillQueued(err)
		}
		err = d.untilAnswer(ctx, target, m, r)
	}
	if target.Unlogged && r.Answer != nil {
		return cmp.Or(d.Store.ForgetAnswer(m.ID), err)
	}
	return err
}

func (d Desk) untilAnswer(ctx context.Context, target store.Session, m *store.Mail, r *Response) error {
	return d.until(ctx, target.ID, func() (bool, []int, error) {
		now, err := d.row(target.ID) // before the message, so that a last answer is not missed
		if err != nil {
			return false, nil, err
		}
		stage, answer, err := d.Store.Progress(m.ID)
		switch {
		case err != nil:
			return false, nil, err
		case answer != nil:
			if r.Answer = &answer.Text; answer.Err() != nil {
				return true, nil, unfinished(target, answer.Err())
			}
			return true, nil, nil
		case now.Status == store.Active:
			return false, []int{now.PID}, nil
		case stage == store.Queued:
			return true, nil, fault.New(fault.Stopped, "%s %w, so the message stays queued and has no answer yet", called(target), errUnheard).
				Hint("agent-session resume %s runs it; another time, add --wake", store.ShortID(target.ID))
		}
		return true, nil, fault.New(fault.Failure, "%s took the message but ended before it answered", called(target)).
			Hint("agent-session show %s shows how far it got", store.ShortID(target.ID))
	})
}

// unfinished passes on why a turn failed, but no advice that only fits the command that ran it.
func unfinished(target store.Session, cause error) error {
	err := fault.New(fault.CodeOf(cause), "%s did not finish: %w", called(target), cause)
	if strings.Contains(fault.HintOf(cause), "--continue") {
		return err.Hint("agent-session show %s shows how far it got", store.ShortID(target.ID))
	}
	return err
}
