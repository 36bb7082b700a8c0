package session

import (
	"context"

	"agentutils/lib/event"
	"agentutils/lib/store"
	"agentutils/lib/tool"
)

type live struct{}

func (s *Session) startLive() error                       { return nil }
func (s *Session) stopLive()                              {}
func (s *Session) liveEnv() []string                      { return nil }
func (s *Session) liveTools() []tool.Tool                 { return nil }
func (s *Session) serveRelay(string) error                { return nil }
func (s *Session) overInheritedBudget() error             { return nil }
func (s *Session) claimMail(bool) ([]event.Event, error)  { return nil, nil }
func (s *Session) turnEnded(event.Result) error           { return nil }
func (s *Session) activityChanged(store.Activity, string) {}

// Wake signals that mail is waiting.
func (s *Session) Wake() <-chan struct{} { return nil }

// AwaitMail reports whether mail is waiting, or comes while a child works.
func (s *Session) AwaitMail(context.Context) bool { return false }
