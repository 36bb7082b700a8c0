// Package editor is the box that a message is written in, and its history.
//
// It stands in for bubbles' textarea, which turns pasted tabs into spaces, drops
// lines past 10,000, splits joined characters and lays out the whole draft at each key.
package editor

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"

	"agentutils/lib/plaintext"
	"agentutils/lib/tui/console"
)

// A longer paste shows as a label, which keeps the box small and every key quick.
const (
	maxShownPasteLines = 10
	maxShownPasteBytes = 2 << 10
	maxShownBytes      = 8 << 10 // the same for text from history or an external editor
)

// Editor holds a draft. Its zero value is empty.
type Editor struct {
	text   string
	cursor int      // a byte offset between two characters
	pastes []string // label, text, label, text…
	killed string
	undo   []snapshot
}

type snapshot struct {
	text   string
	cursor int
}

// Text returns the draft, with pastes in place of their labels.
func (e *Editor) Text() string { return strings.NewReplacer(e.pastes...).Replace(e.text) }

// Empty reports whether there is no draft.
func (e *Editor) Empty() bool { return e.text == "" }

// BeforeCursor returns the draft as it is shown, up to the cursor.
func (e *Editor) BeforeCursor() string { return e.text[:e.cursor] }

// Set replaces the draft.
func (e *Editor) Set(text string) {
	*e = Editor{killed: e.killed}
	if len(text) > maxShownBytes {
		text = e.label(text)
	}
	e.text, e.cursor = text, len(text)
}

// Insert types text at the cursor, in place of the erase bytes before it.
func (e *Editor) Insert(text string, erase int) { e.replace(e.cursor-erase, e.cursor, text) }

func (e *Editor) replace(from, to int, with string) {
	// Undo goes back a word at a time while typing.
	if len(e.undo) == 0 || from != to || len(with) > 1 || with == " " {
		const maxUndo = 100
		e.undo = append(e.undo[max(0, len(e.undo)-maxUndo):], snapshot{e.text, e.cursor})
	}
	e.text, e.cursor = e.text[:from]+with+e.text[to:], from+len(with)
}

func (e *Editor) label(text string) string {
	size := plaintext.Size(int64(len(text)))
	if lines := strings.Count(strings.TrimRight(text, "\n"), "\n") + 1; lines > 1 {
		size = fmt.Sprint(lines, " lines")
	}
	label := fmt.Sprintf("[paste %d: %s]", len(e.pastes)/2+1, size)
	e.pastes = append(e.pastes, label, text)
	return label
}

// Press applies an editing key. Others do nothing.
func (e *Editor) Press(key console.Key) {
	switch key.Name {
	case console.Text:
		e.Insert(key.Text, 0)
	case console.Paste:
		if len(key.Text) > maxShownPasteBytes || strings.Count(key.Text, "\n") > maxShownPasteLines {
			key.Text = e.label(key.Text)
		}
		e.Insert(key.Text, 0)
	case "ctrl+j", "alt+enter", "shift+enter":
		e.Insert("\n", 0)
	case "left", "ctrl+b":
		e.cursor = e.previous()
	case "right", "ctrl+f":
		e.cursor = e.next()
	case "alt+left", "ctrl+left", "alt+b":
		e.cursor = e.wordStart(isNotWord)
	case "alt+right", "ctrl+right", "alt+f":
		e.cursor = e.wordEnd()
	case "home", "ctrl+a":
		e.cursor = e.lineStart()
	case "end", "ctrl+e":
		e.cursor = e.lineEnd()
	case "backspace":
		e.replace(e.previous(), e.cursor, "")
	case "delete", "ctrl+d":
		e.replace(e.cursor, e.next(), "")
	case "ctrl+w":
		e.kill(e.wordStart(unicode.IsSpace), e.cursor)
	case "alt+backspace":
		e.kill(e.wordStart(isNotWord), e.cursor)
	case "alt+d":
		e.kill(e.cursor, e.wordEnd())
	case "ctrl+u":
		e.kill(min(e.lineStart(), e.previous()), e.cursor)
	case "ctrl+k":
		e.kill(e.cursor, max(e.lineEnd(), e.next()))
	case "ctrl+y":
		e.Insert(e.killed, 0)
	case "ctrl+_":
		if last := len(e.undo) - 1; last >= 0 {
			e.text, e.cursor, e.undo = e.undo[last].text, e.undo[last].cursor, e.undo[:last]
		}
	}
}

func (e *Editor) kill(from, to int) {
	if from < to {
		e.killed = e.text[from:to]
		e.replace(from, to, "")
	}
}

// previous returns where the character, or the label of a paste, before the cursor starts.
func (e *Editor) previous() int {
	for i := 0; i < len(e.pastes); i += 2 {
		if strings.HasSuffix(e.BeforeCursor(), e.pastes[i]) {
			return e.cursor - len(e.pastes[i])
		}
	}
	start := max(0, e.lineStart()-1)
	for size := firstCharacter(e.text[start:]); start+size < e.cursor; size = firstCharacter(e.text[start:]) {
		start += size
	}
	return start
}

// next is the opposite of previous.
func (e *Editor) next() int {
	for i := 0; i < len(e.pastes); i += 2 {
		if strings.HasPrefix(e.text[e.cursor:], e.pastes[i]) {
			return e.cursor + len(e.pastes[i])
		}
	}
	return e.cursor + firstCharacter(e.text[e.cursor:])
}

// firstCharacter returns the bytes of what a person sees as one character.
func firstCharacter(text string) int {
	character, _, _, _ := uniseg.FirstGraphemeClusterInString(text, -1)
	return len(character)
}

func (e *Editor) lineStart() int { return strings.LastIndexByte(e.BeforeCursor(), '\n') + 1 }

func (e *Editor) lineEnd() int {
	rest, _, _ := strings.Cut(e.text[e.cursor:], "\n")
	return e.cursor + len(rest)
}

func (e *Editor) wordStart(separates func(rune) bool) int {
	before := strings.TrimRightFunc(e.BeforeCursor(), separates)
	return min(e.previous(), len(strings.TrimRightFunc(before, func(r rune) bool { return !separates(r) })))
}

func (e *Editor) wordEnd() int {
	after := strings.TrimLeftFunc(e.text[e.cursor:], isNotWord)
	return max(e.next(), len(e.text)-len(strings.TrimLeftFunc(after, func(r rune) bool { return !isNotWord(r) })))
}

func isNotWord(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }
