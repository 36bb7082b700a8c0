package main

import (
	"bufio"
	"cmp"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"agentutils/lib/command"
	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/host"
	"agentutils/lib/remote"
	"agentutils/lib/store"
)

// withRemotes lets verbs take links, and adds those that only serve other machines.
func withRemotes(verbs []*cli.Command) []*cli.Command {
	there := map[string]linkAction{
		"tail": tailLink, "attach": attachLink,
		"show": forward, "export": forward, "stop": forward, "wait": forward, "approve": forward, "reject": forward,
	}
	for _, verb := range verbs {
		if action := there[verb.Name]; action != nil {
			verb.Action = withLinks(verb.Action, action)
		} else if verb.Name != "search" {
			verb.Action = withoutLinks(verb.Action)
		}
	}
	return append(verbs, pullVerb(),
		&cli.Command{Name: remote.ServeVerb, Hidden: true, Action: func(c *cli.Context) error { return remote.Serve(c.Context) }},
		&cli.Command{Name: remote.VisitVerb, Hidden: true, Action: withStore(visit)},
	)
}

type linkAction func(*cli.Context, remote.Link) error

// withLinks gives a verb's local sessions to here, and then each link to there.
func withLinks(here cli.ActionFunc, there linkAction) cli.ActionFunc {
	return func(c *cli.Context) error {
		args := c.Args().Slice()
		if slices.Contains(args, "") || !slices.Contains(args, "-") && !slices.ContainsFunc(args, remote.IsLink) {
			return here(c)
		}
		refs, err := command.SessionRefs(args)
		if err != nil {
			return err
		}
		local := slices.DeleteFunc(slices.Clone(refs), remote.IsLink)
		links := slices.DeleteFunc(refs, func(ref string) bool { return !remote.IsLink(ref) })
		if count := len(local) + len(links); count > 1 && (c.Command.Name == "tail" || c.Command.Name == "attach") {
			return misuse(c, "%s needs one session, and got %d", c.Command.Name, count)
		}
		if len(local) > 0 || len(links) == 0 {
			err = here(withArguments(c, local))
		}
		return eachLink(c, links, there, err)
	}
}

// withoutLinks keeps a verb that works only here from saying that a remote session does not exist.
func withoutLinks(here cli.ActionFunc) cli.ActionFunc {
	return func(c *cli.Context) error {
		if remote.IsLink(cmp.Or(c.String("session"), c.Args().First())) {
			return fault.New(fault.Usage, "%s takes a session of this machine, not a link", c.Command.Name).
				Hint("run it on the remote; or wake the session with agent-send --wake, or bring it here with agent-session pull")
		}
		return here(c)
	}
}

// withArguments returns c with other arguments. None become "-", since stdin has been read to its end.
func withArguments(c *cli.Context, args []string) *cli.Context {
	if len(args) == 0 {
		args = []string{"-"}
	}
	set := flag.NewFlagSet(c.Command.Name, flag.ContinueOnError)
	_ = set.Parse(append([]string{"--"}, args...)) // there is no flag to get wrong
	child := cli.NewContext(c.App, set, c)
	child.Command = c.Command
	return child
}

// eachLink goes on after a failure, and returns the last.
func eachLink(c *cli.Context, refs []string, action linkAction, failure error) error {
	for _, ref := range refs {
		link, err := remote.Open(c.Context, ref, "agent-session "+c.Command.Name, command.Say)
		if err == nil {
			err = action(c, link)
		}
		if err != nil {
			command.Report(failure)
			failure = err
		}
	}
	return failure
}

func forward(c *cli.Context, link remote.Link) error {
	if c.Command.Name == "approve" && os.Getenv(config.SessionVariable) != "" {
		return errOnlyPeopleApprove
	}
	return link.Run(c.Context, remote.Command{Verb: c.Command.Name, Flags: remote.Flags(c)})
}

func tailLink(c *cli.Context, link remote.Link) error {
	until := remote.Now
	if c.Bool("until-ended") {
		until = remote.Ended
	} else if c.Bool("follow") {
		until = remote.Interrupted
	}
	var text strings.Builder
	p := newPrinter(c)
	p.out = bufio.NewWriter(&text)
	var log event.Log
	return link.Follow(c.Context, until, func(fresh event.Log) error {
		first := log == nil
		if log = append(log, fresh...); first {
			fresh = lastMessages(log.Active(), c.Uint("messages"))
		}
		p.text.Number(log)
		text.Reset()
		err := p.print(store.Session{ID: link.ID}, log, fresh)
		_, printErr := io.WriteString(os.Stdout, link.Localize(text.String()))
		return cmp.Or(err, printErr)
	})
}

func attachLink(c *cli.Context, link remote.Link) error {
	if c.Bool("print") {
		_, err := fmt.Println(link.AttachCommand())
		return err
	}
	return link.Attach(c.Context)
}

// visit is attach, on the remote. A headless run is watched to its end, and then opened as a chat.
func visit(c *cli.Context, st *store.Store) error {
	session, err := oneSession(c, st)
	if err != nil {
		return err
	}
	if st.Live(session.ID) && session.Host == "" {
		command.Say("it is at work; the chat opens when it has finished, and Ctrl+C leaves it running")
		if err := follow(st, newPrinter(c), session, nil, true); err != nil {
			return err
		}
	}
	if !st.Live(session.ID) {
		if _, err := host.Do(c.Context, host.Request{Resume: &host.Resume{Session: session.ID}}); err != nil && fault.CodeOf(err) != fault.Busy {
			return err
		}
	}
	return host.Join(session.ID, "")
}

func pullVerb() *cli.Command {
	return &cli.Command{
		Name:      "pull",
		Usage:     "bring back a remote session's conversation, and its changes as a branch",
		ArgsUsage: "LINK...",
		Description: `Run it in the repository that the session left from. It never touches the checkout,
and can be repeated, also while the session runs.

Example:
  link=$(agent-run --remote build "fix the failing tests")
  agent-session wait "$link" --until ended
  git diff HEAD "$(agent-session pull "$link" --get branch)"`,
		Flags: command.ListFlags(),
		Action: withStore(func(c *cli.Context, st *store.Store) error {
			refs, err := liveRefs(c, false)
			if err != nil {
				return err
			}
			return eachLink(c, refs, func(c *cli.Context, link remote.Link) error { return pull(c, st, link) }, nil)
		}),
	}
}

func pull(c *cli.Context, st *store.Store, link remote.Link) error {
	pulled, err := link.Pull(c.Context, st)
	if err != nil {
		return err
	}
	if !command.WantsTable(c) {
		return command.WriteRecord(os.Stdout, pulled, c.String("get"))
	}
	state := "it was cut off in the middle of a turn"
	switch {
	case pulled.Result != nil:
		state = "its last turn: " + strings.TrimSuffix(string(pulled.Result.Outcome)+", "+pulled.Result.Error, ", ")
	case pulled.Running:
		state = "it is still at work"
	}
	_, err = fmt.Print(command.ForStdout(fmt.Sprintf("pulled the branch %s; %s\nsee it:     git log -p HEAD..%[1]s\ngo on here: agent-chat --resume %[3]s --worktree %[1]s\n",
		pulled.Branch, state, store.ShortID(pulled.Session))))
	return err
}
