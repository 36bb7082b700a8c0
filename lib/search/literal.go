package search

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// probe finds a literal by scanning for its rarest byte, which the processor does many bytes at a time.
type probe struct {
	literal []byte
	fold    bool // ASCII letters match in either case
	rare    byte
	offset  int // of rare in literal
}

func (p *probe) find(text []byte, from int) int {
	for at := from + p.offset; at < len(text); at++ {
		found := bytes.IndexByte(text[at:], p.rare)
		if found < 0 {
			break
		}
		at += found
		if start := at - p.offset; p.startsWith(text[start:]) {
			return start
		}
	}
	return len(text)
}

// startsWith may be wrong in saying yes, since every line that a probe finds is then matched in earnest.
func (p *probe) startsWith(text []byte) bool {
	const caseBit = 'a' ^ 'A'
	if len(text) < len(p.literal) {
		return false
	}
	for i, b := range p.literal {
		if differs := text[i] ^ b; differs != 0 && (differs != caseBit || !p.fold) {
			return false
		}
	}
	return true
}

// frequency guesses a byte's share of source code.
func frequency(b byte) float64 {
	const commonFirst = " e\tt0r,insao1xlcu./dp)(f2m\"_gh=:bvAS3yTR46E8I5CPM}{DOLNw-97kFVB*U[]GX'HW\\z;<>&K+q!Yj|%Z`Q#J$@^?~"
	rank := strings.IndexByte(commonFirst, b)
	if rank < 0 {
		return 0.0005
	}
	return 0.1 / (1 + float64(rank*rank)/40)
}

// cost estimates the time that probes take, where 1 is that of the dfa on all of the text.
func cost(probes []probe) float64 {
	const perScan, perStop, perLine = 0.02, 8, 60
	if probes == nil {
		return 1
	}
	total := 0.0
	for _, p := range probes {
		hits := frequency(p.rare)
		for range min(len(p.literal)-1, 8) {
			hits /= 3 // in real text the next character is far from random
		}
		total += perScan + perStop*frequency(p.rare) + perLine*hits
	}
	return total
}

func cheaper(a, b []probe) []probe {
	if cost(b) < cost(a) {
		return b
	}
	return a
}

// required returns probes of which one is in every line that matches, or nil if there are none worth using.
func required(re *syntax.Regexp) (best []probe) {
	switch re.Op {
	case syntax.OpLiteral:
		return literalProbes(re.Rune, re.Flags&syntax.FoldCase != 0)
	case syntax.OpCapture, syntax.OpPlus:
		return required(re.Sub[0])
	case syntax.OpConcat:
		for _, part := range re.Sub {
			best = cheaper(best, required(part))
		}
	case syntax.OpAlternate:
		for _, choice := range re.Sub {
			probes := required(choice)
			if probes == nil {
				return nil
			}
			best = append(best, probes...)
		}
	}
	return cheaper(nil, best)
}

// literalProbes leaves out the characters that have no one spelling: U+FFFD,
// which matches any bad byte, and when folding, letters beyond ASCII.
func literalProbes(runes []rune, fold bool) (best []probe) {
	unspellable := func(r rune) bool {
		return r == utf8.RuneError || fold && r >= utf8.RuneSelf && unicode.SimpleFold(r) != r
	}
	for run := range strings.FieldsFuncSeq(string(runes), unspellable) {
		for offset := range min(len(run), 64) {
			best = cheaper(best, probesAt(run, offset, fold))
		}
	}
	return best
}

func probesAt(literal string, offset int, fold bool) []probe {
	first := probe{literal: []byte(literal), fold: fold, rare: literal[offset], offset: offset}
	probes := []probe{first}
	if !fold {
		return probes
	}
	if lower := first.rare | ('a' ^ 'A'); 'a' <= lower && lower <= 'z' {
		first.rare ^= 'a' ^ 'A'
		probes = append(probes, first)
	}
	// Two ASCII letters have a third case: the Kelvin sign and the long s.
	for _, third := range [][2]string{{"kK", "\u212a"}, {"sS", "\u017f"}} {
		if strings.ContainsAny(literal, third[0]) {
			probes = append(probes, probe{literal: []byte(third[1]), rare: third[1][0]})
		}
	}
	return probes
}

func withoutRepeats(probes []probe) (unique []probe) {
	for _, p := range probes {
		if !slices.ContainsFunc(unique, func(q probe) bool {
			return p.rare == q.rare && p.fold == q.fold && bytes.Equal(p.literal, q.literal)
		}) {
			unique = append(unique, p)
		}
	}
	return unique
}
