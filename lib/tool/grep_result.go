package tool

import (
	"fmt"
	"strings"

	"agentutils/lib/plaintext"
	"agentutils/lib/search"
)

// format writes each file's name once, and under it "12:a match" and "13-a line beside it".
func (args grepArguments) format(found []search.Found, name func(string) string) string {
	var out strings.Builder
	matches := 0
	for _, file := range found {
		previous := 0
		for i, line := range file.Lines {
			next := matches + 1
			if line.Matches {
				matches++
			}
			// A line of context goes with the match that it follows, or else with the next.
			owner := next
			if !line.Matches && followsMatch(file.Lines[:i+1], args.Context) {
				owner--
			}
			if owner < args.Offset {
				continue
			}
			if owner >= args.Offset+maxMatches || out.Len() >= maxResultBytes && owner > args.Offset {
				fmt.Fprintf(&out, "[There may be more. Narrow the search, or continue with offset=%d.]\n", next)
				return out.String()
			}
			switch {
			case previous == 0:
				out.WriteString(name(file.File) + "\n")
			case args.Context > 0 && line.Number > previous+1:
				out.WriteString("--\n")
			}
			if previous = line.Number; !args.FilesOnly {
				separator := '-'
				if line.Matches {
					separator = ':'
				}
				fmt.Fprintf(&out, "%d%c%s\n", line.Number, separator, readable(line.Text))
			}
		}
	}
	if out.Len() == 0 && matches > 0 {
		return fmt.Sprintf("[Offset %d is past the last match, which is number %d.]\n", args.Offset, matches)
	}
	return out.String()
}

// readable shows a line as read would.
func readable(line string) string {
	if !plaintext.MostlyUTF8([]byte(line)) {
		return plaintext.Legacy([]byte(line))
	}
	return strings.ToValidUTF8(line, "\ufffd")
}

// followsMatch reports whether the last line is at most so many lines after a match.
func followsMatch(lines []search.Line, distance int) bool {
	last := lines[len(lines)-1]
	for i := len(lines) - 2; i >= 0 && last.Number-lines[i].Number <= distance; i-- {
		if lines[i].Matches {
			return true
		}
	}
	return false
}

func failures(found []search.Found, name func(string) string) string {
	var notes []string
	for _, file := range found {
		if file.Err != nil {
			notes = append(notes, fmt.Sprintf("%s (%v)", name(file.File), file.Err))
		} else if file.Binary {
			notes = append(notes, name(file.File)+" (binary)")
		}
	}
	if len(notes) == 0 {
		return ""
	}
	return fmt.Sprintf("[%s not searched in full: %s]\n", count(len(notes), "file"), plaintext.Line(strings.Join(notes, ", "), 500))
}
