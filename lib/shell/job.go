package shell

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// stragglerGrace lets the likes of >(tee log) finish after the shell has.
	stragglerGrace = 10 * time.Millisecond
	// groupPoll is how often a process group without its shell is checked. It
	// has to be forgotten once it is empty, because its number may be used again.
	groupPoll = 250 * time.Millisecond
)

// job is one command with all that it started.
type job struct {
	mark     mark
	group    int // the shell's process id, which is also its group's and session's
	confined bool
	streams  []*stream // stdout, then stderr if that is split

	// Runner.mu guards these.
	number int
	timer  *time.Timer // of its timeout, if it has one
	reaped bool

	exitCode  int // set before exited is closed
	timedOut  atomic.Bool
	groupGone atomic.Bool   // so its number may be a stranger's by now
	exited    chan struct{} // the shell is gone
	ended     chan struct{} // so are its group and whoever else could print
	abandoned chan struct{} // nothing more is worth waiting for
	giveUp    sync.Once
}

// follow sees a job through to its end.
func (r *Runner) follow(j *job, cmd *exec.Cmd) {
	_ = cmd.Wait() // ProcessState says all that matters
	r.mu.Lock()
	j.reaped = true
	if j.timer != nil {
		j.timer.Stop()
	}
	r.mu.Unlock()
	j.exitCode = exitCode(cmd.ProcessState)
	r.sandbox.tidy()
	close(j.exited)
	for j.groupLives() && !j.wait(context.Background(), j.abandoned, groupPoll) {
	}
	j.groupGone.Store(true)
	watchdog.remove(j.group)
	r.mu.Lock()
	delete(r.alive, j)
	r.mu.Unlock()
	for _, s := range j.streams {
		select {
		case <-s.done:
		case <-j.abandoned:
		}
		s.close()
	}
	close(j.ended)
}

func (j *job) groupLives() bool {
	if j.groupGone.Load() || syscall.Kill(-j.group, 0) != nil {
		return false
	}
	// Zombies count as members, so look for a living one, where marks can be relied on.
	return !marksAreVisible() || len(j.mark.alone().processes()) > 0
}

func exitCode(state *os.ProcessState) int {
	if state == nil {
		return -1
	}
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// wait reports whether event came before ctx ended, the job was abandoned or patience, unless 0, ran out.
func (j *job) wait(ctx context.Context, event <-chan struct{}, patience time.Duration) bool {
	var expired <-chan time.Time
	if patience > 0 {
		expired = time.After(patience)
	}
	select {
	case <-event:
	case <-j.abandoned:
	case <-ctx.Done():
	case <-expired:
	}
	return happened(event)
}

func happened(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}

func (j *job) stop() {
	var groups []int
	if !j.groupGone.Load() {
		groups = []int{j.group}
	}
	terminate(groups, j.mark.alone())
	j.abandon()
}

// abandon stops waiting for processes that have been killed. One that cannot
// be, such as a program under sudo, must not hang us.
func (j *job) abandon() {
	select {
	case <-j.exited:
	case <-time.After(killPatience):
	}
	j.giveUp.Do(func() { close(j.abandoned) })
}

// over reports whether nothing of the job is left to print or to stop.
func (j *job) over() bool {
	if happened(j.ended) || happened(j.abandoned) {
		return true
	}
	// On a busy machine the goroutines may just not have got there yet.
	return happened(j.exited) && !j.groupLives() &&
		!slices.ContainsFunc(j.streams, func(s *stream) bool { return !s.drain() })
}

func (j *job) result() Result {
	result := Result{TimedOut: j.timedOut.Load(), Confined: j.confined, Running: !happened(j.exited)}
	if !result.Running {
		result.ExitCode = j.exitCode
	}
	// bash quotes the whole line in a syntax error, our start included.
	take := func(s *stream) string { return strings.Replace(s.take(), "`"+lineStart, "`", 1) }
	result.Output = take(j.streams[0])
	if len(j.streams) > 1 {
		result.Stderr = take(j.streams[1])
	}
	return result
}
