// Package transcript writes a conversation for people and for other programs.
package transcript

import (
	"bufio"
	"io"
	"time"

	"agentutils/lib/event"
	"agentutils/lib/store"
)

// NDJSON writes a record of the session, then its whole log, with what rewinds
// set aside. The copies of files that were kept for rewinding are left out.
func NDJSON(w io.Writer, session store.Session, log event.Log) error {
	out := bufio.NewWriter(w)
	encoder := event.NewEncoder(out)
	err := encoder.Encode(struct {
		Type string `json:"type"`
		store.Record
		Model     string      `json:"model"`
		Agent     string      `json:"agent"`
		CreatedAt int64       `json:"createdAt"`
		Usage     event.Usage `json:"usage"`
	}{"session", session.Record(false), session.Model, session.Agent, session.CreatedAt, session.Usage})
	if err != nil {
		return err
	}
	for _, e := range log {
		if e.Type == event.TypeChange {
			continue
		}
		if err := encoder.Encode(e); err != nil {
			return err
		}
	}
	return out.Flush()
}

// speaker says who a message that is not a tool result came from.
func speaker(m *event.Message) string {
	switch {
	case m.Role == event.Assistant:
		return "Assistant"
	case m.Origin == event.FromUser:
		return "User"
	case m.Origin == event.FromShell:
		return "Shell"
	case m.Origin == event.FromMail:
		return "Another session"
	}
	return "Note to the model"
}

// remark describes in a line an event that is not a message, or returns "" for one that people need not see.
func remark(e event.Event) string {
	switch e.Type {
	case event.TypeCompaction:
		if e.Compaction.Summary != "" {
			return "From here on the model has a summary in place of earlier messages."
		}
		return "From here on the model has less of the earlier tool output and images."
	case event.TypeRewind:
		return "The conversation was rewound."
	case event.TypeApproval:
		return "Paused for approval of " + e.Action.Call.Name + " " + e.Action.Summary
	case event.TypeAnswer:
		if e.Answer.Choice == event.Reject {
			return "Rejected. " + e.Answer.Note
		}
		return "Approved. " + e.Answer.Note
	case event.TypeEnd:
		if e.Result.Error != "" {
			return "The turn ended (" + string(e.Result.Outcome) + "): " + e.Result.Error
		}
	}
	return ""
}

func clock(unixMS int64) string { return time.UnixMilli(unixMS).Format("2006-01-02 15:04") }
