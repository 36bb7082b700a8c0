package remote

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"

	"agentutils/lib/event"
	"agentutils/lib/store"
)

// greeting, and then the version, is the server's first line. What a login script prints before it is skipped.
const greeting = "agentutils remote "

// request is the client's first message. Apart from ID, one field is set, or none to test the connection.
type request struct {
	ID     string
	Start  *start   `json:",omitempty"`
	Run    *Command `json:",omitempty"`
	Follow *follow  `json:",omitempty"`
	Pull   bool     `json:",omitempty"`
}

// reply is one of the server's messages. The last has an Outcome.
type reply struct {
	Stdout, Stderr string         `json:",omitempty"`
	Notes          []string       `json:",omitempty"`
	Haves          []string       `json:",omitempty"` // commits that need not be sent
	Session        *store.Session `json:",omitempty"`
	Events         event.Log      `json:",omitempty"`
	Work           *work          `json:",omitempty"`
	Outcome        *event.Result  `json:",omitempty"`
}

// wire carries lines of JSON, and between them streams of bytes in counted chunks.
// An empty line is a heartbeat. It can come between any two writes, so each message and chunk is one write.
type wire struct {
	in  *bufio.Reader
	out io.Writer
}

func send[T request | reply | int](w wire, message T) error {
	return event.NewEncoder(w.out).Encode(message)
}

func receive[T request | reply | int](w wire) (message T, err error) {
	for {
		line, err := w.in.ReadBytes('\n')
		if err != nil {
			return message, io.ErrUnexpectedEOF
		}
		if len(line) > 1 {
			return message, json.Unmarshal(line, &message)
		}
	}
}

// Write sends a chunk of a stream.
func (w wire) Write(chunk []byte) (int, error) {
	if len(chunk) == 0 {
		return 0, nil
	}
	if _, err := fmt.Fprintf(w.out, "%d\n%s", len(chunk), chunk); err != nil {
		return 0, err
	}
	return len(chunk), nil
}

func (w wire) endStream() error { return send(w, 0) }

// readStream copies a stream up to its end.
func (w wire) readStream(to io.Writer) error {
	for {
		size, err := receive[int](w)
		if err != nil || size == 0 {
			return err
		}
		if _, err := io.CopyN(to, w.in, int64(size)); err != nil {
			return err
		}
	}
}
