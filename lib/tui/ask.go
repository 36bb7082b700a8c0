package tui

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentutils/lib/agent"
	"agentutils/lib/event"
	"agentutils/lib/session"
	"agentutils/lib/tui/console"
	"agentutils/lib/tui/dialog"
)

// A dialog that the user did not ask for takes no keys until it has been up
// for a moment, and the user has stopped typing.
const (
	guardAfterShowing = 300 * time.Millisecond
	guardAfterTyping  = 800 * time.Millisecond
)

// asking is a dialog on the screen.
type asking struct {
	dialog.Dialog
	state    dialog.State
	unbidden bool
	armedAt  time.Time
	held     []event.Event // printed later, so that nothing comes between a call and the question about it
	typing   bool          // the user is writing the draft, and keeps the keys until it is sent or left
}

func (a *asking) armed(at time.Time) bool { return !a.typing && !at.Before(a.armedAt) }

// ask shows a dialog that the user has called up, and reports whether it was accepted.
func (c *chat) ask(d dialog.Dialog) bool { return c.show(c.ctx, &asking{Dialog: d}) }

func (c *chat) show(ctx context.Context, a *asking) bool {
	defer context.AfterFunc(ctx, func() { c.inbox.post(func() {}) })()
	outer := c.asking
	c.asking, c.stale, c.urgent = a, true, true
	for a.state == dialog.Open && ctx.Err() == nil {
		c.step(nil)
	}
	c.asking = outer
	for _, e := range a.held {
		c.listen(e)
	}
	return a.state == dialog.Accepted
}

// unbidden guards a dialog that appears while the user may be typing.
func (c *chat) unbidden(d dialog.Dialog) *asking {
	wait := max(guardAfterShowing, guardAfterTyping-time.Since(c.typedAt))
	return &asking{Dialog: d, unbidden: true, armedAt: time.Now().Add(wait)}
}

// pressInDialog gives a key to the dialog, unless it may have been meant for the draft.
func (c *chat) pressInDialog(key console.Key) {
	a := c.asking
	form, _ := a.Dialog.(*dialog.Form)
	continuesDraft := a.unbidden && !c.draft.Empty() && !form.InText() && !form.Multiple && (key.Text != "" || key.Name == "backspace")
	switch {
	case a.armed(key.At) && !continuesDraft, key.Name == "esc", key.Name == "ctrl+c":
		a.state = a.Press(key)
	case a.typing && (key.Name == "up" || key.Name == "down" || key.Name == "tab"):
		a.typing, a.armedAt = false, key.At
	case c.session == nil, c.draft.Empty() && (key.Name == "enter" || key.Name == console.Text && strings.Contains("123456789", key.Text)):
		a.armedAt = key.At.Add(guardAfterShowing) // an answer that came too soon
	case key.Name == "enter":
		c.enqueue(c.takeDraft(false))
		a.typing, a.armedAt = false, key.At.Add(guardAfterTyping)
	default:
		c.draft.Press(key)
		a.typing, a.armedAt = !c.draft.Empty(), key.At.Add(guardAfterShowing)
	}
}

// interject is how a turn asks the user. Cancelling the form interrupts the turn.
func (c *chat) interject(ctx context.Context, form *dialog.Form, before func()) error {
	accepted := make(chan bool, 1)
	c.inbox.post(func() {
		before()
		c.console.Bell()
		answered := c.show(ctx, c.unbidden(form))
		if !answered {
			c.interrupt()
		}
		accepted <- answered
	})
	select {
	case answered := <-accepted:
		if answered {
			return nil
		}
	case <-ctx.Done():
	}
	return agent.ErrInterrupted
}

func (c *chat) approve(ctx context.Context, action event.Action) (event.Answer, error) {
	labels, choices := approvalChoices(action)
	form := &dialog.Form{Title: approvalTitle(action), Choices: labels, TextLabel: "Note to the model", OnTyping: len(labels) - 1}
	preview := func() {
		if _, height := c.console.Size(); c.transcript.preview(action) > height-len(labels)-6 {
			form.Title += " Scroll up to see all of it."
		}
	}
	if err := c.interject(ctx, form, preview); err != nil {
		return event.Answer{}, err
	}
	return event.Answer{CallID: action.Call.ID, Choice: choices[form.Choice], Note: strings.TrimSpace(form.Text)}, nil
}

func approvalTitle(action event.Action) string {
	switch {
	case action.Unconfined:
		return "Run this command outside the sandbox?"
	case action.Command != "":
		return "Run this command?"
	case action.Group == event.GroupEdit:
		return "Make this change?"
	}
	return "Allow this call?"
}

func approvalChoices(action event.Action) (labels []string, choices []event.Choice) {
	add := func(choice event.Choice, label string) {
		labels, choices = append(labels, label), append(choices, choice)
	}
	add(event.ApproveOnce, "Approve once")
	if action.Group != event.GroupMCP {
		add(event.ApproveGroup, fmt.Sprintf("Approve %s tools for this task", action.Group))
	}
	if action.Command != "" {
		add(event.ApproveCommand, "Always allow this command for this task")
	}
	add(event.Reject, "Reject")
	return labels, choices
}

func (c *chat) askUser(ctx context.Context, question session.Question) (string, error) {
	form := &dialog.Form{Title: question.Text, Choices: question.Choices, Multiple: question.Multiple, TextLabel: "Your own answer"}
	if len(form.Choices) == 0 {
		form.TextLabel = "Answer"
	} else if !form.Multiple {
		form.Choices, form.OnTyping = slices.Concat(form.Choices, []string{"Something else"}), len(form.Choices)
		form.NeedsText = true
	}
	if err := c.interject(ctx, form, func() {}); err != nil {
		return "", err
	}
	var parts []string
	if !form.Multiple && form.Choice < len(question.Choices) {
		form.Chosen = []int{form.Choice}
	}
	for _, chosen := range form.Chosen {
		parts = append(parts, question.Choices[chosen])
	}
	if own := strings.TrimSpace(form.Text); own != "" {
		parts = append(parts, own)
	}
	return cmp.Or(strings.Join(parts, "; "), "(no answer)"), nil
}
