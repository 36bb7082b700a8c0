// Package session wires one conversation: its folder, model, permissions, tools and log.
package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"agentutils/lib/agent"
	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/hook"
	"agentutils/lib/mcp"
	"agentutils/lib/policy"
	"agentutils/lib/prompt"
	"agentutils/lib/shell"
	"agentutils/lib/store"
	"agentutils/lib/tool"
	"agentutils/lib/worktree"
)

// Session is a conversation that this process owns. Run, Shell, Compact, Rewind
// and SetModel take turns; all else may be called at any time, from any goroutine.
type Session struct {
	options         Options
	paths           config.Paths
	store           *store.Store
	ownership       *store.Ownership
	created         bool // by this process
	parent          *Session
	isItem          bool // of its parent's batch
	worktree        *worktree.Worktree
	worktreePerItem bool // of its batch
	models          *models
	redactor        *redactor
	meter           *agent.Meter
	conversation    *agent.Conversation
	filter          toolFilter
	ownPrompt       string // replaces our instructions
	live            live

	// These change only between turns, with mu held.
	project *project
	policy  *policy.Policy
	runner  *shell.Runner
	hooks   *hook.Hooks
	files   *tool.Workspace
	tools   []tool.Tool
	moved   bool // the stored setup describes another folder

	asking sync.Mutex // held while a person is asked

	mu          sync.Mutex
	record      store.Session
	agent       policy.Agent
	autoApprove bool
	model       *agent.Model
	activity    store.Activity
	steps       int
	steered     []Input
	turn        *turn // the latest
	subagents   []Subagent
}

// ID is the session's UUID.
func (s *Session) ID() string { return s.Record().ID }

// Record is the session's row as this process knows it.
func (s *Session) Record() store.Session { return s.read(&s.record) }

// Log returns every stored event. Callers must not change it.
func (s *Session) Log() event.Log { return s.conversation.Log() }

// Store is the state file.
func (s *Session) Store() *store.Store { return s.store }

// Config is the configuration in force.
func (s *Session) Config() *config.Config { return s.read(&s.project).config }

// Agents lists the agents that the folder offers.
func (s *Session) Agents() []policy.Agent { return s.read(&s.project).agents }

// Library holds the folder's skills and commands.
func (s *Session) Library() *prompt.Library { return s.read(&s.project).library }

// MCP holds the folder's MCP servers.
func (s *Session) MCP() *mcp.Servers { return s.read(&s.project).servers }

// Worktree is the worktree that the options asked for, or nil.
func (s *Session) Worktree() *worktree.Worktree { return s.worktree }

// read returns a field of s that mu guards.
func (s *Session) read[T any](field *T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return *field
}

// write sets a field of s that mu guards.
func (s *Session) write[T any](field *T, value T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*field = value
}

// update changes the session's row, here and in the store.
func (s *Session) update(change func(*store.Session)) error {
	if err := s.store.Update(s.ID(), change); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.record)
	return nil
}

func (s *Session) headless() bool { return s.options.Approve == nil }

// Notify gives the listener a line for the user.
func (s *Session) Notify(format string, args ...any) {
	s.conversation.Emit(event.Notice(fmt.Sprintf(format, args...)))
}

// setActivity tells other processes what the session is doing, when that changes.
func (s *Session) setActivity(activity store.Activity, detail string) {
	s.mu.Lock()
	same := s.activity == activity
	s.activity = activity
	s.mu.Unlock()
	if !same && s.parent == nil {
		s.activityChanged(activity, detail)
	}
}

// listen passes an event on, and notes when the provider keeps us waiting.
func (s *Session) listen(e event.Event) {
	switch {
	case e.Type == event.TypeRetry:
		s.setActivity(store.Blocked, e.Text)
	case e.Type == event.TypeTextDelta, e.Type == event.TypeReasoningDelta, e.Type == event.TypeMessage && e.Role == event.Assistant:
		s.setActivity(store.Busy, "")
	}
	if s.options.Listen != nil {
		s.options.Listen(e)
	}
}

// Close ends the session's processes and gives it up. A session that this
// process made and never used leaves nothing behind.
func (s *Session) Close() error {
	var errs []error
	s.stopLive()
	if s.worktree != nil {
		s.worktree.Close()
	}
	if s.runner != nil {
		errs = append(errs, s.runner.Close())
	}
	if s.project != nil && (s.parent == nil || s.project != s.parent.project) {
		errs = append(errs, s.project.servers.Close())
	}
	if s.created && len(s.Log()) == 0 {
		errs = append(errs, s.store.Remove(s.ID()))
	} else if s.ownership != nil {
		errs = append(errs, s.update(func(record *store.Session) { record.Activity, record.Detail = store.Ended, "" }))
	}
	s.ownership.Release()
	if s.parent == nil {
		errs = append(errs, s.store.Close())
	}
	return errors.Join(errs...)
}

// abandon closes a session that failed to open, with the worktree that was made for it.
func (s *Session) abandon(ctx context.Context, cause error) error {
	closeErr := s.Close()
	if s.worktree != nil && s.worktree.Created {
		closeErr = s.worktree.Remove(context.WithoutCancel(ctx), false)
	}
	return cmp.Or(cause, closeErr)
}
