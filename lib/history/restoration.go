// Package history rewinds a conversation, and with it the files that its tools changed.
package history

import (
	"fmt"
	"strings"

	"agentutils/lib/plaintext"
	"agentutils/lib/safefile"
)

// Restoration says what a rewind does to files, and what it cannot do.
type Restoration struct {
	Restore  []File    `json:"restore"`
	Skipped  []Skipped `json:"skipped"`
	Commands []string  `json:"commands"` // shell commands whose effects stay
	// Subagents is how many were started. Their edits are restored, but their commands are in logs of their own.
	Subagents int `json:"subagents,omitempty"`
}

// File is one file that goes back to what it was.
type File struct {
	Path   string `json:"path"`
	Remove bool   `json:"remove,omitempty"` // it did not exist then

	now, then safefile.Content
}

// Skipped is a file that is left as it is.
type Skipped struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// String has a line for each file and command, safe to print on a terminal.
func (r Restoration) String() string {
	const width = 300
	var lines []string
	add := func(verb, subject string) {
		lines = append(lines, fmt.Sprintf("%-11s  %s", verb, plaintext.Line(subject, width)))
	}
	for _, file := range r.Restore {
		if file.Remove {
			add("remove", file.Path)
		} else {
			add("restore", file.Path)
		}
	}
	for _, file := range r.Skipped {
		add("leave alone", file.Path+" ("+file.Reason+")")
	}
	if len(lines) == 0 {
		lines = append(lines, "no files to restore")
	}
	for _, command := range r.Commands {
		add("cannot undo", "$ "+command)
	}
	if r.Subagents > 0 {
		add("cannot undo", "any commands that subagents ran")
	}
	return strings.Join(lines, "\n")
}
