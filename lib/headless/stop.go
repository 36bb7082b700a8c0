package headless

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"agentutils/lib/agent"
	"agentutils/lib/await"
	"agentutils/lib/fault"
)

// stoppable returns a context that a signal or the time limit ends, with a cause that says which.
func stoppable(limit time.Duration) (context.Context, context.CancelCauseFunc) {
	ctx, stop := context.WithCancelCause(context.Background())
	stopAfter(limit, stop)
	// With SIGPIPE caught, a closed stdout is an error that we can finish tidily after.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) { // as under nohup
			signal.Notify(signals, s)
		}
	}
	go func() {
		name := unix.SignalName((<-signals).(syscall.Signal))
		signal.Reset(syscall.SIGINT) // a second Ctrl+C does not wait
		stop(agent.Stop("signal", fault.New(fault.Stopped, "stopped by %s", name).Hint("go on with --continue")))
	}()
	return ctx, stop
}

// stopAfter starts the time limit, unless that is 0.
func stopAfter(limit time.Duration, stop context.CancelCauseFunc) {
	if limit > 0 {
		time.AfterFunc(limit, func() {
			stop(agent.Stop("time_limit", fault.New(fault.Stopped, "stopped at the time limit of %v", limit).
				Hint("raise --time-limit, or go on with --continue")))
		})
	}
}

// toUnwind is how long the start of a stopped run has to undo what it began.
const toUnwind = 3 * time.Second

// unlessStuck runs a step of the start. Once ctx has ended it gives up on one that waits
// where no context reaches, as for a named pipe or for a lock on the state file.
func unlessStuck[T any](ctx context.Context, step func(context.Context) (T, error)) (T, error) {
	return await.Result(ctx, toUnwind, func() (T, error) { return step(ctx) })
}
