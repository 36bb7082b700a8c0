package shell

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// A mark is a number that a command's processes inherit, so that they can be
// found after they have left its process group and lost their parent. From the
// top, its bits name our process, the owner (a Runner or a guarded child) and the command.
type mark uint64

const (
	ownerShift   = 14
	processShift = 30

	termPatience = 500 * time.Millisecond // between SIGTERM and SIGKILL
	killPatience = time.Second
)

// processMark is far above any real resource limit, and below "unlimited".
var processMark = sync.OnceValue(func() mark { return 1<<62 | mark(rand.Uint32())<<processShift })

var owners atomic.Uint64

func newOwner() mark {
	return processMark() | mark(owners.Add(1)<<ownerShift)%(1<<processShift)
}

func (m mark) command(serial uint64) mark { return m | mark(serial%(1<<ownerShift)) }

// prelude goes before a line of bash. It takes the mark, and only then lets go of the watchdog's tether.
func (m mark) prelude() string { return m.statement() + "exec 3>&-; " }

// marks is a half-open range.
type marks struct{ from, to mark }

func (m mark) alone() marks      { return marks{m, m + 1} }
func (m mark) commands() marks   { return marks{m, m + 1<<ownerShift} }
func (m mark) everything() marks { return marks{m, m + 1<<processShift} }

func (r marks) contain(m mark) bool { return r.from <= m && m < r.to }

// terminate ends process groups and marked processes. They get a moment to
// clean up first, so that git, for one, leaves no lock behind.
func terminate(groups []int, marked marks) {
	signal := func(sig syscall.Signal) (found bool) {
		pids := marked.processes()
		for _, group := range groups {
			_ = syscall.Kill(-group, sig)
		}
		for _, pid := range pids {
			// Many programs take a second SIGTERM as an order to skip their clean-up.
			if group, _ := syscall.Getpgid(pid); sig == syscall.SIGTERM && slices.Contains(groups, group) {
				continue
			}
			found = syscall.Kill(pid, sig) == nil || found
		}
		return found
	}
	if !signal(syscall.SIGTERM) && len(groups) == 0 {
		return
	}
	repeatWhile(termPatience, func() bool { return signal(0) })
	repeatWhile(killPatience, func() bool { return signal(syscall.SIGKILL) })
}

func repeatWhile(patience time.Duration, again func() bool) {
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; again() && time.Now().Before(deadline); pause = min(2*pause, 50*time.Millisecond) {
		time.Sleep(pause)
	}
}
