package plaintext

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzEscape(f *testing.F) {
	f.Add("caf\xe9 \ufffd é\xe2\x82")
	f.Fuzz(func(t *testing.T, text string) {
		escaped, strays := Escape(text)
		if !utf8.ValidString(escaped) || len(escaped) != len(text)+3*strays || (strays == 0) != utf8.ValidString(text) {
			t.Fatalf("got %q with %d strays", escaped, strays)
		}
		if _, problem := Check(text); (problem == nil) != (strays == 0 && !strings.Contains(text, "\x00")) {
			t.Fatalf("Check says %v", problem)
		}
	})
}
