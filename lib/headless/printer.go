package headless

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"agentutils/lib/agent"
	"agentutils/lib/command"
	"agentutils/lib/event"
	"agentutils/lib/fault"
)

// Format is what goes to stdout.
type Format string

// The formats.
const (
	Text      Format = "text"      // the answer
	JSON      Format = "json"      // the records, as one array
	Streaming Format = "streaming" // a record a line
)

// afterStop is how long a stopped run waits for a reader that takes nothing.
const afterStop = 5 * time.Second

// printer writes stdout. It waits for a slow reader, and stops the run when there is none.
type printer struct {
	ctx     context.Context
	stop    context.CancelCauseFunc
	format  Format
	records int
	err     error // the first
}

func newPrinter(ctx context.Context, format Format, stop context.CancelCauseFunc) *printer {
	return &printer{ctx: ctx, stop: stop, format: format}
}

func (p *printer) message(e event.Event) {
	if p.format != Text {
		writeRecord(p, e.Public())
	}
}

func (p *printer) result(result event.Result) { writeRecord(p, result.Record()) }

func writeRecord[T event.Event | event.ResultRecord](p *printer, record T) {
	var line bytes.Buffer
	if p.format == JSON && p.records == 0 {
		line.WriteString("[")
	} else if p.format == JSON {
		line.WriteString(",")
	}
	p.records++
	if err := event.NewEncoder(&line).Encode(record); err != nil {
		p.fail(err)
	}
	p.write(line.String())
}

func (p *printer) text(text string) {
	if text != "" {
		p.write(command.ForStdout(strings.TrimSuffix(text, "\n")) + "\n")
	}
}

func (p *printer) close() error {
	if p.format == JSON && p.records == 0 {
		p.write("[")
	}
	if p.format == JSON {
		p.write("]\n")
	}
	return p.err
}

// pipeBytes is what a pipe takes at once. Writing no more lets a slow reader show that it is alive.
const pipeBytes = 64 << 10

func (p *printer) write(text string) {
	for len(text) > 0 && p.err == nil {
		piece := text[:min(len(text), pipeBytes)]
		text = text[len(piece):]
		done := make(chan error, 1)
		go func() {
			_, err := os.Stdout.WriteString(piece)
			done <- err
		}()
		select {
		case err := <-done:
			p.fail(err)
		case <-p.ctx.Done():
			select {
			case err := <-done:
				p.fail(err)
			case <-time.After(afterStop):
				p.err = fmt.Errorf("%w, and nothing was reading the output", context.Cause(p.ctx))
			}
		}
	}
}

func (p *printer) fail(err error) {
	if err == nil {
		return
	}
	code := fault.Failure
	if errors.Is(err, syscall.EPIPE) {
		code = fault.Stopped
	}
	p.err = agent.Stop("output", fault.New(code, "cannot write the output: %w", err).Hint("`agent-session show` has the conversation"))
	p.stop(p.err)
}
