package headless

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"sync"
	"sync/atomic"

	"agentutils/lib/agent"
	"agentutils/lib/command"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/session"
	"agentutils/lib/store"
)

// backlog is how many finished items may wait, for each job, behind a slow one. It keeps memory flat.
const backlog = 32

// batch is a run with --each.
type batch struct {
	*run
	template *template
	prompt   string
	total    atomic.Int64 // of items, once that is known

	mu    sync.Mutex
	fatal error // would fail every further item alike
}

// item is one line on its way through the batch.
type item struct {
	line
	key    string // the same in a rerun
	result chan event.Result
}

// each runs every line of stdin, prints the results in order, and returns their sum.
func (r *run) each(ctx context.Context, input session.Input) event.Result {
	store.DeferSuspension()
	b := &batch{run: r, prompt: input.Typed}
	var err error
	if b.template, err = newTemplate(ctx, r.session, input.Typed); err == nil {
		err = r.session.RecordBatch(event.Of(&event.Message{Role: event.User, Content: "For each line: " + input.Typed}))
	}
	if err != nil {
		result := r.session.Failure(agent.Explain(ctx, err))
		r.out.result(result)
		return result
	}
	if command.IsTerminal(os.Stdin) {
		command.Say("reading lines from the terminal; Ctrl+D ends them")
	}

	sum, firstFailure, done, failed := r.session.Failure(nil), event.Result{}, 0, 0
	r.progress.bar(0, 0, 0)
	items, complete := b.start(ctx)
	for next := range items {
		result := b.withBatchHint(<-next.result)
		result.Input = asJSON(next.text)
		r.progress.above(func() { r.out.result(result) })
		if !result.Reused {
			sum.AddSpending(result)
		}
		if done++; result.ExitCode != fault.Finished {
			result.Error = fmt.Sprintf("line %d: %s", next.number, result.Error)
			if failed++; failed == 1 {
				firstFailure = result
			}
		}
		r.progress.bar(done, failed, int(b.total.Load()))
	}

	sum.Text = fmt.Sprintf("%d of %d items finished.", done-failed, done)
	switch {
	case ctx.Err() != nil && (failed > 0 || !complete.Load()):
		sum = b.withBatchHint(withOutcome(sum, context.Cause(ctx)))
	case failed > 0:
		sum = withOutcome(sum, agent.Stop(firstFailure.StopReason, fault.New(firstFailure.ExitCode, "%d of %d items did not finish; %s", failed, done, firstFailure.Error).
			Hint("%s", cmp.Or(firstFailure.Hint, "each record has its error"))))
	}
	if err := r.session.RecordBatch(event.Of(&event.Message{Role: event.Assistant, Content: sum.Text}), event.Event{Type: event.TypeEnd, Result: new(sum)}); err != nil {
		return failedAfter(sum, err)
	}
	return sum
}

// start reads lines and runs them, at most Jobs at once. It returns them in
// order, and a flag that is set if it got to the end of the input.
func (b *batch) start(ctx context.Context) (<-chan item, *atomic.Bool) {
	items, complete := make(chan item, b.Jobs*backlog), new(atomic.Bool)
	input := b.readAhead()
	go func() {
		defer close(items)
		slots := make(chan struct{}, b.Jobs)
		repeats := map[[sha256.Size]byte]int{}
		for {
			var next item
			select {
			case <-ctx.Done():
				return
			case l, more := <-input:
				if !more {
					complete.Store(true)
					return
				}
				next = item{line: l, result: make(chan event.Result, 1)}
			}
			if next.key = fmt.Sprint(next.number); b.Session.Name != "" {
				// What an item is asked to do names it, wherever its line now stands.
				digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", b.prompt, b.Check, next.text))
				repeats[digest]++
				next.key = fmt.Sprintf("%x-%d", digest[:8], repeats[digest])
			}
			slots <- struct{}{}
			items <- next
			go func() {
				next.result <- b.runItem(ctx, next)
				<-slots
			}()
		}
	}()
	return items, complete
}

// readAhead reads stdin in the background. For the progress bar it counts the lines of
// a file, or gets a little ahead in a pipe and so learns the total of most batches.
func (b *batch) readAhead() <-chan line {
	ahead := 0
	if b.progress.terminal && !b.countFile() {
		ahead = 1024
	}
	input := make(chan line, ahead)
	go func() {
		defer close(input)
		var count int64
		for l := range lines(os.Stdin) {
			input <- l
			count++
		}
		b.total.Store(count)
	}()
	return input
}

// countFile starts to count the lines of stdin, if that is a file.
func (b *batch) countFile() bool {
	if info, err := os.Stdin.Stat(); err != nil || !info.Mode().IsRegular() {
		return false
	}
	offset, _ := os.Stdin.Seek(0, io.SeekCurrent) // a file has one
	go func() {
		var count int64
		for range lines(io.NewSectionReader(os.Stdin, offset, math.MaxInt64)) {
			count++
		}
		b.total.Store(count)
	}()
	return true
}

// asJSON returns a line of JSON as it is, and any other as a string.
func asJSON(text string) json.RawMessage {
	if json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}
