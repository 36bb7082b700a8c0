package tui

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"
)

const (
	frameTime = 16 * time.Millisecond  // streaming redraws no more often; a key redraws at once
	spinTime  = 120 * time.Millisecond // the only timer that repeats, and only during work
)

// inbox carries tasks to the goroutine that owns the chat. Posting never blocks and never drops.
type inbox struct {
	mu    sync.Mutex
	tasks []func()
	ready chan struct{}
}

func (b *inbox) post(task func()) {
	b.mu.Lock()
	b.tasks = append(b.tasks, task)
	b.mu.Unlock()
	select {
	case b.ready <- struct{}{}:
	default:
	}
}

func (b *inbox) take() (task func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.tasks) > 0 {
		task, b.tasks[0], b.tasks = b.tasks[0], nil, b.tasks[1:]
	}
	return task
}

// step does the next task, or draws and waits for one. It reports whether wake ended the wait.
//
// Whatever waits, for the model or for the user, calls step until it is done.
// So each command reads from top to bottom, and the chat never stops answering keys.
func (c *chat) step(wake <-chan struct{}) (woken bool) {
	if task := c.inbox.take(); task != nil {
		task()
		if c.stale = true; time.Since(c.drawnAt) > 2*frameTime && c.job != nil {
			c.draw() // even if the tasks never let up
		}
		return false
	}
	if c.stale && (c.urgent || time.Since(c.drawnAt) >= frameTime) {
		c.draw()
	}
	var timer <-chan time.Time
	if wait, due := c.nextDraw(); due {
		timer = time.After(wait)
	}
	select {
	case <-c.inbox.ready:
	case <-timer:
		c.stale = true
	case <-wake:
		return true
	}
	return false
}

// nextDraw says when the screen will change with no task to change it.
func (c *chat) nextDraw() (wait time.Duration, due bool) {
	switch asking := c.asking; {
	case c.stale:
		return frameTime - time.Since(c.drawnAt), true
	case asking != nil:
		return time.Until(asking.armedAt), asking.armedAt.After(c.drawnAt)
	}
	return spinTime - time.Since(c.drawnAt), c.job != nil
}

func (c *chat) draw() {
	c.drawnAt, c.stale, c.urgent = time.Now(), false, false
	c.console.Draw(c.view())
}

// job is work that Esc can interrupt.
type job struct {
	label     string
	started   time.Time
	interrupt context.CancelFunc
	stopping  bool
	steerable bool
}

// work runs do on another goroutine, and serves the user until it has returned.
func (c *chat) work(j job, do func(context.Context) error) (err error) {
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	outer, done := c.job, false
	j.started, j.interrupt = time.Now(), cancel
	c.job, c.stale = &j, true
	go func() {
		defer func() {
			if cause := recover(); cause != nil { // passed on, so that the terminal is restored
				stack := debug.Stack()
				c.inbox.post(func() { panic(fmt.Sprintf("%v\n\n%s", cause, stack)) })
			}
		}()
		result := do(ctx)
		c.inbox.post(func() { err, done = result, true })
	}()
	for !done {
		c.step(nil)
	}
	if c.job, c.urgent = outer, true; c.leaving {
		c.interrupt()
	}
	return err
}
