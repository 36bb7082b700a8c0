package tool

import (
	"cmp"
	"slices"
	"strings"
)

// indentPair is the indentation of one line as the model quoted it and as the file has it.
type indentPair struct{ quoted, real string }

// indentation translates from the way that the model indents to the way that the file does.
type indentation struct {
	pairs   []indentPair
	differs bool
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// learn keeps the latest pair for each quoted indentation.
func (in *indentation) learn(pair indentPair) {
	in.differs = in.differs || pair.quoted != pair.real
	in.pairs = append(slices.DeleteFunc(in.pairs, func(p indentPair) bool { return p.quoted == pair.quoted }), pair)
}

// translate works out an indentation that was not quoted from the two nearest that were.
func (in *indentation) translate(quoted string) string {
	if !in.differs {
		return quoted
	}
	if known := slices.IndexFunc(in.pairs, func(p indentPair) bool { return p.quoted == quoted }); known >= 0 {
		return in.pairs[known].real
	}
	slices.SortStableFunc(in.pairs, func(a, b indentPair) int { return distance(a.quoted, quoted) - distance(b.quoted, quoted) })
	nearest, other := in.pairs[0], indentPair{}
	if len(in.pairs) > 1 {
		other = in.pairs[1]
	}
	fill := cmp.Or(nearest.real, other.real, quoted, " ")[:1]
	// So many characters as quoted are so many in the file.
	quotedStep, realStep := distance(nearest.quoted, other.quoted), distance(nearest.real, other.real)
	if len(in.pairs) == 1 && strings.HasPrefix(cmp.Or(nearest.quoted, quoted), fill) {
		quotedStep, realStep = 1, 1
	} else if quotedStep == 0 || realStep == 0 {
		quotedStep, realStep = usualStep(quoted), usualStep(fill)
	}
	// Rounding up keeps a line that was quoted deeper from ending up level with its neighbour.
	change := (distance(quoted, nearest.quoted)*realStep + quotedStep - 1) / quotedStep
	if len(quoted) < len(nearest.quoted) {
		change = -change
	}
	return strings.Repeat(fill, max(0, len(nearest.real)+change))
}

func distance(a, b string) int { return max(len(a)-len(b), len(b)-len(a)) }

func usualStep(indent string) int {
	if strings.HasPrefix(indent, "\t") {
		return 1
	}
	return 4
}
