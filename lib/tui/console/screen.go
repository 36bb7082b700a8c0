package console

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"agentutils/lib/tui/style"
)

// Frame is the live area: the lines at the bottom that are still changing.
type Frame struct {
	Lines       []string
	Row, Column int // of the cursor, from 0
	HideCursor  bool
}

// Screen prints finished lines once, above a live area that it redraws.
type Screen struct {
	Out  io.Writer
	Size func() (width, height int)

	finished []string // not yet written
	shown    Frame
	width    int // when shown was drawn
}

// Print adds painted lines to the scrollback at the next Draw.
func (s *Screen) Print(lines ...string) { s.finished = append(s.finished, lines...) }

// Bell calls the user.
func (s *Screen) Bell() { s.write("\a") }

// Copy asks the terminal to put text in the clipboard, which also works over ssh.
func (s *Screen) Copy(text string) { s.write(ansi.SetSystemClipboard(text)) }

// Clear empties the screen, though not the scrollback.
func (s *Screen) Clear() {
	s.Draw(Frame{})
	s.write("\x1b[H\x1b[2J")
}

// write drops errors: a terminal that is gone is noticed by the reader.
func (s *Screen) write(text string) { _, _ = io.WriteString(s.Out, text) }

// Draw writes what was printed and then the live area, skipping lines that have not changed.
func (s *Screen) Draw(frame Frame) {
	width, height := s.Size()
	frame = frame.within(width, height)
	old := s.shown.Lines
	if len(s.finished) > 0 || width != s.width {
		old = nil
	} else if slices.Equal(old, frame.Lines) && s.shown.Row == frame.Row && s.shown.Column == frame.Column && s.shown.HideCursor == frame.HideCursor {
		return
	}

	var out strings.Builder
	out.WriteString("\x1b[?2026h\x1b[?25l\r") // the terminal shows it all at once
	move(&out, s.shown.rowsAboveCursor(width), 'A')
	if old == nil {
		// Erasing from the second column, because tmux copies a screen that is erased whole into its history.
		out.WriteString("\x1b[2K\x1b[C\x1b[J\r")
	}
	for _, line := range s.finished {
		out.WriteString(line + "\r\n")
	}
	for i, line := range frame.Lines {
		if i > 0 {
			out.WriteString("\r\n")
		}
		if i >= len(old) || old[i] != line {
			out.WriteString("\x1b[2K" + line)
		}
	}
	last := len(frame.Lines) - 1
	if len(old) > len(frame.Lines) {
		out.WriteString("\r\n\x1b[J")
		last++
	}
	out.WriteString("\r")
	move(&out, last-frame.Row, 'A')
	move(&out, frame.Column, 'C')
	if !frame.HideCursor {
		out.WriteString("\x1b[?25h")
	}
	s.write(out.String() + "\x1b[?2026l")
	s.finished, s.shown, s.width = nil, frame, width
}

func move(out *strings.Builder, count int, direction byte) {
	if count > 0 {
		fmt.Fprintf(out, "\x1b[%d%c", count, direction)
	}
}

// within cuts f to the screen, keeping the cursor's line. A line that
// scrolled off the top or wrapped could not be redrawn.
func (f Frame) within(width, height int) Frame {
	top := min(f.Row, max(0, len(f.Lines)-height))
	lines := []string{""}
	if len(f.Lines) > 0 {
		lines = slices.Clone(f.Lines[top:min(len(f.Lines), top+height)])
	}
	for i, line := range lines {
		lines[i] = style.Fit(line, width)
	}
	return Frame{lines, f.Row - top, min(f.Column, width-1), f.HideCursor}
}

// rowsAboveCursor allows for a terminal that has since narrowed and wrapped the lines.
func (f Frame) rowsAboveCursor(width int) int {
	rows := f.Column / width
	for _, line := range f.Lines[:f.Row] {
		rows += 1 + max(0, style.Width(line)-1)/width
	}
	return rows
}
