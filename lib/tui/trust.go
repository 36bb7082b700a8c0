package tui

import (
	"agentutils/lib/trust"
	"agentutils/lib/tui/dialog"
	"agentutils/lib/tui/style"
)

// settleTrust stores --trust, or else asks.
func (c *chat) settleTrust(dir string) error {
	switch {
	case c.hosted:
		return nil
	case c.options.Trust:
		c.options.Trust = false
		return trust.Decide(c.store, c.paths, dir, true)
	case c.options.UseWorktree:
		return nil
	}
	return c.askTrust(dir)
}

// askTrust asks about a folder whose files wait for a decision.
func (c *chat) askTrust(dir string) error {
	folder, err := trust.Load(c.store, c.paths, dir, false)
	if err != nil || !folder.NeedsDecision() {
		return err
	}
	items, err := trust.Describe(c.paths, dir)
	if err != nil {
		c.report(err) // what cannot be shown cannot be agreed to
		return nil
	}
	heading := " would load:"
	if folder.Changed {
		heading = " has changed since you trusted it. It would now load:"
	}
	width := c.transcript.width()
	lines := style.Plain.Wrap(c.short(dir)+heading, width)
	for _, item := range items {
		lines = append(lines, style.Hang("  ", "    ", style.Accent.Wrap(item.String(), width-4))...)
	}
	c.transcript.print(paragraph, lines...)
	form := &dialog.Form{Title: "Trust this folder?", Choices: []string{"Trust folder", "Not now: go on without these files", "Never: do not ask again"}}
	switch {
	case !c.show(c.ctx, c.unbidden(form)):
		return errLeft
	case form.Choice == 1:
		return nil
	}
	return trust.Decide(c.store, c.paths, dir, form.Choice == 0)
}
