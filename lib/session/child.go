package session

import (
	"cmp"
	"context"

	"agentutils/lib/agent"
	"agentutils/lib/event"
	"agentutils/lib/store"
)

// isSubagent is true for a session that a model started. The items of a batch are the user's own.
func (s *Session) isSubagent() bool { return s.parent != nil && !s.isItem }

// root is the session that the user started, above any subagents.
func (s *Session) root() *Session {
	if s.isSubagent() {
		return s.parent.root()
	}
	return s
}

func (s *Session) depth() int {
	if s.isSubagent() {
		return s.parent.depth() + 1
	}
	return 0
}

// child returns a session below s, not yet opened, that spends from meter and works as s does.
func (s *Session) child(meter *agent.Meter) *Session {
	c, record, options := &Session{}, s.Record(), s.options
	options.Name, options.Resume, options.Continue = "", "", false
	options.Agent, options.Model, options.Thinking, options.Team = record.Agent, record.Model, record.Thinking, record.Team
	options.AutoApprove, options.AskUser = s.read(&s.autoApprove), nil
	options.Listen = func(e event.Event) {
		switch {
		case e.Type == event.TypeNotice || e.Type == event.TypeRetry:
			s.conversation.Emit(event.Notice(e.Text))
		case e.Type == event.TypeToolStart && c.isSubagent():
			s.conversation.Emit(event.Event{Type: e.Type, Action: e.Action, Text: cmp.Or(e.Text, c.agent.Name)})
		}
	}
	*c = Session{
		options: options, paths: s.paths, store: s.store, parent: s, project: s.project,
		models: s.models, meter: meter.Sub(), filter: s.filter, ownPrompt: s.ownPrompt,
		redactor: s.redactor,
	}
	c.meter.Record = c.recordSpending
	c.follow(nil)
	return c
}

func (s *Session) openChild(ctx context.Context, dir string) (*Session, error) {
	if err := s.create(ctx, store.Session{Parent: s.parent.ID(), Subagent: true}, dir); err != nil {
		return nil, s.abandon(ctx, err)
	}
	return s, nil
}

// OpenBatch opens the session that the items of a batch hang from and spend through.
// With UseWorktree, it stays in its folder and each item gets a worktree.
func OpenBatch(ctx context.Context, options Options) (*Session, error) {
	s, err := openSession(ctx, options, options.UseWorktree)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(s.tidyItems(), s.newTurn().loadTools(ctx)); err != nil {
		return nil, s.abandon(ctx, err)
	}
	s.setActivity(store.Busy, "")
	return s, nil
}

// Item opens a conversation for one item of a batch, or resumes the earlier one if its id is given.
// The label tells its worktree from the others.
func (s *Session) Item(ctx context.Context, label, earlier string, verify Verifier) (*Session, error) {
	item := s.child(s.meter)
	item.isItem, item.options.Verify = true, verify
	dir := s.project.dir
	if s.worktreePerItem {
		// A named batch keeps its id, so a rerun finds the worktrees again.
		item.project, item.options.Worktree = nil, cmp.Or(s.options.Worktree, "each-"+store.ShortID(s.ID()))+"-"+label
		var err error
		if dir, err = item.chooseDir(ctx, dir); err != nil {
			return nil, err
		}
	}
	if earlier == "" {
		return item.openChild(ctx, dir)
	}
	past, err := s.store.Find(earlier)
	if err == nil {
		err = item.resume(ctx, past, dir)
	}
	if err != nil {
		return nil, item.abandon(ctx, err)
	}
	return item, nil
}

// RecordBatch stores what a batch was asked and how it ended, for those who look it up later.
func (s *Session) RecordBatch(events ...event.Event) error {
	for _, e := range events {
		if e.Message != nil {
			s.redactor.cleanMessage(e.Message)
		}
	}
	return s.conversation.Add(events...)
}

// CheckBudget says whether the budget is used up.
func (s *Session) CheckBudget() error { return s.meter.Check(s.read(&s.model).Model, 0) }
