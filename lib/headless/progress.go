package headless

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"agentutils/lib/command"
	"agentutils/lib/event"
	"agentutils/lib/plaintext"
)

// progress writes stderr. Notices always go there; what the agent is doing, only to a terminal.
type progress struct {
	terminal bool
	mu       sync.Mutex
	status   string // the line that the next output replaces
}

func newProgress() *progress {
	return &progress{terminal: command.IsTerminal(os.Stderr) && os.Getenv("TERM") != "dumb"}
}

func (p *progress) show(e event.Event) {
	switch {
	case e.Type == event.TypeNotice || e.Type == event.TypeRetry:
		p.above(func() { command.Say("%s", e.Text) })
	case !p.terminal:
	case e.Type == event.TypeReasoningDelta:
		p.setStatus("thinking…")
	case e.Type == event.TypeTextDelta:
		p.setStatus("writing…")
	case e.Type == event.TypeToolStart:
		p.line(strings.Repeat("  ", min(1, len(e.Text))) + "• " + e.Action.Call.Name + " " + e.Action.Summary)
		p.setStatus("running…")
	case e.Type != event.TypeMessage:
	case e.Role == event.Assistant && len(e.ToolCalls) > 0 && strings.TrimSpace(e.Content) != "":
		p.line(e.Content)
	case e.Role == event.Assistant:
		p.clear()
	case e.IsError:
		p.line("  failed: " + plaintext.Tail(e.Content, 200))
		fallthrough
	default:
		p.setStatus("waiting for the model…")
	}
}

func (p *progress) line(text string) {
	indent := text[:len(text)-len(strings.TrimLeft(text, " "))]
	p.above(func() { fmt.Fprintln(os.Stderr, indent+plaintext.Line(text, width()-len(indent))) })
}

// above prints something that stays, above the status.
func (p *progress) above(print func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.status != "" {
		fmt.Fprint(os.Stderr, eraseLine)
	}
	print()
	fmt.Fprint(os.Stderr, p.status)
}

const eraseLine = "\r\x1b[K"

func (p *progress) setStatus(status string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.terminal && status != p.status {
		p.status = status
		fmt.Fprint(os.Stderr, eraseLine+status)
	}
}

func (p *progress) clear() { p.setStatus("") }

// bar shows how far a batch is. The total is 0 while input is still coming.
func (p *progress) bar(done, failed, total int) {
	if !p.terminal {
		return
	}
	const cells = 24
	status := fmt.Sprintf("%d done", done)
	if total > 0 {
		filled := min(cells, cells*done/total)
		status = fmt.Sprintf("%s%s %d/%d", strings.Repeat("█", filled), strings.Repeat("░", cells-filled), done, total)
	}
	if failed > 0 {
		status += fmt.Sprintf(", %d failed", failed)
	}
	p.setStatus(plaintext.Line(status, width()))
}

func width() int {
	if columns, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && columns > 10 {
		return columns - 1
	}
	return 79
}
