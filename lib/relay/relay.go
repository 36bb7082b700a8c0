// Package relay carries a request from a command to the process whose session
// ran it. It uses FIFOs in the session's private temporary folder, because
// that is all that a sandbox leaves open. The right to write there is the
// caller's proof of who it is.
//
// A caller makes the FIFOs NAME.in and NAME.out and writes NAME to the door.
// It then sends one JSON value and keeps NAME.in open until it has the answer.
package relay

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Variable names the folder to a session's commands.
const Variable = "AGENT_TEMP"

const (
	door            = ".relay"
	maxRequestBytes = 8 << 20 // the largest message, with every byte escaped
	knockPatience   = 30 * time.Second
)

// ErrClosed means that no process serves the folder.
var ErrClosed = errors.New("the session that ran this command no longer answers")

// Listen creates a FIFO and opens it so that reads wait for data and Close ends them.
func Listen(path string) (*os.File, error) {
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, &fs.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	return open(path, syscall.O_RDWR)
}

// Knock writes a few bytes to a FIFO without waiting. It fails if nobody listens.
func Knock(path, text string) error {
	fd, err := syscall.Open(path, syscall.O_WRONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	_, err = syscall.Write(fd, []byte(text))
	return err
}

// open refuses all but a FIFO, so that a confined caller cannot point us at a file.
func open(path string, access int) (*os.File, error) {
	fd, err := syscall.Open(path, access|syscall.O_NONBLOCK|syscall.O_NOFOLLOW|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	file := os.NewFile(uintptr(fd), path)
	if info, err := file.Stat(); err != nil || info.Mode().Type() != fs.ModeNamedPipe {
		file.Close()
		return nil, fmt.Errorf("%s is not a FIFO", path)
	}
	return file, nil
}

// Serve answers the calls made in dir until stop is called. The context of a
// call ends when its caller goes away.
func Serve[Q, A any](dir string, answer func(context.Context, Q) A) (stop func(), err error) {
	knocks, err := Listen(filepath.Join(dir, door))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var calls sync.WaitGroup
	calls.Go(func() {
		for lines := bufio.NewReader(knocks); ; {
			line, err := lines.ReadSlice('\n')
			if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
				return
			}
			if name := strings.TrimSpace(string(line)); !strings.Contains(name, "/") {
				calls.Go(func() { serveCall(ctx, filepath.Join(dir, name), answer) })
			}
		}
	})
	return func() {
		cancel()
		knocks.Close()
		calls.Wait()
	}, nil
}

func serveCall[Q, A any](serving context.Context, path string, answer func(context.Context, Q) A) {
	in, err := open(path+".in", syscall.O_RDONLY)
	if err != nil {
		return
	}
	defer in.Close()
	out, err := open(path+".out", syscall.O_WRONLY)
	if err != nil {
		return
	}
	defer out.Close()
	ctx, cancel := context.WithCancel(serving)
	defer cancel()
	context.AfterFunc(ctx, func() {
		in.Close()
		_ = out.SetWriteDeadline(time.Now().Add(time.Second))
	})

	var request Q
	_, _ = out.WriteString(" ") // tells the caller that both ends are held
	if json.NewDecoder(io.LimitReader(in, maxRequestBytes)).Decode(&request) != nil {
		return
	}
	go func() {
		_, _ = io.Copy(io.Discard, in)
		cancel()
	}()
	_ = json.NewEncoder(out).Encode(answer(ctx, request)) // fails only if the caller has gone
}

// Call sends a request to the process that serves dir, and waits for its answer.
func Call[Q, A any](dir string, request Q) (answer A, err error) {
	in, out, err := connect(dir)
	if err != nil {
		return answer, err
	}
	defer in.Close()
	defer out.Close()
	if json.NewEncoder(in).Encode(request) != nil || json.NewDecoder(out).Decode(&answer) != nil {
		return answer, ErrClosed
	}
	return answer, nil
}

// connect returns ends that only the server shares, so that its death ends reads and writes.
func connect(dir string) (in, out *os.File, err error) {
	name := door + "-" + rand.Text()
	path := filepath.Join(dir, name)
	var held [2]*os.File // keeps both FIFOs open until the server has them
	for i, suffix := range []string{".in", ".out"} {
		if held[i], err = Listen(path + suffix); err != nil {
			return nil, nil, err
		}
		defer held[i].Close()
		defer os.Remove(path + suffix)
	}
	_ = held[1].SetReadDeadline(time.Now().Add(knockPatience))
	if Knock(filepath.Join(dir, door), name+"\n") != nil {
		return nil, nil, ErrClosed
	}
	if _, err := held[1].Read(make([]byte, 1)); err != nil {
		return nil, nil, ErrClosed
	}
	if in, err = os.OpenFile(path+".in", os.O_WRONLY, 0); err != nil {
		return nil, nil, err
	}
	if out, err = os.Open(path + ".out"); err != nil {
		in.Close()
	}
	return in, out, err
}

// Served reports whether dir is the folder of a session that takes calls, or did until it was killed.
func Served(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, door))
	return err == nil
}
