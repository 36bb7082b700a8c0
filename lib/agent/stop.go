package agent

import (
	"context"
	"errors"

	"agentutils/lib/fault"
	"agentutils/lib/llm"
)

type stop struct {
	error
	reason string
}

func (s stop) Unwrap() error { return s.error }

// Stop gives an error that ends a turn its one-word reason, for scripts.
// A tool that returns such an error ends the turn.
func Stop(reason string, err error) error { return stop{err, reason} }

// ErrInterrupted ends a turn whose context was cancelled without a cause.
var ErrInterrupted = Stop("interrupted", fault.New(fault.Stopped, "interrupted").Hint("go on with --continue"))

// Explain returns why work under ctx ended with err. Once ctx has ended, its
// cause explains whatever broke off.
func Explain(ctx context.Context, err error) error {
	switch cause := context.Cause(ctx); {
	case err == nil || cause == nil:
		return err
	case errors.Is(cause, context.Canceled):
		return ErrInterrupted
	default:
		return cause
	}
}

// KeyRefused is the stop reason when the provider does not accept the key.
const KeyRefused = "key_refused"

// StopReason returns the word for how a turn that returned err has ended.
func StopReason(err error) string {
	if s, ok := errors.AsType[stop](err); ok {
		return s.reason
	}
	switch {
	case errors.Is(err, llm.ErrKeyRefused):
		return KeyRefused
	case err != nil:
		return "error"
	}
	return "done"
}
