package main

import (
	"github.com/urfave/cli/v2"

	"agentutils/lib/command"
	"agentutils/lib/remote"
)

// sendToLink has the remote's agent-send deliver the message.
func sendToLink(c *cli.Context, ref, body string) error {
	link, err := remote.Open(c.Context, ref, "send it "+body, command.Say)
	if err != nil {
		return err
	}
	return link.Run(c.Context, remote.Command{Flags: remote.Flags(c), Stdin: body})
}
