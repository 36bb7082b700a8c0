// Package mail is how sessions hear from each other: the form of a message,
// the bell that wakes its receiver, and the watch on a session's state.
// The messages themselves are rows in the store.
package mail

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"agentutils/lib/relay"
)

const (
	ringLook = "."
	ringStop = "x"
)

// Bell is a FIFO that a sleeping process listens to.
type Bell struct {
	file *os.File
	path string
}

func bellPath(stateDir, session string) string { return filepath.Join(stateDir, "bells", session) }

// OpenBell listens for a session that this process owns. It calls rung when
// something waits in the store, and sends the process SIGTERM when asked to stop.
func OpenBell(stateDir, session string, rung func()) (*Bell, error) {
	return openBell(bellPath(stateDir, session), rung)
}

func openBell(path string, rung func()) (*Bell, error) {
	file, err := relay.Listen(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) {
		_ = os.Mkdir(filepath.Dir(path), 0o700)
		_ = os.Remove(path) // left by an owner that was killed
		file, err = relay.Listen(path)
	}
	if err != nil {
		return nil, err
	}
	go func() {
		for rings := make([]byte, 512); ; {
			n, err := file.Read(rings)
			if err != nil {
				return
			}
			if bytes.Contains(rings[:n], []byte(ringStop)) {
				_ = syscall.Kill(os.Getpid(), syscall.SIGTERM)
			} else {
				rung()
			}
		}
	}()
	return &Bell{file, path}, nil
}

// Close stops listening.
func (b *Bell) Close() {
	_ = os.Remove(b.path)
	b.file.Close()
}

// Ring tells a session's owner to look in the store, and reports whether there is one.
func Ring(stateDir, session string) bool {
	err := relay.Knock(bellPath(stateDir, session), ringLook)
	return err == nil || errors.Is(err, syscall.EAGAIN) // full of earlier rings
}

// AskToStop asks a session's owner to end, and reports whether it heard. Unlike
// a signal, it cannot reach a process that merely has the number of an earlier owner.
func AskToStop(stateDir, session string) bool {
	return relay.Knock(bellPath(stateDir, session), ringStop) == nil
}

// Signal is a flag that can be waited for. Raising it twice is the same as once.
type Signal chan struct{}

// NewSignal returns a lowered Signal.
func NewSignal() Signal { return make(Signal, 1) }

// Raise never blocks.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Lower reports whether s was raised.
func (s Signal) Lower() bool {
	select {
	case <-s:
		return true
	default:
		return false
	}
}
