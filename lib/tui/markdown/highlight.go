package markdown

import (
	"strings"
	"sync"
	"time"

	"github.com/alecthomas/chroma/v3"
	"github.com/alecthomas/chroma/v3/lexers"

	"agentutils/lib/tui/style"
)

// maxLexedBytes bounds the work for one line. A longer line is not coloured.
const maxLexedBytes = 2 << 10

// probe follows each line. If its first letter lexes as part of a comment or
// string, the line has left one open. The rest ends those that a lexer knows only whole.
const probe = "\nx */ --> `\n"

// highlighter colours code a line at a time. Chroma cannot resume, so a line
// within a comment or string is lexed together with those since that began.
type highlighter struct {
	lexer chroma.Lexer // nil for an unknown language
	open  string
}

// newHighlighter takes the text after a code fence, such as "go" or "ts title=x".
func newHighlighter(info string) highlighter {
	name, _, _ := strings.Cut(strings.TrimSpace(info), " ")
	return highlighter{lexer: lexersByName()[strings.ToLower(name)]}
}

// lexersByName also knows file extensions. It spares lexers.Get, which tries every glob on a name that it does not know.
var lexersByName = sync.OnceValue(func() map[string]chroma.Lexer {
	// Chroma would let one runaway match freeze the chat for seconds, and keep a clock ticking as long after each line.
	chroma.MatchTimeout = 250 * time.Millisecond
	byName := map[string]chroma.Lexer{}
	for _, lexer := range lexers.All() {
		for _, glob := range lexer.Config().Filenames {
			byName[strings.TrimPrefix(glob, "*.")] = lexer
		}
	}
	for _, name := range lexers.Names(true) {
		byName[strings.ToLower(name)] = lexers.Get(name)
	}
	return byName
})

func (h *highlighter) line(line string) (spans []style.Span) {
	if h.lexer == nil || len(line) > maxLexedBytes {
		return []style.Span{{Text: line}}
	}
	defer func() {
		if recover() != nil { // how chroma's iterators report an error
			spans = []style.Span{{Text: line}}
		}
	}()
	if len(h.open) > maxLexedBytes {
		h.open = h.open[:strings.IndexByte(h.open, '\n')+1]
	}
	text, start := h.open+line, len(h.open)
	next, err := h.lexer.Tokenise(text + probe)
	if h.open = ""; err != nil {
		return []style.Span{{Text: line}}
	}
	at := 0
	for token := range next {
		end, s := at+len(token.Value), tokenStyle(token.Type)
		if from, to := max(at, start), min(end, len(text)); from < to {
			spans = style.Append(spans, style.Span{Text: text[from:to], Style: s})
		}
		if at = end; end > len(text)+1 {
			if token.Type.InCategory(chroma.Comment) || token.Type.InSubCategory(chroma.String) {
				h.open = text + "\n"
			}
			return spans
		}
	}
	return []style.Span{{Text: line}} // the lexer gave up
}

func tokenStyle(t chroma.TokenType) style.Style {
	switch {
	case t.InCategory(chroma.Keyword), t.InSubCategory(chroma.CommentPreproc), t == chroma.OperatorWord:
		return style.Keyword
	case t.InCategory(chroma.Comment), t == chroma.GenericSubheading, t == chroma.GenericPrompt:
		return style.Dim
	case t.InSubCategory(chroma.String):
		return style.Good
	case t.InSubCategory(chroma.Number):
		return style.Accent
	case t == chroma.NameFunction, t == chroma.NameClass, t == chroma.NameBuiltin, t == chroma.NameTag, t == chroma.NameDecorator:
		return style.Name
	case t == chroma.GenericInserted:
		return style.Added
	case t == chroma.GenericDeleted:
		return style.Removed
	}
	return style.Plain
}
