package tool

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"agentutils/lib/plaintext"
)

const (
	defaultLines = 2000
	maxLineBytes = 2000
	maxListed    = 500
)

var errBinary = errors.New("not text")

// window is the part of a text that a call asks for. All count from 1, and 0 is the default.
type window struct {
	Offset int `json:"offset"`
	Limit  int `json:"limit"`
	// Column shows the line at Offset alone, from that byte on.
	Column int `json:"column"`
}

// page is numbered lines for the model, and the parts of the text that they show.
type page struct {
	text  string
	shown []span
}

// show reads no more of a text than it must. size says how much there is in all.
func (v window) show(ctx context.Context, text io.Reader, size string) (page, error) {
	first, limit, width, skip := max(1, v.Offset), cmp.Or(v.Limit, defaultLines), maxLineBytes, 0
	if v.Column > 0 {
		limit, width, skip = 1, maxResultBytes, v.Column-1
	}
	lines := lineReader{Reader: bufio.NewReaderSize(text, 32<<10)}
	for lines.number < first-1 && lines.more() {
		if _, _, err := lines.next(ctx, 0, 0); err != nil {
			return page{}, err
		}
	}
	if !lines.more() {
		if lines.number == 0 {
			return page{text: "[The file is empty.]"}, nil
		}
		return page{}, fmt.Errorf("offset %d is past the end: the file has %s", first, count(lines.number, "line"))
	}
	var out strings.Builder
	var shown []span
	for lines.more() && lines.number-first+1 < limit && out.Len() < maxResultBytes {
		start := lines.offset
		kept, length, err := lines.next(ctx, skip, width)
		if err != nil {
			return page{}, err
		}
		if skip > length {
			return page{}, fmt.Errorf("column %d is past the end: line %d has %d bytes", v.Column, first, length)
		}
		out.WriteString(strconv.Itoa(lines.number) + "\t" + strings.ToValidUTF8(kept, string(unicode.ReplacementChar)))
		end := lines.offset
		if reached := skip + len(kept); reached < length {
			end = start + reached
			fmt.Fprintf(&out, "[… %s more: read with offset=%d column=%d]", plaintext.Size(int64(length-reached)), lines.number, reached+1)
		}
		out.WriteByte('\n')
		shown = append(shown, span{start + skip, end})
	}
	if lines.more() && v.Column == 0 {
		fmt.Fprintf(&out, "[The file has %s. Continue with offset=%d.]\n", size, lines.number+1)
	}
	return page{out.String(), shown}, nil
}

// lineReader goes through lines of any length in constant memory.
type lineReader struct {
	*bufio.Reader
	number int // of the line last read
	offset int // of the next line
}

// more is also true on an error, so that next reports it.
func (r *lineReader) more() bool {
	_, err := r.Peek(1)
	return err != io.EOF
}

// next returns up to width bytes of a line, after the first skip, and the line's length without its ending.
func (r *lineReader) next(ctx context.Context, skip, width int) (kept string, length int, err error) {
	var part []byte
	var ending [2]byte
	for err = bufio.ErrBufferFull; err == bufio.ErrBufferFull; {
		var chunk []byte
		if chunk, err = r.ReadSlice('\n'); bytes.IndexByte(chunk, 0) >= 0 {
			return "", 0, errBinary
		}
		if ctx.Err() != nil {
			return "", 0, context.Cause(ctx)
		}
		// One byte beyond the width tells whether the cut falls inside a character.
		if wanted := chunk[min(len(chunk), max(0, skip-length)):]; width > 0 {
			part = append(part, wanted[:min(len(wanted), width+1-len(part))]...)
		}
		for _, b := range chunk[max(0, len(chunk)-2):] {
			ending = [2]byte{ending[1], b}
		}
		length += len(chunk)
	}
	if err != nil && err != io.EOF {
		return "", 0, err
	}
	r.number++
	r.offset += length
	_, cut := cutEnding(string(ending[:]))
	length -= len(cut)
	return plaintext.Head(string(part[:min(len(part), max(0, length-skip))]), width), length, nil
}

// quoteLines numbers the lines that a span touches, as read would.
func quoteLines(text string, s span) string {
	const maxLines, maxWidth = 40, 300
	var out strings.Builder
	offset, first := lineStartAt(text, s.start), lineNumberAt(text, s.start)
	number := first
	for line := range strings.Lines(text[offset:]) {
		if offset >= max(s.end, s.start+1) {
			break
		}
		if number-first == maxLines {
			out.WriteString("[…]\n")
			break
		}
		body, _ := cutEnding(line)
		if len(body) > maxWidth {
			body = plaintext.Head(body, maxWidth) + "[…]"
		}
		fmt.Fprintf(&out, "%d\t%s\n", number, body)
		offset += len(line)
		number++
	}
	return out.String()
}

// listPage shows items from the place offset on, counted from 1.
func listPage(items []string, offset, limit int, noun string) string {
	first := max(1, offset)
	if first > len(items) {
		return fmt.Sprintf("[Offset %d is past the end: there are %d %s.]\n", first, len(items), noun)
	}
	var out strings.Builder
	for i, item := range items[first-1:] {
		if i == cmp.Or(limit, maxListed) || out.Len() >= maxResultBytes {
			fmt.Fprintf(&out, "[There are %d %s. Continue with offset=%d.]\n", len(items), noun, first+i)
			break
		}
		out.WriteString(item + "\n")
	}
	return out.String()
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
