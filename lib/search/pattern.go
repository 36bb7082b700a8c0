package search

import (
	"bytes"
	"errors"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// maxInstructions bounds the work of one step of the dfa.
const maxInstructions = 20_000

// Pattern is a regular expression in Go's syntax that is matched against one line at a time.
type Pattern struct {
	program *syntax.Prog
	probes  []probe
	ascii   bool // it names no other character, so the encoding of a file hardly matters
}

// Compile parses an expression.
func Compile(expression string) (*Pattern, error) {
	re, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil, err
	}
	re = re.Simplify()
	if needsNewline(re) {
		return nil, errors.New("a match cannot span lines")
	}
	program, err := syntax.Compile(re)
	if err != nil {
		return nil, err
	}
	if len(program.Inst) > maxInstructions {
		return nil, errors.New("the expression is too large")
	}
	ascii := utf8.RuneCountInString(expression) == len(expression)
	return &Pattern{program: program, probes: withoutRepeats(required(re)), ascii: ascii}, nil
}

func needsNewline(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral:
		return slices.Contains(re.Rune, '\n')
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return slices.ContainsFunc(re.Sub, needsNewline)
	}
	return false
}

// matcher is one goroutine's use of a Pattern.
type matcher struct {
	dfa    *dfa
	probes []probe
	next   []int // where each probe is next found in the current text
}

func (p *Pattern) matcher() *matcher {
	return &matcher{dfa: newDFA(p.program), probes: p.probes, next: make([]int, len(p.probes))}
}

// start begins a new text.
func (m *matcher) start() {
	for i := range m.next {
		m.next[i] = -1
	}
}

// find returns where the first match in the lines from an offset on ends, or -1.
func (m *matcher) find(text []byte, from int) int {
	for from < len(text) {
		end := len(text)
		if m.probes != nil {
			candidate := m.candidate(text, from)
			if candidate == len(text) {
				break
			}
			from, end = lineAround(text, candidate)
		}
		if at := m.dfa.find(text[from:end]); at >= 0 {
			return from + at
		}
		from = end
	}
	return -1
}

func (m *matcher) candidate(text []byte, from int) int {
	for i := range m.probes {
		if m.next[i] < from {
			m.next[i] = m.probes[i].find(text, from)
		}
	}
	return slices.Min(m.next)
}

// lineAround returns the bounds of the line that holds an offset, with its newline.
func lineAround(text []byte, at int) (start, end int) {
	return bytes.LastIndexByte(text[:at], '\n') + 1, at + bytes.IndexByte(text[at:], '\n') + 1
}
