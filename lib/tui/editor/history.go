package editor

import "slices"

// History is what was written before. It stores nothing itself.
type History struct {
	// Older returns the next texts from further back, newest first, and whether
	// to ask again. It is called only when someone looks that far.
	Older func() (texts []string, more bool)

	entries []string // newest first
	seen    map[string]bool
	back    int // how many entries back Step has gone
	draft   string
}

// Add remembers text, and ends a walk with Step.
func (h *History) Add(text string) {
	h.back = 0
	h.isNew(text)
	h.entries = slices.Insert(slices.DeleteFunc(h.entries, func(old string) bool { return old == text }), 0, text)
}

func (h *History) isNew(text string) bool {
	if h.seen == nil {
		h.seen = map[string]bool{"": true}
	}
	known := h.seen[text]
	h.seen[text] = true
	return !known
}

// Entries returns each text once, newest first: at least count, if there are so many.
func (h *History) Entries(count int) []string {
	for len(h.entries) < count && h.Older != nil {
		texts, more := h.Older()
		if !more {
			h.Older = nil
		}
		for _, text := range texts {
			if h.isNew(text) {
				h.entries = append(h.entries, text)
			}
		}
	}
	return h.entries
}

// Step puts an older entry in the editor, or a newer one for a negative count.
// Beyond the newest is the draft that the walk began with.
func (h *History) Step(e *Editor, count int) {
	to := h.back + count
	if to < 0 || to > len(h.Entries(to)) {
		return
	}
	if h.back == 0 {
		h.draft = e.Text()
	}
	if h.back = to; to == 0 {
		e.Set(h.draft)
	} else {
		e.Set(h.entries[to-1])
	}
}
