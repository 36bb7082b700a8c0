package plaintext

import (
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode is NewReader, with Unix line endings, for bytes that are already in memory.
func Decode(raw []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw) // bad bytes are replaced, never refused
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}
