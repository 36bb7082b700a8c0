package tui

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
	"agentutils/lib/tool"
	"agentutils/lib/tui/console"
	"agentutils/lib/tui/markdown"
	"agentutils/lib/tui/style"
)

// How much is shown until Ctrl+O asks for all.
const (
	maxPromptLines = 20
	shellHeadLines = 10
	shellTailLines = 30
	maxDiffLines   = 24
	maxErrorLines  = 4
	maxReprinted   = 20 // messages, after a rewind: the scrollback has the rest
)

// block is a kind of output. A blank line parts blocks, but not two of a compact kind.
type block int

const (
	nothing block = iota
	paragraph
	compact
	answer
)

// transcript prints the conversation into the scrollback, and holds what is not yet final.
type transcript struct {
	screen *console.Screen
	dir    string
	detail bool

	spoken    bool // there has been a message
	last      block
	answer    markdown.Stream
	streamed  bool // the reply's text has come in deltas
	reasoning strings.Builder
	thought   bool // the reply's reasoning has been printed
	calls     []event.ToolCall
	subagent  string            // the latest call of one
	previewed map[string]string // the diffs shown for approval, by call
	todos     []tool.TodoItem
}

func (t *transcript) width() int {
	width, _ := t.screen.Size()
	return max(10, width-1)
}

func (t *transcript) parts(kind block) bool {
	return t.last != nothing && (kind != t.last || kind == paragraph)
}

func (t *transcript) print(kind block, lines ...string) {
	if len(lines) == 0 {
		return
	}
	if t.parts(kind) {
		t.screen.Print("")
	}
	t.screen.Print(lines...)
	t.last = kind
}

func (t *transcript) note(text string) { t.print(compact, style.Dim.Wrap(text, t.width())...) }

func (t *transcript) problem(err error) {
	lines := style.Hang(style.Bad.Paint("✗ "), "  ", style.Bad.Wrap(plaintext.Line(err.Error(), 2000), t.width()-2))
	if hint := fault.HintOf(err); hint != "" {
		lines = append(lines, style.Hang("  ", "  ", style.Dim.Wrap(hint, t.width()-2))...)
	}
	t.print(paragraph, lines...)
}

func (t *transcript) add(e event.Event) {
	switch e.Type {
	case event.TypeReasoningDelta:
		t.reasoning.WriteString(e.Text)
	case event.TypeTextDelta:
		t.printReasoning(t.reasoning.String())
		t.streamed = true
		t.print(answer, t.answer.Write(e.Text, t.width())...)
	case event.TypeRetry:
		if t.streamed {
			e.Text += " (the answer above is void)"
		}
		t.endReply()
		t.note(e.Text)
	case event.TypeToolStart:
		if e.Text != "" {
			t.subagent = "↳ " + e.Text + ": " + e.Action.Call.Name + " " + e.Action.Summary
		}
	case event.TypeNotice:
		t.note(e.Text)
	case event.TypeCompaction:
		if e.Compaction.Summary != "" {
			t.note("The earlier conversation is now a summary.")
		}
	case event.TypeMessage:
		t.message(e.Message)
	}
}

func (t *transcript) message(m *event.Message) {
	t.spoken, t.subagent = true, ""
	switch m.Role {
	case event.User:
		t.prompt(m)
	case event.Tool:
		t.result(m)
	case event.Assistant:
		t.printReasoning(m.Reasoning)
		if !t.streamed {
			t.print(answer, markdown.Render(m.Content, t.width())...)
		}
		t.endReply()
		t.calls = slices.Clone(m.ToolCalls)
	}
}

func (t *transcript) endReply() {
	t.print(answer, t.answer.Close(t.width())...)
	if t.last == answer {
		t.last = paragraph
	}
	t.reasoning.Reset()
	t.streamed, t.thought = false, false
}

func (t *transcript) endTurn() {
	t.endReply()
	t.calls, t.previewed, t.subagent = nil, nil, ""
}

func (t *transcript) printReasoning(text string) {
	if t.thought || strings.TrimSpace(text) == "" {
		return
	}
	t.thought = true
	const faint = style.Dim | style.Italic
	if t.detail {
		t.print(paragraph, style.Hang(faint.Paint("∴ "), "  ", faint.Wrap(strings.TrimSpace(text), t.width()-2))...)
	} else {
		t.print(compact, faint.Paint("∴ thought, "+count(len(strings.Fields(text)), "word")))
	}
}

func (t *transcript) prompt(m *event.Message) {
	bar, width := style.Accent.Paint("▌ "), t.width()-2
	var lines []string
	switch m.Origin {
	case event.FromUser:
		lines = t.head(m.Shown(), style.Bold, width, maxPromptLines)
	case event.FromMail:
		bar, lines = style.Keyword.Paint("▌ "), t.head(m.Shown(), style.Plain, width, maxPromptLines)
	case event.FromShell:
		bar, lines = style.Dim.Paint("▌ "), t.shellOutput(m.Content, width)
	default:
		if !t.detail {
			return
		}
		bar, lines = style.Dim.Paint("▌ "), style.Dim.Wrap(m.Content, width)
	}
	if len(m.Images) > 0 {
		lines = append(lines, style.Dim.Paint("with "+count(len(m.Images), "image")))
	}
	t.print(paragraph, style.Hang(bar, bar, lines)...)
}

// head paints the start of a text, or all of it in detail.
func (t *transcript) head(text string, s style.Style, width, limit int) []string {
	text = strings.Trim(text, "\n")
	start := text
	if !t.detail {
		start = plaintext.Head(text, (limit+2)*width*utf8.UTFMax) // more than can be shown
	}
	return t.fold(s.Wrap(start, width), limit, strings.Count(text[len(start):], "\n"))
}

// shellOutput paints both ends of what the user's command printed. How it went is at the last.
func (t *transcript) shellOutput(text string, width int) []string {
	lines := style.Plain.Wrap(settled(text), width)
	hidden := len(lines) - shellHeadLines - shellTailLines
	if t.detail || hidden <= 1 {
		return lines
	}
	return slices.Replace(lines, shellHeadLines, shellHeadLines+hidden, moreLines(hidden))
}

// decoration matches what some programs print even into a pipe: colours, erasing a line and hiding the cursor.
var decoration = regexp.MustCompile(`\x1b\[([0-9;:]*[mK]|\?25[hl])`)

// settled is a command's output without its colours, and with the last state of each line that a progress meter has redrawn.
func settled(output string) string {
	lines := strings.Split(decoration.ReplaceAllString(output, ""), "\n")
	for i, line := range lines {
		line = strings.TrimRight(line, "\r")
		lines[i] = line[strings.LastIndex(line, "\r")+1:]
	}
	return strings.Join(lines, "\n")
}

func moreLines(n int) string { return style.Dim.Paint(fmt.Sprintf("… %d more lines (ctrl+o)", n)) }

// fold keeps the first lines, and counts the rest together with those that were never painted.
func (t *transcript) fold(lines []string, limit, unpainted int) []string {
	if t.detail || len(lines) <= limit+1 {
		return lines
	}
	return append(lines[:limit], moreLines(len(lines)-limit+unpainted))
}

// replay prints the last of the stored messages, leaving alone a reply that is streaming.
func (t *transcript) replay(log event.Log, limit int) {
	messages := log.Messages()
	past := transcript{screen: t.screen, dir: t.dir, detail: t.detail, last: t.last}
	skipped := max(0, len(messages)-limit)
	for skipped > 0 && messages[skipped].Role == event.Tool {
		skipped--
	}
	if skipped > 0 {
		past.note("… " + count(skipped, "earlier message") + " (ctrl+o)")
	}
	for _, m := range messages[skipped:] {
		past.message(m)
	}
	t.last, t.spoken = past.last, past.spoken
	if past.todos != nil {
		t.todos = past.todos
	}
}

// live returns what is under way, to go below the scrollback.
func (t *transcript) live(height int) (lines []string) {
	kind := answer
	lines = t.answer.Preview(t.width(), height)
	if len(t.calls) > 0 {
		kind = compact
		for _, call := range t.calls[:min(len(t.calls), height)] {
			lines = append(lines, t.callLine(style.Dim.Paint("◦"), call, ""))
		}
	}
	if len(lines) > 0 && t.parts(kind) {
		return append([]string{""}, lines...)
	}
	return lines
}

// thinking returns the latest of the reasoning, while that is all that has come.
func (t *transcript) thinking() string {
	if t.thought {
		return ""
	}
	return strings.Join(strings.Fields(plaintext.Tail(t.reasoning.String(), 2*t.width())), " ")
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
