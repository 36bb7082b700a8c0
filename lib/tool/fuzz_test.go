package tool

import (
	"bytes"
	"testing"
)

func FuzzDocument(f *testing.F) {
	for _, seed := range []string{"caf\xe9\r\n", "\xff\xfea\x00", "\ufeffé\xff"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		if doc, isText := decodeDocument(content); isText {
			if again, err := doc.encode(doc.text); err != nil || !bytes.Equal(again, content) {
				t.Fatalf("written back as %q, %v", again, err)
			}
		}
	})
}
