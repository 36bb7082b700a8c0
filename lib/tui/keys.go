package tui

import (
	"runtime"
	"strings"

	"agentutils/lib/tui/console"
	"agentutils/lib/tui/queue"
)

// autoApproveKey differs on macOS, where Alt+F moves by a word.
func autoApproveKey() string {
	if runtime.GOOS == "darwin" {
		return "ctrl+f"
	}
	return "alt+f"
}

func (c *chat) press(key console.Key) {
	c.urgent = true
	again := key.Name == c.hintKey
	c.hint, c.hintKey = "", ""
	if key.Name == console.Paste && c.draft.BeforeCursor() == "" {
		key.Text = keepAsMessage(key.Text)
	}
	switch {
	case c.pressAnywhere(key):
	case c.asking != nil:
		c.pressInDialog(key)
	case c.session == nil:
		if key.Name == "esc" || key.Name == "ctrl+c" {
			c.interrupt()
		}
	case c.queue.Focused():
		c.pressInQueue(key)
	case c.pressInCompletion(key):
	case key.Name == "esc":
		c.escape(key, again)
	case key.Name == "ctrl+c":
		c.cancel(key, again)
	default:
		c.pressInDraft(key)
	}
}

// pressAnywhere handles the keys that mean the same whatever has the focus.
func (c *chat) pressAnywhere(key console.Key) (handled bool) {
	switch {
	case key.Name == "ctrl+z":
		c.report(c.console.Suspend())
	case key.Name == "ctrl+l":
		c.console.Clear()
	case c.session == nil:
		return false
	case key.Name == "ctrl+o":
		c.toggleDetail()
	case key.Name == "shift+tab":
		c.report(c.nextAgent())
	case key.Name == autoApproveKey():
		c.report(c.session.SetAutoApprove(!c.session.Status().AutoApprove))
	case key.Name == console.Click:
		c.click = key
		c.console.AskPosition() // the live area does not know how far down the screen it is
	case key.Name == console.Position:
		if c.asking == nil && c.modelArea.holds(c.click.Row-key.Row, c.click.Column-1) {
			c.submit(queue.Item{Text: "/model", Kind: queue.Command})
		}
		c.click = console.Key{}
	default:
		return false
	}
	return true
}

func (c *chat) pressInDraft(key console.Key) {
	if key.Text != "" {
		c.typedAt = key.At
	}
	switch key.Name {
	case "enter":
		c.enter()
		return
	case "tab":
		if !c.draft.Empty() {
			c.submit(c.takeDraft(true))
		}
		return
	case "up", "ctrl+p":
		if !c.draft.MoveRows(-1, c.draftWidth()) {
			c.leaveDraftUpwards()
		}
		return
	case "down", "ctrl+n":
		if !c.draft.MoveRows(1, c.draftWidth()) {
			c.history.Step(&c.draft, -1)
		}
		return
	case "ctrl+r":
		c.searchHistory()
		return
	case "ctrl+g":
		c.report(c.editDraft())
	case "ctrl+v":
		c.report(c.pasteImage(""))
	case "ctrl+d":
		if c.draft.Empty() {
			c.quit()
		}
	case "backspace":
		if c.draft.BeforeCursor() == "" && len(c.images) > 0 {
			c.images = c.images[:len(c.images)-1]
		}
	}
	c.draft.Press(key)
	c.complete(key)
}

func (c *chat) enter() {
	switch {
	case strings.HasSuffix(c.draft.BeforeCursor(), ` \`):
		c.draft.Insert("\n", len(` \`))
	case strings.TrimSpace(c.draft.Text()) != "" || len(c.images) > 0:
		c.submit(c.takeDraft(false))
	case c.job != nil && c.job.steerable && !c.job.stopping:
		c.handOver(c.queue.TakeTogether()...)
	default:
		c.queue.Paused = false
	}
}

func (c *chat) leaveDraftUpwards() {
	if len(c.queue.Items) > 0 && c.editing == nil {
		c.queue.Focus()
	} else {
		c.history.Step(&c.draft, 1)
	}
}

func (c *chat) pressInQueue(key console.Key) {
	switch {
	case key.Name == "up":
		c.queue.Select(-1)
	case key.Name == "down":
		c.queue.Select(1)
	case key.Text == "K" || key.Name == "shift+up":
		c.queue.Move(-1)
	case key.Text == "J" || key.Name == "shift+down":
		c.queue.Move(1)
	case key.Name == "backspace" || key.Name == "delete":
		c.queue.Remove()
	case key.Name == "enter":
		c.editQueued()
	case key.Name == "tab":
		c.sendQueuedNow()
	default:
		c.queue.Leave()
		c.draft.Press(key)
	}
}

func (c *chat) escape(key console.Key, again bool) {
	switch {
	case c.editing != nil:
		c.clearDraft()
	case c.job != nil:
		c.interrupt()
	case c.draft.Empty() && again:
		c.report(c.rewind(""))
	case c.draft.Empty():
		c.hint, c.hintKey = "esc again rewinds", key.Name
	case again:
		c.clearDraft()
	default:
		c.hint, c.hintKey = "esc again clears", key.Name
	}
}

// cancel is Ctrl+C, which undoes the nearest thing: the draft, the work, the chat.
func (c *chat) cancel(key console.Key, again bool) {
	switch {
	case again:
		c.quit()
	case !c.draft.Empty() || len(c.images) > 0:
		c.clearDraft()
	default:
		c.interrupt()
		c.hint, c.hintKey = "ctrl+c again exits", key.Name
	}
}
