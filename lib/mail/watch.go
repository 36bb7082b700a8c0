package mail

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"agentutils/lib/relay"
)

// Everyone is the subject of a watch on all sessions.
const Everyone = "all"

func watchFolder(stateDir string) string { return filepath.Join(stateDir, "watches") }

// Announce wakes the processes that watch a session.
func Announce(stateDir, session string) {
	watches, _ := os.ReadDir(watchFolder(stateDir))
	for _, watch := range watches {
		if subject, _, _ := strings.Cut(watch.Name(), "."); subject == session || subject == Everyone {
			path := filepath.Join(watchFolder(stateDir), watch.Name())
			if errors.Is(relay.Knock(path, ringLook), syscall.ENXIO) {
				_ = os.Remove(path) // its process was killed
			}
		}
	}
}

// Check reports whether a wait is over and, if not, the processes whose end might change that.
type Check func() (done bool, pids []int, err error)

// Until sleeps until check is done. It checks at once, and again whenever
// the subject is announced or one of the processes ends.
func Until(ctx context.Context, stateDir, subject string, check Check) error {
	if done, _, err := check(); done || err != nil {
		return err
	}
	changed := NewSignal()
	bell, err := openWatch(stateDir, subject, changed.Raise)
	if err != nil {
		return err
	}
	defer bell.Close()
	exits := exitWatches{}
	defer exits.follow(nil, nil)
	for {
		done, pids, err := check()
		if done || err != nil {
			return err
		}
		exits.follow(pids, changed.Raise)
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// openWatch names the FIFO only once it is open, or Announce would take it for a dead one.
func openWatch(stateDir, subject string, rung func()) (*Bell, error) {
	suffix := "." + rand.Text()
	bell, err := openBell(filepath.Join(watchFolder(stateDir), suffix), rung)
	if err != nil {
		return nil, err
	}
	named := filepath.Join(watchFolder(stateDir), subject+suffix)
	if err := os.Rename(bell.path, named); err != nil {
		bell.Close()
		return nil, err
	}
	bell.path = named
	return bell, nil
}

// exitWatches holds, for each process, a file that becomes readable when it ends; nil if it had ended already.
type exitWatches map[int]*os.File

func (w exitWatches) follow(pids []int, ended func()) {
	for pid, file := range w {
		if !slices.Contains(pids, pid) {
			file.Close()
			delete(w, pid)
		}
	}
	for _, pid := range pids {
		if _, known := w[pid]; known || pid <= 0 {
			continue
		}
		file, err := openExit(pid)
		if w[pid] = file; err != nil {
			ended()
			continue
		}
		go func() {
			if raw, err := file.SyscallConn(); err == nil && raw.Read(readable) == nil {
				ended()
			}
		}()
	}
}

// Running reports whether a process exists and has not exited.
func Running(pid int) bool {
	file, err := openExit(pid)
	if err != nil {
		return false
	}
	defer file.Close()
	return !readable(file.Fd())
}
