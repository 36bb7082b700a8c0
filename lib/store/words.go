package store

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"

	"agentutils/lib/event"
	"agentutils/lib/plaintext"
)

const maxWordBytes = 32

// searchText returns what a search sees of a message: its text and the values in its calls.
func searchText(m *event.Message) string {
	if len(m.ToolCalls) == 0 && strings.HasPrefix(m.Content, m.Typed) {
		return m.Content
	}
	var text strings.Builder
	text.WriteString(m.Typed + "\n" + m.Content)
	var addValues func(_, value gjson.Result) bool
	depth := 0
	addValues = func(_, value gjson.Result) bool {
		if value.Type != gjson.JSON || depth == 8 { // each level is parsed anew
			text.WriteString("\n" + value.String())
			return true
		}
		depth++
		value.ForEach(addValues)
		depth--
		return true
	}
	for _, call := range m.ToolCalls {
		addValues(gjson.Result{}, gjson.ParseBytes(call.Arguments))
	}
	return text.String()
}

// fold removes the differences that a search ignores: case, accents and width.
func fold(text string) string {
	folded := make([]byte, 0, len(text))
	for i := 0; i < len(text); {
		for ; i < len(text) && text[i] < utf8.RuneSelf; i++ {
			c := text[i]
			if 'A' <= c && c <= 'Z' {
				c += 'a' - 'A'
			}
			folded = append(folded, c)
		}
		start := i
		for i < len(text) && text[i] >= utf8.RuneSelf {
			i++
		}
		if i > start { // normalising is slow, so it gets only what is not ASCII
			folded = append(folded, norm.NFC.String(strings.Map(foldRune, norm.NFKD.String(text[start:i])))...)
		}
	}
	return string(folded)
}

func foldRune(r rune) rune {
	if '\u0300' <= r && r <= '\u036f' {
		return -1
	}
	return unicode.ToLower(unicode.ToUpper(r)) // by way of Σ, ς becomes σ
}

type class int

const (
	separator class = iota
	letter          // of a script that puts spaces between words, or a digit
	unspaced        // of a script that does not
	symbol
)

func isASCIILetter(r rune) bool { return 'a' <= r && r <= 'z' || '0' <= r && r <= '9' }

func classOf(r rune) class {
	switch {
	case isASCIILetter(r):
		return letter
	case r <= ' ':
		return separator
	case r < utf8.RuneSelf:
		return symbol
	case r == 'ー' || r >= 0xe00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar):
		return unspaced
	case unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) && !unicode.Is(unicode.Variation_Selector, r):
		return letter
	case unicode.IsSpace(r):
		return separator
	}
	return symbol
}

// words yields what the index holds of folded text: each run of letters, each
// symbol, and each unspaced character together with the one after it.
func words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for text != "" {
			first, step := utf8.DecodeRuneInString(text)
			kind, end := classOf(first), step
			for kind == letter && end < len(text) && isASCIILetter(rune(text[end])) { // the usual case, quickly
				end++
			}
			for kind == letter || kind == unspaced && end == step {
				next, size := utf8.DecodeRuneInString(text[end:])
				if size == 0 || classOf(next) != kind {
					break
				}
				end += size
			}
			if kind != separator && !yield(plaintext.Head(text[:end], maxWordBytes)) {
				return
			}
			if kind == letter {
				step = end
			}
			text = text[step:]
		}
	}
}
