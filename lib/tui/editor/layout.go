package editor

import (
	"slices"

	"agentutils/lib/tui/style"
)

// row is the bytes of the draft that share a line of the screen.
type row struct{ start, end int }

// layout wraps the draft at spaces, and says which row holds the cursor.
func (e *Editor) layout(width int) (rows []row, cursorRow int) {
	start, used, afterSpace := 0, 0, 0
	for at := 0; at < len(e.text); {
		character := e.text[at : at+firstCharacter(e.text[at:])]
		size := columns(character)
		switch {
		case character[len(character)-1] == '\n':
			rows, start, used = append(rows, row{start, at}), at+len(character), 0
		case used+size > width && at > start:
			if afterSpace > start {
				at = afterSpace
			}
			rows, start, used = append(rows, row{start, at}), at, 0
			continue
		case character == " ":
			used, afterSpace = used+size, at+1
		default:
			used += size
		}
		at += len(character)
	}
	rows = append(rows, row{start, len(e.text)})
	if next := slices.IndexFunc(rows, func(r row) bool { return r.start > e.cursor }); next >= 0 {
		return rows, next - 1
	}
	return rows, len(rows) - 1
}

func columns(text string) int { return style.Width(style.Clean(text)) }

// View paints at most height rows around the cursor, and says where among them it is.
func (e *Editor) View(width, height int) (lines []string, cursorRow, cursorColumn int) {
	rows, cursorRow := e.layout(width)
	top := max(0, min(cursorRow-height/2, len(rows)-height))
	for _, r := range rows[top:min(len(rows), top+height)] {
		lines = append(lines, style.Plain.Paint(e.text[r.start:r.end]))
	}
	return lines, cursorRow - top, columns(e.text[rows[cursorRow].start:e.cursor])
}

// MoveRows moves the cursor down, or up for a negative count, and reports whether there was such a row.
func (e *Editor) MoveRows(count, width int) bool {
	rows, from := e.layout(width)
	to := from + count
	if to < 0 || to >= len(rows) {
		return false
	}
	column, target := columns(e.text[rows[from].start:e.cursor]), rows[to]
	wrapped := to+1 < len(rows) && rows[to+1].start == target.end // its end is then the next row's start
	for e.cursor = target.start; e.cursor < target.end; {
		next := e.cursor + firstCharacter(e.text[e.cursor:])
		if column -= columns(e.text[e.cursor:next]); column < 0 || wrapped && next == target.end {
			break
		}
		e.cursor = next
	}
	return true
}
