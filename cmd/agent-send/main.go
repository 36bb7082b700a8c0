// Agent-send delivers a message to another session.
package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"agentutils/lib/command"
	"agentutils/lib/fault"
	"agentutils/lib/host"
	"agentutils/lib/mail"
	"agentutils/lib/plaintext"
	"agentutils/lib/remote"
)

func main() {
	command.Main(&cli.App{
		Name:      "agent-send",
		Usage:     "send a message to another session",
		UsageText: "agent-send [options] TARGET [MESSAGE]",
		Description: `TARGET is a session's id, tmux id, name, part of its name or link; "-" reads several from stdin.
Without MESSAGE, or in place of a "-" after it, stdin is read. The message is stored
first, and arrives once, in order, when the receiver's turn is over.

Examples:
  agent-send "shop: review" "Also check the migration."
  git diff | agent-send --wait reviewer | agent-run "apply this review"
  agent-send --now --id stop-1 builder "Stop: the branch has moved."
  agent-session ps | agent-send - "Commit what you have."

An agent that expects a reply should end its turn: the reply arrives as a new message.`,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "wait", Usage: "print the answer to this message instead of a receipt", DisableDefaultText: true},
			&cli.StringFlag{Name: "timeout", Usage: "stop waiting after `SECONDS`; the message is still delivered"},
			&cli.BoolFlag{Name: "now", Usage: "deliver in the middle of a turn, before its next step", DisableDefaultText: true},
			&cli.BoolFlag{Name: "wake", Usage: "run the session if it has ended", DisableDefaultText: true},
			&cli.StringFlag{Name: "id", Usage: "deliver only once, however often it is sent with this `KEY`"},
			&cli.StringFlag{Name: "get", Usage: "print only the gjson `PATH` of the receipt"},
		},
		Action: send,
	})
}

func misuse(cause string) error {
	return fault.New(fault.Usage, "%s", cause).Hint("write agent-send TARGET MESSAGE; see agent-send --help")
}

func send(c *cli.Context) error {
	timeout, err := host.Seconds(c.String("timeout"))
	switch {
	case err != nil:
		return err
	case strings.TrimSpace(c.Args().First()) == "":
		return misuse("no target given")
	case c.IsSet("id") && c.String("id") == "":
		return misuse("--id is empty")
	}
	body, err := readBody(c.Args().First(), c.Args().Tail())
	if err != nil {
		return err
	}
	targets, err := command.SessionRefs(c.Args().Slice()[:1])
	if err != nil {
		return err
	}
	if len(targets) == 0 {
		return misuse("stdin names no session, so nothing was sent")
	}
	var failure error
	for _, target := range targets {
		q := host.Send{To: target, Body: body, Key: c.String("id"), Wait: c.Bool("wait"), Now: c.Bool("now"), Wake: c.Bool("wake")}
		if err := sendOne(c, host.Request{Send: &q, Timeout: timeout}); err != nil {
			command.Report(failure)
			failure = err
		}
	}
	return failure
}

func readBody(target string, words []string) (string, error) {
	piped := len(words) == 0 || words[len(words)-1] == "-"
	body := strings.Join(words, " ")
	switch {
	case !piped:
		return body, nil
	case target == "-":
		return "", misuse("stdin cannot hold both the targets and the message")
	case len(words) == 0 && command.IsTerminal(os.Stdin):
		return "", misuse("no message given")
	}
	input, err := plaintext.Read(os.Stdin, mail.MaxBytes)
	if err != nil {
		return "", fault.New(fault.Usage, "the message on stdin: %w", err).Hint("put it in a file and send the path")
	}
	if strings.TrimSpace(input) == "" {
		return "", misuse("the message on stdin is empty")
	}
	input = command.EscapeStdin(input)
	parts := []string{strings.TrimSuffix(strings.TrimSuffix(body, "-"), " "), input}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n"), nil
}

func sendOne(c *cli.Context, request host.Request) error {
	if q := request.Send; remote.IsLink(q.To) {
		return sendToLink(c, q.To, q.Body)
	}
	response, err := host.Do(c.Context, request)
	if response.Answer != nil && *response.Answer != "" {
		if _, err := fmt.Println(command.ForStdout(strings.TrimSuffix(*response.Answer, "\n"))); err != nil {
			return err
		}
	}
	if err != nil || response.Receipt == nil {
		return err
	}
	return command.WriteRecord(os.Stdout, response.Receipt, c.String("get"))
}
