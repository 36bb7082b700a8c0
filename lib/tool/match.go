package tool

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// enoughMatches is where a search for a unique match gives up counting.
const enoughMatches = 20

// occurrences finds part in text. To tell whether a match is unique, overlapping ones count too.
func occurrences(text, part string, overlapping bool) (found []span) {
	for from := 0; !overlapping || len(found) < enoughMatches; {
		at := strings.Index(text[from:], part)
		if at < 0 {
			break
		}
		found = append(found, span{from + at, from + at + len(part)})
		if from += at + 1; !overlapping {
			from += len(part) - 1
		}
	}
	return found
}

// findExact finds old in text as the model is shown it, with Unix line endings.
func findExact(text, old string, overlapping bool) []span {
	if !strings.ContainsAny(old, "\r\n") { // line endings cannot matter, which saves a copy of the text
		return occurrences(text, old, overlapping)
	}
	shown := unixLines(text)
	matches := occurrences(shown, old, overlapping)
	if len(shown) == len(text) {
		return matches
	}
	starts, ends := lineEndingCursor{text: text}, lineEndingCursor{text: text}
	for i, match := range matches {
		matches[i] = span{starts.seek(match.start), ends.seek(match.end)}
	}
	return matches
}

// lineEndingCursor turns rising offsets in unixLines(text) into offsets in text.
type lineEndingCursor struct {
	text       string
	real, unix int
}

func (c *lineEndingCursor) seek(offset int) int {
	for ; c.unix < offset; c.unix++ {
		if strings.HasPrefix(c.text[c.real:], "\r\n") {
			c.real++
		}
		c.real++
	}
	return c.real
}

func isWord(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func isOperator(r rune) bool { return strings.ContainsRune("+-*/<>=&|!", r) }

// squeezer yields the characters of text that are not whitespace, each with its offset, and a
// space where whitespace keeps two words or two operators apart: "a b" is not "ab", nor "- -" "--".
func squeezer(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		previous, gap := ' ', false
		for offset, r := range text {
			if unicode.IsSpace(r) {
				gap = true
				continue
			}
			if gap && (isWord(previous) && isWord(r) || isOperator(previous) && isOperator(r)) && !yield(offset, " ") {
				return
			}
			if _, size := utf8.DecodeRuneInString(text[offset:]); !yield(offset, text[offset:offset+size]) {
				return
			}
			previous, gap = r, false
		}
	}
}

func squeeze(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, part := range squeezer(text) {
		out.WriteString(part)
	}
	return out.String()
}

// unsqueeze turns a span of squeeze(text) into one of text.
func unsqueeze(text string, squeezed span) (s span) {
	length := 0
	for offset, part := range squeezer(text) {
		if length == squeezed.start {
			s.start = offset
		}
		if length += len(part); length >= squeezed.end {
			s.end = offset + len(part)
			break
		}
	}
	return s
}

// findLoose finds the places that differ from old only in whitespace.
func findLoose(text, old string) (matches []span) {
	part := squeeze(old)
	if part == "" {
		return nil
	}
	candidates := occurrences(squeeze(text), part, true)
	for _, squeezed := range candidates {
		match, ok := widen(text, unsqueeze(text, squeezed), old)
		if ok || len(candidates) == enoughMatches { // with so many, uniqueness is not known
			matches = append(matches, match)
		}
	}
	return matches
}

// widen adds the whitespace that old has at its ends to a match of its other
// characters. It fails if the match splits a word, or lacks a line break that old has there.
func widen(text string, match span, old string) (span, bool) {
	lead := old[:len(old)-len(strings.TrimLeftFunc(old, unicode.IsSpace))]
	trail := old[len(strings.TrimRightFunc(old, unicode.IsSpace)):]
	if splitsWord(text, match.start) || splitsWord(text, match.end) {
		return match, false
	}
	before := text[len(strings.TrimRightFunc(text[:match.start], unicode.IsSpace)):match.start]
	after := text[match.end : len(text)-len(strings.TrimLeftFunc(text[match.end:], unicode.IsSpace))]
	if strings.Contains(lead, "\n") && !strings.Contains(before, "\n") && len(before) < match.start ||
		strings.Contains(trail, "\n") && !strings.Contains(after, "\n") && match.end+len(after) < len(text) {
		return match, false
	}
	// Indentation belongs to the match of a line's start even if old left it out, unless old is only part of a line.
	startsLine := strings.Contains(before, "\n") || len(before) == match.start
	if lead != "" || startsLine && strings.Contains(old, "\n") {
		match.start -= len(lastLines(before, strings.Count(lead, "\n")))
	}
	if trail != "" {
		match.end += len(firstLines(after, trail))
	}
	return match, true
}

func splitsWord(text string, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at:])
	return isWord(before) && isWord(after)
}

// lastLines returns the end of space that holds up to so many line endings.
func lastLines(space string, endings int) string {
	lines := strings.SplitAfter(space, "\n")
	first := max(0, len(lines)-1-endings)
	if first == len(lines)-1 {
		return lines[first]
	}
	_, ending := cutEnding(lines[first])
	return ending + strings.Join(lines[first+1:], "")
}

// firstLines returns the start of space that has the shape of like: as many line endings, then indentation or none.
func firstLines(space, like string) string {
	lines, endings := strings.SplitAfter(space, "\n"), strings.Count(like, "\n")
	taken := min(endings, len(lines)-1)
	whole := strings.Join(lines[:taken], "")
	if strings.HasSuffix(like, "\n") {
		return whole
	}
	indentation, _ := cutEnding(lines[taken])
	return whole + indentation
}

// findNearest returns the run of lines that is most like old, by the runs of three bytes that they share.
func findNearest(text, old string) (span, bool) {
	wanted := map[string]bool{}
	oldLines := 0
	for line := range strings.Lines(old) {
		for line = squeeze(line); len(line) >= 3; line = line[1:] {
			wanted[line[:3]] = true
		}
		oldLines++
	}
	type scored struct{ start, shared, other int }
	var run []scored
	var best span
	var shared, other, end int
	bestScore := 0.2
	for line := range strings.Lines(text) {
		s := scored{start: end}
		end += len(line)
		for line = squeeze(line); len(line) >= 3; line = line[1:] {
			if wanted[line[:3]] {
				s.shared++
			} else {
				s.other++
			}
		}
		run, shared, other = append(run, s), shared+s.shared, other+s.other
		if len(run) > oldLines {
			run, shared, other = run[1:], shared-run[0].shared, other-run[0].other
		}
		// old may be part of a line, so what a line has besides counts little.
		if score := float64(shared) / (float64(max(shared, len(wanted), 1)) + float64(other)/4); score > bestScore {
			best, bestScore = span{run[0].start, end}, score
		}
	}
	return best, best.end > 0
}
