package shell

import (
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// rulesetLife is short because a rule keeps its file on the disk after it is deleted.
	rulesetLife = time.Minute
	// clockTick is how far the time of a change can lag, so that a second one may get the same time.
	clockTick = 20 * time.Millisecond
)

// recent is the last ruleset that was built. Building takes a rule for each
// entry of the home and temp folders, which can be thousands.
var recent struct {
	sync.Mutex
	key     string
	ruleset *ruleset
}

// rulesetFile returns the plan's ruleset in a file that the caller closes.
func (p plan) rulesetFile() (*os.File, error) {
	recent.Lock()
	defer recent.Unlock()
	key := fmt.Sprintf("%q %q %q %v", p.temp, p.writable, p.hidden, p.kernel)
	if recent.ruleset == nil || recent.key != key || recent.ruleset.stale() {
		built, err := p.ruleset()
		if err != nil {
			return nil, err
		}
		forgetRuleset()
		recent.key, recent.ruleset = key, built
		built.expiry = time.AfterFunc(rulesetLife, func() {
			recent.Lock()
			defer recent.Unlock()
			forgetRuleset()
		})
	}
	fd, err := unix.FcntlInt(uintptr(recent.ruleset.fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("fcntl", err)
	}
	return os.NewFile(uintptr(fd), "landlock"), nil
}

// forgetRuleset needs the lock on recent.
func forgetRuleset() {
	if old := recent.ruleset; old != nil {
		old.expiry.Stop()
		_ = unix.Close(old.fd)
		recent.ruleset = nil
	}
}

// ruleset is Landlock's rules, and the state of the files that they were made from.
type ruleset struct {
	fd      int
	built   time.Time
	expiry  *time.Timer
	listed  map[string]fs.FileInfo // folders whose entries have rules
	granted map[string]fs.FileInfo // writable paths; nil for a missing one
}

// stale reports whether building the rules again could give others.
func (r *ruleset) stale() bool {
	for dir, then := range r.listed {
		now, _ := os.Stat(dir)
		if !os.SameFile(then, now) || !now.ModTime().Equal(then.ModTime()) || r.built.Sub(then.ModTime()) < clockTick {
			return true
		}
	}
	for path, then := range r.granted {
		if now, _ := os.Stat(path); (then != nil || now != nil) && !os.SameFile(then, now) {
			return true
		}
	}
	return false
}
