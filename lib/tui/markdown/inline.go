package markdown

import (
	"bytes"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	extended "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"agentutils/lib/tui/style"
)

// maxInlineBytes is the longest line that is parsed, as some take quadratic time. Longer ones are shown as written.
const maxInlineBytes = 8 << 10

// inlineParser knows no HTML, so that List<T> stays as written.
var inlineParser = sync.OnceValue(func() parser.Parser {
	return parser.NewParser(
		parser.WithBlockParsers(util.Prioritized(parser.NewParagraphParser(), 1)),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 1),
			util.Prioritized(parser.NewLinkParser(), 2),
			util.Prioritized(emphasis{parser.NewEmphasisParser()}, 3),
			util.Prioritized(extension.NewStrikethroughParser(), 4),
		),
	)
})

// emphasis leaves alone the signs in 2*3*4, x**2 and __init__.py, which CommonMark would swallow.
type emphasis struct{ parser.InlineParser }

func (e emphasis) Parse(parent ast.Node, block text.Reader, context parser.Context) ast.Node {
	line, segment := block.PeekLine()
	after := bytes.TrimLeft(line, string(line[:1]))
	signs, before := len(line)-len(after), block.PrecendingCharacter()
	inWord := before < utf8.RuneSelf && util.IsAlphaNumeric(byte(before)) && len(after) > 0 && util.IsAlphaNumeric(after[0])
	if inWord || line[0] == '_' && signs > 1 {
		block.Advance(signs)
		return ast.NewTextSegment(segment.WithStop(segment.Start + signs))
	}
	return e.InlineParser.Parse(parent, block, context)
}

// inline styles the emphasis, code and links of one line.
func inline(line string, base style.Style) []style.Span {
	if len(line) > maxInlineBytes || !strings.ContainsAny(line, "*_`[~\\&") {
		return []style.Span{{Text: line, Style: base}}
	}
	source := []byte(line)
	return appendChildren(nil, inlineParser().Parse(text.NewReader(source)), source, base)
}

func appendChildren(spans []style.Span, parent ast.Node, source []byte, s style.Style) []style.Span {
	for child := parent.FirstChild(); child != nil; child = child.NextSibling() {
		switch node := child.(type) {
		case *ast.Text:
			value := node.Value(source)
			if !node.IsRaw() {
				value = util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations(value)))
			}
			spans = append(spans, style.Span{Text: string(value), Style: s})
		case *ast.CodeSpan:
			spans = appendCode(spans, node, source, s)
		case *ast.Emphasis:
			spans = appendChildren(spans, node, source, s|[...]style.Style{1: style.Italic, 2: style.Bold}[node.Level])
		case *extended.Strikethrough:
			spans = appendChildren(spans, node, source, s|style.Strike)
		case *ast.Link:
			spans = appendLink(spans, node, string(node.Destination), source, s)
		case *ast.Image:
			spans = appendLink(spans, node, string(node.Destination), source, s)
		default:
			spans = appendChildren(spans, node, source, s)
		}
	}
	return spans
}

// appendCode keeps the backticks where there is no colour to take their place.
func appendCode(spans []style.Span, code ast.Node, source []byte, s style.Style) []style.Span {
	if style.Current().AccentColour != "" {
		return appendChildren(spans, code, source, s.In(style.Accent))
	}
	tick := style.Span{Text: "`", Style: s}
	return append(appendChildren(append(spans, tick), code, source, s), tick)
}

// appendLink always shows where a link leads.
func appendLink(spans []style.Span, link ast.Node, destination string, source []byte, s style.Style) []style.Span {
	label := appendChildren(nil, link, source, s|style.Underline)
	spans = append(spans, label...)
	if len(label) == 1 && label[0].Text == destination {
		return spans
	}
	return append(spans, style.Span{Text: " (" + destination + ")", Style: style.Dim})
}
