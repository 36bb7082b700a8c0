// Command agent-chat is the conversation with the agent in a terminal.
package main

import (
	"cmp"
	"errors"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"agentutils/lib/command"
	"agentutils/lib/fault"
	"agentutils/lib/host"
	"agentutils/lib/session"
	"agentutils/lib/store"
	"agentutils/lib/tui"
)

const examples = `In the chat, /help lists the keys and commands.

Examples:
  agent-chat                              start in this folder
  agent-chat "why does @main.go panic?"   start with a message
  agent-chat -c                           go on with the last conversation
  agent-chat --resume                     pick an earlier one
  agent-chat --instance-id shop           create, resume or join the one called shop
  agent-chat "fix the login" --worktree   work on a branch and checkout of its own`

func main() {
	command.Main(&cli.App{
		Name:        "agent-chat",
		Usage:       "work with a coding agent in the terminal",
		UsageText:   "agent-chat [flags] [PROMPT]",
		Description: examples,
		Flags:       append(session.Flags(), &cli.BoolFlag{Name: "hosted", Hidden: true}),
		Action:      chat,
	})
}

func chat(c *cli.Context) error {
	options, err := session.FromFlags(c)
	if err != nil {
		return err
	}
	if !command.IsTerminal(os.Stdin) || !command.IsTerminal(os.Stdout) || os.Getenv("TERM") == "dumb" {
		return fault.New(fault.Usage, "the chat needs a terminal").Hint("in a script or a pipe, use agent-run")
	}
	options.Prompt = strings.TrimSpace(strings.Join(c.Args().Slice(), " "))
	err = tui.Run(c.Context, options, c.Bool("hosted"))
	if ref := cmp.Or(options.Name, options.Resume); errors.Is(err, store.ErrBusy) && ref != "" && ref != "latest" && !c.Bool("hosted") {
		return host.Join(ref, options.Prompt)
	}
	return err
}
