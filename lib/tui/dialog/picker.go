package dialog

import (
	"slices"

	"agentutils/lib/tui/console"
	"agentutils/lib/tui/editor"
	"agentutils/lib/tui/style"
)

const maxPickerRows = 10

// Picker chooses from a list that typing narrows.
type Picker struct {
	*List
	Title string
	// Delete, if set, is called when d is pressed twice on an item. The search must then start with / or another letter.
	Delete func(position int) error

	search     editor.Editor
	searching  bool
	confirming bool
	problem    error
}

// NewPicker starts with the item at position selected.
func NewPicker(title string, items []Item, position int) *Picker {
	p := &Picker{List: NewList(items), Title: title}
	p.selected = max(0, slices.Index(p.matches, position))
	return p
}

// Query returns what was typed.
func (p *Picker) Query() string { return p.query }

// Press implements Dialog.
func (p *Picker) Press(key console.Key) State {
	confirmed := p.confirming
	p.confirming, p.problem = false, nil
	commands := p.Delete != nil && !p.searching
	switch _, position := p.Selected(); {
	case key.Name == "enter" && (position >= 0 || p.query != ""):
		return Accepted
	case key.Name == "esc" || key.Name == "ctrl+c":
		return Cancelled
	case p.Move(key):
		p.searching = false
	case commands && key.Text == "d" && position >= 0:
		if p.confirming = !confirmed; confirmed {
			p.delete(position)
		}
	case commands && key.Text == "/":
		p.searching = true
	default:
		p.search.Press(key)
		p.searching = !p.search.Empty()
		p.Filter(p.search.Text())
	}
	return Open
}

func (p *Picker) delete(position int) {
	if p.problem = p.Delete(position); p.problem == nil {
		p.index[position] = gone
		p.matches = p.index.Best(p.query, maxMatches)
		p.selected = max(0, min(p.selected, len(p.matches)-1))
	}
}

// View implements Dialog.
func (p *Picker) View(width, height int) console.Frame {
	title := style.Fit(style.Bold.Paint(p.Title), width/2) + style.Accent.Paint(" › ")
	search, _, column := p.search.View(width-style.Width(title), 1)
	rows := p.List.View(width, min(maxPickerRows, height-2))
	if len(rows) == 0 {
		rows = []string{style.Dim.Paint("  nothing matches")}
	}
	switch {
	case p.problem != nil:
		rows = append(rows, style.Bad.Wrap(p.problem.Error(), width)...)
	case p.confirming:
		rows = append(rows, style.Bad.Wrap("press d again to delete it for good", width)...)
	}
	return console.Frame{Lines: append([]string{title + search[0]}, rows...), Column: style.Width(title) + column}
}

// Hints implements Dialog.
func (p *Picker) Hints() []string {
	if p.Delete != nil && !p.searching {
		return []string{"enter picks", "/ searches", "d d deletes", "esc cancels"}
	}
	return []string{"enter picks", "type to search", "esc cancels"}
}
