package tool

import (
	"cmp"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// rewrite returns what stands in a match's place when old, which differs from it at most in
// whitespace, becomes replacement. Both have Unix line endings. Lines that the edit leaves alone
// keep the file's bytes, and the others take the indentation and endings of those around them.
func rewrite(text string, match span, old, replacement string) string {
	fileLines := strings.SplitAfter(text[match.start:match.end], "\n")
	oldLines, newLines := strings.Split(old, "\n"), strings.Split(replacement, "\n")
	r := rewriter{exact: unixLines(text[match.start:match.end]) == old, ending: endingAt(text, match.start)}
	r.midLine = match.start > 0 && text[match.start-1] != '\n'
	r.pair(oldLines, fileLines)

	done := 0
	for _, diff := range append(lcs.DiffLines(oldLines, newLines), lcs.Diff{Start: len(oldLines), End: len(oldLines)}) {
		for ; done < diff.Start; done++ {
			r.keep(done, oldLines[done])
		}
		for i, line := range newLines[diff.ReplStart:diff.ReplEnd] {
			r.put(line, min(diff.Start+i, max(diff.End-1, 0)), oldLines)
		}
		done = diff.End
	}
	return strings.TrimSuffix(r.out.String(), r.ending)
}

type rewriter struct {
	exact   bool
	midLine bool     // the match starts inside a line, so its first line has no indentation to speak of
	twins   []string // for each line of old, the same line in the file, or "" if they are broken differently
	indents []indentPair
	ending  string // of the line last written
	out     strings.Builder
}

// indentPair is the indentation of one line as the model wrote it and as the file has it.
type indentPair struct{ quoted, real string }

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

func (r *rewriter) pair(oldLines, fileLines []string) {
	if r.twins = fileLines; r.exact {
		return
	}
	r.twins = make([]string, len(oldLines))
	// The lines are paired by where they start among the characters that are not whitespace.
	next, oldAt, fileAt := 0, 0, 0
	for i, line := range oldLines {
		solid := solidLength(line)
		for next < len(fileLines) && (fileAt < oldAt || solid > 0 && solidLength(fileLines[next]) == 0) {
			fileAt += solidLength(fileLines[next])
			next++
		}
		if next < len(fileLines) && fileAt == oldAt {
			if solid > 0 && (i > 0 || !r.midLine) {
				r.learn(indentPair{indentOf(line), indentOf(fileLines[next])})
			}
			if solidLength(fileLines[next]) == solid {
				r.twins[i] = fileLines[next]
				fileAt += solid
				next++
			}
		}
		oldAt += solid
	}
}

func solidLength(line string) (length int) {
	for word := range strings.FieldsSeq(line) {
		length += len(word)
	}
	return length
}

// learn keeps the latest pair for each quoted indentation.
func (r *rewriter) learn(pair indentPair) {
	for i := range r.indents {
		if r.indents[i].quoted == pair.quoted {
			r.indents[i] = pair
			return
		}
	}
	r.indents = append(r.indents, pair)
}

func (r *rewriter) write(body string, at int) {
	_, ending := cutEnding(r.twins[at])
	r.ending = cmp.Or(ending, r.ending)
	r.out.WriteString(body + r.ending)
}

// keep writes the line of old at an index.
func (r *rewriter) keep(at int, line string) {
	if r.twins[at] == "" {
		r.write(r.reindent(line), at)
		return
	}
	body, _ := cutEnding(r.twins[at])
	r.write(body, at)
}

// put writes a new line that stands in for, or follows, the line of old at an index.
func (r *rewriter) put(line string, at int, oldLines []string) {
	if !r.exact && solidLength(r.twins[at]) > 0 && (at > 0 || !r.midLine) {
		r.learn(indentPair{indentOf(oldLines[at]), indentOf(r.twins[at])})
	}
	r.write(r.reindent(line), at)
}

// reindent turns a line's indentation into the file's, going by the nearest one that is known.
func (r *rewriter) reindent(line string) string {
	quoted := indentOf(line)
	if len(r.indents) == 0 || line == "" || r.midLine && r.out.Len() == 0 {
		return line
	}
	nearest, other := r.indents[0], indentPair{}
	for _, pair := range r.indents[1:] {
		if distance(pair.quoted, quoted) < distance(nearest.quoted, quoted) || pair.quoted == quoted {
			nearest, pair = pair, nearest
		}
		if other == (indentPair{}) || len(pair.quoted) > len(other.quoted) {
			other = pair
		}
	}
	if nearest.quoted == quoted {
		return nearest.real + line[len(quoted):]
	}
	fill := cmp.Or(nearest.real, other.real, quoted, " ")[:1]
	// A level is so many characters as quoted, and so many in the file.
	quotedStep, realStep := distance(nearest.quoted, other.quoted), distance(nearest.real, other.real)
	if len(r.indents) == 1 && strings.HasPrefix(cmp.Or(nearest.quoted, quoted), fill) {
		quotedStep, realStep = 1, 1
	} else if quotedStep == 0 || realStep == 0 {
		quotedStep, realStep = usualStep(quoted), usualStep(fill)
	}
	width := len(nearest.real) + roundedDivision((len(quoted)-len(nearest.quoted))*realStep, quotedStep)
	return strings.Repeat(fill, max(0, width)) + line[len(quoted):]
}

func distance(a, b string) int { return max(len(a)-len(b), len(b)-len(a)) }

func usualStep(indentation string) int {
	if strings.HasPrefix(indentation, "\t") {
		return 1
	}
	return 4
}

// roundedDivision rounds away from zero, so a deeper line is never level with its neighbour.
func roundedDivision(a, b int) int {
	if a < 0 {
		return -((-a + b - 1) / b)
	}
	return (a + b - 1) / b
}
