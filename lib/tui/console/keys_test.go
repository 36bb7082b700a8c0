package console

import (
	"slices"
	"strings"
	"testing"
)

func decode(input string, chunk int) []Key {
	var d decoder
	var keys []Key
	for part := range slices.Chunk([]byte(input), chunk) {
		keys = append(keys, d.feed(part, false)...)
	}
	return append(keys, d.feed(nil, true)...)
}

func TestDecode(t *testing.T) {
	for input, want := range map[string]string{
		"a語\r\n\t\x7f\x1f":                   "a 語 enter ctrl+j tab backspace ctrl+_",
		"\x1b\x1b":                           "esc esc",
		"\x1bf\x1b\r\x1b\x7f":                "alt+f alt+enter alt+backspace",
		"\x1b[A\x1bOB\x1b[1;5D\x1b[Z\x1b[3~": "up down ctrl+left shift+tab delete",
		"\x1b[13;2u\x1b[27;2;13~":            "shift+enter shift+enter",
		"\x1b[200~a\rb\r\n\x1b[A\x1b[201~\r": "a\nb\n\x1b[A enter",
		"\x1b[200~cut off":                   "cut off",
		"\x1b[<0;5;7M\x1b[<0;5;7m\x1b[7;5R":  "click position",
		"\x1b[I\x1b[99~\x1b[?1;2c\x1b[-1~x":  "x",
	} {
		for _, chunk := range []int{1, 100} {
			var got []string
			for _, key := range decode(input, chunk) {
				got = append(got, map[bool]string{true: key.Name, false: key.Text}[key.Text == ""])
			}
			if strings.Join(got, " ") != want {
				t.Errorf("%q in pieces of %d: got %q, want %q", input, chunk, got, want)
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add("\x1b[200~a\x1b[201~\x1b[1;5Dé\x1b", uint8(0))
	f.Fuzz(func(t *testing.T, input string, chunk uint8) {
		if whole, parts := decode(input, len(input)+1), decode(input, 1+int(chunk)); !slices.Equal(whole, parts) {
			t.Errorf("whole: %v, in pieces: %v", whole, parts)
		}
	})
}
