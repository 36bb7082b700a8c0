package plaintext

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// MostlyUTF8 tells UTF-8 with a few stray bytes from text in another encoding.
func MostlyUTF8(content []byte) bool {
	if utf8.Valid(content) {
		return true
	}
	balance := 0
	for len(content) > 0 {
		r, size := utf8.DecodeRune(content)
		if size > 1 {
			balance++
		} else if r == utf8.RuneError {
			balance--
		}
		content = content[size:]
	}
	return balance >= 0
}

// Legacy reads bytes as Windows-1252. All 256 get a character of their own,
// so a file in any encoding can be edited and written back unharmed.
func Legacy(content []byte) string {
	var text strings.Builder
	text.Grow(len(content) + len(content)/8)
	for _, b := range content {
		text.WriteRune(legacyRune(b))
	}
	return text.String()
}

// LegacyByte returns the byte that Legacy reads as r, if there is one.
func LegacyByte(r rune) (byte, bool) {
	b, ok := charmap.Windows1252.EncodeRune(r)
	if !ok {
		b = byte(r)
	}
	return b, legacyRune(b) == r
}

func legacyRune(b byte) rune {
	if r := charmap.Windows1252.DecodeByte(b); r != utf8.RuneError {
		return r
	}
	return rune(b)
}
