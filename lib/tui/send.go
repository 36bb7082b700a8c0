package tui

import (
	"context"
	"slices"
	"strings"
	"time"

	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/session"
	"agentutils/lib/tui/queue"
)

// longTurn is how long a turn must take for its end to ring the bell.
const longTurn = 10 * time.Second

// editing is a queued item that is being rewritten, and the draft that has made way for it.
type editing struct {
	item, draft queue.Item
	position    int
}

func (c *chat) setDraft(item queue.Item) {
	c.draft.Set(item.Text)
	c.images, c.completion = item.Images, nil
}

// takeDraft empties the editor. Whatever leaves it is in the history, so Up brings it back.
func (c *chat) takeDraft(ownTurn bool) queue.Item {
	item := queue.Item{Text: strings.TrimRight(c.draft.Text(), " \t\n"), Images: c.images}
	if item.Text != "" {
		c.history.Add(item.Text)
	}
	c.setDraft(queue.Item{})
	return classify(item, ownTurn)
}

func classify(item queue.Item, ownTurn bool) queue.Item {
	_, _, builtIn := findCommand(item.Text)
	switch {
	case builtIn || strings.HasPrefix(item.Text, "!") || strings.HasPrefix(item.Text, "&"):
		item.Kind = queue.Command
	case ownTurn || commandName(item.Text) != "":
		item.Kind = queue.OwnTurn
	}
	return item
}

// keepAsMessage keeps a document that happens to start with ! or &, as a README with a badge does, from being run.
func keepAsMessage(text string) string {
	const longestCommand = 500
	isDocument := len(text) > longestCommand || strings.Contains(strings.TrimSpace(text), "\n") || strings.HasPrefix(text, "![")
	if isDocument && (text[0] == '!' || text[0] == '&') {
		return " " + text
	}
	return text
}

// clearDraft drops the draft, or gives up the changes to a queued item.
func (c *chat) clearDraft() {
	c.takeDraft(false)
	if c.editing != nil {
		c.enqueue(c.editing.item)
	}
}

// submit runs a command that need not wait, and queues all else.
func (c *chat) submit(item queue.Item) {
	found, _, _ := findCommand(item.Text)
	if item.Kind == queue.Command && c.editing == nil && (found.atOnce || c.job == nil) {
		c.images = item.Images
		c.perform(item)
		return
	}
	c.queue.Paused = c.queue.Paused && c.editing != nil
	c.enqueue(item)
}

// enqueue puts an item at the end of the queue, or back where it was if it has been edited.
func (c *chat) enqueue(item queue.Item) {
	position := len(c.queue.Items)
	if position == 0 && c.editing == nil {
		c.queue.Paused = false // there was nothing to hold back
	}
	if edited := c.editing; edited != nil {
		if item.Kind == queue.Together && edited.item.Kind == queue.OwnTurn {
			item.Kind = queue.OwnTurn
		}
		position, c.editing = edited.position, nil
		c.setDraft(edited.draft)
	}
	c.queue.Insert(position, item)
}

func (c *chat) editQueued() {
	item, position := c.queue.Remove()
	c.queue.Leave()
	c.editing = &editing{item, queue.Item{Text: c.draft.Text(), Images: c.images}, position}
	c.setDraft(item)
}

func (c *chat) sendQueuedNow() {
	item, _ := c.queue.Remove()
	c.queue.Leave()
	if item.Kind != queue.Command && c.job != nil && c.job.steerable {
		c.handOver(item)
		return
	}
	c.queue.Insert(0, item)
	c.queue.Paused = false
}

// handOver gives messages to the turn that is running.
func (c *chat) handOver(items ...queue.Item) {
	for _, item := range items {
		c.session.Steer(session.Input{Typed: item.Text, Images: item.Images})
	}
	c.handedOver = append(c.handedOver, items...)
}

func (c *chat) interrupt() {
	if c.job != nil {
		c.job.interrupt()
		c.job.stopping, c.queue.Paused = true, true
	}
}

// perform does what has come off the queue.
func (c *chat) perform(items ...queue.Item) {
	if items[0].Kind != queue.Command {
		c.turn(items)
		return
	}
	text := items[0].Text
	switch rest := strings.TrimSpace(text[1:]); text[0] {
	case '!':
		c.report(c.shell(rest))
	case '&':
		c.report(c.teleport(rest))
	default:
		c.report(c.runCommand(text))
	}
}

func (c *chat) shell(line string) error {
	if line == "" {
		return fault.New(fault.Usage, "no command after !").Hint("write it like !git status")
	}
	return c.work(job{label: "Running " + line}, func(ctx context.Context) error { return c.session.Shell(ctx, line) })
}

// turn sends messages or, with none, delivers mail. What the session did not take goes back to the user.
func (c *chat) turn(items []queue.Item) {
	var inputs []session.Input
	for _, item := range items {
		inputs = append(inputs, session.Input{Typed: item.Text, Images: item.Images})
	}
	c.sending = items
	started := time.Now()
	var result event.Result
	err := c.work(job{label: "Working", steerable: true}, func(ctx context.Context) error {
		result = c.session.Run(ctx, inputs...)
		return result.Err()
	})
	c.transcript.endTurn()
	if dir := c.session.Status().Dir; dir != c.transcript.dir { // it has been moved
		c.transcript.dir, c.sources, c.history.Older = dir, sources{}, c.pastPrompts()
	}
	c.session.TakeSteered()
	unsent, refused := slices.Concat(c.sending, c.handedOver), len(c.sending) > 0
	c.sending, c.handedOver = nil, nil
	if result.StopReason == "interrupted" {
		c.transcript.note("Interrupted.")
	} else if err != nil {
		c.report(c.withChatHint(err, unsent))
		c.queue.Paused = true
	}
	if refused && len(unsent) == 1 && c.draft.Empty() {
		c.setDraft(unsent[0])
	} else {
		c.queue.Insert(0, unsent...)
	}
	if time.Since(started) > longTurn && len(c.queue.Items) == 0 && result.StopReason != "interrupted" {
		c.console.Bell()
	}
}

// withChatHint replaces a hint that knows only the command line.
func (c *chat) withChatHint(err error, unsent []queue.Item) error {
	cause := fault.New(fault.CodeOf(err), "%w", err)
	if len(unsent) > 0 {
		if near := c.nearCommand(unsent[0].Text); near != "" {
			return cause.Hint("did you mean /%s?", near)
		}
	}
	if hint := fault.HintOf(err); strings.Contains(hint, "--continue") || strings.Contains(hint, "resume") {
		return cause.Hint("send a message to go on")
	}
	return err
}

// listen takes an event of the session. Messages are stored in the order that they were given.
func (c *chat) listen(e event.Event) {
	if a := c.asking; a != nil && a.unbidden {
		a.held = append(a.held, e)
		return
	}
	if e.Type == event.TypeMessage && e.Role == event.User && e.Origin == event.FromUser {
		if len(c.sending) > 0 {
			c.sending = c.sending[1:]
		} else if len(c.handedOver) > 0 {
			c.handedOver = c.handedOver[1:]
		}
	}
	c.transcript.add(e)
}
