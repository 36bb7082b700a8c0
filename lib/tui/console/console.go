// Package console reads keys from a terminal and draws on it.
//
// It stands in for bubbletea's own input and renderer, which wake sixty times
// a second, leave copies of the live area behind on a resize, and take
// quadratic time over a paste.
package console

import (
	"errors"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

const (
	// How long the rest of an escape sequence, or of a paste, may take to arrive.
	sequenceWait = 30 * time.Millisecond
	pasteWait    = 5 * time.Second

	modesOn  = "\x1b[?2004h"
	modesOff = "\x1b[?2004l\x1b[?25h"
	mouseOn  = "\x1b[?1000h\x1b[?1006h"
	mouseOff = "\x1b[?1006l\x1b[?1000l"
)

// Console is the terminal on stdin and stdout, in raw mode.
type Console struct {
	Screen
	deliver func([]Key)
	hangUp  func()
	mouse   bool

	cooked      *term.State // nil while released
	stopReading *os.File
	readerDone  chan struct{}
}

// Open takes over the terminal. Another goroutine calls deliver with input,
// and hangUp if the terminal goes away. Neither may block.
func Open(deliver func([]Key), hangUp func()) (*Console, error) {
	c := &Console{Out: os.Stdout, Size: size, deliver: deliver, hangUp: hangUp}
	return c, c.acquire()
}

func size() (width, height int) {
	width, height, err := term.GetSize(syscall.Stdout)
	if err != nil || width == 0 || height == 0 {
		return 80, 24
	}
	return width, height
}

func (c *Console) acquire() error {
	stop, stopReading, err := os.Pipe()
	if err != nil {
		return err
	}
	if c.cooked, err = term.MakeRaw(syscall.Stdin); err != nil {
		return errors.Join(err, stop.Close(), stopReading.Close())
	}
	c.stopReading, c.readerDone = stopReading, make(chan struct{})
	c.write(modesOn)
	c.SetMouse(c.mouse)
	go c.read(stop)
	return nil
}

// Close removes the live area and leaves the terminal as it was found.
func (c *Console) Close() {
	if c.cooked == nil {
		return
	}
	c.stopReading.Close()
	<-c.readerDone
	c.Draw(Frame{})
	if c.mouse {
		c.write(mouseOff)
	}
	c.write(modesOff)
	_ = term.Restore(syscall.Stdin, c.cooked) // fails only if the terminal is gone
	c.cooked = nil
}

// Lend gives the terminal to something else for a while.
func (c *Console) Lend(use func() error) error {
	lent.Store(true)
	defer lent.Store(false)
	c.Close()
	return errors.Join(use(), c.acquire())
}

var lent atomic.Bool

// Lent reports whether Lend is under way. Any goroutine may ask.
func Lent() bool { return lent.Load() }

// Suspend stops the job, as Ctrl+Z does in other programs, and returns when it is continued.
func (c *Console) Suspend() error {
	return c.Lend(func() error {
		continued := make(chan os.Signal, 1)
		signal.Notify(continued, syscall.SIGCONT)
		defer signal.Stop(continued)
		err := syscall.Kill(0, syscall.SIGTSTP)
		select {
		case <-continued:
		case <-time.After(time.Second / 4): // without a shell to return to, the kernel drops the signal
		}
		return err
	})
}

// SetMouse turns the reporting of clicks on or off.
func (c *Console) SetMouse(on bool) {
	if on {
		c.write(mouseOn)
	} else if c.mouse {
		c.write(mouseOff)
	}
	c.mouse = on
}

// AskPosition makes the terminal report its cursor, as a Key named Position.
func (c *Console) AskPosition() { c.write("\x1b[6n") }

// read delivers input until the other end of stop is closed. It never blocks
// in a read, which would take input from a program that the terminal is lent to.
func (c *Console) read(stop *os.File) {
	defer close(c.readerDone)
	defer stop.Close()
	var keys decoder
	buffer, stopFD := make([]byte, 16<<10), int(stop.Fd())
	for {
		var ready unix.FdSet // select, because macOS cannot poll a terminal
		ready.Set(syscall.Stdin)
		ready.Set(stopFD)
		count, err := unix.Select(stopFD+1, &ready, nil, nil, keys.patience())
		if err == nil && ready.IsSet(stopFD) {
			return
		}
		size := 0
		if count > 0 {
			size, err = unix.Read(syscall.Stdin, buffer)
		}
		if errors.Is(err, unix.EINTR) || errors.Is(err, unix.EAGAIN) {
			continue
		}
		if err != nil || count > 0 && size == 0 {
			c.hangUp()
			return
		}
		batch, now := keys.feed(buffer[:size], count == 0), time.Now()
		for i := range batch {
			batch[i].At = now
		}
		c.deliver(batch)
	}
}

// patience is how long to wait for more input; nil is for ever.
func (d *decoder) patience() *unix.Timeval {
	switch {
	case d.pasting():
		return new(unix.NsecToTimeval(int64(pasteWait)))
	case len(d.pending) > 0:
		return new(unix.NsecToTimeval(int64(sequenceWait)))
	}
	return nil
}
