package search

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"syscall"

	"golang.org/x/text/encoding/charmap"

	"agentutils/lib/plaintext"
)

const (
	chunkBytes   = 128 << 10
	maxLineBytes = 64 << 20
	// shownBytes is how much of a long line is kept.
	shownBytes = 400
)

// scanner searches one file after another with the same buffer.
type scanner struct {
	Query
	matcher *matcher
	buffer  []byte
	progress
}

// progress is how far the search of one file has come.
type progress struct {
	lines   []Line
	matches int
	binary  bool

	searched int // the offset in the buffer up to which lines have been searched
	counted  int // the offset of the line after number
	number   int
	owed     int // lines of context that are still to follow the last match
}

func newScanner(q Query) *scanner {
	return &scanner{Query: q, matcher: q.Pattern.matcher(), buffer: make([]byte, chunkBytes)}
}

// descriptor is read without an os.File, whose upkeep costs as much as searching a small file.
type descriptor int

func (d descriptor) Read(buffer []byte) (int, error) {
	for {
		n, err := syscall.Read(int(d), buffer)
		switch {
		case errors.Is(err, syscall.EINTR):
		case n == 0:
			return 0, io.EOF
		default:
			return max(n, 0), err
		}
	}
}

func (s *scanner) scanFile(ctx context.Context, path string) error {
	s.progress = progress{}
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	var file io.Reader = descriptor(fd)
	filled, err := io.ReadFull(file, s.buffer[:chunkBytes])
	if decode := s.decoderFor(s.buffer[:filled]); decode != nil {
		file = decode(io.MultiReader(bytes.NewReader(bytes.Clone(s.buffer[:filled])), file))
		filled, err = io.ReadFull(file, s.buffer[:chunkBytes])
	}
	for fresh := 0; ctx.Err() == nil; {
		atEnd := err == io.EOF || err == io.ErrUnexpectedEOF
		if err != nil && !atEnd {
			return err
		}
		if s.binary = bytes.IndexByte(s.buffer[fresh:filled], 0) >= 0; s.binary {
			return nil
		}
		text := s.wholeLines(filled, atEnd)
		if s.search(text); atEnd || s.satisfied() && s.owed == 0 {
			return nil
		}
		if filled = s.shift(text, filled); filled > maxLineBytes {
			return fmt.Errorf("a line is longer than %s", plaintext.Size(maxLineBytes))
		}
		// Reading as much again as is left over keeps the work on a long line linear.
		wanted := max(chunkBytes, filled)
		s.buffer = slices.Grow(s.buffer[:filled], wanted)[:filled+wanted]
		fresh = filled
		filled, err = io.ReadFull(file, s.buffer[fresh:])
		filled += fresh
	}
	return nil
}

// decoderFor returns nil for a file whose bytes can be searched as they are.
func (s *scanner) decoderFor(head []byte) func(io.Reader) io.Reader {
	if hasByteOrderMark(head) {
		return plaintext.NewReader
	}
	if len(head) == chunkBytes { // it may end inside a character
		head = head[:bytes.LastIndexByte(head, '\n')+1]
	}
	if s.Pattern.ascii || plaintext.MostlyUTF8(head) {
		return nil
	}
	return charmap.Windows1252.NewDecoder().Reader
}

func hasByteOrderMark(head []byte) bool {
	return bytes.HasPrefix(head, []byte("\ufeff")) || bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff"))
}

func (s *scanner) wholeLines(filled int, atEnd bool) []byte {
	text := s.buffer[:filled]
	if atEnd && filled > 0 && text[filled-1] != '\n' {
		return append(text, '\n')
	}
	return text[:bytes.LastIndexByte(text, '\n')+1]
}

// shift drops the searched lines from the buffer, but for those that the next match may need as context.
func (s *scanner) shift(text []byte, filled int) int {
	kept := s.contextStart(text, len(text))
	s.countTo(text, kept)
	s.searched, s.counted = len(text)-kept, 0
	return copy(s.buffer, s.buffer[kept:filled])
}

func (s *scanner) satisfied() bool { return s.matches > s.Limit || s.FirstOnly && s.matches > 0 }

func (s *scanner) search(text []byte) {
	s.matcher.start()
	for !s.satisfied() {
		at := s.matcher.find(text, s.searched)
		if at < 0 {
			break
		}
		start, end := lineAround(text, at)
		s.payContext(text[:start])
		for s.countTo(text, s.contextStart(text, start)); s.counted < start; {
			s.keepLine(text, s.counted, false)
		}
		s.keepLine(text, at, true)
		s.matches++
		s.searched, s.owed = end, s.Context
	}
	s.payContext(text)
}

func (s *scanner) payContext(text []byte) {
	for ; s.owed > 0 && s.counted < len(text); s.owed-- {
		s.keepLine(text, s.counted, false)
	}
}

// contextStart goes back from the start of a line by the lines of context, but not to any that was kept.
func (s *scanner) contextStart(text []byte, start int) int {
	for i := 0; i < s.Context && start > s.counted; i++ {
		start = bytes.LastIndexByte(text[:start-1], '\n') + 1
	}
	return start
}

func (s *scanner) countTo(text []byte, offset int) {
	s.number += bytes.Count(text[s.counted:offset], []byte{'\n'})
	s.counted = offset
}

// keepLine keeps the next line, or of a long one the part around an offset.
func (s *scanner) keepLine(text []byte, at int, matches bool) {
	start, end := lineAround(text, at)
	line := bytes.TrimSuffix(text[start:end-1], []byte{'\r'})
	s.number++
	s.counted = end
	s.lines = append(s.lines, Line{Number: s.number, Text: excerpt(line, at-start), Matches: matches})
}

func excerpt(line []byte, at int) string {
	if len(line) <= shownBytes {
		return string(line)
	}
	start := max(0, min(at-shownBytes/2, len(line)-shownBytes))
	text := string(bytes.ToValidUTF8(line[start:start+shownBytes], nil))
	if start > 0 {
		text = fmt.Sprintf("[from column %d] …%s", start+1, text)
	}
	if start+shownBytes < len(line) {
		text += "…"
	}
	return text
}
