// Package markdown paints Markdown as it streams in, and unified diffs.
//
// It works a line at a time, so that a finished line can be printed at once
// and is never looked at again. Only a table waits for its end.
package markdown

import (
	"slices"
	"strings"

	"agentutils/lib/plaintext"
	"agentutils/lib/tui/style"
)

// maxPreviewBytes bounds the work of showing a line that has not ended.
const maxPreviewBytes = 4 << 10

// Stream is one answer. Its zero value is ready to use.
type Stream struct {
	partial strings.Builder
	blocks
}

// blocks is what the lines so far mean for the next one.
type blocks struct {
	started, gap bool // gap: a blank line is due before the next output
	inList       bool // so an indented line is not code
	fence        string
	fenceMargin  string // the indent and the markers before it
	code         highlighter
	table        []string
}

// Render paints a whole text.
func Render(text string, width int) []string {
	var s Stream
	return append(s.Write(text, width), s.Close(width)...)
}

// Write adds text and returns the painted lines that are now final.
// Lines of code and URLs may exceed width: the terminal wraps them, so they copy whole.
func (s *Stream) Write(text string, width int) (lines []string) {
	for {
		line, rest, ended := strings.Cut(text, "\n")
		s.partial.WriteString(line)
		if !ended {
			return lines
		}
		lines = append(lines, s.line(s.partial.String(), width)...)
		s.partial.Reset()
		text = rest
	}
}

// Close returns the remaining lines and makes s ready for another answer.
func (s *Stream) Close(width int) []string {
	lines := s.finish(s.partial.String(), width)
	*s = Stream{}
	return lines
}

// Preview returns at most the last height lines of what Close would return now.
func (s *Stream) Preview(width, height int) []string {
	ahead := s.blocks
	if rows := ahead.table; len(rows) > height+2 {
		ahead.table = slices.Concat(rows[:2], rows[len(rows)-height:])
	}
	ahead.table = slices.Clip(ahead.table)
	lines := ahead.finish(plaintext.Tail(s.partial.String(), maxPreviewBytes), width)
	return lines[max(0, len(lines)-height):]
}

func (b *blocks) finish(partial string, width int) (lines []string) {
	if partial != "" {
		lines = b.line(partial, width)
	}
	return append(lines, b.endTable(width)...)
}

func (b *blocks) line(line string, width int) []string {
	line = style.Clean(line)
	if b.fence != "" {
		return b.fenced(line, width)
	}
	text := strings.Trim(line, " ")
	if b.continuesTable(text) {
		b.table = append(b.table, text)
		return nil
	}
	lines := b.endTable(width)
	if text != "" {
		b.inList = marker(text) != "" && text[0] != '#' || b.inList && line[0] == ' '
	}
	content := afterMarkers(line)
	switch fence := openingFence(content); {
	case text == "":
		b.gap = true
	case fence != "":
		info := strings.TrimSpace(content[len(fence):])
		b.fence, b.fenceMargin, b.code = fence, line[:len(line)-len(content)], newHighlighter(info)
		opening := strings.TrimSpace(strings.Trim(b.fenceMargin, " >") + " ┌─ " + info)
		lines = append(lines, b.emit(style.Fit(style.Dim.Paint(opening), width))...)
	case !b.inList && text[0] != '|' && strings.HasPrefix(line, "    "):
		lines = append(lines, b.emit(line)...)
	case text[0] == '|' || strings.Contains(text, " | ") && marker(text) == "":
		b.table = []string{line}
	default:
		lines = append(lines, b.emit(prose(line, width, style.Plain, 0)...)...)
	}
	return lines
}

// fenced paints a line of a code block, which ends at its fence or with the quote that holds it.
func (b *blocks) fenced(line string, width int) []string {
	margin, end := " ", style.Dim.Paint("└─")
	if strings.Contains(b.fenceMargin, ">") {
		if margin = " >"; !strings.HasPrefix(strings.TrimLeft(line, " "), ">") {
			b.fence = ""
			return append(b.emit(end), b.line(line, width)...)
		}
	}
	code := line[min(len(line)-len(strings.TrimLeft(line, margin)), len(b.fenceMargin)):]
	if text := strings.Trim(code, " "); strings.HasPrefix(text, b.fence) && strings.Trim(text, b.fence[:1]) == "" {
		b.fence = ""
		return b.emit(end)
	}
	return b.emit(style.Join(b.code.line(code)))
}

func (b *blocks) emit(lines ...string) []string {
	if b.gap && b.started {
		lines = append([]string{""}, lines...)
	}
	b.gap, b.started = false, true
	return lines
}

func openingFence(text string) string {
	if !strings.HasPrefix(text, "```") && !strings.HasPrefix(text, "~~~") {
		return ""
	}
	info := strings.TrimLeft(text, text[:1])
	if strings.Contains(info, "`") {
		return ""
	}
	return text[:len(text)-len(info)]
}

// maxNesting is how many list and quote markers on one line are drawn as such.
const maxNesting = 6

// prose paints a line outside code and tables.
func prose(line string, width int, base style.Style, depth int) []string {
	text := strings.TrimLeft(line, " ")
	margin := line[:min(len(line)-len(text), max(0, width/2))]
	text, width = strings.TrimRight(text, " "), width-len(margin)
	var lines []string
	switch mark := marker(text); {
	case isRule(text):
		lines = []string{style.Dim.Paint(strings.Repeat("─", max(1, min(width, 40))))}
	case mark == "" || depth == maxNesting || width < len(mark)+4:
		lines = style.WrapAroundURLs(inline(text, base), width)
	case mark[0] == '#':
		if base |= style.Bold; len(mark) <= len("## ") {
			base = base.In(style.Accent)
		}
		lines = style.Wrap(inline(text[len(mark):], base), width)
	case mark[0] == '>':
		bar := style.Dim.Paint("│ ")
		lines = style.Hang(bar, bar, prose(text[len(mark):], width-2, base|style.Italic, depth+1))
	default:
		bullet := mark
		if len(mark) == len("- ") {
			bullet = "- "
		}
		lines = prose(text[len(mark):], width-len(mark), base, depth+1)
		lines = style.Hang(style.Accent.Paint(bullet), strings.Repeat(" ", len(mark)), lines)
	}
	return style.Hang(margin, margin, lines)
}

// marker returns the start of a heading, quote or list item, with its space.
func marker(text string) string {
	word, _, spaced := strings.Cut(text, " ")
	afterDigits := strings.TrimLeft(word, "0123456789")
	switch {
	case spaced && (word == "-" || word == "*" || word == "+" || word == ">"),
		spaced && word != "" && len(word) <= 6 && strings.Trim(word, "#") == "",
		spaced && len(word) > 1 && len(word) <= 10 && (afterDigits == "." || afterDigits == ")"):
		return word + " "
	case strings.HasPrefix(text, ">"):
		return ">"
	}
	return ""
}

// afterMarkers returns a line without its indent and its list and quote markers.
func afterMarkers(line string) string {
	for range maxNesting {
		line = strings.TrimLeft(line, " ")
		if !strings.HasPrefix(line, "#") {
			line = line[len(marker(line)):]
		}
	}
	return line
}

func isRule(text string) bool {
	return text != "" && strings.Contains("-*_=", text[:1]) && strings.Trim(text, text[:1]+" ") == "" && strings.Count(text, text[:1]) >= 3
}
