package tui

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/history"
	"agentutils/lib/plaintext"
	"agentutils/lib/store"
	"agentutils/lib/tui/dialog"
	"agentutils/lib/tui/editor"
	"agentutils/lib/tui/queue"
	"agentutils/lib/tui/style"
)

const (
	maxListedSessions = 2000
	maxLabelLength    = 300 // of a picker's item; the search sees no more
)

func (c *chat) clear(string) error { return c.switchTo("") }

func (c *chat) resume(ref string) (err error) {
	if ref == "" {
		status := c.session.Status()
		if ref, err = c.pickSession(status.Dir, status.ID); ref == "" {
			return err
		}
	}
	return c.switchTo(ref)
}

// pickSession returns the id that the user picks among the sessions of dir, or "".
func (c *chat) pickSession(dir, except string) (string, error) {
	past, err := c.store.List(store.Filter{Workspace: dir, Limit: maxListedSessions})
	if err != nil {
		return "", err
	}
	past = slices.DeleteFunc(past, func(s store.Session) bool { return s.ID == except || s.LastSeq == 0 || s.HasLog() != nil })
	if len(past) == 0 {
		return "", fault.New(fault.Usage, "no earlier conversation in %s", c.short(dir)).Hint("`agent-session ls -A` lists those of every folder")
	}
	items := make([]dialog.Item, len(past))
	for i, s := range past {
		items[i] = dialog.Item{Label: plaintext.Line(s.Title, maxLabelLength), Detail: plaintext.Ago(s.UpdatedAt) + "  " + store.ShortID(s.ID)}
		if s.Name != "" && s.Name != s.Title {
			items[i].Label = s.Name + ": " + items[i].Label
		}
	}
	picker := dialog.NewPicker("Resume", items, 0)
	picker.Delete = func(position int) error { return c.remove(past[position].ID) }
	if position := c.askPosition(picker); position >= 0 {
		return past[position].ID, nil
	}
	return "", nil
}

// remove deletes a session beside the chat, since that takes seconds in a very large store.
func (c *chat) remove(id string) error {
	if c.store.Live(id) {
		return fault.New(fault.Busy, "it is open in another process")
	}
	c.removals.Go(func() {
		err := c.store.Remove(id)
		c.inbox.post(func() {
			c.report(err)
			c.history = editor.History{Older: c.pastPrompts()}
		})
	})
	return nil
}

// askPosition shows a picker and returns the position of the picked item, or -1.
func (c *chat) askPosition(picker *dialog.Picker) int {
	if !c.ask(picker) {
		return -1
	}
	_, position := picker.Selected()
	return position
}

func (c *chat) rewind(string) error {
	log := c.session.Log()
	prompts := log.Prompts()
	if len(prompts) == 0 {
		return fault.New(fault.Usage, "there is no message to go back to")
	}
	slices.Reverse(prompts)
	items := make([]dialog.Item, len(prompts))
	for i, prompt := range prompts {
		items[i] = dialog.Item{Label: cmp.Or(plaintext.Line(prompt.Shown(), maxLabelLength), "(image)"), Detail: plaintext.Ago(prompt.Time)}
	}
	position := c.askPosition(dialog.NewPicker("Rewind to", items, 0))
	if position < 0 {
		return nil
	}
	prompt := prompts[position]
	plan, err := history.PlanRestore(log, prompt.Seq)
	if err != nil {
		return err
	}
	files := len(plan.Restore) > 0
	if files {
		c.printRestoration(plan)
		form := &dialog.Form{Title: "Put the files back too?", Choices: []string{"Rewind the conversation and the files", "Rewind the conversation only"}}
		if !c.ask(form) {
			return nil
		}
		files = form.Choice == 0
	}
	done, err := c.session.Rewind(prompt.Seq, files)
	if len(c.session.Log()) == len(log) {
		return err
	}
	c.freshScreen()
	c.transcript.replay(c.session.Log().Active(), maxReprinted)
	c.unfolded = 0
	c.transcript.note("Rewound.")
	c.printRestoration(done)
	if prompt.Origin == event.FromUser {
		c.takeDraft(false)
		pasted := slices.DeleteFunc(slices.Clone(prompt.Images), func(image event.Image) bool { return image.Path != "" })
		c.setDraft(queue.Item{Text: asMessage(prompt.Shown()), Images: pasted})
	}
	return err
}

func (c *chat) printRestoration(r history.Restoration) {
	if text := strings.TrimSpace(r.String()); text != "" {
		c.transcript.print(paragraph, style.Plain.Wrap(strings.ReplaceAll(text, c.transcript.dir+"/", ""), c.transcript.width())...)
	}
}

func (c *chat) compact(focus string) error {
	before := c.session.Status().ContextUsed
	if err := c.work(job{label: "Compacting"}, func(ctx context.Context) error { return c.session.Compact(ctx, focus) }); err != nil {
		return err
	}
	c.transcript.note(fmt.Sprintf("The context went from %s to %s tokens.", plaintext.Tokens(before), plaintext.Tokens(c.session.Status().ContextUsed)))
	return nil
}

func (c *chat) branch(name string) error {
	if len(c.session.Log()) == 0 {
		return fault.New(fault.Usage, "there is nothing to copy yet")
	}
	fork, err := c.store.ForkAs(c.session.ID(), 0, name)
	if err != nil {
		return err
	}
	c.transcript.print(compact, style.Dim.Paint("Saved a copy; you are still in the original."), resumeLine(fork))
	return nil
}

func (c *chat) rename(name string) error {
	if name == "" {
		return fault.New(fault.Usage, "/rename needs a name").Hint("write it like /rename login bug")
	}
	if err := c.session.Rename(name); err != nil {
		return err
	}
	c.transcript.note("This conversation is now called " + name)
	return nil
}

const initPrompt = "Look through this project and write an AGENTS.md at its root for coding agents that are new to it; if there is one, improve it. " +
	"Keep it short: the exact commands to build, lint and test (one test too), how the code is laid out, and the conventions that are not obvious from reading it. " +
	"Include only what you have checked."

func (c *chat) initProject(extra string) error {
	c.queue.Insert(0, queue.Item{Text: strings.TrimSpace(initPrompt + " " + extra), Kind: queue.OwnTurn})
	c.queue.Paused = false
	return nil
}

// teleport has a copy of the conversation go on with prompt on a remote.
func (c *chat) teleport(prompt string) error {
	if prompt == "" {
		return fault.New(fault.Usage, "no prompt after &").Hint("write it like & fix the failing tests")
	}
	var name, link string
	defer func() {
		if link == "" && c.draft.Empty() {
			c.draft.Set("& " + prompt)
		}
	}()
	remotes := slices.Sorted(maps.Keys(c.session.Config().Remotes))
	if len(remotes) > 1 && !slices.Contains(remotes, "default") {
		if name = c.pick("", "Remote", plainItems(remotes), ""); name == "" {
			return nil
		}
	}
	err := c.work(job{label: "Sending to the remote"}, func(ctx context.Context) (err error) {
		link, err = c.session.Teleport(ctx, name, prompt)
		return err
	})
	if err != nil {
		return err
	}
	c.transcript.prompt(&event.Message{Content: "& " + prompt})
	c.transcript.print(paragraph,
		style.Plain.Paint("A copy goes on at ")+style.Accent.Paint(link),
		style.Dim.Paint("To follow it: ")+style.Plain.Paint(shellquote.Join("agent-session", "tail", "-f", link)),
		style.Dim.Paint("To fetch its work: ")+style.Plain.Paint(shellquote.Join("agent-session", "pull", link)),
	)
	return nil
}
