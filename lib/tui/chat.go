// Package tui is the chat. Finished output goes once into the terminal's own
// scrollback, and only a small live area below it is redrawn.
package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"agentutils/lib/agent"
	"agentutils/lib/command"
	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/session"
	"agentutils/lib/store"
	"agentutils/lib/tui/console"
	"agentutils/lib/tui/editor"
	"agentutils/lib/tui/queue"
	"agentutils/lib/tui/style"
	"agentutils/lib/worktree"
)

// chat is the state of the whole program. One goroutine owns it; others post to its inbox.
type chat struct {
	ctx      context.Context // ends with a signal, or when the terminal goes away
	inbox    inbox
	paths    config.Paths
	store    *store.Store
	removals sync.WaitGroup
	options  session.Options
	hosted   bool             // in the background, with nobody there to answer at the start
	session  *session.Session // nil while starting
	worktree *worktree.Worktree
	leaving  bool
	// resumesCall is set when a session arrives with a call that waits for approval.
	resumesCall bool

	console       *console.Console
	transcript    transcript
	drawnAt       time.Time
	stale, urgent bool
	unfolded      int64 // the last entry that Ctrl+O has shown in full
	modelArea     area

	draft      editor.Editor
	images     []event.Image
	history    editor.History
	completion *completion
	sources    sources
	typedAt    time.Time
	hint       string
	hintKey    string // the key that hint says to press again
	click      console.Key

	queue      queue.Queue
	editing    *editing
	sending    []queue.Item // given to a turn as it began, and not yet stored
	handedOver []queue.Item // given to it later, and not yet stored
	job        *job
	asking     *asking
}

var errHungUp = fault.New(fault.Stopped, "the terminal was closed")

// Run holds a conversation on the terminal until the user leaves.
func Run(ctx context.Context, options session.Options, hosted bool) error {
	paths, err := config.UserPaths()
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	c := &chat{ctx: ctx, inbox: inbox{ready: make(chan struct{}, 1)}, paths: paths, options: options, hosted: hosted}
	context.AfterFunc(ctx, func() { c.inbox.post(func() {}) })
	c.options.Listen = func(e event.Event) { c.inbox.post(func() { c.listen(e) }) }
	c.options.Approve, c.options.AskUser = c.approve, c.askUser
	c.watchSignals(stop)
	style.Use("") // until a session names its theme

	if c.console, err = console.Open(c.deliver, func() { stop(errHungUp) }); err != nil {
		return fmt.Errorf("cannot use the terminal: %w", err)
	}
	defer c.console.Close()
	c.transcript.screen = &c.console.Screen
	c.logToTranscript()

	if c.store, err = store.Open(paths.State); err != nil {
		return err
	}
	defer c.store.Close()
	defer c.removals.Wait()
	if err := c.start(); err != nil {
		return err
	}
	c.converse()
	return cmp.Or(c.finish(), context.Cause(ctx))
}

// deliver posts each key by itself, because a key may start something that waits for the next ones.
func (c *chat) deliver(keys []console.Key) {
	for _, key := range keys {
		c.inbox.post(func() { c.press(key) })
	}
}

func (c *chat) watchSignals(stop context.CancelCauseFunc) {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGWINCH, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT)
	go func() {
		for received := range signals {
			switch {
			case received == syscall.SIGWINCH:
				c.inbox.post(func() { c.urgent = true })
			case received == syscall.SIGHUP:
				stop(errHungUp)
			case received == syscall.SIGTERM || !console.Lent(): // Ctrl+C in an external editor reaches us too
				stop(fault.New(fault.Stopped, "stopped by a signal: %v", received))
			}
		}
	}()
}

// converse is the outermost loop, and the only one that starts turns.
func (c *chat) converse() {
	for !c.leaving && c.ctx.Err() == nil {
		if c.resumesCall {
			c.resumesCall = false
			c.turn(nil)
		} else if items := c.nextItems(); items != nil {
			c.perform(items...)
		} else if c.step(c.session.Wake()) {
			c.turn(nil)
		}
	}
}

func (c *chat) nextItems() []queue.Item {
	if c.editing != nil {
		return nil
	}
	return c.queue.Next()
}

func (c *chat) quit() {
	c.leaving = true
	c.interrupt()
}

// report shows an error, unless it only says that the user interrupted something.
func (c *chat) report(err error) {
	if err != nil && !errors.Is(err, context.Canceled) && !errors.Is(err, agent.ErrInterrupted) {
		c.transcript.problem(err)
	}
}

// finish closes the session and says how to come back.
func (c *chat) finish() error {
	resume := c.resumeCommand()
	err := c.closeSession()
	c.session = nil
	c.report(c.leaveWorktree())
	if resume != "" {
		c.transcript.print(paragraph, resume)
	}
	return err
}

// logToTranscript keeps log lines that would go to the terminal from tearing the live area.
func (c *chat) logToTranscript() {
	level := command.LevelTrace
	for level < slog.LevelError && !slog.Default().Enabled(c.ctx, level) {
		level++
	}
	if command.IsTerminal(os.Stderr) {
		slog.SetDefault(slog.New(slog.NewTextHandler(logWriter{c}, &slog.HandlerOptions{Level: level})))
	}
}

type logWriter struct{ *chat }

func (w logWriter) Write(line []byte) (int, error) {
	text := strings.TrimSpace(string(line))
	w.inbox.post(func() { w.transcript.note(text) })
	return len(line), nil
}
