package plaintext

import (
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode is NewExactReader, with Unix line endings, for bytes that are already in memory.
func Decode(raw []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), raw) // bad bytes are passed on, never refused
	return strings.ReplaceAll(strings.ReplaceAll(string(text), "\r\n", "\n"), "\r", "\n")
}
