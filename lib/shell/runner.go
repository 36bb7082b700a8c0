// Package shell runs commands that cannot hang on a terminal, flood memory or
// outlive us, and confines them if asked to.
package shell

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Options say where and how a Runner's commands run.
type Options struct {
	Dir     string
	Env     []string // complete
	Sandbox *Sandbox // nil runs commands unconfined
	// TempMade, if set, is called with TempDir once that exists, before the first command starts.
	TempMade func(dir string) error
}

// Command is a line of bash.
type Command struct {
	Line, Stdin string
	Timeout     time.Duration // 0 is none
	Unconfined  bool          // run it outside the Runner's sandbox
	SplitStderr bool          // fill Result.Stderr
}

// Result is what a command has printed since it was last asked, and how it stands.
type Result struct {
	Output   string // stdout and stderr; of much, the head and tail
	Stderr   string // only with Command.SplitStderr
	ExitCode int    // 128 plus the signal's number if one ended it
	TimedOut bool
	Confined bool
	Running  bool // the shell has not exited, so there is no ExitCode
	// Job is the number for Read and Stop while the command, or something that it started, still runs.
	Job int
}

// maxJobs bounds the commands that run in the background at once.
const maxJobs = 64

// Runner runs one session's commands. It is safe for concurrent use.
type Runner struct {
	dir      string
	env      []string
	sandbox  *confinement
	temp     string
	tempMade func(dir string) error
	owner    mark
	awaited  atomic.Pointer[job] // the latest that Run waits for

	mu       sync.Mutex
	prepared bool // holds the watchdog and has its temp folder
	closed   bool
	started  uint64 // shells so far
	spare    *spare
	alive    map[*job]struct{}
	jobs     map[int]*job // those with a number, until their end is reported
	lastJob  int
	spills   []string
}

// New returns a Runner. Without a sandbox it touches nothing until its first
// command. It refuses a sandbox that the kernel cannot enforce.
func New(options Options) (*Runner, error) {
	r := &Runner{
		dir: options.Dir, env: slices.DeleteFunc(slices.Clone(options.Env), changesBash), owner: newOwner(),
		temp: newTempPath(), tempMade: options.TempMade,
		alive: map[*job]struct{}{}, jobs: map[int]*job{},
	}
	if options.Sandbox != nil {
		var err error
		if r.sandbox, err = newConfinement(options, r.temp); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// Run runs a command until its shell exits. What it leaves running becomes a
// job. If ctx ends first, Run stops it and returns its output and ctx's cause.
func (r *Runner) Run(ctx context.Context, command Command) (Result, error) {
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	j, err := r.start(command)
	if err != nil {
		return Result{}, err
	}
	r.awaited.Store(j)
	defer r.awaited.CompareAndSwap(j, nil)
	if !j.wait(ctx, j.exited, 0) {
		j.stop()
		return r.report(j), context.Cause(ctx)
	}
	if j.timedOut.Load() { // the shell may have gone before a program that is still cleaning up
		j.wait(ctx, j.abandoned, 0)
	}
	j.wait(ctx, j.ended, stragglerGrace)
	result := r.report(j)
	go r.keepSpare(command)
	return result, nil
}

// Progress returns the end of what a command has printed so far, while Run waits for it.
func (r *Runner) Progress() string {
	if j := r.awaited.Load(); j != nil {
		return j.streams[0].latest()
	}
	return ""
}

// Start runs a command in the background. It waits a moment, so that one that fails at once says so.
func (r *Runner) Start(ctx context.Context, command Command) (Result, error) {
	r.mu.Lock()
	full := len(r.alive) >= maxJobs
	r.mu.Unlock()
	if full {
		return Result{}, fmt.Errorf("%d jobs are running already; stop one first", maxJobs)
	}
	j, err := r.start(command)
	if err != nil {
		return Result{}, err
	}
	j.wait(ctx, j.ended, 200*time.Millisecond)
	return r.report(j), nil
}

// Read returns a job's new output, after waiting up to patience for it to end.
func (r *Runner) Read(ctx context.Context, number int, patience time.Duration) (Result, error) {
	j, err := r.find(number)
	if err != nil {
		return Result{}, err
	}
	if patience > 0 {
		j.wait(ctx, j.ended, patience)
	}
	return r.report(j), nil
}

// Stop ends a job with all that it started, and returns its new output.
func (r *Runner) Stop(number int) (Result, error) {
	j, err := r.find(number)
	if err != nil {
		return Result{}, err
	}
	j.stop()
	return r.report(j), nil
}

func (r *Runner) find(number int) (*job, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if j := r.jobs[number]; j != nil {
		return j, nil
	}
	return nil, fmt.Errorf("there is no job %d; a job is forgotten once its end is reported, and none survives a resume", number)
}

// report takes a job's output, and gives it a number for as long as there is more to come.
func (r *Runner) report(j *job) Result {
	over := j.over() // before the output is taken, so that none is missed
	result := j.result()
	r.mu.Lock()
	defer r.mu.Unlock()
	if over {
		delete(r.jobs, j.number)
		return result
	}
	if j.number == 0 {
		r.lastJob++
		j.number, r.jobs[r.lastJob] = r.lastJob, j
	}
	result.Job = j.number
	return result
}

// Close ends every command and all that they started, and removes the temp folder.
func (r *Runner) Close() error {
	r.mu.Lock()
	idle, spare := r.closed || !r.prepared, r.spare
	r.closed = true
	var jobs []*job
	var groups []int
	for j := range r.alive {
		jobs, groups = append(jobs, j), append(groups, j.group)
	}
	r.mu.Unlock()
	if idle {
		return nil
	}
	defer watchdog.release()
	if spare != nil {
		spare.dismiss()
	}
	terminate(groups, r.owner.commands())
	for _, j := range jobs {
		j.abandon()
	}
	r.sandbox.tidy()
	return removeTree(r.temp)
}

// prepare starts what the first command needs. The caller holds r.mu.
func (r *Runner) prepare() error {
	switch {
	case r.closed:
		return errors.New("the session has ended")
	case r.prepared:
		return nil
	}
	if err := watchdog.hold(); err != nil {
		return err
	}
	if err := r.makeTemp(); err != nil {
		watchdog.release()
		return err
	}
	r.prepared = true
	return nil
}
