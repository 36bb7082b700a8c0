package markdown

import (
	"fmt"
	"strings"

	"agentutils/lib/tui/style"
)

// Diff is a unified diff, painted.
type Diff struct {
	Lines          []string
	Added, Removed int
}

// PaintDiff numbers and colours the lines of a unified diff. It wraps long
// ones, so that nothing of a change is hidden from whoever approves it.
func PaintDiff(diff string, width int) Diff {
	var d Diff
	var before, after int
	inHunk := false
	for line := range strings.Lines(diff) {
		line = strings.TrimSuffix(line, "\n")
		var number string
		switch {
		case strings.HasPrefix(line, "@@ -"):
			_, added, _ := strings.Cut(line, " +")
			_, _ = fmt.Sscanf(line, "@@ -%d", &before) // without numbers the lines are still shown
			_, _ = fmt.Sscanf(added, "%d", &after)
			if inHunk {
				d.Lines = append(d.Lines, style.Dim.Paint("   ⋮"))
			}
			inHunk = true
			continue
		case strings.HasPrefix(line, "diff --git "):
			_, path, _ := strings.Cut(line, " b/")
			d.Lines, inHunk = append(d.Lines, style.Bold.Wrap(path, width)...), false
			continue
		case !inHunk && isFileHeader(line):
			continue
		case !inHunk || strings.HasPrefix(line, `\`):
			d.Lines = append(d.Lines, style.Dim.Wrap(line, width)...)
			continue
		case strings.HasPrefix(line, "+"):
			number, after, d.Added = fmt.Sprint(after), after+1, d.Added+1
		case strings.HasPrefix(line, "-"):
			number, before, d.Removed = fmt.Sprint(before), before+1, d.Removed+1
		default:
			number, before, after = fmt.Sprint(after), before+1, after+1
		}
		d.Lines = append(d.Lines, diffLine(number, line, width)...)
	}
	return d
}

func isFileHeader(line string) bool {
	return strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ") || strings.HasPrefix(line, "index ")
}

func diffLine(number, line string, width int) []string {
	s, gutter, sign := style.Plain, fmt.Sprintf("%4s ", number), "  "
	switch {
	case strings.HasPrefix(line, "+"):
		s, sign = style.Added, "+ "
	case strings.HasPrefix(line, "-"):
		s, sign = style.Removed, "- "
	}
	lines := s.Wrap(strings.TrimPrefix(line, sign[:1]), width-len(gutter)-len(sign))
	return style.Hang(style.Dim.Paint(gutter)+s.Paint(sign), strings.Repeat(" ", len(gutter))+style.Dim.Paint("↪ "), lines)
}
