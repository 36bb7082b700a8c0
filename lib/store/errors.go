package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"agentutils/lib/fault"
)

// Causes to look for with errors.Is.
var (
	ErrNotFound  = errors.New("no session")
	ErrNameTaken = errors.New("another session has the name")
	ErrBusy      = errors.New("in use by another process")
)

var errDamaged = errors.New("unreadable content")

type trouble int

const (
	notSQLite trouble = iota
	full
	damaged
	unwritable
	locked
	otherTrouble
)

const elsewhere = "set XDG_STATE_HOME (or AGENT_HOME, if you use it) to a folder of yours on a local disk"

// explain gives a failure of the file its cause and remedy. Other errors pass unchanged.
func (s *Store) explain(err error) error {
	if _, explained := errors.AsType[*fault.Error](err); err == nil || explained {
		return err
	}
	kind, _ := troubleOf(err)
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		kind = unwritable
	}
	switch {
	case outOfSpace(err):
		return fault.New(fault.Failure, "no space left to write %s: %w", s.path, err).
			Hint("all that was stored before is safe; free some space and try again")
	case kind == damaged || errors.Is(err, errDamaged):
		return fault.New(fault.Failure, "%s is damaged: %w", s.path, err).
			Hint("nothing was deleted; restore a backup, or move %s* aside to start afresh (sqlite3's .recover may save its content)", s.path)
	case kind == unwritable && os.Getenv("AGENT_SANDBOXED") != "":
		return fault.New(fault.Failure, "permission denied: the sandbox hides stored conversations and trust from the commands in it").
			Hint("run this outside the sandbox; agent-session ps and agent-send work inside")
	case kind == unwritable:
		return fault.New(fault.Failure, "cannot keep state in %s: %w", filepath.Dir(s.path), err).
			Hint("make that folder and its files writable, or %s", elsewhere)
	case kind == locked:
		return fault.New(fault.Failure, "another process has kept %s locked for %d s: %w", s.path, busyTimeoutMS/1000, err).
			Hint("continue or end any suspended agent command or sqlite3 shell")
	case kind == otherTrouble:
		return fault.New(fault.Failure, "%s: %w", s.path, err)
	}
	return err
}

func outOfSpace(err error) bool {
	kind, errno := troubleOf(err)
	if kind == notSQLite {
		errno, _ = errors.AsType[syscall.Errno](err)
	}
	return kind == full || errno == syscall.ENOSPC || errno == syscall.EDQUOT || errno == syscall.EFBIG
}

func notFound(ref string) *fault.Error {
	return fault.New(fault.Usage, "%w matches %q", ErrNotFound, ref).Hint("agent-session ls -A lists the sessions")
}
