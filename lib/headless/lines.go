package headless

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"slices"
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
		reader := bufio.NewReaderSize(plaintext.NewExactReader(r), 64<<10)
		first := true
		for number := 1; ; number++ {
			text, tooLong, err := readLine(reader)
			next := line{number: number, text: text}
			switch {
			case err != nil && err != io.EOF && !tooLong:
				next.err = fault.New(fault.Failure, "reading stdin: %w", err)
			case tooLong:
				next.err = fault.New(fault.Usage, "the line is longer than the limit of %s", plaintext.Size(command.MaxLineBytes)).
					Hint("give the agent the name of a file instead")
			case first && opensIndentedJSON(text):
				next.err = fault.New(fault.Usage, "the input is JSON that is spread over several lines").Hint(oneRecordPerLine)
				err = io.EOF // no later line is a record either
			default:
				next.err = checkLine(text)
			}
			blank := next.err == nil && strings.TrimSpace(text) == ""
			if first = first && blank; !blank && !yield(next) || err != nil && !errors.Is(err, bufio.ErrBufferFull) {
				return
			}
			for errors.Is(err, bufio.ErrBufferFull) { // the rest of a line that was too long
				_, err = reader.ReadSlice('\n')
			}
		}
	}
}

const oneRecordPerLine = "give one record per line, as `jq -c .` does, or `jq -c '.[]'` for an array"

func opensIndentedJSON(text string) bool {
	return slices.Contains([]string{"[", "{", "[{"}, strings.TrimSpace(text))
}

func checkLine(text string) error {
	if _, problem := plaintext.Check(text); problem != nil {
		return fault.New(fault.Usage, "%w", problem).Hint("iconv converts text, as in `iconv -f windows-1252 -t utf-8`")
	}
	if strings.Contains(text, "\r") {
		return fault.New(fault.Usage, "the line has a carriage return inside it").Hint(`if these end the lines, pipe the input through tr '\r' '\n'`)
	}
	return nil
}

// readLine stops as soon as a line is too long, with bufio.ErrBufferFull if more of it remains.
func readLine(reader *bufio.Reader) (text string, tooLong bool, err error) {
	var whole []byte
	for {
		piece, err := reader.ReadSlice('\n')
		if len(whole)+len(bytes.TrimRight(piece, "\r\n")) > command.MaxLineBytes {
			return "", true, err
		}
		whole = append(whole, piece...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return string(bytes.TrimRight(whole, "\r\n")), false, err
		}
	}
}
