package main

import (
	"cmp"
	"fmt"

	"github.com/kballard/go-shellquote"
	"github.com/urfave/cli/v2"

	"agentutils/lib/command"
	"agentutils/lib/host"
	"agentutils/lib/store"
)

func startFlags(own ...cli.Flag) []cli.Flag {
	return append(append(own,
		&cli.StringFlag{Name: "prompt", Aliases: []string{"p"}, Usage: "send it `TEXT` once it is up"},
		toggle("attach", "make it a child of the calling session"),
		&cli.StringFlag{Name: "model", Aliases: []string{"m"}, Usage: "use `MODEL`"},
		toggle("auto-approve", "approve every call that no rule denies", "yolo"),
		toggle("sandbox", "run its shell commands unasked, confined by the kernel"),
		toggle("trust", "trust its folder while it runs"),
	), command.ListFlags()...)
}

func askedTerms(c *cli.Context) host.Terms {
	return host.Terms{
		Agent: c.String("agent"), Model: c.String("model"),
		AutoApprove: c.Bool("auto-approve"), Sandbox: c.Bool("sandbox"), Trust: c.Bool("trust"),
	}
}

func newVerb() *cli.Command {
	return &cli.Command{
		Name:      "new",
		Usage:     "start a session in the background",
		UsageText: "agent-session new --cwd DIR [options]",
		Description: `To hand off a job from inside a session: attach a child, say how to report, and end
your turn. The report arrives as a new message; sleeping or polling only holds it up.

Example:
  agent-session new --attach --tool codex --cwd ~/code/api --name "api: check tests" \
    --prompt "Run the tests. When done, run: agent-send $AGENT_SESSION '<result>'"
  agent-session stop "api: check tests"     # once the result is in`,
		Flags: startFlags(
			&cli.StringFlag{Name: "cwd", Usage: "work in `DIR`"},
			toggle("mkdir", "make DIR if it is missing; only under your home folder"),
			&cli.StringFlag{Name: "tool", Value: store.OwnTool, Usage: "run `TOOL`: agent, claude, codex, agy or one of yours"},
			&cli.StringFlag{Name: "name", Usage: "call it `NAME`, such as \"shop: review\""},
			&cli.StringFlag{Name: "agent", Aliases: []string{"mode"}, Usage: "run as `AGENT`, such as plan or accept-edits"},
		),
		Action: func(c *cli.Context) error {
			dir, err := folderFlag(c, "cwd")
			if err != nil {
				return err
			}
			return start(c, "started", host.Request{Start: &host.Start{
				Dir: dir, Mkdir: c.Bool("mkdir"), Attach: c.Bool("attach"),
				Tool: c.String("tool"), Name: c.String("name"), Prompt: c.String("prompt"), Terms: askedTerms(c),
			}})
		},
	}
}

func resumeVerb() *cli.Command {
	return &cli.Command{
		Name:      "resume",
		Usage:     "run an ended session again, in the background",
		ArgsUsage: "SESSION",
		Description: `SESSION may also be the id of a conversation that Claude Code or Codex had on its own.

Examples:
  agent-session ls --past
  agent-session resume "api: check tests" --prompt "Also run the linter."`,
		Flags: startFlags(
			toggle("fork", "start a copy, and leave SESSION as it is"),
			&cli.StringFlag{Name: "name", Usage: "call the copy `NAME`"},
		),
		Action: func(c *cli.Context) error {
			ref, err := liveRef(c, false)
			if err != nil {
				return err
			}
			if c.IsSet("name") && !c.Bool("fork") {
				return misuse(c, "--name is for the copy that --fork makes")
			}
			did := "resumed"
			if c.Bool("fork") {
				did = "started the copy"
			}
			return start(c, did, host.Request{Resume: &host.Resume{
				Session: ref, Prompt: c.String("prompt"), Attach: c.Bool("attach"), Fork: c.Bool("fork"), Name: c.String("name"), Terms: askedTerms(c),
			}})
		},
	}
}

func start(c *cli.Context, did string, request host.Request) error {
	response, err := host.Do(c.Context, request)
	if err != nil {
		return err
	}
	if !command.WantsTable(c) {
		return command.PrintList(c, response.Sessions, nil)
	}
	s := response.Sessions[0]
	ref := shellquote.Join(cmp.Or(s.Name, store.ShortID(s.ID)))
	text := fmt.Sprintf("%s %s in %s (session %s, tmux %s)\nmessage it: agent-send %s '<message>'\nsee it:     agent-session attach %[6]s\n",
		did, ref, homely(s.Folder), store.ShortID(s.ID), s.Tmux, ref)
	if s.Activity == store.Waiting {
		text += "it is waiting for " + s.Detail + "\n"
	}
	_, err = fmt.Print(command.ForStdout(text))
	return err
}
