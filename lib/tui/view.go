package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"agentutils/lib/plaintext"
	"agentutils/lib/session"
	"agentutils/lib/tui/console"
	"agentutils/lib/tui/dialog"
	"agentutils/lib/tui/queue"
	"agentutils/lib/tui/style"
)

const (
	promptMark  = "› "
	placeholder = "Ask anything, or try /help"
	maxTodos    = 6
	maxQueued   = 5
	maxMatches  = 8
	maxProgress = 5
)

// area is part of a line, whose row is counted from the cursor's.
type area struct{ row, from, to int }

func (a area) holds(row, column int) bool { return row == a.row && a.from <= column && column < a.to }

func (c *chat) draftWidth() int { return c.transcript.width() - 2 }

// view lays out the live area. Its cost does not depend on the length of the conversation.
func (c *chat) view() console.Frame {
	_, height := c.console.Size()
	width := c.transcript.width()
	var frame console.Frame
	c.modelArea = area{}
	add := func(lines ...string) { frame.Lines = append(frame.Lines, lines...) }
	focus := func(part console.Frame) {
		frame.Row, frame.Column, frame.HideCursor = len(frame.Lines)+part.Row, part.Column, part.HideCursor
		add(part.Lines...)
	}

	a := c.asking
	if a == nil || !a.unbidden {
		add(c.transcript.live(max(1, height/3))...)
	}
	add("")
	if a == nil {
		if status := append(c.jobLines(width), c.todoPanel(width)...); len(status) > 0 {
			add(append(status, "")...)
		}
		add(c.queueLines(width)...)
		focus(c.draftView(height))
	} else {
		focus(a.View(width, height-6))
		add("")
		switch {
		case a.typing:
			add(dialog.Hints([]string{"↑ to answer", "enter queues your message"}, width)...)
			focus(c.draftView(height))
		case a.armed(c.drawnAt):
			add(dialog.Hints(a.Hints(), width)...)
		default:
			add("")
		}
	}
	if matches := c.completionLines(width, min(maxMatches, height/2)); a == nil && len(matches) > 0 {
		add(matches...)
	} else if c.session != nil {
		lines, model := footer(c.session.Status(), width)
		model.row += len(frame.Lines) - frame.Row
		c.modelArea = model
		add(lines...)
	}
	if hint := cmp.Or(c.hint, prefixHint(c.draft.BeforeCursor())); hint != "" {
		add("  " + style.Accent.Paint(hint))
	}
	return frame
}

func prefixHint(draft string) string {
	switch {
	case strings.HasPrefix(draft, "!"):
		return "runs in your shell"
	case strings.HasPrefix(draft, "&"):
		return "runs on your remote"
	}
	return ""
}

func (c *chat) draftView(height int) console.Frame {
	lines, row, column := c.draft.View(c.draftWidth(), max(3, height/2))
	if c.draft.Empty() && c.session != nil && c.job == nil && !c.transcript.spoken {
		lines[0] = style.Dim.Paint(placeholder)
	}
	lines = style.Hang((style.Accent | style.Bold).Paint(promptMark), "  ", lines)
	if len(c.images) > 0 {
		lines = append(lines, style.Dim.Paint("  with "+count(len(c.images), "image")))
	}
	return console.Frame{Lines: lines, Row: row, Column: column + 2, HideCursor: c.queue.Focused()}
}

func (c *chat) jobLines(width int) []string {
	if c.job == nil {
		return nil
	}
	elapsed, frames := time.Since(c.job.started), []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	label, thinking := c.job.label, c.transcript.thinking()
	if c.job.stopping {
		label = "Stopping"
	} else if thinking != "" {
		label = "Thinking"
	}
	lines := []string{style.Accent.Paint(string(frames[int(elapsed/spinTime)%len(frames)])) + " " + plaintext.Line(label, width/2) +
		style.Dim.Paint(fmt.Sprintf(" %s · esc interrupts", elapsed.Truncate(time.Second)))}
	if thinking != "" {
		thinking = ansi.TruncateLeft(style.Clean(thinking), style.Width(thinking)-(width-3), "…")
		lines = append(lines, "  "+(style.Dim|style.Italic).Paint(thinking))
	} else if call := c.transcript.subagent; call != "" {
		lines = append(lines, "  "+style.Dim.Paint(plaintext.Line(call, width-2)))
	}
	return append(lines, c.progressLines(width)...)
}

// progressLines shows the last lines of a command that has not ended. The spinner's timer keeps them fresh.
func (c *chat) progressLines(width int) (lines []string) {
	if c.session == nil {
		return nil
	}
	output := strings.FieldsFunc(settled(c.session.Progress()), func(r rune) bool { return r == '\n' })
	for _, line := range output[max(0, len(output)-maxProgress):] {
		lines = append(lines, style.Fit("  "+style.Dim.Paint(line), width))
	}
	return lines
}

// todoPanel shows the list while any of it is left, from the last finished item on.
func (c *chat) todoPanel(width int) []string {
	todos := c.transcript.todos
	open := openTodos(todos)
	if len(open) == 0 {
		return nil
	}
	top := max(0, min(slices.Index(todos, open[0])-1, len(todos)-maxTodos))
	lines := todoLines(todos[top:min(len(todos), top+maxTodos)], width-2)
	if more := len(todos) - top - maxTodos; more > 0 {
		lines = append(lines, style.Dim.Paint(fmt.Sprintf("… %d more", more)))
	}
	return style.Hang("  ", "  ", lines)
}

func (c *chat) queueLines(width int) (lines []string) {
	for _, item := range c.handedOver {
		lines = append(lines, style.Accent.Paint("↳ handing over: ")+style.Dim.Paint(plaintext.Line(item.Text, width)))
	}
	hints := []string{fmt.Sprint(len(c.queue.Items), " queued"), "↑ selects"}
	switch {
	case c.editing != nil:
		hints = []string{"editing a queued message", "enter saves", "esc cancels"}
	case len(c.queue.Items) == 0:
		return lines
	case c.queue.Focused():
		hints = []string{"enter edits", "tab sends now", "backspace removes", "K/J moves"}
	case c.queue.Paused:
		hints = append(hints, "paused: enter sends")
	case slices.ContainsFunc(c.queue.Items, func(item queue.Item) bool { return item.Kind == queue.Together }):
		hints = append(hints, "enter hands over now")
	}
	return slices.Concat(lines, c.queue.View(width, maxQueued), dialog.Hints(hints, width))
}

// footer paints the state of the session on as few lines as hold it, and says where the model is.
func footer(status session.Status, width int) (lines []string, model area) {
	agent := style.Dim.Paint(status.Agent)
	if status.Agent == autoApproveAgent && status.AutoApprove {
		agent = (style.Bad | style.Bold).Paint(status.Agent)
	} else if status.AutoApprove {
		agent += (style.Bad | style.Bold).Paint(" (auto-approve)")
	}
	if status.Sandbox {
		agent += style.Dim.Paint(" in sandbox")
	}
	modelName := status.Model
	if status.Thinking != "" {
		modelName += " (" + status.Thinking + ")"
	}
	fields := []string{agent, style.Dim.Paint(modelName), contextUse(status)}
	if status.CostUSD != nil {
		fields = append(fields, style.Dim.Paint(plaintext.Dollars(*status.CostUSD)))
	}
	line := ""
	for i, field := range fields {
		separator := style.Dim.Paint(" · ")
		if line != "" && style.Width(line+separator+field) > width {
			lines, line = append(lines, line), ""
		}
		if line == "" {
			separator = "  "
		}
		if line += separator; i == 1 {
			model = area{len(lines), style.Width(line), style.Width(line + field)}
		}
		line += field
	}
	return append(lines, line), model
}

func contextUse(status session.Status) string {
	if status.ContextWindow == 0 {
		return style.Dim.Paint(plaintext.Tokens(status.ContextUsed) + " tokens")
	}
	s, percent := style.Dim, 100*status.ContextUsed/status.ContextWindow
	if percent >= 80 {
		s = style.Bad
	}
	return s.Paint(fmt.Sprintf("%s/%s %d%%", plaintext.Tokens(status.ContextUsed), plaintext.Tokens(status.ContextWindow), percent))
}

// facts paints pairs of a name and a value in two columns.
func facts(width int, pairs ...[2]string) (lines []string) {
	column := 0
	for _, pair := range pairs {
		column = max(column, style.Width(style.Clean(pair[0]))+2)
	}
	column = min(column, width/2)
	for _, pair := range pairs {
		name := style.Accent.Paint(pair[0]) + "  "
		if style.Width(name) > column {
			lines, name = append(lines, style.Accent.Wrap(pair[0], width)...), ""
		}
		lines = append(lines, style.Hang(style.Pad(name, column), style.Pad("", column), style.Plain.Wrap(cmp.Or(pair[1], "-"), width-column))...)
	}
	return lines
}
