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
	oldLines, newLines := strings.Split(old, "\n"), strings.Split(replacement, "\n")
	r := rewriter{ending: endingAt(text, match.start), midLine: match.start > 0 && text[match.start-1] != '\n'}
	r.pair(oldLines, strings.SplitAfter(text[match.start:match.end], "\n"))
	done := 0
	for _, diff := range lcs.DiffLines(oldLines, newLines) {
		r.keep(r.lines[done:diff.Start])
		if diff.Start < diff.End {
			r.out.WriteString(r.lines[diff.Start].blanksBefore)
		}
		for i, line := range newLines[diff.ReplStart:diff.ReplEnd] {
			r.put(line, r.lines[min(diff.Start+i, max(diff.End-1, 0))])
		}
		done = diff.End
	}
	r.keep(r.lines[done:])
	return strings.TrimSuffix(r.out.String(), r.ending)
}

type rewriter struct {
	midLine bool // the match starts inside a line, so its first line has no indentation to speak of
	lines   []quotedLine
	indents indentation
	ending  string // of the line last written
	out     strings.Builder
}

// quotedLine is a line of old, and what the file has for it.
type quotedLine struct {
	text         string
	twin         *string     // the same line in the file, if that is broken in the same places
	indent       *indentPair // if a line of the file starts where this one does
	blanksBefore string      // blank lines of the file that were not quoted
	invented     bool        // a blank line that the file does not have
}

// pair finds the lines that start at the same place among the characters that are not whitespace.
func (r *rewriter) pair(oldLines, fileLines []string) {
	r.lines = make([]quotedLine, len(oldLines))
	ahead := 0 // how many of those characters old is ahead of the file
	for i, text := range oldLines {
		line, solid := quotedLine{text: text}, solidLength(text)
		for ; ahead > 0 && len(fileLines) > 0; fileLines = fileLines[1:] {
			ahead -= solidLength(fileLines[0])
		}
		blanks := 0
		for ahead == 0 && solid > 0 && blanks < len(fileLines) && solidLength(fileLines[blanks]) == 0 {
			blanks++
		}
		line.blanksBefore, fileLines = strings.Join(fileLines[:blanks], ""), fileLines[blanks:]
		if ahead == 0 && solid > 0 && len(fileLines) > 0 && (i > 0 || !r.midLine) {
			line.indent = &indentPair{indentOf(text), indentOf(fileLines[0])}
			r.indents.learn(*line.indent)
		}
		if ahead == 0 && len(fileLines) > 0 && solidLength(fileLines[0]) == solid {
			line.twin, fileLines = &fileLines[0], fileLines[1:]
		} else {
			line.invented = solid == 0
			ahead += solid
		}
		r.lines[i] = line
	}
}

func solidLength(line string) (length int) {
	for word := range strings.FieldsSeq(line) {
		length += len(word)
	}
	return length
}

func (r *rewriter) keep(lines []quotedLine) {
	for _, line := range lines {
		r.out.WriteString(line.blanksBefore)
		if line.twin != nil {
			body, _ := cutEnding(*line.twin)
			r.write(body, line)
		} else if !line.invented {
			r.put(line.text, line)
		}
	}
}

// put writes a new line that stands in for, or follows, a line of old.
func (r *rewriter) put(text string, near quotedLine) {
	if near.indent != nil {
		r.indents.learn(*near.indent)
	}
	if text != "" && (!r.midLine || r.out.Len() > 0) {
		text = r.indents.translate(indentOf(text)) + text[len(indentOf(text)):]
	}
	r.write(text, near)
}

func (r *rewriter) write(body string, near quotedLine) {
	if near.twin != nil {
		_, ending := cutEnding(*near.twin)
		r.ending = cmp.Or(ending, r.ending)
	}
	r.out.WriteString(body + r.ending)
}
