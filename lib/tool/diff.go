package tool

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"agentutils/lib/plaintext"
)

const (
	maxDiffBytes = 256 << 10
	maxDiffSwaps = 5000
	// contextBreaks is the line breaks that the rest of a changed line and its context take.
	contextBreaks = udiff.DefaultContextLines + 1
)

// swap is a part of a text, and the part of its revision that stands there instead.
type swap struct{ old, new span }

// diff compares only the lines around the swaps, since comparing takes many times the
// memory of its input. Of more than maxDiffSwaps, it needs only one to know where to stop.
func diff(name, before, after string, swaps []swap) string {
	cut := len(swaps) > maxDiffSwaps
	if cut {
		before, after, swaps = before[:swaps[maxDiffSwaps].old.start], after[:swaps[maxDiffSwaps].new.start], swaps[:maxDiffSwaps]
	}
	var hunks strings.Builder
	var previous swap
	var oldLines, newLines int
	for _, part := range withContext(before, swaps) {
		oldLines += strings.Count(before[previous.old.start:part.old.start], "\n")
		newLines += strings.Count(after[previous.new.start:part.new.start], "\n")
		previous = part
		_, body, _ := strings.Cut(udiff.Unified("", "", before[part.old.start:part.old.end], after[part.new.start:part.new.end]), "+++ \n")
		for line := range strings.Lines(body) {
			if line[0] == '@' {
				ranges := strings.Fields(line)
				line = fmt.Sprintf("@@ -%s +%s @@\n", shifted(ranges[1][1:], oldLines), shifted(ranges[2][1:], newLines))
			}
			if line[0] != '\\' || !cut { // where the texts were cut, the file does not end
				hunks.WriteString(line)
			}
		}
	}
	if cut {
		hunks.WriteString("[… further changes left out …]\n")
	}
	if hunks.Len() == 0 {
		return ""
	}
	return plaintext.Ends(fmt.Sprintf("--- %s\n+++ %[1]s\n%s", name, hunks.String()), maxDiffBytes)
}

// withContext widens swaps by the lines around them, and joins those that then meet.
func withContext(text string, swaps []swap) (parts []swap) {
	for _, s := range swaps {
		if last := len(parts) - 1; last >= 0 && strings.Count(text[parts[last].old.end:s.old.start], "\n") < 2*contextBreaks {
			parts[last].old.end, parts[last].new.end = s.old.end, s.new.end
		} else {
			parts = append(parts, s)
		}
	}
	for i, part := range parts {
		start, end := part.old.start+1, part.old.end
		for range contextBreaks {
			start = lineStartAt(text, max(0, start-1))
			line, _, _ := strings.Cut(text[end:], "\n")
			end = min(len(text), end+len(line)+1)
		}
		parts[i] = swap{span{start, end}, span{part.new.start - (part.old.start - start), part.new.end + end - part.old.end}}
	}
	return parts
}

// shifted moves a hunk's "first,count" down by some lines.
func shifted(hunkRange string, lines int) string {
	first, _, _ := strings.Cut(hunkRange, ",")
	number, _ := strconv.Atoi(first)
	return strconv.Itoa(number+lines) + hunkRange[len(first):]
}
