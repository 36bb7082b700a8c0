package tool

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// document is a file as text, and the way back to exactly its bytes.
type document struct {
	text   string
	mark   string // the byte order mark
	wide   encoding.Encoding
	legacy bool // one byte is one character
}

const legacyNote = "not UTF-8, so shown as Windows-1252"

// decodeDocument returns false for content that is not text.
func decodeDocument(content []byte) (document, bool) {
	for _, d := range []document{
		{mark: "\xff\xfe", wide: unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
		{mark: "\xfe\xff", wide: unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
	} {
		if body, ok := bytes.CutPrefix(content, []byte(d.mark)); ok {
			d.text, _ = d.wide.NewDecoder().String(string(body))
			again, _ := d.encode(d.text)
			return d, bytes.Equal(again, content) && !strings.Contains(d.text, "\x00")
		}
	}
	if bytes.IndexByte(content, 0) >= 0 {
		return document{}, false
	}
	if body, ok := bytes.CutPrefix(content, []byte("\ufeff")); ok {
		return document{text: string(body), mark: "\ufeff"}, true
	}
	if mostlyUTF8(content) {
		return document{text: string(content)}, true
	}
	var text strings.Builder
	for _, b := range content {
		text.WriteRune(legacyRune(b))
	}
	return document{text: text.String(), legacy: true}, true
}

// mostlyUTF8 tells UTF-8 with a few stray bytes, which stay as they are, from another encoding.
func mostlyUTF8(content []byte) bool {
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

// legacyRune gives all 256 bytes a character of their own, so any encoding survives the round trip.
func legacyRune(b byte) rune {
	if r := charmap.Windows1252.DecodeByte(b); r != utf8.RuneError {
		return r
	}
	return rune(b)
}

// encode writes text the way that the file was written.
func (d document) encode(text string) ([]byte, error) {
	content := []byte(d.mark)
	switch {
	case d.wide != nil:
		body, err := d.wide.NewEncoder().String(text)
		return append(content, body...), err
	case d.legacy:
		for _, r := range text {
			b, ok := charmap.Windows1252.EncodeRune(r)
			if !ok {
				b = byte(r)
			}
			if legacyRune(b) != r {
				return nil, fmt.Errorf("the file is %s, and cannot hold %q. Use an escape, or convert the file with iconv first", legacyNote, r)
			}
			content = append(content, b)
		}
		return content, nil
	}
	return append(content, text...), nil
}

// unixLines returns text as the model is shown it.
func unixLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// cutEnding splits a line from its ending, which the last line of a text may lack.
func cutEnding(line string) (body, ending string) {
	body, ended := strings.CutSuffix(line, "\n")
	if ended {
		body = strings.TrimSuffix(body, "\r")
	}
	return body, line[len(body):]
}

// endingAt returns the ending of the line at an offset, or failing that of the line before.
func endingAt(text string, offset int) string {
	newline := strings.IndexByte(text[offset:], '\n')
	if newline >= 0 {
		newline += offset
	} else {
		newline = strings.LastIndexByte(text, '\n')
	}
	if newline > 0 && text[newline-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

func lineNumberAt(text string, offset int) int { return strings.Count(text[:offset], "\n") + 1 }

func lineStartAt(text string, offset int) int { return strings.LastIndexByte(text[:offset], '\n') + 1 }
