package tool

import "slices"

// span is a range of bytes in a text.
type span struct{ start, end int }

// coverage is the part of one version of a file that the model has been shown.
type coverage struct {
	digest string
	spans  []span // in order, and apart from each other
}

func (c *coverage) add(shown []span) {
	all := append(c.spans, shown...)
	slices.SortFunc(all, func(a, b span) int { return a.start - b.start })
	c.spans = nil
	for _, s := range all {
		if last := len(c.spans) - 1; last >= 0 && s.start <= c.spans[last].end {
			c.spans[last].end = max(c.spans[last].end, s.end)
		} else {
			c.spans = append(c.spans, s)
		}
	}
}

// markShown notes that parts of a text of some size were shown. Once they add
// up to all of it, it returns the Seen of the result that completes it.
func (w *Workspace) markShown(file target, digest string, shown []span, size int) map[string]string {
	w.mu.Lock()
	if w.pages == nil {
		w.pages = map[string]*coverage{}
	}
	c := w.pages[file.real]
	if c == nil || c.digest != digest {
		c = &coverage{digest: digest, spans: []span{{0, 0}}}
		w.pages[file.real] = c
	}
	c.add(shown)
	whole := c.spans[0].end >= size
	if whole && w.unsent != nil && w.seen[file.real] != digest && w.seen[file.path] != digest {
		w.unsent[file.real] = true
	}
	w.mu.Unlock()
	if !whole {
		return nil
	}
	return w.markSeen(file, digest)
}

// partlySeen reports whether the model has read some of this version of a file.
func (w *Workspace) partlySeen(file target, digest string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	c := w.pages[file.real]
	return c != nil && c.digest == digest
}
