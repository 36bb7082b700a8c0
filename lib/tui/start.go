package tui

import (
	"cmp"
	"errors"
	"strings"

	"github.com/kballard/go-shellquote"

	"agentutils/lib/command"
	"agentutils/lib/config"
	"agentutils/lib/fault"
	"agentutils/lib/llm"
	"agentutils/lib/session"
	"agentutils/lib/store"
	"agentutils/lib/tui/queue"
	"agentutils/lib/tui/style"
)

// errLeft ends the program when the user has cancelled a question at its start.
var errLeft = command.Silently(fault.Stopped)

// start asks what must be asked, and opens the first session.
func (c *chat) start() error {
	dir, err := config.Workspace(c.options.Dir)
	if err != nil {
		return err
	}
	if err := c.pickSessionAtStart(dir); err != nil {
		return err
	}
	if past, err := c.store.Find(cmp.Or(c.options.Resume, c.options.Name)); err == nil && c.options.Dir == "" {
		if home, err := config.Workspace(past.Workspace); err == nil && (c.options.Name == "" || c.options.Name == past.Name) {
			dir = home
		}
	}
	if err := c.settleTrust(dir); err != nil {
		return err
	}
	opened, err := session.Open(c.ctx, c.options)
	if errors.Is(err, llm.ErrNoModel) && !c.hosted {
		if err = c.firstRun(); err == nil {
			opened, err = session.Open(c.ctx, c.options)
		}
	}
	if err != nil {
		return err
	}
	c.worktree = opened.Worktree()
	c.adopt(opened)
	if prompt := keepAsMessage(c.options.Prompt); prompt != "" {
		c.history.Add(prompt)
		c.enqueue(classify(queue.Item{Text: prompt}, false))
	} else {
		c.report(c.restoreUnsent())
	}
	return nil
}

func (c *chat) pickSessionAtStart(dir string) (err error) {
	if !c.options.PickResume {
		return nil
	}
	if c.options.UseWorktree && c.options.Worktree != "" {
		if dir, err = c.worktreeDir(dir); err != nil {
			return err
		}
	}
	if c.options.Resume, err = c.pickSession(dir, ""); err == nil && c.options.Resume == "" {
		return errLeft
	}
	return err
}

// adopt makes a session the chat's own, and shows where it stands.
func (c *chat) adopt(opened *session.Session) {
	status, cfg := opened.Status(), opened.Config()
	c.session, c.sources, c.unfolded = opened, sources{}, 0
	c.stale, c.urgent = true, true
	c.history.Older = c.pastPrompts()
	c.console.SetMouse(config.On(cfg.Mouse, false))
	knownTheme := style.Use(cfg.Theme)

	c.transcript.dir, c.transcript.todos = status.Dir, nil
	place := strings.TrimSpace(c.short(status.Dir) + "  " + status.Name)
	c.transcript.print(paragraph, style.Wrap([]style.Span{{Text: "agent-chat", Style: style.Bold}, {Text: "  " + place, Style: style.Dim}}, c.transcript.width())...)
	if !knownTheme {
		c.report(unknownTheme(cfg.Theme))
	}
	log := opened.Log()
	c.transcript.replay(log.Active(), len(log))
	if paused, _ := log.Paused(); paused != nil {
		c.resumesCall = true
	}
}

// switchTo leaves the session for a past one or, with no reference, for a new one like it.
func (c *chat) switchTo(ref string) error {
	status, options := c.session.Status(), c.options
	options.Name, options.Continue, options.UseWorktree, options.Resume = "", false, false, ref
	options.Dir, options.Agent, options.Model, options.Thinking = status.Dir, status.Agent, status.Model, status.Thinking
	options.AutoApprove, options.Trust = status.AutoApprove && status.Agent != autoApproveAgent, options.Trust || c.worktree != nil
	if ref != "" {
		past, err := c.store.Find(ref)
		if err != nil || past.ID == status.ID {
			return err
		}
		options.Agent, options.Model, options.Thinking = "", "", ""
		if past.Workspace != status.Dir { // what was granted here does not hold there
			options.Dir, options.Trust, options.AutoApprove = "", false, false
			if dir, gone := config.Workspace(past.Workspace); gone == nil {
				err = c.askTrust(dir)
			}
		}
		if errors.Is(err, errLeft) {
			return nil
		} else if err != nil {
			return err
		}
	}
	opened, err := session.Open(c.ctx, options)
	if err != nil {
		return err
	}
	resume := c.resumeCommand()
	err = c.session.Close()
	c.freshScreen()
	c.adopt(opened)
	if resume != "" && ref == "" {
		c.transcript.print(compact, resume)
	}
	c.report(c.restoreUnsent())
	return err
}

func (c *chat) freshScreen() {
	c.console.Clear()
	c.transcript.last, c.transcript.todos = nothing, nil
}

// resumeCommand paints the line that brings the session back, or is "" if there will be nothing to resume.
func (c *chat) resumeCommand() string {
	record := c.session.Record()
	if record.Unlogged || len(c.session.Log()) == 0 {
		return ""
	}
	return resumeLine(record)
}

// resumeLine is not wrapped, so that it can be copied whole.
func resumeLine(record store.Session) string {
	words := []string{"agent-chat", "--resume", cmp.Or(record.Name, record.ID)}
	if record.Sandbox { // a resume keeps the agent, which may approve everything, but not this flag
		words = append(words, "--sandbox")
	}
	return style.Dim.Paint("To resume: ") + style.Plain.Paint(shellquote.Join(words...))
}

// short writes the home folder as ~.
func (c *chat) short(path string) string {
	if home := c.paths.Home; len(home) > 1 && config.Within(home, path) {
		return "~" + path[len(home):]
	}
	return path
}
