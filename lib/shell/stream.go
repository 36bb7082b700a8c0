package shell

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"

	"agentutils/lib/plaintext"
)

const (
	headSize  = 10 << 10
	tailSize  = 20 << 10 // larger, since failures and summaries come last
	spillSize = 8 << 20
	maxSpills = 32
	// pipeSize is the most that a pipe can hold.
	pipeSize = 1 << 20
)

var readBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// stream collects what arrives on a pipe.
type stream struct {
	pipe *os.File
	raw  syscall.RawConn
	done chan struct{} // closed when the last writer has gone

	mu     sync.Mutex // held across each read, so that drain and copy keep the order
	output capture
}

func newStream(pipe *os.File, newSpill func() (*os.File, error)) *stream {
	raw, _ := pipe.SyscallConn() // fails only on a nil file
	return &stream{pipe: pipe, raw: raw, done: make(chan struct{}), output: capture{newSpill: newSpill}}
}

func (s *stream) copy() {
	defer close(s.done)
	for more := true; more; {
		err := s.raw.Read(func(fd uintptr) bool {
			n, ended := s.read(fd)
			more = !ended
			return n > 0 || ended
		})
		more = more && err == nil
	}
}

// read takes what is waiting in the pipe, without blocking.
func (s *stream) read(fd uintptr) (n int, ended bool) {
	buffer := readBuffers.Get().(*[64 << 10]byte)
	defer readBuffers.Put(buffer)
	s.mu.Lock()
	defer s.mu.Unlock()
	n, err := syscall.Read(int(fd), buffer[:])
	if n > 0 {
		s.output.write(buffer[:n])
		return n, false
	}
	return 0, err != syscall.EAGAIN && err != syscall.EINTR
}

// drain takes all that was written before now, and reports whether that is all there will be.
func (s *stream) drain() (ended bool) {
	err := s.raw.Control(func(fd uintptr) {
		for total, n := 0, 1; n > 0 && total <= pipeSize; total += n {
			n, ended = s.read(fd)
		}
	})
	return ended || err != nil
}

// take returns the output since the last take.
func (s *stream) take() string {
	s.drain()
	s.mu.Lock()
	defer s.mu.Unlock()
	text := s.output.finish()
	s.output = capture{newSpill: s.output.newSpill}
	return text
}

// latest returns the end of the output, and leaves it to be taken.
func (s *stream) latest() string {
	const size = 4 << 10
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.ToValidUTF8(plaintext.Tail(string(s.output.head)+string(s.output.tail), size), "")
}

func (s *stream) close() {
	s.drain()
	s.pipe.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.output.closeSpill()
}

// capture keeps the ends of some output in memory, and if that is not all of it, its start in a file.
type capture struct {
	newSpill   func() (*os.File, error)
	head, tail []byte
	total      int64
	spill      *os.File
	spillPath  string
	spilled    int64
}

func (c *capture) write(data []byte) {
	if c.total <= headSize+tailSize && c.total+int64(len(data)) > headSize+tailSize {
		// Without a file, as on a full disk, the ends are still worth having.
		if file, err := c.newSpill(); err == nil {
			c.spill, c.spillPath = file, file.Name()
			c.save(c.head)
			c.save(c.tail)
		}
	}
	c.total += int64(len(data))
	c.save(data)

	n := min(len(data), headSize-len(c.head))
	c.head, data = append(c.head, data[:n]...), data[max(n, len(data)-tailSize):]
	if len(c.tail)+len(data) > 2*tailSize {
		c.tail = append(c.tail[:0], c.tail[len(c.tail)-tailSize:]...)
	}
	c.tail = append(c.tail, data...)
}

func (c *capture) save(data []byte) {
	if c.spill == nil {
		return
	}
	n, err := c.spill.Write(data[:min(int64(len(data)), spillSize-c.spilled)])
	if c.spilled += int64(n); err != nil || c.spilled == spillSize {
		c.closeSpill()
	}
}

func (c *capture) closeSpill() {
	if c.spill != nil {
		c.spill.Close()
		c.spill = nil
	}
}

func (c *capture) finish() string {
	c.closeSpill()
	if c.total <= headSize+tailSize {
		return strings.ToValidUTF8(string(c.head)+string(c.tail), "\ufffd")
	}
	head, tail := plaintext.Head(string(c.head), headSize-1), plaintext.Tail(string(c.tail), tailSize-1)
	note := plaintext.Size(c.total-int64(len(head)+len(tail))) + " left out"
	switch {
	case c.spilled == c.total:
		note += "; all of it is in " + c.spillPath
	case c.spilled > 0:
		note += fmt.Sprintf("; the first %s is in %s", plaintext.Size(c.spilled), c.spillPath)
	}
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[… %s …]\n%s", head, note, tail), "\ufffd")
}
