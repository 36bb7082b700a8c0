package session

import (
	"context"
	"strings"

	"agentutils/lib/agent"
	"agentutils/lib/event"
	"agentutils/lib/history"
	"agentutils/lib/policy"
	"agentutils/lib/store"
)

// Status is what a footer shows.
type Status struct {
	ID, Name, Title, Dir       string
	Agent, Model, Thinking     string
	AutoApprove, Sandbox       bool
	ContextUsed, ContextWindow int // the window is 0 if unknown
	Usage                      event.Usage
	CostUSD                    *float64 // nil if a price is unknown
}

// Status describes the session as it is now, with all that it has ever spent.
func (s *Session) Status() Status {
	used := s.conversation.Tokens()
	usage, cost := s.meter.Total()
	s.mu.Lock()
	defer s.mu.Unlock()
	// The record's totals are those of earlier processes.
	if earlier := s.record.CostUSD; cost != nil && earlier != nil {
		*cost += *earlier
	} else if s.record.Usage.Total() > 0 || usage.Total() == 0 && s.model.Cost(usage) == nil {
		cost = nil
	}
	return Status{
		ID: s.record.ID, Name: s.record.Name, Title: s.record.Title, Dir: s.project.dir,
		Agent: s.agent.Name, Model: s.record.Model, Thinking: s.model.Thinking,
		AutoApprove: s.policy.AutoApproves(), Sandbox: s.sandboxed(),
		ContextUsed: used, ContextWindow: s.model.ContextWindow, Usage: usage.Plus(s.record.Usage), CostUSD: cost,
	}
}

// Progress returns the latest output of the command that is running, or "".
func (s *Session) Progress() string { return s.redactor.clean(s.read(&s.runner).Progress()) }

// ContextPart is the estimated size of one part of the context.
type ContextPart struct {
	Name   string
	Tokens int
}

// ContextParts says what fills the context.
func (s *Session) ContextParts() []ContextPart {
	setup, byRole := s.conversation.Setup(), map[event.Role]int{}
	for _, e := range s.conversation.Context() {
		byRole[e.Role] += agent.MessageTokens(e.Message)
	}
	return []ContextPart{
		{"System prompt", agent.TextTokens(setup.System)}, {"Tool definitions", agent.ToolTokens(setup.Tools)},
		{"Your messages", byRole[event.User]}, {"Replies", byRole[event.Assistant]}, {"Tool output", byRole[event.Tool]},
	}
}

// SetModel goes on with another model.
func (s *Session) SetModel(ctx context.Context, name string) error {
	if err := s.useModel(ctx, name); err != nil {
		return err
	}
	name = s.Record().Model
	return s.update(func(record *store.Session) { record.Model = name })
}

// SetThinking sets the thinking level from the next request on.
func (s *Session) SetThinking(level string) error {
	if err := checkThinking(level); err != nil {
		return err
	}
	if fixed := s.Config().Managed.Thinking; fixed != "" {
		level = fixed
	}
	model := s.read(&s.model).Model
	model.Thinking = level
	s.write(&s.model, agent.NewModel(model, s.ID()))
	return s.update(func(record *store.Session) { record.Thinking = level })
}

// SetAgent switches agents from the next call on, and to the agent's model if it has one.
func (s *Session) SetAgent(name string) error {
	p := s.read(&s.project)
	chosen, err := policy.Find(p.agents, name)
	if err == nil {
		err = p.bounds().RefuseAgent(chosen)
	}
	if err == nil && chosen.Mode == policy.ModeAutoApprove {
		err = p.refuseAutoApprove()
	}
	if err == nil && chosen.Model != "" {
		err = s.SetModel(context.Background(), chosen.Model)
	}
	if err != nil {
		return err
	}
	s.write(&s.agent, chosen)
	decider := s.read(&s.policy)
	decider.SetAgent(chosen)
	return s.update(func(record *store.Session) { record.Agent, record.Level = chosen.Name, decider.Level() })
}

// SetAutoApprove turns the approval of every call on or off, for this process.
func (s *Session) SetAutoApprove(on bool) error {
	if err := s.read(&s.project).refuseAutoApprove(); on && err != nil {
		return err
	}
	s.write(&s.autoApprove, on)
	decider := s.read(&s.policy)
	decider.SetAutoApprove(on)
	if !on && s.read(&s.agent).Mode == policy.ModeAutoApprove {
		return s.SetAgent("")
	}
	return s.update(func(record *store.Session) { record.Level = decider.Level() })
}

// Rename gives the session a name.
func (s *Session) Rename(name string) error {
	name = strings.TrimSpace(name)
	return s.update(func(record *store.Session) { record.Name, record.Title = name, name })
}

// Compact replaces the conversation so far with a summary, for the model only.
func (s *Session) Compact(ctx context.Context, focus string) error {
	s.setActivity(store.Busy, "")
	defer s.setActivity(store.Idle, "")
	t := s.newTurn()
	if err := t.settle(ctx); err != nil {
		return err
	}
	return agent.Explain(ctx, t.loop.Compact(ctx, focus))
}

// Rewind goes back to just before the entry seq and, with files, undoes what the file tools have done since.
func (s *Session) Rewind(seq int64, files bool) (history.Restoration, error) {
	defer s.rememberSeen()
	return history.Rewind(s.Log(), seq, files, func(events ...*event.Event) error {
		values := make([]event.Event, len(events))
		for i, e := range events {
			values[i] = *e
		}
		return s.conversation.Add(values...)
	})
}

// Fork copies the conversation into a new session, and leaves this one as it is.
func (s *Session) Fork() (store.Session, error) { return s.store.Fork(s.ID(), 0) }
