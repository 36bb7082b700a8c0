package remote

import (
	"bufio"
	"bytes"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func FuzzLink(f *testing.F) {
	f.Add("agent://my%20box/6f1b0c1e-0000-4000-8000-000000000000")
	f.Add(" agent://a/{6F1B0C1E-0000-4000-8000-000000000000}/\r\n")
	f.Add("agent://a/$(id)")
	f.Fuzz(func(t *testing.T, text string) {
		name, id, err := parseLink(text)
		if err != nil {
			return
		}
		again, sameID, err := parseLink(Link{Remote{Name: name}, id}.String())
		if err != nil || again != name || sameID != id || strings.Trim(id, "0123456789abcdef-") != "" {
			t.Fatalf("%q gave %q %q, and then %q %q %v", text, name, id, again, sameID, err)
		}
	})
}

func FuzzStatus(f *testing.F) {
	f.Add("1 MM N... 100644 100644 100644 a b two words\x00? dir/\x00u UU N... 1 2 3 4 a b c file\x001 \x00")
	f.Fuzz(func(t *testing.T, status string) {
		for _, c := range parseStatus(status) {
			if !strings.Contains(status+"\x00", " "+c.path+"\x00") {
				t.Fatalf("%q has no path %q", status, c.path)
			}
		}
	})
}

func TestStreamsAndKeysSurviveAnyChunks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const key = "ab\nab"
		data := []byte(rapid.StringOf(rapid.RuneFrom([]rune("ab\n"))).Draw(t, "data"))
		var sent, got bytes.Buffer
		w, finder := wire{bufio.NewReader(&sent), &sent}, &keyFinder{keys: []string{key}}
		for chunk := range slices.Chunk(data, rapid.IntRange(1, 9).Draw(t, "size")) {
			_, _ = w.Write(chunk)
			_, _ = finder.Write(chunk)
		}
		if w.endStream() != nil || w.readStream(&got) != nil || got.String() != string(data) || finder.found != bytes.Contains(data, []byte(key)) {
			t.Fatalf("got %q, found %v", got.String(), finder.found)
		}
	})
}

func TestAttachAsksForATerminal(t *testing.T) {
	link := Link{ID: "id"}
	link.Exec = []string{"kubectl", "exec", "-i", "pod", "--"}
	if got := link.AttachCommand(); got != "kubectl exec -i -t pod -- agent-session visit id" {
		t.Fatal(got)
	}
}
