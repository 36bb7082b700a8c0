package tool

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"agentutils/lib/event"
	"agentutils/lib/safefile"
)

type editArguments struct {
	Path       string `json:"path"`
	Old        string `json:"old_string"`
	New        string `json:"new_string"`
	ReplaceAll bool   `json:"replace_all"`
}

func (w *Workspace) editTool() Tool {
	return Define("edit", event.GroupEdit,
		"Replace old_string in a file. It must match in one place only, unless replace_all is set.",
		`{"type":"object","properties":{"path":{"type":"string"},"old_string":{"type":"string"},"new_string":{"type":"string"},`+
			`"replace_all":{"type":"boolean"}},"required":["path","old_string","new_string"]}`,
		func(args editArguments) (Plan, error) {
			switch args.Old {
			case "":
				return Plan{}, errors.New("old_string is empty. Quote the text to replace, or use write to create a file")
			case args.New:
				return Plan{}, errors.New("old_string and new_string are the same, so nothing would change")
			}
			return w.planChange(args.Path, func(file target, before safefile.Content, text string, seen bool) (revision, error) {
				if _, err := file.stat(); err != nil {
					return revision{}, err
				}
				// An edit replaces only text that the model has quoted, so it needs no read first.
				r, err := args.revise(file.name, text, !w.hides(file))
				r.known = seen
				if !seen && w.everSaw(file) {
					r.report += "\nThe file had changed since you read it."
				}
				return r, err
			})
		})
}

// revise makes the edit in text. It quotes from the text only if it may.
func (e editArguments) revise(name, text string, mayQuote bool) (revision, error) {
	old, replacement := unixLines(e.Old), unixLines(e.New)
	matches, loose := findExact(text, old, !e.ReplaceAll), false
	verbatim := old == replacement // the line endings are what is to change
	if verbatim {
		matches = occurrences(text, e.Old, !e.ReplaceAll)
	} else if len(matches) == 0 {
		matches, loose = findLoose(text, old), true
	}
	switch {
	case len(matches) == 0:
		return revision{}, e.notFound(name, text, mayQuote)
	case len(matches) > 1 && loose:
		return revision{}, fmt.Errorf("old_string is not in %s, though with other whitespace it is at lines %s. Quote one of them exactly", name, lineNumbers(text, matches))
	case len(matches) > 1 && !e.ReplaceAll:
		return revision{}, fmt.Errorf("old_string is in %s more than once, at lines %s. Quote more of the text around it, or set replace_all", name, lineNumbers(text, matches))
	}
	var out strings.Builder
	out.Grow(len(text) + 2*len(e.New))
	var swaps []swap
	endingsMatter := strings.Contains(e.Old+e.New, "\n") && (old != e.Old || strings.Contains(text, "\r\n"))
	done := 0
	for _, match := range matches {
		out.WriteString(text[done:match.start])
		start := out.Len()
		if verbatim || !loose && !endingsMatter {
			out.WriteString(e.New)
		} else {
			out.WriteString(rewrite(text, match, old, replacement))
		}
		if len(swaps) <= maxDiffSwaps {
			swaps = append(swaps, swap{match, span{start, out.Len()}})
		}
		done = match.end
		if out.Len() > 3*safefile.MaxBytes { // too large in any encoding, which the caller reports
			break
		}
	}
	out.WriteString(text[done:])
	r := revision{text: out.String(), swaps: swaps, report: fmt.Sprintf("Edited %s at line %s.", name, lineNumbers(text, matches))}
	if len(matches) > 1 {
		r.report = fmt.Sprintf("Edited %s in %d places, at lines %s.", name, len(matches), lineNumbers(text, matches))
	}
	if loose && mayQuote {
		r.report += " old_string matched only with other whitespace, so check the result:\n" + quoteLines(r.text, swaps[0].new)
	}
	return r, nil
}

func (e editArguments) notFound(name, text string, mayQuote bool) error {
	if strings.Contains(e.Old, Redacted) {
		return fmt.Errorf("old_string is not in %s: %s only stands for a key that you are not shown. Quote the text before or after it", name, Redacted)
	}
	if near, ok := findNearest(text, e.Old); ok && mayQuote {
		return fmt.Errorf("old_string is not in %s. The nearest text, after line numbers and a tab, is:\n%s", name, quoteLines(text, near))
	}
	return fmt.Errorf("old_string is not in %s. Read the file and quote it exactly", name)
}

func lineNumbers(text string, matches []span) string {
	const shown = 8
	var numbers []string
	for _, match := range matches[:min(len(matches), shown)] {
		numbers = append(numbers, strconv.Itoa(lineNumberAt(text, match.start)))
	}
	if len(matches) > shown {
		numbers = append(numbers, "…")
	}
	return strings.Join(numbers, ", ")
}
