package llm

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"agentutils/lib/event"
)

// keepAliveFactor is how many stall timeouts a server may fill with keep-alives while its model thinks.
const keepAliveFactor = 6

// firstNotice is a variable so that tests need not wait.
var firstNotice = 20 * time.Second

// A watchdog reports a long wait for a model, and ends one that has gone on too long.
// It counts its own ticks, so time asleep or blocked on a slow listener is not held against the server.
type watchdog struct {
	model       string
	stall, tick time.Duration
	emit        func(event.Event)
	cancel      func()
	heard       atomic.Bool // any bytes since the last tick

	mu           sync.Mutex // held while emitting, by the reader too
	timer        *time.Timer
	progressed   bool // any content since the last tick
	silent, idle time.Duration
	nextNotice   time.Duration
	stopped      bool
	failed       *failure
}

func watch(model string, stall time.Duration, emit func(event.Event), cancel func()) *watchdog {
	w := &watchdog{model: model, stall: stall, tick: min(stall, firstNotice) / 4, emit: emit, cancel: cancel, nextNotice: firstNotice}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = time.AfterFunc(w.tick, w.check)
	return w
}

func (w *watchdog) check() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopped {
		return
	}
	w.silent, w.idle = w.silent+w.tick, w.idle+w.tick
	if w.heard.Swap(false) || w.progressed {
		w.silent = 0
	}
	if w.progressed {
		w.progressed, w.idle, w.nextNotice = false, 0, firstNotice
	}
	if w.silent >= w.stall || w.idle >= keepAliveFactor*w.stall {
		w.failed = &failure{kind: stalled, message: fmt.Sprintf("nothing came for %s", rounded(w.idle))}
		w.cancel()
		return
	}
	if w.idle >= w.nextNotice {
		w.nextNotice += min(w.nextNotice*2, 6*firstNotice)
		w.emit(event.Notice(fmt.Sprintf("still waiting for %s after %s", w.model, rounded(w.idle))))
	}
	w.timer.Reset(w.tick)
}

// verdict is the stall that ended the exchange, if one did.
func (w *watchdog) verdict() *failure {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.failed
}

func (w *watchdog) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped = true
	w.timer.Stop()
}

var errStreamTooLong = errors.New("stream too long")

// watchedReader tells the watchdog that the server is alive, and bounds what it may send.
type watchedReader struct {
	source io.Reader
	dog    *watchdog
	total  int
	gatherer
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	r.dog.heard.Store(true)
	if err == nil && n < len(p)/2 {
		r.afterShortRead(r.total)
	}
	if r.total += n; r.total > maxStreamBytes {
		return n, errStreamTooLong
	}
	return n, err
}
