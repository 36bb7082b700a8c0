package headless

import (
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"agentutils/lib/command"
)

func FuzzLines(f *testing.F) {
	f.Add("\ufeff{\"a\":[1]}\r\n\nplain\n", "a.0")
	f.Add("\xff\xfea\x00\n\x00caf\xe9", ".")
	f.Fuzz(func(t *testing.T, input, path string) {
		last := 0
		for l := range lines(strings.NewReader(input)) {
			if l.number <= last || l.err == nil && (!utf8.ValidString(l.text) || strings.ContainsAny(l.text, "\r\n\x00")) {
				t.Fatalf("after line %d: %+v", last, l)
			}
			last = l.number
			if value, err := lookUp(l.text, path); err != nil && value != "" {
				t.Fatalf("both %q and %v", value, err)
			}
		}
	})
}

func FuzzSchema(f *testing.F) {
	f.Add(`{"type":"object","properties":{"a":{"$ref":"#"}},"required":["a"]}`, "```json\n{\"a\":{}}\n```")
	f.Add(`{"$id":"urn:a","$anchor":"a","items":{"$dynamicAnchor":"b","not":{"$ref":"#a"}}}`, "[[]]")
	f.Add(`{"anyOf":[{"$ref":"#/$defs/a"}],"$defs":{"a":{"type":"array"}}}`, "[1]")
	f.Fuzz(func(t *testing.T, text, answer string) {
		s, err := load(t, text)
		if err != nil {
			return
		}
		if value, err := s.match(answer); err == nil && strings.Contains(string(value), "\n") {
			t.Fatalf("not one line: %q", value)
		}
	})
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, strings.Repeat("x", len(p))), nil }

func TestALineIsRefusedAsSoonAsItIsTooLong(t *testing.T) {
	for l := range lines(endless{}) {
		if l.err == nil {
			t.Error("an endless line was taken")
		}
		break
	}
	input := io.MultiReader(io.LimitReader(endless{}, command.MaxLineBytes+1<<20), strings.NewReader("\nnext\n"))
	var last line
	for last = range lines(input) {
	}
	if last != (line{number: 2, text: "next"}) {
		t.Errorf("the last line is %+v", last)
	}
}
