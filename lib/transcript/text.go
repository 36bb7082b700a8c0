package transcript

import (
	"cmp"
	"fmt"
	"strings"

	"agentutils/lib/event"
	"agentutils/lib/plaintext"
)

const (
	briefLines = 6
	briefWidth = 200
)

// Text shows events for reading in a terminal or pager. Only its own headings
// start at the margin, and nothing in a message can steer the terminal.
type Text struct {
	// Full shows reasoning, attachments, and calls and results of any length.
	Full    bool
	numbers map[int64]int
}

// Number gives a log's prompts the numbers by which a rewind knows them.
func (t *Text) Number(log event.Log) {
	t.numbers = map[int64]int{}
	for i, prompt := range log.Prompts() {
		t.numbers[prompt.Seq] = i + 1
	}
}

// Of returns the lines for an event, or "" if people need not see it.
func (t *Text) Of(e event.Event) string {
	switch {
	case e.Type != event.TypeMessage:
		if text := remark(e); text != "" {
			return "\n-- " + plaintext.Line(text, 1000) + "\n"
		}
		return ""
	case e.Role == event.Tool && e.IsError:
		return indent("  ! ", t.brief(e.Content)) + images(e.Message)
	case e.Role == event.Tool:
		return indent("  | ", t.brief(cmp.Or(e.Diff, e.Content))) + images(e.Message)
	}
	return t.heading(e) + t.body(e.Message)
}

func (t *Text) heading(e event.Event) string {
	who := speaker(e.Message)
	if number, ok := t.numbers[e.Seq]; ok {
		who += fmt.Sprintf(" #%d", number)
	}
	if e.Stop == event.StopInterrupted {
		who += " (interrupted)"
	}
	return "\n" + who + ", " + clock(e.Time) + "\n"
}

func (t *Text) body(m *event.Message) string {
	var text strings.Builder
	switch {
	case t.Full:
		text.WriteString(indent("  ~ ", m.Reasoning) + indent("  ", m.Content))
	case m.Role == event.Assistant || m.Origin == event.FromUser || m.Origin == event.FromMail:
		text.WriteString(indent("  ", m.Shown()))
	default:
		text.WriteString(indent("  ", t.brief(m.Content)))
	}
	text.WriteString(images(m))
	for _, call := range m.ToolCalls {
		text.WriteString(indent("  > ", t.brief(call.Name+" "+cmp.Or(call.Malformed, string(call.Arguments)))))
	}
	return text.String()
}

// brief keeps the start of a long text, and says how much is missing.
func (t *Text) brief(text string) string {
	if t.Full {
		return text
	}
	lines := strings.SplitN(strings.TrimRight(text, "\n"), "\n", briefLines+1)
	for i, line := range lines {
		if more := strings.Count(line, "\n"); more > 0 {
			lines[i] = fmt.Sprintf("… %d more lines", more+1)
		} else if len(line) > briefWidth {
			lines[i] = plaintext.Head(line, briefWidth) + "…"
		}
	}
	return strings.Join(lines, "\n")
}

func images(m *event.Message) (lines string) {
	for _, image := range m.Images {
		lines += indent("  ", "[Image] "+cmp.Or(image.Path, image.MediaType))
	}
	return lines
}

func indent(margin, text string) string {
	var indented strings.Builder
	for line := range strings.Lines(plaintext.Safe(strings.TrimRight(text, "\n"))) {
		indented.WriteString(strings.TrimRight(margin+line, " \n") + "\n")
	}
	return indented.String()
}

// Call shows in full a call that waits for approval, so that a person can judge it.
func Call(action *event.Action) string {
	text := indent("  > ", action.Call.Name+" "+string(action.Call.Arguments))
	if action.Command != "" {
		text += indent("  $ ", action.Command)
	}
	if action.Unconfined {
		text += "  It would run outside the sandbox.\n"
	}
	return text + indent("  | ", action.Diff) + indent("  ", action.Reason)
}
