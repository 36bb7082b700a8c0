package headless

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"strings"

	"agentutils/lib/command"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
)

// line is one line of a batch's input.
type line struct {
	number int
	text   string
	err    error // why it cannot be used
}

// lines yields the lines of r that are not blank. One that is too long is reported and passed over.
func lines(r io.Reader) iter.Seq[line] {
	return func(yield func(line) bool) {
		reader := bufio.NewReaderSize(plaintext.NewReader(r), 64<<10)
		for number := 1; ; number++ {
			text, tooLong, err := readLine(reader)
			next := line{number: number, text: text}
			switch {
			case err != nil && err != io.EOF:
				next.err = fault.New(fault.Failure, "reading stdin: %w", err)
			case tooLong:
				next.err = fault.New(fault.Usage, "the line is longer than the limit of %s", plaintext.Size(command.MaxLineBytes)).
					Hint("give the agent the name of a file instead")
			default:
				next.err = checkText(text, "the line")
			}
			if (next.err != nil || strings.TrimSpace(text) != "") && !yield(next) || err != nil {
				return
			}
		}
	}
}

func readLine(reader *bufio.Reader) (text string, tooLong bool, err error) {
	var whole []byte
	for {
		piece, err := reader.ReadSlice('\n')
		if tooLong = tooLong || len(whole)+len(piece) > command.MaxLineBytes; tooLong {
			whole, piece = nil, nil
		}
		whole = append(whole, piece...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return string(bytes.TrimRight(whole, "\r\n")), tooLong, err
		}
	}
}
