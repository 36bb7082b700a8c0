package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"agentutils/lib/plaintext"
)

const (
	// maxLine is a little under Linux's limit for one argument.
	maxLine = 120 << 10
	// stragglerGrace lets the likes of >(tee log) finish after the shell has.
	stragglerGrace = 10 * time.Millisecond
	// groupPoll is how often a process group without its shell is checked. It
	// has to be forgotten once it is empty, because its number may be used again.
	groupPoll = 250 * time.Millisecond
)

// unattended keeps programs from waiting for a person. Commands also have no
// terminal and no input. GIT_EDITOR accepts the message that git proposes.
var unattended = []string{
	"TERM=dumb", "PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat", "EDITOR=false", "VISUAL=false",
	"GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true", "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never",
	"SSH_ASKPASS_REQUIRE=never", "DEBIAN_FRONTEND=noninteractive",
}

// changesBash reports whether a variable would make a line mean something other than what was approved.
func changesBash(entry string) bool {
	name, _, _ := strings.Cut(entry, "=")
	return strings.HasPrefix(name, "BASH_FUNC_") || slices.Contains([]string{"BASH_ENV", "CDPATH", "GLOBIGNORE", "SHELLOPTS", "BASHOPTS"}, name)
}

var findBash = sync.OnceValues(func() (string, error) {
	path, err := exec.LookPath("bash")
	if err != nil {
		return exec.LookPath("/bin/bash")
	}
	return path, nil
})

// job is one command with all that it started.
type job struct {
	mark     mark
	group    int // the shell's process id, which is also its group's and session's
	number   int // guarded by Runner.mu
	confined bool
	streams  []*stream // stdout, then stderr if that is split

	exitCode  int // set before exited is closed
	timedOut  atomic.Bool
	groupGone atomic.Bool   // so its number may be a stranger's by now
	exited    chan struct{} // the shell is gone
	ended     chan struct{} // so are its group and whoever else could print
	abandoned chan struct{} // nothing more is worth waiting for
	giveUp    sync.Once
}

func (r *Runner) start(command Command) (*job, error) {
	if len(command.Line) > maxLine {
		return nil, fmt.Errorf("the command is longer than %s; put it in a file and run that", plaintext.Size(maxLine))
	}
	if strings.ContainsRune(command.Line, 0) {
		return nil, errors.New(`the command holds a NUL character; write it as \0 for printf`)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	j := &job{
		confined: r.sandbox != nil && !command.Unconfined,
		exited:   make(chan struct{}), ended: make(chan struct{}), abandoned: make(chan struct{}),
	}
	if err := r.prepare(); err != nil {
		return nil, err
	}
	r.started++
	j.mark = r.owner.command(r.started)
	cmd, err := r.spawn(j, command)
	if err != nil {
		if _, gone := os.Stat(r.dir); gone != nil { // the kernel's error would blame bash
			err = gone
		}
		return nil, fmt.Errorf("cannot start bash in %s: %w", r.dir, err)
	}
	r.alive[j] = struct{}{}
	go r.follow(j, cmd, command.Timeout)
	return j, nil
}

func (r *Runner) spawn(j *job, command Command) (*exec.Cmd, error) {
	path, err := findBash()
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{
		Path: path,
		// Without --norc, bash reads ~/.bashrc when it thinks that sshd started it.
		Args:        []string{"bash", "--norc", "-c", j.mark.prelude() + command.Line},
		Dir:         r.dir,
		Env:         slices.Concat(r.env, unattended, j.mark.variables(), []string{"PWD=" + r.dir, TempVariable + "=" + r.temp}),
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := watchdog.tether(cmd); err != nil {
		return nil, err
	}
	defer closeExtraFiles(cmd)
	if j.confined {
		cmd.Env = append(cmd.Env, "TMPDIR="+r.temp)
		if err := r.sandbox.plan().apply(cmd); err != nil {
			return nil, err
		}
	}
	return cmd, j.launch(cmd, command, r.newSpill)
}

func closeExtraFiles(cmd *exec.Cmd) {
	for _, file := range cmd.ExtraFiles {
		file.Close()
	}
}

// launch connects cmd to pipes of our own, so that waiting for it never means waiting for its children.
func (j *job) launch(cmd *exec.Cmd, command Command, newSpill func() (*os.File, error)) (err error) {
	var childEnds []*os.File
	defer func() {
		for i, end := range childEnds {
			end.Close()
			if err != nil {
				j.streams[i].pipe.Close()
			}
		}
	}()
	for len(childEnds) == 0 || command.SplitStderr && len(childEnds) == 1 {
		ours, theirs, err := os.Pipe()
		if err != nil {
			return err
		}
		j.streams, childEnds = append(j.streams, newStream(ours, newSpill)), append(childEnds, theirs)
	}
	cmd.Stdout, cmd.Stderr = childEnds[0], childEnds[len(childEnds)-1]
	if command.Stdin != "" {
		cmd.Stdin, cmd.WaitDelay = strings.NewReader(command.Stdin), stragglerGrace
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	j.group = cmd.Process.Pid
	watchdog.add(j.group)
	for _, s := range j.streams {
		go s.copy()
	}
	return nil
}

// follow sees a job through to its end.
func (r *Runner) follow(j *job, cmd *exec.Cmd, timeout time.Duration) {
	stopTimer := func() bool { return false }
	if timeout > 0 {
		stopTimer = time.AfterFunc(timeout, func() {
			j.timedOut.Store(true)
			j.stop()
		}).Stop
	}
	_ = cmd.Wait() // ProcessState says all that matters
	stopTimer()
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
	// bash quotes the whole line in a syntax error, our prelude included.
	take := func(s *stream) string { return strings.Replace(s.take(), "`"+j.mark.prelude(), "`", 1) }
	result.Output = take(j.streams[0])
	if len(j.streams) > 1 {
		result.Stderr = take(j.streams[1])
	}
	return result
}
