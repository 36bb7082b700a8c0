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

// emphasis leaves alone the signs in 2*3*4, x**2, __init__.py and src/**/*.go, which CommonMark would swallow.
type emphasis struct{ parser.InlineParser }

func (e emphasis) Parse(parent ast.Node, block text.Reader, context parser.Context) ast.Node {
	line, segment := block.PeekLine()
	after := bytes.TrimLeft(line, string(line[:1]))
	signs, before := len(line)-len(after), block.PrecendingCharacter()
	inWord := isAlphanumeric(before) && len(after) > 0 && util.IsAlphaNumeric(after[0])
	if inWord || line[0] == '_' && signs > 1 || line[0] == '*' && isWildcard(before, signs, after) {
		signs = len(line) - len(bytes.TrimLeft(line, "*_")) // with the _ of *_test.go
		block.Advance(signs)
		return ast.NewTextSegment(segment.WithStop(segment.Start + signs))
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

// unescape drops a backslash only before a sign of emphasis or code. Others are more often those of \d+\.\d+ or C:\.config.
var unescape = strings.NewReplacer(`\*`, "*", `\_`, "_", `\~`, "~", "\\`", "`")

// inline styles the emphasis, code and links of one line.
func inline(line string, base style.Style) []style.Span {
	if len(line) > maxInlineBytes || !strings.ContainsAny(line, "*_`[~&") {
		return []style.Span{{Text: line, Style: base}}
	}
	source := []byte(line)
	return appendChildren(nil, inlineParser().Parse(text.NewReader(source)), source, base)
}

func appendChildren(spans []style.Span, parent ast.Node, source []byte, s style.Style) []style.Span {
	for child := parent.FirstChild(); child != nil; child = child.NextSibling() {
		switch node := child.(type) {
		case *ast.Text:
			value := string(node.Value(source))
			if !node.IsRaw() {
				value = unescape.Replace(string(util.ResolveEntityNames(util.ResolveNumericReferences(node.Value(source)))))
			}
			spans = append(spans, style.Span{Text: value, Style: s})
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

// appendLink always shows where a link leads. One that is joined to a word is code, such as Max[int](a).
func appendLink(spans []style.Span, link ast.Node, destination string, source []byte, s style.Style) []style.Span {
	if word, ok := link.PreviousSibling().(*ast.Text); ok {
		if last, _ := utf8.DecodeLastRune(word.Value(source)); isAlphanumeric(last) && link.Kind() == ast.KindLink {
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
