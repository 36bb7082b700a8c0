package markdown

import (
	"bytes"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	extended "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
	"github.com/yuin/goldmark/v2/util"

	"agentutils/lib/tui/style"
)

// maxInlineBytes is the longest line that is parsed, as some take quadratic time. Longer ones are shown as written.
const maxInlineBytes = 8 << 10

// inlineParser knows no HTML, so that List<T> stays as written.
var inlineParser = sync.OnceValue(func() parser.Parser {
	return parser.New(
		parser.WithDefaultParsers(false),
		parser.WithBlockParsers(util.Prioritized(parser.NewParagraphParser(), 1)),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 1),
			util.Prioritized(parser.NewLinkParser(), 2),
			util.Prioritized[parser.InlineParser](emphasis{parser.NewEmphasisParser()}, 3),
		),
		parser.WithExtensions(extension.NewStrikethroughParser()),
	)
})

// emphasis leaves alone the signs in 2*3*4, x**2, __init__.py and src/**/*.go, which CommonMark would swallow.
type emphasis struct{ parser.InlineParser }

func (e emphasis) Parse(parent ast.Node, block text.Reader, context parser.Context) ast.Node {
	line, segment := block.PeekLine()
	after := bytes.TrimLeft(line, string(line[:1]))
	signs, before := len(line)-len(after), block.PrecedingCharacter()
	inWord := isAlphanumeric(before) && len(after) > 0 && util.IsAlphaNumeric(after[0])
	if inWord || line[0] == '_' && signs > 1 || line[0] == '*' && isWildcard(before, signs, after) {
		signs = len(line) - len(bytes.TrimLeft(line, "*_")) // with the _ of *_test.go
		block.Advance(signs)
		return ast.NewText(text.NewSingleLineValueFromSegment(segment.WithStop(segment.Start+signs), block.Decoder()))
	}
	return e.InlineParser.Parse(parent, block, context)
}

func isAlphanumeric(r rune) bool { return r < utf8.RuneSelf && util.IsAlphaNumeric(byte(r)) }

// isWildcard reports whether some stars look like part of a file pattern. Those of **/help** and **src/** do not.
func isWildcard(before rune, stars int, after []byte) bool {
	next, size := utf8.DecodeRune(after)
	if stars > 1 {
		return before == '/' && next == '/'
	}
	return strings.ContainsAny(string([]rune{before, next}), "/_") || next == '.' && len(after) > size && util.IsAlphaNumeric(after[size])
}

// keepBackslashes lets a backslash escape only a sign of emphasis or code. Others are more often those of \d+\.\d+ or C:\.config.
var keepBackslashes = strings.NewReplacer(`\*`, `\*`, `\_`, `\_`, `\~`, `\~`, "\\`", "\\`", `\`, `\\`)

// decode resolves escapes and entities.
func decode(written string) string {
	return text.NewSingleLineValueFromString(keepBackslashes.Replace(written), text.NewDecoder()).Value(nil)
}

// inline styles the emphasis, code and links of one line.
func inline(line string, base style.Style) []style.Span {
	if len(line) > maxInlineBytes || !strings.ContainsAny(line, "*_`[~&") {
		return []style.Span{{Text: line, Style: base}}
	}
	source := []byte(line)
	return appendChildren(nil, inlineParser().Parse(source), source, base)
}

func appendChildren(spans []style.Span, parent ast.Node, source []byte, s style.Style) []style.Span {
	for child := range parent.Children() {
		switch node := child.(type) {
		case *ast.Text:
			spans = append(spans, style.Span{Text: decode(node.Value.Str(source)), Style: s})
		case *ast.CodeSpan:
			spans = append(spans, codeSpan(node.Value.Str(source), s))
		case *ast.Emphasis:
			spans = appendChildren(spans, node, source, s|style.Italic)
		case *ast.Strong:
			spans = appendChildren(spans, node, source, s|style.Bold)
		case *extended.Strikethrough:
			spans = appendChildren(spans, node, source, s|style.Strike)
		case *ast.Link:
			spans = appendLink(spans, node, node.Destination.Str(source), source, s)
		case *ast.Image:
			spans = appendLink(spans, node, node.Destination.Str(source), source, s)
		default:
			spans = appendChildren(spans, node, source, s)
		}
	}
	return spans
}

// codeSpan keeps the backticks where there is no colour to take their place.
func codeSpan(code string, s style.Style) style.Span {
	if style.Current().AccentColour != "" {
		return style.Span{Text: code, Style: s.In(style.Accent)}
	}
	return style.Span{Text: "`" + code + "`", Style: s}
}

// appendLink always shows where a link leads. One that is joined to a word is code, such as Max[int](a).
func appendLink(spans []style.Span, link ast.Node, destination string, source []byte, s style.Style) []style.Span {
	if word, ok := link.PreviousSibling().(*ast.Text); ok {
		if last, _ := word.LastRune(source); isAlphanumeric(last) && link.Kind() == ast.KindLink {
			spans = appendChildren(append(spans, style.Span{Text: "[", Style: s}), link, source, s)
			return append(spans, style.Span{Text: "](" + destination + ")", Style: s})
		}
	}
	label := appendChildren(nil, link, source, s|style.Underline)
	spans = append(spans, label...)
	if len(label) == 1 && label[0].Text == destination {
		return spans
	}
	return append(spans, style.Span{Text: " (" + destination + ")", Style: style.Dim})
}
