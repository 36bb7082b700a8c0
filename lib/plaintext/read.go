// Package plaintext turns bytes into text, and text into something that is safe to show.
package plaintext

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader decodes r as UTF-8, or as the UTF-16 that its byte order mark names. Other bytes become U+FFFD.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

// NewExactReader is NewReader, but leaves bytes that are not UTF-8 for Check or Escape.
func NewExactReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Read returns all of r as text with Unix line endings. It fails beyond limit bytes.
// Bytes that are not UTF-8 stay as they are.
func Read(r io.Reader, limit int) (string, error) {
	var text strings.Builder
	if _, err := io.Copy(&text, io.LimitReader(NewExactReader(r), int64(limit)+1)); err != nil {
		return "", err
	}
	if text.Len() > limit {
		return "", fmt.Errorf("larger than the limit of %s", Size(int64(limit)))
	}
	return strings.ReplaceAll(text.String(), "\r\n", "\n"), nil
}

// ReadFile is Read and Check on a file that a person has saved. Its errors name the file.
func ReadFile(path string, limit int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := Read(file, limit)
	if _, named := err.(*os.PathError); err != nil && !named {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	if line, problem := Check(text); problem != nil {
		return "", fmt.Errorf("%s:%d: %w", path, line, problem)
	}
	return strings.ReplaceAll(text, "\r", "\n"), err
}

// Check returns why text is not UTF-8 text, and on which line. Its encoding would only be a guess.
func Check(text string) (line int, problem error) {
	if before, _, ok := strings.Cut(text, "\x00"); ok {
		return 1 + strings.Count(before, "\n"), errors.New("not text: it has NUL bytes; save it as UTF-8")
	}
	if at := firstStray(text); at >= 0 {
		return 1 + strings.Count(text[:at], "\n"), fmt.Errorf("the byte 0x%02X is not UTF-8; save or convert the text as UTF-8", text[at])
	}
	return 0, nil
}

// Escape writes each byte that is not UTF-8 as \xNN, so that none is lost, and counts them.
func Escape(text string) (escaped string, strays int) {
	var out strings.Builder
	for at := firstStray(text); at >= 0; at = firstStray(text) {
		const digits = "0123456789ABCDEF"
		out.WriteString(text[:at])
		out.Write([]byte{'\\', 'x', digits[text[at]>>4], digits[text[at]&15]})
		text, strays = text[at+1:], strays+1
	}
	return out.String() + text, strays
}

func firstStray(text string) int {
	for at, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[at:], string(utf8.RuneError)) {
			return at
		}
	}
	return -1
}
