// Package queue holds what the user has entered and the agent has not yet been given.
package queue

import (
	"slices"

	"agentutils/lib/event"
	"agentutils/lib/plaintext"
	"agentutils/lib/tui/style"
)

// Kind says how an item leaves the queue.
type Kind int

// The kinds.
const (
	Together Kind = iota // a message that shares a turn with those next to it
	OwnTurn              // a message that gets a turn to itself
	Command              // waits for the agent to be idle
)

// Item is one entry.
type Item struct {
	Text   string
	Images []event.Image
	Kind   Kind
}

// Queue is the items in the order in which they will go.
type Queue struct {
	Items  []Item
	Paused bool

	focused  bool
	selected int
}

// Next takes what goes next. Nothing does while the queue is paused or the user is in it.
func (q *Queue) Next() []Item {
	if q.Paused || q.focused || len(q.Items) == 0 {
		return nil
	}
	count := 1
	for count < len(q.Items) && q.Items[0].Kind == Together && q.Items[count].Kind == Together {
		count++
	}
	next := slices.Clone(q.Items[:count])
	q.Items = q.Items[count:]
	return next
}

// TakeTogether takes every message that does not ask for its own turn.
func (q *Queue) TakeTogether() (taken []Item) {
	q.Items = slices.DeleteFunc(q.Items, func(item Item) bool {
		if item.Kind == Together {
			taken = append(taken, item)
		}
		return item.Kind == Together
	})
	return taken
}

// Insert puts items at a position, or at the end if there are fewer.
func (q *Queue) Insert(at int, items ...Item) {
	at = min(at, len(q.Items))
	if q.Items = slices.Insert(q.Items, at, items...); q.focused && at <= q.selected {
		q.selected += len(items)
	}
}

// Focused reports whether an item is selected.
func (q *Queue) Focused() bool { return q.focused }

// Focus selects the last item, if there is one.
func (q *Queue) Focus() { q.focused, q.selected = len(q.Items) > 0, len(q.Items)-1 }

// Leave drops the selection.
func (q *Queue) Leave() { q.focused = false }

// Select moves the selection. Below the last item it leaves the queue.
func (q *Queue) Select(by int) {
	q.selected = max(0, q.selected+by)
	q.focused = q.selected < len(q.Items)
}

// Move swaps the selected item with the one above (-1) or below (1).
func (q *Queue) Move(by int) {
	if to := q.selected + by; 0 <= to && to < len(q.Items) {
		q.Items[q.selected], q.Items[to], q.selected = q.Items[to], q.Items[q.selected], to
	}
}

// Remove takes the selected item out, and says where it was.
func (q *Queue) Remove() (Item, int) {
	item, at := q.Items[q.selected], q.selected
	q.Items = slices.Delete(q.Items, at, at+1)
	q.selected, q.focused = min(at, len(q.Items)-1), len(q.Items) > 0
	return item, at
}

// View paints at most height items, around the selected one or else the last.
func (q *Queue) View(width, height int) (lines []string) {
	top := max(0, len(q.Items)-height)
	if q.focused {
		top = min(top, q.selected)
	}
	for i := top; i < min(len(q.Items), top+height); i++ {
		mark, s, tag := "↳ ", style.Dim, ""
		if q.focused && i == q.selected {
			mark, s = "❯ ", style.Accent|style.Bold
		}
		if q.Items[i].Kind == OwnTurn {
			tag = "  (own turn)"
		}
		lines = append(lines, style.Fit(s.Paint(mark+plaintext.Line(q.Items[i].Text, width)), width-len(tag))+style.Dim.Paint(tag))
	}
	return lines
}
