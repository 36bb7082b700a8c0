// Package dialog holds what asks the user something: forms and fuzzy pickers.
package dialog

import (
	"strings"

	"agentutils/lib/tui/console"
	"agentutils/lib/tui/style"
)

// State is where a dialog stands after a key.
type State int

// The states.
const (
	Open State = iota
	Accepted
	Cancelled
)

// Dialog takes the place of the editor until it is accepted or cancelled.
type Dialog interface {
	Press(console.Key) State
	// View leaves out the hints, which the caller shows only while keys go to the dialog.
	View(width, height int) console.Frame
	Hints() []string
}

// Hints paints an indented note on keys, never breaking a line within one.
func Hints(hints []string, width int) (lines []string) {
	const separator = " · "
	width -= 2
	for _, hint := range hints {
		if last := len(lines) - 1; last >= 0 && style.Width(lines[last]+separator+hint) <= width {
			lines[last] += separator + hint
		} else {
			lines = append(lines, hint)
		}
	}
	return style.Hang("  ", "  ", style.Dim.Wrap(strings.Join(lines, "\n"), width))
}
