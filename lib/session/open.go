package session

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime/debug"
	"strings"

	"agentutils/lib/agent"
	"agentutils/lib/command"
	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
	"agentutils/lib/store"
	"agentutils/lib/worktree"
)

const maxSystemPromptBytes = 1 << 20

// Open creates or resumes the session that options name, and takes ownership of it.
func Open(ctx context.Context, options Options) (*Session, error) {
	return openSession(ctx, options, false)
}

func openSession(ctx context.Context, options Options, worktreePerItem bool) (*Session, error) {
	paths, err := config.UserPaths()
	if err != nil {
		return nil, err
	}
	filter, err := newToolFilter(options.EnabledTools, options.DisabledTools)
	if err != nil {
		return nil, err
	}
	ownPrompt := ""
	if options.SystemPromptFile != "" {
		if ownPrompt, err = plaintext.ReadFile(options.SystemPromptFile, maxSystemPromptBytes); err != nil {
			return nil, fault.New(fault.Usage, "--system-prompt-file: %w", err).Hint("name a readable text file")
		}
		if strings.TrimSpace(ownPrompt) == "" {
			return nil, fault.New(fault.Usage, "the system prompt file %s is empty", options.SystemPromptFile).Hint("write the instructions into it, or leave the flag out")
		}
	}
	st, err := store.Open(paths.State)
	if err != nil {
		return nil, err
	}
	s := &Session{options: options, paths: paths, store: st, filter: filter, ownPrompt: ownPrompt, models: &models{}, redactor: &redactor{}, worktreePerItem: worktreePerItem}
	s.meter = &agent.Meter{Budget: options.Budget, Record: s.recordSpending}
	s.follow(nil)
	if err := s.open(ctx); err != nil {
		err = s.abandon(ctx, err)
		if errors.Is(err, store.ErrNameTaken) { // another process has just made it
			return openSession(ctx, options, worktreePerItem)
		}
		return nil, err
	}
	return s, nil
}

func (s *Session) open(ctx context.Context) error {
	dir, err := s.chooseDir(ctx, s.options.Dir)
	if err != nil {
		return err
	}
	past, found, err := s.find(dir)
	if err != nil {
		return err
	}
	if found {
		err = s.resume(ctx, past, dir)
	} else {
		err = s.create(ctx, store.Session{Name: s.options.Name, Terminal: command.TerminalKey()}, dir)
	}
	if err != nil {
		return err
	}
	if s.meter.Budget.DailyUSD > 0 {
		if _, s.meter.Budget.SpentToday, err = s.store.Spent(s.ID(), midnight()); err != nil {
			return err
		}
	}
	return s.startLive()
}

// follow makes log the conversation.
func (s *Session) follow(log event.Log) {
	s.conversation = agent.NewConversation(log, func(events ...*event.Event) error { return s.store.Append(s.ID(), events...) }, s.listen)
}

// chooseDir returns the workspace: dir, or the worktree that the options ask for.
func (s *Session) chooseDir(ctx context.Context, dir string) (string, error) {
	dir, err := config.Workspace(dir)
	o := s.options
	if err != nil || !o.UseWorktree || s.worktreePerItem {
		return dir, err
	}
	name := cmp.Or(o.Worktree, o.Name)
	switch {
	case name != "":
	case o.Continue || o.Resume == "latest":
		return "", fault.New(fault.Usage, "--worktree needs its name to find the session that was started there").
			Hint("`git worktree list` shows the names")
	case o.Resume != "":
		return dir, nil // the session knows its folder
	default:
		name = worktree.NameFor(o.Prompt)
	}
	if s.worktree, err = worktree.Open(ctx, s.paths.State, dir, name); err != nil {
		return "", err
	}
	s.Notify("working in %s, on the branch %s", s.worktree.Path, s.worktree.Branch)
	return config.Workspace(s.worktree.Dir())
}

// find returns the past session that the options name. Only a name may be new.
func (s *Session) find(dir string) (past store.Session, found bool, err error) {
	switch o := s.options; {
	case o.Continue:
		past, err = s.store.Latest(dir, command.TerminalKey())
	case o.Resume == "latest":
		past, err = s.store.Latest(dir, "")
	case o.Resume != "":
		past, err = s.store.Find(o.Resume)
	case o.Name != "":
		if past, err = s.store.Named(o.Name); errors.Is(err, store.ErrNotFound) {
			return past, false, nil
		}
	default:
		return past, false, nil
	}
	return past, err == nil, err
}

// create starts a new conversation in dir.
func (s *Session) create(ctx context.Context, record store.Session, dir string) (err error) {
	record.ID, s.activity = store.NewID(), store.Idle
	if s.headless() {
		s.activity = store.Busy // saves a write
	}
	s.record = record
	if err := s.configure(ctx, dir); err != nil {
		return err
	}
	s.record.Unlogged = !config.On(s.project.config.SessionLogging.Enabled, true)
	if s.record.Unlogged && s.options.Pause {
		return fault.New(fault.Usage, "--on-approval pause cannot store a call while session logging is off").
			Hint("set enabled = true under [session_logging] in %s", s.paths.File())
	}
	if s.ownership, err = s.store.Own(record.ID); err != nil {
		return err
	}
	s.describe(&s.record)
	s.record.Activity = s.activity
	if err := s.store.Create(&s.record); err != nil {
		return err
	}
	s.created = true
	return nil
}

// resume takes over a past conversation. It goes on in its own folder unless the options name another.
func (s *Session) resume(ctx context.Context, past store.Session, dir string) (err error) {
	if past.Tool != store.OwnTool {
		return fault.New(fault.Usage, "session %s belongs to %s", past.ID, past.Tool).Hint("use `agent-session resume %s`", past.ID)
	}
	s.ownership, err = s.store.Own(past.ID)
	if errors.Is(err, store.ErrBusy) && s.options.WaitIfBusy {
		s.Notify("waiting for session %s, which another process is using", past.ID)
		s.ownership, err = s.store.WaitToOwn(ctx, past.ID)
	}
	if err != nil {
		return err
	}
	if s.record, err = s.store.Find(past.ID); err != nil { // the last owner may have changed it
		return err
	}
	if s.parent == nil { // items resume side by side
		// All that is read stays in use, so to collect garbage meanwhile would only take time.
		defer debug.SetGCPercent(debug.SetGCPercent(-1))
	}
	log, err := s.store.Log(past.ID, 0)
	if err != nil {
		return err
	}
	s.follow(log)
	tidyDrafts(log)
	if err := s.keepPausedTerms(log); err != nil {
		return err
	}

	home := s.record.Workspace
	if _, gone := config.Workspace(home); gone == nil && home != dir && s.options.Dir == "" && s.worktree == nil {
		s.Notify("continuing in the session's folder, %s", home)
		dir = home
	}
	if s.moved = dir != home; s.moved {
		s.Notify("the session moves from %s to %s", home, dir)
	}
	if err := s.configure(ctx, dir); err != nil {
		return err
	}
	// A hosted session is stored, empty, before its process starts.
	justHosted := s.record.Host != "" && s.record.LastSeq == 0
	if (s.record.Unlogged || !config.On(s.project.config.SessionLogging.Enabled, true)) && !justHosted {
		return fault.New(fault.Usage, "cannot resume session %s without session logging, which is or was off", past.ID).
			Hint("set enabled = true under [session_logging] in %s; only sessions started after that can be resumed", s.paths.File())
	}
	s.rememberSeen()
	terminal, described := command.TerminalKey(), s.record
	s.describe(&described)
	return s.update(func(record *store.Session) {
		record.Workspace, record.Agent, record.Model, record.Thinking = described.Workspace, described.Agent, described.Model, described.Thinking
		record.Team, record.Level, record.PID, record.Sandbox = described.Team, described.Level, described.PID, described.Sandbox
		record.Terminal = cmp.Or(terminal, record.Terminal)
	})
}

// describe writes into record what this process makes of the session.
func (s *Session) describe(record *store.Session) {
	record.Workspace, record.Agent, record.Level, record.PID = s.project.dir, s.agent.Name, s.policy.Level(), os.Getpid()
	record.Sandbox = s.runner.Sandboxed()
}

// rememberSeen tells the file tools what the conversation has shown the model.
func (s *Session) rememberSeen() {
	s.files.Forget()
	for _, m := range s.Log().Active().Messages() {
		s.files.Remember(m.Seen)
	}
}

func (s *Session) recordSpending(model string, usage event.Usage, cost *float64) error {
	return s.store.Spend(store.Spending{Session: s.ID(), Model: model, Usage: usage, CostUSD: cost})
}
