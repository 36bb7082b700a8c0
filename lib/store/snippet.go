package store

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"agentutils/lib/plaintext"
)

const snippetLength = 100

// match returns the part of text around the first term, if text has every term.
func (s *search) match(text string) (string, bool) {
	if s.Phrase {
		text = strings.Join(strings.Fields(text), " ")
	}
	folded := fold(text)
	if slices.ContainsFunc(s.terms, func(term string) bool { return !strings.Contains(folded, term) }) || !hasWords(folded, s.lookups) {
		return "", false
	}
	at := unfoldedOffset(text, wordStart(folded, s.terms[0]))
	lead := plaintext.Tail(text[:at], snippetLength/3)
	if len(lead) == at {
		return plaintext.Line(text, snippetLength), true
	}
	if _, whole, ok := strings.Cut(lead, " "); ok {
		lead = whole
	}
	return "…" + plaintext.Line(text[at-len(lead):], snippetLength-1), true
}

// hasWords asks of one text what the index is asked of many.
func hasWords(folded string, wanted []string) bool {
	missing := slices.Clone(wanted)
	for word := range words(folded) {
		missing = slices.DeleteFunc(missing, func(w string) bool { return w == word || len(w) >= prefixBytes && strings.HasPrefix(word, w) })
		if len(missing) == 0 {
			return true
		}
	}
	return false
}

// wordStart returns where term begins a word of folded, or else where it first occurs.
func wordStart(folded, term string) int {
	first := strings.Index(folded, term)
	for at := first; ; {
		if before, _ := utf8.DecodeLastRuneInString(folded[:at]); at == 0 || classOf(before) != letter {
			return at
		}
		next := strings.Index(folded[at+1:], term)
		if next < 0 {
			return first
		}
		at += 1 + next
	}
}

// unfoldedOffset returns about where in text lies an offset of its folded form.
func unfoldedOffset(text string, folded int) int {
	at := 0
	for _, step := range []int{1024, utf8.UTFMax} {
		for at < len(text) {
			piece := cmp.Or(plaintext.Head(text[at:], step), text[at:at+1]) // Head finds no start in binary data
			length := len(fold(piece))
			if length > folded {
				break
			}
			at, folded = at+len(piece), folded-length
		}
	}
	return at
}
