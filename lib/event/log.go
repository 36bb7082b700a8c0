package event

import (
	"iter"
	"slices"

	"agentutils/lib/plaintext"
)

// Log is a session's stored events in order.
type Log []Event

// Active returns the entries that no rewind has set aside.
func (l Log) Active() Log {
	active := slices.AppendSeq(make(Log, 0, len(l)), l.newestFirst())
	slices.Reverse(active)
	return active
}

func (l Log) newestFirst() iter.Seq[Event] {
	return func(yield func(Event) bool) {
		var skipFrom int64
		for _, e := range slices.Backward(l) {
			switch {
			case skipFrom > 0 && e.Seq >= skipFrom:
			case e.Type == TypeRewind:
				skipFrom = e.Rewind.To
			case !yield(e):
				return
			}
		}
	}
}

// Prompts returns the active messages that a rewind can go back to: what the
// user wrote and what other sessions sent. People count them from 1.
func (l Log) Prompts() Log {
	return slices.DeleteFunc(l.Active(), func(e Event) bool { return !e.IsPrompt() })
}

// IsPrompt reports whether e is a request from a person or another session.
func (e Event) IsPrompt() bool {
	return e.Type == TypeMessage && e.Role == User && (e.Origin == FromUser || e.Origin == FromMail)
}

// Last returns the latest entry of a type.
func (l Log) Last(t Type) (Event, bool) {
	for _, e := range slices.Backward(l) {
		if e.Type == t {
			return e, true
		}
	}
	return Event{}, false
}

// Paused returns the call that was stored for a later decision and has no
// result yet, and that decision if it has been made. Both may be nil.
func (l Log) Paused() (*Action, *Answer) {
	var answer *Answer
	for e := range l.newestFirst() {
		switch {
		case e.Type == TypeMessage || e.Type == TypeToolStart:
			return nil, nil
		case e.Type == TypeAnswer && answer == nil:
			answer = e.Answer
		case e.Type == TypeApproval:
			return e.Action, answer
		}
	}
	return nil, nil
}

// PausedTerms returns the terms that were stored with the call that Paused returns, or nil.
func (l Log) PausedTerms() *Terms {
	if action, _ := l.Paused(); action != nil {
		for e := range l.newestFirst() {
			if e.Type == TypeApproval {
				return e.Terms
			}
		}
	}
	return nil
}

// Unfinished reports whether the model has yet to give its answer to the last
// message. Standing instructions and summaries ask for none.
func (l Log) Unfinished() bool {
	for e := range l.newestFirst() {
		if e.Type == TypeMessage && e.Origin != FromRules {
			return e.Role != Assistant || len(e.ToolCalls) > 0 || e.Stop == StopInterrupted || e.Stop == StopLength
		}
	}
	return false
}

// Context returns the messages that the model is sent: the active ones, compacted.
func (l Log) Context() Log {
	active := l.Active()
	context := active[:0] // it never outgrows what has been read
	for _, e := range active {
		switch e.Type {
		case TypeMessage:
			context = append(context, e)
		case TypeCompaction:
			context = e.Compaction.Apply(context)
		}
	}
	return context
}

const trimmedOutput = "[Old output removed to save space. Run the tool again if you need it.]"

const withheldContent = "[Left out: the provider refused a request that held this. Do not fetch it again in the same way.]"

// Apply returns the messages of context as c leaves them.
func (c *Compaction) Apply(context Log) Log {
	if c.Summary != "" {
		context = c.summarise(context)
	}
	kept := make(Log, 0, len(context))
	for _, e := range context {
		m := *e.Message
		m.Usage = nil // it counted the context as it was
		mayCut := m.Role == Tool && !slices.Contains(c.Keep, e.Seq)
		if mayCut && e.Seq < c.Before && (len(m.Content) > len(trimmedOutput) || m.Images != nil) {
			m.Content, m.Images = trimmedOutput, nil
		}
		if mayCut && c.MaxBytes > 0 {
			m.Content = plaintext.Ends(m.Content, c.MaxBytes)
		}
		if slices.Contains(c.Withhold, e.Seq) {
			m.Content, m.Images, m.Seen = withheldContent, nil, nil
		}
		if c.DropImages {
			for _, image := range m.Images {
				m.Content += "\n[Image] " + image.Path + " (the provider refused it)"
			}
			m.Images = nil
		}
		e.Message = &m
		kept = append(kept, e)
	}
	return kept
}

func (c *Compaction) summarise(context Log) Log {
	var kept, recent Log
	for _, e := range context {
		if e.Seq >= c.Before {
			recent = append(recent, e)
		} else if e.Role != Tool && slices.Contains(c.Keep, e.Seq) { // a result goes with its call
			kept = append(kept, e)
		}
	}
	return slices.Concat(kept, Log{Of(&Message{Role: User, Origin: FromProgram, Content: c.Summary})}, recent)
}

// Messages returns the messages in l.
func (l Log) Messages() []*Message {
	messages := make([]*Message, 0, len(l))
	for _, e := range l {
		if e.Type == TypeMessage {
			messages = append(messages, e.Message)
		}
	}
	return messages
}
