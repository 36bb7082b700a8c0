package markdown

import (
	"strings"

	"agentutils/lib/tui/style"
)

// highlighter colours code a line at a time.
type highlighter struct {
	*language            // nil if unknown
	open      *enclosure // a comment or string that an earlier line began
}

// newHighlighter takes the text after a code fence, such as "go" or "ts title=x".
func newHighlighter(info string) highlighter {
	name, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(info)), " ")
	return highlighter{language: languages()[name]}
}

func (h *highlighter) line(line string) (spans []style.Span) {
	switch {
	case h.language == nil:
		return []style.Span{{Text: line}}
	case h.isDiff:
		return []style.Span{{Text: line, Style: diffStyle(line)}}
	}
	start, current := 0, style.Plain
	for at := 0; at < len(line); {
		size, s := h.token(line, at)
		if s != current {
			spans = append(spans, style.Span{Text: line[start:at], Style: current})
			start, current = at, s
		}
		at += size
	}
	if h.open != nil && !h.open.multiline {
		h.open = nil
	}
	return append(spans, style.Span{Text: line[start:], Style: current})
}

// token returns the size and style of what starts at line[at].
func (h *highlighter) token(line string, at int) (int, style.Style) {
	rest := line[at:]
	if inside := h.open; inside != nil {
		switch {
		case strings.HasPrefix(rest, inside.end):
			h.open = nil
			return len(inside.end), inside.style
		case rest[0] == '\\' && inside.escapes:
			return min(2, len(rest)), inside.style
		}
		return 1, inside.style
	}
	for i, e := range h.enclosures {
		if strings.HasPrefix(rest, e.start) {
			h.open = &h.enclosures[i]
			return len(e.start), e.style
		}
	}
	// A # within a word, as in $# or a URL, starts no comment.
	if h.comment != "" && strings.HasPrefix(rest, h.comment) && (h.comment != "#" || at == 0 || line[at-1] == ' ') {
		return len(rest), style.Dim
	}
	size := 0
	for size < len(rest) && isWordByte(rest[size]) {
		size++
	}
	if size == 0 {
		return 1, style.Plain
	}
	return size, h.wordStyle(rest[:size], rest[size:])
}

func (h *highlighter) wordStyle(word, after string) style.Style {
	if h.foldCase {
		word = strings.ToLower(word)
	}
	switch {
	case '0' <= word[0] && word[0] <= '9':
		return style.Accent
	case h.keywords[word]:
		return style.Keyword
	case h.nameEnd != "" && strings.HasPrefix(after, h.nameEnd):
		return style.Name
	}
	return style.Plain
}

func isWordByte(b byte) bool {
	return b == '_' || b >= 0x80 || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}
