package remote

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"agentutils/lib/command"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
)

var (
	errDropped     = errors.New("lost the connection")
	errUnreachable = errors.New("cannot reach")
)

// A dropped connection is tried again so many times in a row, after pauses that double.
const (
	retries    = 5
	firstPause = 500 * time.Millisecond
)

// stallLimit is how long a transport may neither give nor take anything. Tests shorten it.
var stallLimit = 6 * heartbeat

// connection is one run of the remote's server.
type connection struct {
	wire
	remote  Remote
	cmd     *exec.Cmd
	stdin   io.WriteCloser
	stdout  io.ReadCloser
	stderr  bytes.Buffer
	stalled atomic.Bool
}

// watched is the pipes of a connection, which is cut if one of them stalls.
type watched struct{ *connection }

func (w watched) Read(p []byte) (int, error) {
	defer time.AfterFunc(stallLimit, w.cut).Stop()
	return w.stdout.Read(p)
}

func (w watched) Write(p []byte) (written int, err error) {
	watch := time.AfterFunc(stallLimit, w.cut)
	defer watch.Stop()
	for piece := range slices.Chunk(p, 32<<10) { // a slow line is not a stalled one
		n, err := w.stdin.Write(piece)
		if written += n; err != nil {
			return written, err
		}
		watch.Reset(stallLimit)
	}
	return written, nil
}

func (w watched) cut() {
	w.stalled.Store(true)
	_ = w.cmd.Process.Kill() // it may have just ended
	w.stdin.Close()
	w.stdout.Close()
}

// call sends a request, and lets converse read the replies.
func (r Remote) call(ctx context.Context, q request, converse func(*connection) error) error {
	c := &connection{remote: r, cmd: r.command(ctx, false, ServeVerb)}
	if err := c.start(); err != nil {
		return fault.New(fault.Usage, "cannot run the command of the remote %s: %w", r.Name, err).Hint("install it, or correct [remotes.%s]", r.Name)
	}
	defer context.AfterFunc(ctx, func() { c.stdout.Close() })() // a child of the transport may hold it open
	version, greeted := c.greet()
	var err error
	if greeted && version == command.Version {
		if err = send(c.wire, q); err == nil {
			err = converse(c)
		}
	}
	c.close()
	switch {
	case ctx.Err() != nil && (err != nil || !greeted):
		return context.Cause(ctx)
	case !greeted:
		return c.whyNoGreeting()
	case version != command.Version:
		return r.mismatch("version " + plaintext.Line(version, 40))
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF), errors.Is(err, syscall.EPIPE), err != nil && c.stalled.Load():
		return fault.New(fault.Failure, "%w to %s: %s", errDropped, r.Name, c.lastWords()).Hint("nothing is lost; run the same command again")
	}
	return err
}

func (c *connection) start() error {
	stdin, err := c.cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := c.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	c.wire, c.stdin, c.stdout = wire{bufio.NewReader(watched{c}), watched{c}}, stdin, stdout
	c.cmd.Stderr, c.cmd.WaitDelay = &c.stderr, time.Second
	return c.cmd.Start()
}

func (c *connection) greet() (version string, greeted bool) {
	for {
		line, err := c.in.ReadString('\n')
		if err != nil {
			return "", false
		}
		if _, version, greeted = strings.Cut(line, greeting); greeted {
			return strings.TrimSpace(version), true
		}
	}
}

// close ends the server, which leaves when its input does.
func (c *connection) close() {
	c.stdin.Close()
	c.stdout.Close()
	defer time.AfterFunc(5*time.Second, func() { _ = c.cmd.Process.Kill() }).Stop()
	_ = c.cmd.Wait() // the replies say how it went
}

func (c *connection) lastWords() string {
	if c.stalled.Load() {
		return "no answer for " + stallLimit.String()
	}
	return cmp.Or(plaintext.Line(plaintext.Tail(c.stderr.String(), 400), 400), c.cmd.ProcessState.String())
}

func (c *connection) whyNoGreeting() error {
	said, name := c.lastWords(), c.remote.Name
	switch {
	case strings.Contains(said, "unknown verb"):
		return c.remote.mismatch("an older version")
	case strings.Contains(said, "agent-session") && (c.cmd.ProcessState.ExitCode() == 127 || strings.Contains(said, "not found")):
		return fault.New(fault.Usage, "agent-session is not on the PATH of the remote %s", name).
			Hint("install agentutils %s there, in /usr/local/bin or another folder that a command finds without a login", command.Version)
	}
	return fault.New(fault.Failure, "%w the remote %s: %s", errUnreachable, name, said).
		Hint("check [remotes.%s]; its command has to work without asking for a password or about a host key", name)
}

func (r Remote) mismatch(theirs string) error {
	return fault.New(fault.Usage, "the remote %s has %s of agentutils, and this is %s", r.Name, theirs, command.Version).
		Hint("install the same version on both")
}

// each hands over the replies up to the last, and returns the remote's error, if it had one.
func (c *connection) each(take func(reply) error) error {
	for {
		r, err := receive[reply](c.wire)
		if err != nil {
			return err
		}
		for _, note := range r.Notes {
			c.remote.Say("on %s: %s", c.remote.Name, note)
		}
		if r.Outcome != nil && r.Outcome.Error == "" && r.Outcome.ExitCode != fault.Finished {
			return command.Silently(r.Outcome.ExitCode)
		}
		if r.Outcome != nil {
			if err := r.Outcome.Err(); err != nil {
				return fault.New(r.Outcome.ExitCode, "on %s: %w", c.remote.Name, err)
			}
			return nil
		}
		if err := take(r); err != nil {
			return err
		}
	}
}

// persist repeats an attempt whose connection dropped. One that made progress starts the count anew.
// A remote that was never reached is not tried again.
func (r Remote) persist(ctx context.Context, attempt func() (progress bool, err error)) error {
	for failures := 0; ; failures++ {
		progress, err := attempt()
		if progress {
			failures = 0
		}
		again := errors.Is(err, errDropped) || failures > 0 && errors.Is(err, errUnreachable)
		if !again || failures == retries {
			return err
		}
		if failures == 0 {
			r.Say("%v; trying again", err)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(firstPause << failures):
		}
	}
}
