package search

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// dfa matches lines at one table look-up a byte, many times faster than package
// regexp. It builds its states as the text needs them, so it is not for concurrent use.
type dfa struct {
	program *syntax.Prog
	// table has a row for each state, and a state is the offset of its row.
	// Carriage returns and bytes beyond ASCII stay unknown, and so take the slow way.
	table  []uint32
	wide   map[wideStep]uint32
	states []dfaState
	known  map[string]uint32
}

// dfaState is a set of places in the program, and the kind of character that led there.
type dfaState struct {
	threads  []uint32
	previous rune // -1 at the start of a line, else 'a' or ' '
}

type wideStep struct {
	from uint32
	on   rune
}

const (
	rowSize = 256

	unknown   uint32 = 0
	matched   uint32 = 1
	lineStart uint32 = rowSize

	// Past these the states are dropped and built again, which bounds memory.
	maxStates    = 2000
	maxWideSteps = 100_000
)

func newDFA(program *syntax.Prog) *dfa {
	d := &dfa{program: program}
	d.reset()
	return d
}

func (d *dfa) reset() {
	d.table = append(d.table[:0], make([]uint32, rowSize)...)
	d.wide, d.known, d.states = map[wideStep]uint32{}, map[string]uint32{}, make([]dfaState, 1)
	d.intern(dfaState{previous: -1})
}

// find returns the offset at which the first match ends, or -1. The text is whole lines, each with its newline.
func (d *dfa) find(text []byte) int {
	state := lineStart
	for i := 0; ; {
		var skipped int
		state, skipped = follow(d.table, state, text[i:])
		if i += skipped; i == len(text) {
			return -1
		}
		r, size := utf8.DecodeRune(text[i:])
		if r == '\r' && text[i+1] == '\n' {
			r, size = '\n', 2
		}
		if state = d.step(state, r); state == matched {
			return i
		}
		i += size
	}
}

// follow goes through text for as long as the table knows the way and nothing matches.
func follow(table []uint32, state uint32, text []byte) (uint32, int) {
	for i, b := range text {
		next := table[int(state)+int(b)]
		if next <= matched {
			return state, i
		}
		state = next
	}
	return state, len(text)
}

func (d *dfa) step(from uint32, r rune) uint32 {
	inTable := r < utf8.RuneSelf && r != '\r'
	var to uint32
	if inTable {
		to = d.table[from+uint32(r)]
	} else {
		to = d.wide[wideStep{from, r}]
	}
	if to != unknown {
		return to
	}
	state := d.states[from/rowSize]
	if len(d.states) > maxStates || len(d.wide) > maxWideSteps {
		d.reset()
		from = d.intern(state)
	}
	to = d.advance(state, r)
	if inTable {
		d.table[from+uint32(r)] = to
	} else {
		d.wide[wideStep{from, r}] = to
	}
	return to
}

// advance works out where a character leads. A match shows one character late, when \b and $ can be judged.
func (d *dfa) advance(from dfaState, r rune) uint32 {
	context := syntax.EmptyOpContext(from.previous, r)
	if r == '\n' {
		context = syntax.EmptyOpContext(from.previous, -1)
	}
	to := dfaState{previous: ' '}
	if syntax.IsWordChar(r) {
		to.previous = 'a'
	}
	visited := make([]bool, len(d.program.Inst))
	pending := append(slices.Clone(from.threads), uint32(d.program.Start))
	for len(pending) > 0 {
		pc := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if visited[pc] {
			continue
		}
		visited[pc] = true
		switch inst := &d.program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return matched
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, inst.Out, inst.Arg)
		case syntax.InstNop, syntax.InstCapture:
			pending = append(pending, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^context == 0 {
				pending = append(pending, inst.Out)
			}
		default:
			if inst.MatchRune(r) {
				to.threads = append(to.threads, inst.Out)
			}
		}
	}
	if r == '\n' {
		return lineStart
	}
	slices.Sort(to.threads)
	to.threads = slices.Compact(to.threads)
	return d.intern(to)
}

func (d *dfa) intern(state dfaState) uint32 {
	key := []byte{byte(state.previous)}
	for _, pc := range state.threads {
		key = binary.AppendUvarint(key, uint64(pc))
	}
	row, ok := d.known[string(key)]
	if !ok {
		row = uint32(len(d.table))
		d.known[string(key)] = row
		d.states = append(d.states, state)
		d.table = append(d.table, make([]uint32, rowSize)...)
	}
	return row
}
