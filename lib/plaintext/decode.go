package plaintext

import (
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode is Read for bytes that are already in memory, without its buffers.
func Decode(raw []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw) // bad bytes are replaced, never refused
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}
