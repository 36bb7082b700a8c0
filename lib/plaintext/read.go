// Package plaintext turns bytes into text, and text into something that is safe to show.
package plaintext

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader decodes r as UTF-8, or as the UTF-16 that its byte order mark names.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

// Read returns all of r as text with Unix line endings. It fails beyond limit bytes.
func Read(r io.Reader, limit int) (string, error) {
	var text strings.Builder
	if _, err := io.Copy(&text, io.LimitReader(NewReader(r), int64(limit)+1)); err != nil {
		return "", err
	}
	if text.Len() > limit {
		return "", fmt.Errorf("larger than the limit of %s", Size(int64(limit)))
	}
	return strings.ReplaceAll(text.String(), "\r\n", "\n"), nil
}

// ReadFile is Read on a file. Its errors name the file.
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
	return text, err
}
