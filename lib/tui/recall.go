package tui

import (
	"encoding/json"
	"math"
	"slices"
	"strings"

	"agentutils/lib/event"
	"agentutils/lib/plaintext"
	"agentutils/lib/store"
	"agentutils/lib/tui/dialog"
	"agentutils/lib/tui/queue"
)

const maxRecalledSessions = 200

// pastPrompts feeds the history from this conversation, and then from the
// folder's others. With no copy of its own, it forgets whatever is deleted.
func (c *chat) pastPrompts() func() ([]string, bool) {
	var others []store.Session
	listed := false
	return func() ([]string, bool) {
		var log event.Log
		var err error
		if listed {
			log, err = c.store.Log(others[0].ID, 0)
			others = others[1:]
		} else {
			log, listed = c.session.Log(), true
			others, err = c.store.List(store.Filter{Workspace: c.transcript.dir, Limit: maxRecalledSessions})
			others = slices.DeleteFunc(others, func(s store.Session) bool { return s.StartedBy != "" }) // an agent wrote those
		}
		c.report(err)
		return typedIn(log), len(others) > 0
	}
}

// typedIn returns what the user wrote, newest first, with the messages that were rewound.
func typedIn(log event.Log) (texts []string) {
	for _, m := range slices.Backward(log.Messages()) {
		switch {
		case m.Role == event.User && m.Origin == event.FromShell:
			texts = append(texts, m.Shown())
		case m.Role == event.User && m.Origin == event.FromUser:
			texts = append(texts, asMessage(m.Shown()))
		}
	}
	return texts
}

// asMessage keeps what was once sent as a message from coming back as a command.
func asMessage(text string) string {
	if classify(queue.Item{Text: text}, false).Kind == queue.Command {
		return " " + text
	}
	return text
}

func (c *chat) searchHistory() {
	entries := c.history.Entries(math.MaxInt)
	items := make([]dialog.Item, len(entries))
	for i, text := range entries {
		items[i].Label = plaintext.Line(text, maxLabelLength)
	}
	if position := c.askPosition(dialog.NewPicker("History", items, 0)); position >= 0 {
		text := entries[position]
		images := c.takeDraft(false).Images
		c.draft.Set(text)
		c.images = images
	}
}

// closeSession ends the chat's last session, and keeps the queue and the draft for its next opening.
func (c *chat) closeSession() error {
	unsent := append(slices.Clone(c.queue.Items), queue.Item{Text: c.draft.Text(), Images: c.images})
	if c.editing != nil {
		unsent = append(unsent, c.editing.draft)
	}
	unsent = slices.DeleteFunc(unsent, func(item queue.Item) bool { return strings.TrimSpace(item.Text) == "" && len(item.Images) == 0 })
	for i := range unsent {
		unsent[i].Text = c.session.Redact(unsent[i].Text)
	}
	record := c.session.Record()
	if len(c.session.Log()) == 0 {
		record.ID = "" // closing removes it
	}
	if len(unsent) > 0 && !record.Unlogged {
		content, _ := json.Marshal(unsent) // cannot fail on this type
		c.report(c.store.KeepUnsent(record.ID, record.Workspace, content))
	}
	return c.session.Close()
}

// restoreUnsent brings back what an earlier chat left, and sends none of it unasked.
func (c *chat) restoreUnsent() error {
	record := c.session.Record()
	if record.Unlogged { // it could not keep them again
		return nil
	}
	if c.hosted {
		record.Workspace = ""
	}
	contents, err := c.store.TakeUnsent(record.ID, record.Workspace)
	var unsent []queue.Item
	for _, content := range contents {
		var items []queue.Item
		c.report(json.Unmarshal(content, &items))
		unsent = append(unsent, items...)
	}
	if len(unsent) == 0 {
		return err
	}
	if last := len(unsent) - 1; c.draft.Empty() && len(c.images) == 0 {
		c.setDraft(unsent[last])
		unsent = unsent[:last]
	}
	c.queue.Insert(0, unsent...)
	c.queue.Paused = true
	c.transcript.note("Brought back what you had not sent.")
	return nil
}
