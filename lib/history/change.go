package history

import (
	"bytes"
	"cmp"
	"slices"

	"agentutils/lib/event"
	"agentutils/lib/safefile"
)

// NewChange returns what it takes to undo a write: only the part that differs, so that
// many small edits of a large file stay small.
func NewChange(path string, before, after safefile.Content) event.Change {
	old, next := before.Bytes, after.Bytes
	head, tail := safefile.SharedStart(old, next), 0
	for head+tail < min(len(old), len(next)) && old[len(old)-1-tail] == next[len(next)-1-tail] {
		tail++
	}
	change := event.Change{Path: path, Created: !before.Exists, Before: bytes.Clone(old[head : len(old)-tail]), Head: head, Tail: tail, After: after.Digest()}
	if head+tail > 0 {
		change.Was = before.Digest()
	}
	return change
}

// digestBefore identifies the content that a change replaced.
func digestBefore(change *event.Change) string {
	return cmp.Or(change.Was, safefile.Content{Exists: !change.Created, Bytes: change.Before}.Digest())
}

// undo returns the content that a change replaced, given the content that it made.
func undo(change *event.Change, after []byte) safefile.Content {
	return safefile.Content{Exists: !change.Created, Bytes: slices.Concat(after[:change.Head], change.Before, after[len(after)-change.Tail:])}
}
