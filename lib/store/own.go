package store

import (
	"context"
	"errors"
	"hash/fnv"
	"io/fs"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"agentutils/lib/fault"
)

// owners is one empty file in which a lock on a byte stands for a session. The
// kernel drops the lock when its process dies, and no child inherits it.
type owners struct {
	path string

	mu    sync.Mutex
	probe *os.File // for asking about locks; it holds none
	ours  map[string]bool
}

// Ownership is the sole right to continue a session.
type Ownership struct {
	owners *owners
	id     string
	file   *os.File
}

func byteOf(id string, lockType int16) *unix.Flock_t {
	hash := fnv.New64a()
	hash.Write([]byte(id))
	return &unix.Flock_t{Type: lockType, Start: int64(hash.Sum64() >> 2), Len: 1}
}

// Own takes a session, which need not be stored yet. It fails with ErrBusy if the session has an owner.
func (s *Store) Own(id string) (*Ownership, error) {
	file, err := os.OpenFile(s.owners.path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, s.explain(err)
	}
	if err := unix.FcntlFlock(file.Fd(), setLock, byteOf(id, unix.F_WRLCK)); err != nil {
		_ = file.Close()
		if err == unix.EAGAIN || err == unix.EACCES {
			return nil, fault.New(fault.Busy, "session %s is %w", id, ErrBusy).
				Hint("wait for it, end it with agent-session stop %s, or copy it with agent-session fork %[1]s", ShortID(id))
		}
		return nil, s.explain(&fs.PathError{Op: "lock", Path: s.owners.path, Err: err})
	}
	s.owners.mu.Lock()
	defer s.owners.mu.Unlock()
	if s.owners.ours == nil {
		s.owners.ours = map[string]bool{}
	}
	s.owners.ours[id] = true
	return &Ownership{&s.owners, id, file}, nil
}

// WaitToOwn is Own, but waits for the present owner to end.
func (s *Store) WaitToOwn(ctx context.Context, id string) (*Ownership, error) {
	for {
		ownership, err := s.Own(id)
		if !errors.Is(err, ErrBusy) {
			return ownership, err
		}
		select { // a blocking lock could not be cancelled
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// Release gives the session up. It does nothing the second time, or on nil.
func (o *Ownership) Release() {
	if o == nil {
		return
	}
	o.owners.mu.Lock()
	defer o.owners.mu.Unlock()
	if o.file == nil {
		return
	}
	// Closing is not enough while a child, between fork and exec, shares the file.
	_ = unix.FcntlFlock(o.file.Fd(), setLock, byteOf(o.id, unix.F_UNLCK))
	_ = o.file.Close()
	o.file = nil
	delete(o.owners.ours, o.id)
}

// Live reports whether any process, this one included, owns a session. It takes no lock.
func (s *Store) Live(id string) bool { return s.isLocked(byteOf(id, unix.F_WRLCK)) }

func (s *Store) anyLive() bool { return s.isLocked(&unix.Flock_t{Type: unix.F_WRLCK}) }

func (s *Store) isLocked(lock *unix.Flock_t) bool {
	s.owners.mu.Lock()
	defer s.owners.mu.Unlock()
	if s.owners.probe == nil {
		probe, err := os.Open(s.owners.path)
		if err != nil {
			return false
		}
		s.owners.probe = probe
	}
	return unix.FcntlFlock(s.owners.probe.Fd(), getLock, lock) == nil && lock.Type != unix.F_UNLCK
}

func (o *owners) isOurs(id string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.ours[id]
}

func (o *owners) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.probe != nil {
		_ = o.probe.Close()
		o.probe = nil
	}
}
