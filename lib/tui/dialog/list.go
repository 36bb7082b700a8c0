package dialog

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"agentutils/lib/plaintext"
	"agentutils/lib/tui/console"
	"agentutils/lib/tui/style"
)

const maxMatches = 200

// Item is one line of a List.
type Item struct{ Label, Detail string }

// List shows the items that match a query, one of them selected.
type List struct {
	items    []Item
	index    Index
	query    string
	matches  []int
	selected int // in matches
	top      int
}

// NewList starts with every item matching.
func NewList(items []Item) *List {
	labels := make([]string, len(items))
	for i, item := range items {
		labels[i] = item.Label
	}
	l := &List{items: items, index: NewIndex(labels)}
	l.matches = l.index.Best("", maxMatches)
	return l
}

// Filter selects the best match of query, unless the query is the same as before.
func (l *List) Filter(query string) {
	if query != l.query {
		l.query, l.matches, l.selected = query, l.index.Best(query, maxMatches), 0
	}
}

// Selected returns the selected item and its position among all, which is -1 if nothing matches.
func (l *List) Selected() (Item, int) {
	if len(l.matches) == 0 {
		return Item{}, -1
	}
	return l.items[l.matches[l.selected]], l.matches[l.selected]
}

// Move applies a key that changes the selection, and reports whether it is one.
func (l *List) Move(key console.Key) bool {
	const page = 8
	count := max(1, len(l.matches))
	switch key.Name {
	case "up", "ctrl+p":
		l.selected = (l.selected + count - 1) % count
	case "down", "ctrl+n", "ctrl+r":
		l.selected = (l.selected + 1) % count
	case "pgup":
		l.selected = max(0, l.selected-page)
	case "pgdown":
		l.selected = min(count-1, l.selected+page)
	default:
		return false
	}
	return true
}

// View paints at most height items, and a count if there are more.
func (l *List) View(width, height int) (lines []string) {
	height = max(1, height)
	l.top = max(min(l.top, l.selected), l.selected-height+1)
	shown := l.matches[l.top:min(len(l.matches), l.top+height)]
	labels, column := make([]string, len(shown)), 0
	for row, i := range shown {
		labels[row] = plaintext.Line(l.items[i].Label, 4*width)
		if excess := style.Width(selector+labels[row]) - width; excess > 0 && !strings.Contains(labels[row], " ") {
			labels[row] = ansi.TruncateLeft(labels[row], excess+1, "…") // a path's end says most
		}
		column = max(column, style.Width(labels[row]))
	}
	for row, i := range shown {
		line := "  " + labels[row]
		if l.top+row == l.selected {
			line = (style.Accent | style.Bold).Paint(selector + labels[row])
		}
		if detail := l.items[i].Detail; detail != "" {
			room := min(column+2, width*2/3)
			line = style.Pad(style.Fit(line, room), room) + "  " + style.Dim.Paint(plaintext.Line(detail, width))
		}
		lines = append(lines, style.Fit(line, width))
	}
	if len(shown) < len(l.matches) {
		count := fmt.Sprintf("  %d of %d", l.selected+1, len(l.matches))
		if len(l.matches) == maxMatches {
			count += "+"
		}
		lines = append(lines, style.Dim.Paint(count))
	}
	return lines
}
