package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentutils/lib/event"
	"agentutils/lib/plaintext"
	"agentutils/lib/tool"
	"agentutils/lib/tui/markdown"
	"agentutils/lib/tui/style"
)

// subject finds the argument that says most about a call.
func (t *transcript) subject(call event.ToolCall) string {
	for _, value := range gjson.GetManyBytes(call.Arguments, "command", "pattern", "path", "url", "question", "to", "prompt", "name", "query") {
		if value.Str != "" {
			return strings.TrimPrefix(value.Str, t.dir+"/")
		}
	}
	if call.Name == "todo" {
		return ""
	}
	return strings.Trim(string(call.Arguments), "{}")
}

func (t *transcript) callLine(mark string, call event.ToolCall, outcome string) string {
	line := strings.TrimSpace(mark + " " + style.Bold.Paint(call.Name) + " " + plaintext.Line(t.subject(call), t.width()))
	if outcome == "" {
		return style.Fit(line, t.width())
	}
	return style.Fit(line, t.width()-style.Width(outcome)-2) + "  " + outcome
}

// result prints one line for a finished call, and below it what the user must not miss.
func (t *transcript) result(m *event.Message) {
	call := event.ToolCall{ID: m.ToolCallID, Name: m.ToolName}
	if at := slices.IndexFunc(t.calls, func(c event.ToolCall) bool { return c.ID == call.ID }); at >= 0 {
		call = t.calls[at]
		t.calls = slices.Delete(t.calls, at, at+1)
	}
	mark, outcome, body := style.Good.Paint("•"), "", []string(nil)
	output, width := strings.Trim(m.Content, "\n"), t.width()-2
	if call.Name == "bash" {
		output = settled(output)
	}
	switch {
	case m.IsError:
		mark, body = style.Bad.Paint("✗"), t.failure(output)
	case m.Diff != "":
		diff := markdown.PaintDiff(m.Diff, width)
		outcome = style.Good.Paint(fmt.Sprint("+", diff.Added)) + " " + style.Bad.Paint(fmt.Sprint("-", diff.Removed))
		if t.previewed[call.ID] != m.Diff {
			body = t.fold(diff.Lines, maxDiffLines, 0)
		}
	case call.Name == "todo":
		t.todos = tool.Todos(call)
		outcome = style.Dim.Paint(fmt.Sprintf("%d of %d done", len(t.todos)-len(openTodos(t.todos)), len(t.todos)))
		if t.detail {
			body = todoLines(t.todos, width)
		}
	case t.detail || call.Name == "ask_user":
		body = style.Dim.Wrap(output, width)
	case !strings.Contains(output, "\n") && len(output) <= width/3:
		outcome = style.Dim.Paint(plaintext.Line(output, width))
	default:
		outcome = style.Dim.Paint(count(strings.Count(output, "\n")+1, "line"))
	}
	if subject := t.subject(call); t.detail && (len(subject) > width/2 || strings.Contains(subject, "\n")) {
		body = append(style.Plain.Wrap(subject, width), body...)
	}
	t.print(compact, append([]string{t.callLine(mark, call, outcome)}, style.Hang("  ", "  ", body)...)...)
	if len(body) > 1 {
		t.last = paragraph
	}
}

// failure paints the end of a failed call's output, where the cause usually is.
func (t *transcript) failure(output string) []string {
	width := t.width() - 2
	if t.detail {
		return style.Dim.Wrap(output, width)
	}
	lines := style.Dim.Wrap(plaintext.Tail(output, (maxErrorLines+1)*width*4), width)
	if len(lines) > maxErrorLines+1 {
		return append([]string{style.Dim.Paint("… (ctrl+o)")}, lines[len(lines)-maxErrorLines:]...)
	}
	return lines
}

// preview prints all that a call would do, and returns how many lines that took.
// It goes to the scrollback, where there is room for any length.
func (t *transcript) preview(action event.Action) int {
	width := t.width() - 2
	heading, body := style.Bold.Paint(action.Call.Name), []string(nil)
	switch {
	case action.Command != "":
		for line := range strings.SplitSeq(strings.TrimSpace(action.Command), "\n") { // a wrap must not pass for a newline
			body = append(body, style.Hang("", style.Dim.Paint("↪ "), style.Accent.Wrap(line, width-2))...)
		}
	case action.Diff != "":
		heading += " " + plaintext.Line(action.Summary, 1000)
		body = markdown.PaintDiff(action.Diff, width).Lines
		if t.previewed == nil {
			t.previewed = map[string]string{}
		}
		t.previewed[action.Call.ID] = action.Diff
	default:
		gjson.ParseBytes(action.Call.Arguments).ForEach(func(name, value gjson.Result) bool {
			body = append(body, style.Wrap([]style.Span{{Text: name.Str + ": ", Style: style.Dim}, {Text: value.String()}}, width)...)
			return true
		})
		if body == nil || action.Group == event.GroupAgent && !strings.Contains(string(action.Call.Arguments), action.Summary) {
			body = append(style.Plain.Wrap(action.Summary, width), body...)
		}
	}
	if action.Reason != "" {
		body = append(body, style.Dim.Wrap("Asking because "+action.Reason, width)...)
	}
	t.print(compact, append([]string{style.Accent.Paint("? ") + heading}, style.Hang("  ", "  ", body)...)...)
	return len(body) + 1
}

func openTodos(todos []tool.TodoItem) []tool.TodoItem {
	return slices.DeleteFunc(slices.Clone(todos), func(item tool.TodoItem) bool { return item.Status == tool.TodoDone })
}

func todoLines(todos []tool.TodoItem, width int) (lines []string) {
	for _, item := range todos {
		mark, s := "", style.Plain
		switch item.Status {
		case tool.TodoDone:
			mark, s = "✓ ", style.Dim
		case tool.TodoInProgress:
			mark, s = "▸ ", style.Accent
		}
		lines = append(lines, style.Fit(s.Paint(cmp.Or(mark, "· ")+plaintext.Line(item.Text, width)), width))
	}
	return lines
}
