package plaintext

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestCutsKeepCharactersWholeAndSafeLeavesNoControls(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", " ", "\n", "\r", "é", "漢", "🙂", "\x1b[2J", "\u009b", "\x00", "\u202e", "\x7f"}
	for range 2000 {
		var built strings.Builder
		for range random.IntN(30) {
			built.WriteString(pieces[random.IntN(len(pieces))])
		}
		text, limit := built.String(), 1+random.IntN(40)
		head, tail, line := Head(text, limit), Tail(text, limit), Line(text, limit)
		if !utf8.ValidString(head+tail) || max(len(head), len(tail), utf8.RuneCountInString(line)) > limit ||
			!strings.HasPrefix(text, head) || !strings.HasSuffix(text, tail) {
			t.Fatalf("%q at %d: %q, %q, %q", text, limit, head, tail, line)
		}
		steers := func(r rune) bool { return unicode.IsControl(r) && r != '\n' || r == '\u202e' }
		if strings.ContainsFunc(Safe(text), steers) || strings.ContainsFunc(line, unicode.IsControl) {
			t.Fatalf("%q is shown as %q and %q", text, Safe(text), line)
		}
	}
}

func TestReadRefusesWhatIsOverTheLimit(t *testing.T) {
	if text, err := Read(strings.NewReader("1234"), 4); text != "1234" || err != nil {
		t.Errorf("at the limit: %q, %v", text, err)
	}
	if _, err := Read(strings.NewReader("12345"), 4); err == nil {
		t.Error("no error over the limit")
	}
}
