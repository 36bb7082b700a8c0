package editor

import (
	"math/rand"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"agentutils/lib/tui/console"
	"agentutils/lib/tui/style"
)

func TestKeys(t *testing.T) {
	for _, test := range []struct{ draft, keys, want string }{
		{"ae\u0301👨‍👩‍👧", "backspace backspace", "a|"},
		{"日本語", "left left delete", "日|語"},
		{"a\n", "backspace", "a|"},
		{"see lib/x.go", "ctrl+w", "see |"},
		{"see lib/x.go", "alt+backspace", "see lib/x.|"},
		{"one\ntwo", "ctrl+u ctrl+u ctrl+_", "one\n|"},
		{"one two", "alt+b ctrl+k home ctrl+y", "two|one "},
		{"one two", "home ctrl+right ctrl+j", "one\n| two"},
	} {
		var e Editor
		e.Set(test.draft)
		for name := range strings.FieldsSeq(test.keys) {
			e.Press(console.Key{Name: name})
		}
		if got := e.text[:e.cursor] + "|" + e.text[e.cursor:]; got != test.want {
			t.Errorf("%q, %s: got %q, want %q", test.draft, test.keys, got, test.want)
		}
	}
}

func TestLongPasteIsOneCharacter(t *testing.T) {
	var e Editor
	text := strings.Repeat("line\n", 50)
	e.Press(console.Key{Name: console.Paste, Text: text})
	if lines, _, _ := e.View(40, 5); !slices.Equal(lines, []string{"[paste 1: 50 lines]"}) || e.Text() != text {
		t.Errorf("shown as %q, holding %q", lines, e.Text())
	}
	if e.Press(console.Key{Name: "backspace"}); !e.Empty() {
		t.Errorf("backspace left %q", e.text)
	}
}

func TestCursorCountsColumns(t *testing.T) {
	var e Editor
	e.Set("abcdef 日本e\u0301")
	if lines, row, column := e.View(8, 5); !slices.Equal(lines, []string{"abcdef ", "日本e\u0301"}) || row != 1 || column != 5 {
		t.Errorf("got %q at %d, %d", lines, row, column)
	}
	if !e.MoveRows(-1, 8) || e.BeforeCursor() != "abcde" || e.MoveRows(-1, 8) {
		t.Errorf("moved to %q", e.BeforeCursor())
	}
}

func TestAnyKeysKeepTheDraftWhole(t *testing.T) {
	names := strings.Fields("left right home end backspace delete ctrl+w ctrl+u ctrl+k ctrl+y ctrl+_ alt+b alt+f alt+d ctrl+j")
	texts := []string{"a", " ", "語", "\u0301", "👍🏽", "\t", "\x1b", "a few words", strings.Repeat("x\n", 20)}
	random := rand.New(rand.NewSource(1))
	for range 200 {
		var e Editor
		width := 4 + random.Intn(20)
		for range 60 {
			e.Press(console.Key{Name: console.Paste, Text: texts[random.Intn(len(texts))]})
			e.Press(console.Key{Name: names[random.Intn(len(names))]})
			e.MoveRows(random.Intn(3)-1, width)
			lines, row, _ := e.View(width, 4)
			if !utf8.ValidString(e.BeforeCursor()) || !utf8.ValidString(e.Text()) || row >= len(lines) || style.Width(lines[row]) > width {
				t.Fatalf("%q, cursor %d, width %d: %q", e.text, e.cursor, width, lines)
			}
		}
	}
}

func TestHistory(t *testing.T) {
	past, asked := [][]string{{"one"}, nil, {"two\nlines", "", "one"}}, 0
	h := History{Older: func() ([]string, bool) { asked++; return past[asked-1], asked < len(past) }}
	h.Add("one")
	var e Editor
	e.Set("draft")
	for i, want := range []string{"one", "two\nlines", "two\nlines", "one", "draft"} {
		if h.Step(&e, []int{1, 1, 1, -1, -1}[i]); e.Text() != want || i == 0 && asked > 0 {
			t.Errorf("step %d gives %q, after %d looks back", i, e.Text(), asked)
		}
	}
}
