// Package fault gives an error its exit code and a hint at the remedy.
package fault

import (
	"errors"
	"fmt"
)

// Code is an exit code. Scripts depend on the numbers.
type Code int

// The exit codes of every command.
const (
	Finished   Code = 0
	Usage      Code = 1 // usage or configuration, a refused key and an unknown session included
	Failure    Code = 2 // the provider or the machine failed
	Stopped    Code = 3 // a limit, a refusal or a signal; resumable
	Unapproved Code = 4 // a tool call needed an approval that nobody gave
	TaskFailed Code = 5 // the agent gave up, or its work did not pass
	Busy       Code = 6 // another process owns the session
)

// Error is a cause that the user can act on.
type Error struct {
	Code  Code
	cause error
	hint  string
}

// New formats a cause as fmt.Errorf does. A cause is one lower-case line.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, cause: fmt.Errorf(format, args...)}
}

// Hint returns a copy of e that says what to do about it.
func (e *Error) Hint(format string, args ...any) *Error {
	return &Error{Code: e.Code, cause: e.cause, hint: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.cause.Error() }
func (e *Error) Unwrap() error { return e.cause }

// CodeOf returns the exit code for err. An error that names none is a Failure.
func CodeOf(err error) Code {
	if err == nil {
		return Finished
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return Failure
}

// HintOf returns the outermost hint in err, or "".
func HintOf(err error) string {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		return ""
	}
	if e.hint == "" {
		return HintOf(e.cause)
	}
	return e.hint
}
