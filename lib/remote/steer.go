package remote

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"agentutils/lib/command"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/host"
	"agentutils/lib/plaintext"
	"agentutils/lib/store"
)

// Command is one of ours, to be run on a session where that is.
type Command struct {
	Verb  string // of agent-session, or "" for agent-send
	Flags []string
	Stdin string
}

// Flags returns those that a command was given, for the remote's copy of it.
func Flags(c *cli.Context) (flags []string) {
	for _, flag := range c.Command.Flags {
		name := flag.Names()[0]
		values := []string{fmt.Sprint(c.Value(name))}
		if _, several := flag.(*cli.StringSliceFlag); several {
			values = c.StringSlice(name)
		}
		for _, value := range values {
			if c.IsSet(name) {
				flags = append(flags, "--"+name+"="+value)
			}
		}
		if name == "table" && command.WantsTable(c) { // the remote sees no terminal
			flags = append(flags, "--table")
		}
	}
	return flags
}

func (c Command) decides() bool { return c.Verb == "approve" || c.Verb == "reject" }

// Run runs a command on the remote, and prints what it prints.
func (l Link) Run(ctx context.Context, c Command) error {
	if c.Verb == "" && !slices.ContainsFunc(c.Flags, func(flag string) bool { return strings.HasPrefix(flag, "--id=") }) {
		c.Flags = append(c.Flags, "--id="+store.NewID()) // so that another try delivers it once
	}
	var stdout, stderr strings.Builder // printed at the end, so that another try repeats nothing
	attempt := func() (bool, error) {
		stdout.Reset()
		stderr.Reset()
		return false, l.call(ctx, request{ID: l.ID, Run: &c}, func(conn *connection) error {
			return conn.each(func(r reply) error {
				stdout.WriteString(r.Stdout)
				stderr.WriteString(r.Stderr)
				return nil
			})
		})
	}
	var err error
	if c.decides() { // a second try could decide on the session's next call
		if _, err = attempt(); fault.CodeOf(err) == fault.Failure && stderr.Len() == 0 {
			err = fault.New(fault.Failure, "%w", err).Hint("before you try again, see which call waits with agent-session show %s", l)
		}
	} else {
		err = l.persist(ctx, attempt)
	}
	output := stdout.String()
	if c.Verb != "export" {
		output = l.Localize(output)
	}
	_, printErr := fmt.Print(command.ForStdout(output))
	fmt.Fprint(os.Stderr, plaintext.Safe(l.Localize(stderr.String())))
	return cmp.Or(err, printErr)
}

func (s *server) run(ctx context.Context, c Command) error {
	program, args := "agent-send", slices.Concat(c.Flags, []string{s.id})
	if c.Verb != "" {
		program, args = "agent-session", slices.Insert(args, 0, c.Verb)
	}
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, host.Program(program), args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(c.Stdin), &stdout, &stderr
	err := cmd.Run()
	if cmd.ProcessState == nil || !cmd.ProcessState.Exited() {
		return err
	}
	if err := send(s.wire, reply{Stdout: stdout.String(), Stderr: stderr.String()}); err != nil {
		return err
	}
	if err != nil {
		return fault.New(fault.Code(cmd.ProcessState.ExitCode()), "") // it has said why
	}
	job, err := LoadJob(s.paths.State, s.id)
	if err != nil || job == nil || !c.decides() {
		return err
	}
	return s.launch(job) // nobody is there to resume it
}

// follow asks for a session's events.
type follow struct {
	After int64
	Until Until
}

// Until says how long to follow a session.
type Until int

// The choices.
const (
	Now Until = iota
	Ended
	Interrupted
)

const followInterval = 100 * time.Millisecond

// Follow hands over the session's events, each once and in order, across dropped connections.
// The first call of take has all that there are so far.
func (l Link) Follow(ctx context.Context, until Until, take func(event.Log) error) error {
	q := follow{Until: until}
	return l.persist(ctx, func() (heard bool, err error) {
		err = l.call(ctx, request{ID: l.ID, Follow: &q}, func(c *connection) error {
			return c.each(func(r reply) error {
				if heard = true; len(r.Events) > 0 {
					q.After = r.Events[len(r.Events)-1].Seq
				}
				return take(r.Events)
			})
		})
		return heard, err
	})
}

func (s *server) follow(ctx context.Context, q follow) error {
	for first := true; ; first = false {
		live := s.store.Live(s.id) // asked first, so that its last words are not missed
		session, err := s.store.Find(s.id)
		if err := cmp.Or(err, session.HasLog()); err != nil {
			return err
		}
		fresh, err := s.store.Log(s.id, q.After)
		if err != nil {
			return err
		}
		if len(fresh) > 0 || first {
			if len(fresh) > 0 {
				q.After = fresh[len(fresh)-1].Seq
			}
			fresh = slices.DeleteFunc(fresh, func(e event.Event) bool { return e.Type == event.TypeSetup || e.Type == event.TypeChange })
			if err := send(s.wire, reply{Events: fresh}); err != nil {
				return err
			}
		}
		if q.Until == Now || q.Until == Ended && !live {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(followInterval):
		}
	}
}

// Attach replaces this process with the remote's VisitVerb, on this terminal.
func (l Link) Attach(ctx context.Context) error {
	if !command.IsTerminal(os.Stdin) {
		return fault.New(fault.Usage, "attaching needs a terminal").Hint("agent-session tail -f %s needs none", l)
	}
	// This has clearer errors than a terminal's connection.
	if err := l.call(ctx, request{ID: l.ID}, func(c *connection) error { return c.each(func(reply) error { return nil }) }); err != nil {
		return err
	}
	cmd := l.command(ctx, true, VisitVerb, l.ID)
	return syscall.Exec(cmd.Path, cmd.Args, cmd.Env)
}
