package tool

import (
	"bytes"
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"agentutils/lib/plaintext"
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
	if plaintext.MostlyUTF8(content) {
		return document{text: string(content)}, true
	}
	return document{text: plaintext.Legacy(content), legacy: true}, true
}

// encode writes text the way that the file was written.
func (d document) encode(text string) ([]byte, error) {
	content := append(make([]byte, 0, len(d.mark)+len(text)), d.mark...)
	switch {
	case d.wide != nil:
		body, err := d.wide.NewEncoder().String(text)
		return append(content, body...), err
	case d.legacy:
		for _, r := range text {
			b, ok := plaintext.LegacyByte(r)
			if !ok {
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
