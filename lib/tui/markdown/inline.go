package markdown

import (
	"strings"
	"sync"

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
			util.Prioritized(parser.NewEmphasisParser(), 3),
			util.Prioritized(extension.NewStrikethroughParser(), 4),
		),
	)
})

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
