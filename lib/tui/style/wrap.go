package style

import (
	"strings"

	"github.com/rivo/uniseg"
)

// Span is text in one style.
type Span struct {
	Text  string
	Style Style
}

// Append adds a span, as part of the last one if their styles are the same.
func Append(spans []Span, span Span) []Span {
	if last := len(spans) - 1; last >= 0 && spans[last].Style == span.Style {
		spans[last].Text += span.Text
	} else if span.Text != "" {
		spans = append(spans, span)
	}
	return spans
}

// Join paints spans on one line.
func Join(spans []Span) string {
	var line strings.Builder
	for _, span := range spans {
		line.WriteString(span.Style.Paint(span.Text))
	}
	return line.String()
}

// Wrap paints text on lines of at most width columns.
func (s Style) Wrap(text string, width int) []string { return Wrap([]Span{{text, s}}, width) }

// Wrap paints spans on lines of at most width columns. It breaks at newlines
// and spaces, and within a word only if the word is longer than a line.
func Wrap(spans []Span, width int) []string { return (&wrapper{width: max(2, width)}).wrap(spans) }

// WrapAroundURLs is Wrap, but leaves a long URL for the terminal to wrap, so that it can be clicked and copied.
func WrapAroundURLs(spans []Span, width int) []string {
	return (&wrapper{width: max(2, width), keepsURLs: true}).wrap(spans)
}

func (w *wrapper) wrap(spans []Span) []string {
	for _, span := range spans {
		for text := Clean(span.Text); text != ""; {
			end := strings.IndexAny(text, " \n")
			if end < 0 {
				end = len(text)
			}
			if end > 0 {
				w.word = append(w.word, Span{text[:end], span.Style})
				text = text[end:]
				continue
			}
			w.placeWord()
			if text[0] == '\n' {
				w.breakLine()
			} else {
				w.gap, w.gapStyle = w.gap+1, span.Style
			}
			text = text[1:]
		}
	}
	w.placeWord()
	w.breakLine()
	return w.lines
}

type wrapper struct {
	width, used int
	lines       []string
	line, word  []Span
	gap         int // spaces before word
	gapStyle    Style
	keepsURLs   bool
}

func (w *wrapper) placeWord() {
	if len(w.word) == 0 {
		return
	}
	size, isURL := 0, false
	for _, part := range w.word {
		size, isURL = size+Width(part.Text), isURL || strings.Contains(part.Text, "://")
	}
	whole := size <= w.width || isURL && w.keepsURLs
	switch {
	case w.used+w.gap+size <= w.width || !whole && w.used+w.gap < w.width:
		w.add(Span{strings.Repeat(" ", w.gap), w.gapStyle}, w.gap)
	case w.used > 0:
		w.breakLine()
	}
	for _, part := range w.word {
		if whole {
			w.add(part, 0)
		} else {
			w.addInPieces(part)
		}
	}
	if whole {
		w.used += size
	}
	w.word, w.gap = w.word[:0], 0
}

func (w *wrapper) addInPieces(part Span) {
	for rest := part.Text; rest != ""; {
		var character string
		character, rest, _, _ = uniseg.FirstGraphemeClusterInString(rest, -1)
		size := Width(character)
		if w.used+size > w.width {
			w.breakLine()
		}
		w.add(Span{character, part.Style}, size)
	}
}

func (w *wrapper) add(part Span, size int) {
	w.used += size
	w.line = Append(w.line, part)
}

func (w *wrapper) breakLine() {
	w.lines = append(w.lines, Join(w.line))
	w.line, w.used, w.gap = w.line[:0], 0, 0
}
