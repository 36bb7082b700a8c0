package console

import (
	"bytes"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// The names of input that is not a key.
const (
	Text     = "text"     // one typed character
	Paste    = "paste"    // a whole paste
	Click    = "click"    // the left button, at Row and Column
	Position = "position" // the answer to Console.AskPosition
)

// Key is one piece of input.
type Key struct {
	Name        string // such as "enter", "ctrl+j", "alt+left", or one of the constants
	Text        string
	Row, Column int // from 1
	At          time.Time
}

const (
	escape               = 0x1b
	pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"
	maxSequence          = 64
)

// decoder turns bytes into keys, wherever the reads happen to divide them.
type decoder struct {
	pending  []byte
	searched int // how much of an unfinished paste is known not to hold its end
}

// pasting reports whether a paste has begun and not ended.
func (d *decoder) pasting() bool { return bytes.HasPrefix(d.pending, []byte(pasteStart)) }

// feed returns the keys that data completes. With final, nothing more is
// coming, so an escape byte is the Esc key and not the start of a sequence.
func (d *decoder) feed(data []byte, final bool) (keys []Key) {
	d.pending = append(d.pending, data...)
	for len(d.pending) > 0 {
		var key Key
		var size int
		if d.pasting() {
			key, size = d.paste(final)
		} else {
			key, size = decodeKey(d.pending, final)
		}
		if size == 0 {
			break
		}
		if d.pending = d.pending[size:]; key.Name != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

func (d *decoder) paste(final bool) (Key, int) {
	end, size := len(d.pending), len(d.pending)
	if found := bytes.Index(d.pending[d.searched:], []byte(pasteEnd)); found >= 0 {
		end = d.searched + found
		size = end + len(pasteEnd)
	} else if !final {
		d.searched = len(d.pending) - len(pasteEnd)
		return Key{}, 0
	}
	d.searched = 0
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(d.pending[len(pasteStart):end]))
	return Key{Name: Paste, Text: strings.ToValidUTF8(text, "\ufffd")}, size
}

// decodeKey returns the first key of data and its size, which is 0 if more is needed.
func decodeKey(data []byte, final bool) (Key, int) {
	if data[0] != escape {
		if !utf8.FullRune(data) && !final {
			return Key{}, 0
		}
		r, size := utf8.DecodeRune(data)
		return character(r, ""), size
	}
	switch {
	case len(data) == 1 && !final:
		return Key{}, 0
	case len(data) == 1 || data[1] == escape:
		return Key{Name: "esc"}, 1
	case data[1] == '[' || data[1] == 'O':
		return decodeSequence(data, final)
	case !utf8.FullRune(data[1:]) && !final:
		return Key{}, 0
	}
	r, size := utf8.DecodeRune(data[1:])
	return character(r, "alt+"), size + 1
}

func character(r rune, modifiers string) Key {
	switch {
	case r == '\r':
		return Key{Name: modifiers + "enter"}
	case r == '\t':
		return Key{Name: modifiers + "tab"}
	case r == escape:
		return Key{Name: modifiers + "esc"}
	case r == 0x7f || r == '\b':
		return Key{Name: modifiers + "backspace"}
	case r < ' ':
		return Key{Name: modifiers + "ctrl+" + strings.ToLower(string('@'+r))}
	case modifiers != "":
		return Key{Name: modifiers + string(r)}
	}
	return Key{Name: Text, Text: string(r)}
}

func decodeSequence(data []byte, final bool) (Key, int) {
	end := 2
	for end < len(data) && end < maxSequence && ' ' <= data[end] && data[end] < '@' {
		end++
	}
	switch {
	case end == len(data) && !final:
		return Key{}, 0
	case end == len(data) || data[end] < '@':
		return Key{}, end
	}
	parameters, mouse := strings.CutPrefix(string(data[2:end]), "<")
	var n [3]int
	for i, field := range strings.SplitN(parameters, ";", len(n)) {
		n[i], _ = strconv.Atoi(field)
	}
	if mouse && data[end] == 'M' && n[0] == 0 {
		return Key{Name: Click, Column: n[1], Row: n[2]}, end + 1
	}
	return sequenceKey(data[end], n), end + 1
}

func sequenceKey(last byte, n [3]int) Key {
	modifiers := ""
	for i, name := range []string{"shift+", "alt+", "ctrl+"} {
		if max(0, n[1]-1)&(1<<i) != 0 {
			modifiers += name
		}
	}
	numbered := [...]string{1: "home", 3: "delete", 4: "end", 5: "pgup", 6: "pgdown", 7: "home", 8: "end"}
	switch lettered := strings.IndexByte("ABCDHFZ", last); {
	case lettered >= 0:
		return Key{Name: modifiers + [...]string{"up", "down", "right", "left", "home", "end", "shift+tab"}[lettered]}
	case last == 'R':
		return Key{Name: Position, Row: n[0], Column: n[1]}
	case last == 'u': // how kitty and others send Shift+Enter
		return character(rune(n[0]), modifiers)
	case last == '~' && n[0] == 27: // and how xterm does
		return character(rune(n[2]), modifiers)
	case last == '~' && 0 <= n[0] && n[0] < len(numbered) && numbered[n[0]] != "":
		return Key{Name: modifiers + numbered[n[0]]}
	}
	return Key{}
}
