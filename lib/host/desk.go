// Package host starts, lists, messages and stops running sessions: ours, and
// other vendors' agents, which it keeps in a private tmux server.
//
// Each of those is a Request to a Desk. A command that the user runs opens its
// own Desk. One that an agent runs is relayed to the Desk in the process of
// that agent's session, which knows who asks and what they may do.
package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"agentutils/lib/command"
	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/mail"
	"agentutils/lib/relay"
	"agentutils/lib/store"
)

// Request is one thing to do. One of its pointers is set.
type Request struct {
	State   string        // the folder that the command would use
	Timeout time.Duration // 0 for none

	Send   *Send
	Start  *Start
	Resume *Resume
	Stop   *Stop
	Move   *Move
	Wait   *Wait
	List   *List
	Open   *Open
	Reach  *string // what the caller would do on another machine
}

// Response is what came of a Request.
type Response struct {
	Sessions []Row
	Receipt  *Receipt
	Answer   *string  // to a message that was awaited
	Digest   string   // of a List
	Notes    []string // for stderr

	Outcome    event.Result // carries the error through the relay
	OtherState bool         // the Desk serves another state folder, and did nothing
}

func (r *Response) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// Desk carries out the requests of one Caller.
type Desk struct {
	Store  *store.Store
	Paths  config.Paths
	Caller Caller
}

// Do carries out a command's request, inside the session that ran the command
// if there is one, and prints its notes.
func Do(ctx context.Context, request Request) (Response, error) {
	paths, err := config.UserPaths()
	if err != nil {
		return Response{}, err
	}
	request.State = paths.State
	response := Response{OtherState: true}
	if dir := os.Getenv(relay.Variable); dir != "" && relay.Served(dir) {
		response, err = relay.Call[Request, Response](dir, request)
	}
	if err == nil && response.OtherState {
		response, err = doHere(ctx, paths, request)
	}
	if err != nil {
		return response, fault.New(fault.CodeOf(err), "%w", err)
	}
	for _, note := range response.Notes {
		command.Say("%s", note)
	}
	return response, response.Outcome.Err()
}

func doHere(ctx context.Context, paths config.Paths, request Request) (Response, error) {
	st, err := store.Open(paths.State)
	if err != nil {
		return Response{}, err
	}
	defer st.Close()
	desk := Desk{Store: st, Paths: paths}
	// A session's MCP servers have no relay. They act for it, with nobody to ask.
	if id := os.Getenv(config.SessionVariable); id != "" {
		session, err := st.Find(id)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return Response{}, err
		}
		desk.Caller = Caller{Session: session, Terms: Terms{Agent: session.Agent, Sandbox: session.Sandbox}}
	}
	return desk.Do(ctx, request), nil
}

// Do carries out a request.
func (d Desk) Do(ctx context.Context, request Request) Response {
	var r Response
	if r.OtherState = request.State != d.Paths.State; r.OtherState {
		return r
	}
	if request.Timeout > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeoutCause(ctx, request.Timeout,
			fault.New(fault.Stopped, "gave up waiting after %s", request.Timeout).Hint("the session goes on; raise --timeout to wait longer"))
		defer cancel()
	}
	var err error
	switch q := request; {
	case q.Send != nil:
		err = d.send(ctx, *q.Send, &r)
	case q.Start != nil:
		err = d.start(ctx, *q.Start, &r)
	case q.Resume != nil:
		err = d.resume(ctx, *q.Resume, &r)
	case q.Stop != nil:
		err = d.stop(ctx, *q.Stop, &r)
	case q.Move != nil:
		err = d.move(ctx, *q.Move, &r)
	case q.Wait != nil:
		err = d.wait(ctx, *q.Wait, &r)
	case q.List != nil:
		err = d.list(ctx, *q.List, &r)
	case q.Open != nil:
		err = d.open(*q.Open, &r)
	case q.Reach != nil:
		err = d.Caller.escalate(ctx, ToMachine, "%s", *q.Reach)
	}
	r.Outcome = event.NewResult(err)
	return r
}

func (d Desk) tmux() tmux { return tmux{d.Paths.State} }

func (d Desk) until(ctx context.Context, subject string, check mail.Check) error {
	return mail.Until(ctx, d.Paths.State, subject, check)
}

// Program returns the path of one of our commands. They are installed side by side.
func Program(name string) string {
	self, err := os.Executable()
	if err != nil {
		return name
	}
	return filepath.Join(filepath.Dir(self), name)
}

// PathEnv returns a PATH variable that also finds our commands, if this process's does not.
func PathEnv() []string {
	path, own := os.Getenv("PATH"), filepath.Dir(Program("agent-send"))
	if path == "" || slices.Contains(filepath.SplitList(path), own) {
		return nil
	}
	return []string{"PATH=" + path + ":" + own}
}

// Seconds turns the value of --timeout into a Request's Timeout. It takes 90, 1.5 or 2m.
func Seconds(value string) (time.Duration, error) {
	if value == "" {
		return 0, nil
	}
	timeout, err := command.ParseDuration(value)
	if err != nil || timeout < 0 {
		return 0, fault.New(fault.Usage, "--timeout %q is not a length of time", value).Hint("give seconds, as in 90, or a unit, as in 5m")
	}
	return max(timeout, time.Nanosecond), nil
}
