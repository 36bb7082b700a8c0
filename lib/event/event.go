// Package event defines the entries of a conversation's log. The same types
// feed SQLite, NDJSON and the chat.
package event

// Type says which field of an Event is set.
type Type string

// Events that are stored.
const (
	TypeSetup      Type = "setup"
	TypeMessage    Type = "message"
	TypeChange     Type = "change"
	TypeCompaction Type = "compaction"
	TypeRewind     Type = "rewind"
	TypeApproval   Type = "approval" // a call that waits for a later decision
	TypeAnswer     Type = "answer"   // that decision
	TypeEnd        Type = "end"      // a turn is over
)

// Events that only stream to listeners.
const (
	TypeTextDelta      Type = "textDelta"
	TypeReasoningDelta Type = "reasoningDelta"
	TypeRetry          Type = "retry"     // the deltas so far are void; Text says why and for how long we wait
	TypeToolStart      Type = "toolStart" // Action is about to run, in the subagent Text if that is set; stored if it had been paused, so that it runs once
	TypeNotice         Type = "notice"    // one line for the user
)

// Event is one entry of the log, or one thing that happened between entries.
type Event struct {
	Type Type  `json:"type"`
	Seq  int64 `json:"seq,omitempty"`  // its place in the session's log, from 1
	Time int64 `json:"time,omitempty"` // Unix milliseconds

	*Message
	CostUSD    *float64    `json:"costUsd,omitempty"` // of a message with Usage, if its price is known
	Setup      *Setup      `json:"setup,omitempty"`
	Change     *Change     `json:"change,omitempty"`
	Compaction *Compaction `json:"compaction,omitempty"`
	Rewind     *Rewind     `json:"rewind,omitempty"`
	Action     *Action     `json:"action,omitempty"` // of TypeApproval and TypeToolStart
	Terms      *Terms      `json:"terms,omitempty"`  // of TypeApproval
	Answer     *Answer     `json:"answer,omitempty"`
	Result     *Result     `json:"result,omitempty"` // of TypeEnd
	Text       string      `json:"text,omitempty"`
}

// Of wraps a message.
func Of(m *Message) Event { return Event{Type: TypeMessage, Message: m} }

// Notice wraps a line for the user.
func Notice(text string) Event { return Event{Type: TypeNotice, Text: text} }

// Public returns e without what only serves this program: signatures and digests.
func (e Event) Public() Event {
	if e.Message != nil {
		m := *e.Message
		m.Replay, m.Seen = nil, nil
		e.Message = &m
	}
	return e
}

// Setup is the start of every request. It is stored so that a resume sends the same bytes.
type Setup struct {
	System string     `json:"system"`
	Tools  []ToolSpec `json:"tools"`
	// Briefing is the part of System that describes the agent and its permissions.
	// When that changes, a message says so and System stays as it is.
	Briefing string `json:"briefing,omitempty"`
}

// Change is stored before a file tool writes, so that a rewind can undo the write.
type Change struct {
	Path    string `json:"path"` // absolute, with links resolved
	Created bool   `json:"created,omitempty"`
	// Before is the old content without the Head and Tail bytes that the new one shares with it.
	Before []byte `json:"before,omitempty"`
	Head   int    `json:"head,omitempty"`
	Tail   int    `json:"tail,omitempty"`
	Was    string `json:"was,omitempty"` // digest of the old content, if Before is not all of it
	// Withheld means that the old content held a provider key and was not stored.
	Withheld bool   `json:"withheld,omitempty"`
	After    string `json:"after"` // digest of the new content; "" if the file was removed
}

// Compaction shortens what the model is sent. The log keeps everything.
type Compaction struct {
	// Summary, if set, stands in for the messages before the entry Before.
	// If not, those messages only lose their tool output.
	Summary string `json:"summary,omitempty"`
	Before  int64  `json:"before,omitempty"`
	// Keep lists the entries that are neither replaced, trimmed nor cut.
	Keep []int64 `json:"keep,omitempty"`
	// MaxBytes, if set, cuts each earlier tool result that remains to that size.
	MaxBytes int `json:"maxBytes,omitempty"`
	// DropImages takes the images, which a provider refused, out of every earlier message.
	DropImages bool `json:"dropImages,omitempty"`
	// Withhold lists the messages whose content a provider refused.
	Withhold []int64 `json:"withhold,omitempty"`
}

// Rewind puts the conversation back as it was just before the entry To.
// Rewinding to a rewind therefore undoes it.
type Rewind struct {
	To int64 `json:"to"`
}
