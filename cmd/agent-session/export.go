package main

import (
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"agentutils/lib/command"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/store"
	"agentutils/lib/transcript"
)

func exportVerb() *cli.Command {
	return &cli.Command{
		Name:      "export",
		Usage:     "print conversations whole, as Markdown or NDJSON",
		ArgsUsage: "[SESSION...]",
		Description: `Examples:
  agent-session export > conversation.md
  agent-session ls all | agent-session export --json - > all.ndjson`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "format", Value: "markdown", Usage: "write `FORMAT`: markdown or ndjson"},
			toggle("json", "the same as --format ndjson"),
		},
		Action: withStore(export),
	}
}

func export(c *cli.Context, st *store.Store) error {
	asNDJSON, known := map[string]bool{"markdown": false, "md": false, "ndjson": true, "jsonl": true}[c.String("format")]
	if !known {
		return fault.New(fault.Usage, "unknown format %q", c.String("format")).Hint("use markdown or ndjson")
	}
	if c.Bool("json") && c.IsSet("format") && !asNDJSON {
		return misuse(c, "--json contradicts --format %s", c.String("format"))
	}
	sessions, err := sessionsOrCurrent(c, st)
	if err != nil {
		return err
	}
	separator := ""
	return eachConversation(st, sessions, func(session store.Session, log event.Log) error {
		if asNDJSON || c.Bool("json") {
			return transcript.NDJSON(os.Stdout, session, log)
		}
		var document strings.Builder
		if err := transcript.Markdown(&document, session, log); err != nil {
			return err
		}
		_, err := os.Stdout.WriteString(separator + command.ForStdout(document.String()))
		separator = "\n"
		return err
	})
}
