package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/urfave/cli/v2"

	"agentutils/lib/command"
	"agentutils/lib/config"
	"agentutils/lib/host"
)

func liveVerbs() []*cli.Command {
	pane := &cli.Command{Name: host.PaneVerb, Hidden: true, Action: func(c *cli.Context) error { return host.Pane(c.Context, c.Args().First()) }}
	return []*cli.Command{newVerb(), psVerb(), resumeVerb(), attachVerb(), openVerb(), stopVerb(), moveVerb(), waitVerb(), pane}
}

// liveRefs returns the sessions that a verb's arguments name. With none it returns "", the caller's own, if ownByDefault.
func liveRefs(c *cli.Context, ownByDefault bool) ([]string, error) {
	switch {
	case slices.ContainsFunc(c.Args().Slice(), func(arg string) bool { return strings.TrimSpace(arg) == "" }):
		return nil, misuse(c, "an empty argument names no session")
	case c.Args().Present():
		return command.SessionRefs(c.Args().Slice())
	case ownByDefault:
		return []string{""}, nil
	}
	return nil, misuse(c, "%s needs a session", c.Command.Name)
}

func liveRef(c *cli.Context, ownByDefault bool) (string, error) {
	refs, err := liveRefs(c, ownByDefault)
	if err != nil {
		return "", err
	}
	if len(refs) != 1 {
		return "", misuse(c, "%s needs one session, and got %d; quote a name that has spaces", c.Command.Name, len(refs))
	}
	return refs[0], nil
}

// folderFlag returns the absolute path in a flag that must be given.
func folderFlag(c *cli.Context, name string) (string, error) {
	if c.Args().Present() {
		return "", misuse(c, "%s takes only flags, and got %q", c.Command.Name, c.Args().First())
	}
	if c.String(name) == "" {
		return "", misuse(c, "%s needs --%s DIR", c.Command.Name, name)
	}
	paths, err := config.UserPaths()
	if err != nil {
		return "", err
	}
	return filepath.Abs(paths.Expand(c.String(name)))
}

// carryOut makes a request and prints the sessions that it touched.
func carryOut(c *cli.Context, request host.Request) error {
	response, err := host.Do(c.Context, request)
	if err != nil {
		return err
	}
	return command.PrintList(c, response.Sessions, liveColumns(response.Sessions))
}

func attachVerb() *cli.Command {
	return &cli.Command{
		Name:      "attach",
		Usage:     "show a background session in this terminal; Ctrl-b d leaves it running",
		ArgsUsage: "SESSION",
		Description: `Example:
  agent-session attach "shop: review"`,
		Flags: []cli.Flag{toggle("print", "print the tmux command instead of running it")},
		Action: func(c *cli.Context) error {
			ref, err := liveRef(c, false)
			if err != nil {
				return err
			}
			if !c.Bool("print") {
				return host.Join(ref, "")
			}
			words, _, err := host.AttachCommand(c.Context, ref)
			if err == nil {
				_, err = fmt.Println(shellquote.Join(words...))
			}
			return err
		},
	}
}

func openVerb() *cli.Command {
	return &cli.Command{
		Name:      "open",
		Usage:     "put a background session, by default the calling one, on the user's screen",
		ArgsUsage: "[SESSION]",
		Description: `It switches an attached tmux client, or opens a window in your own tmux or in $TERMINAL.

Example:
  agent-session open "shop: review"`,
		Action: func(c *cli.Context) error {
			ref, err := liveRef(c, true)
			if err == nil {
				_, err = host.Do(c.Context, host.Request{Open: &host.Open{Session: ref}})
			}
			return err
		},
	}
}

func stopVerb() *cli.Command {
	return &cli.Command{
		Name:      "stop",
		Usage:     "end running sessions and keep their conversations",
		ArgsUsage: "SESSION...",
		Description: `From inside a session it reaches only that session and those it started.

Examples:
  agent-session stop "api: check tests"
  agent-session stop --children`,
		Flags: append(command.ListFlags(), toggle("children", "stop all that SESSION, by default the calling one, has started")),
		Action: func(c *cli.Context) error {
			refs, err := liveRefs(c, c.Bool("children"))
			if err != nil {
				return err
			}
			return carryOut(c, host.Request{Stop: &host.Stop{Sessions: refs, Children: c.Bool("children")}})
		},
	}
}

func moveVerb() *cli.Command {
	return &cli.Command{
		Name:      "move",
		Usage:     "take a session to another folder when its turn is over",
		UsageText: "agent-session move --to DIR [--session SESSION]",
		Description: `The new folder's trust applies, and the model is told where it is.

Example:
  agent-session move --to ~/code/api --session lead`,
		Flags: append(command.ListFlags(),
			&cli.StringFlag{Name: "to", Usage: "move to `DIR`"},
			&cli.StringFlag{Name: "session", Usage: "move `SESSION` rather than the calling one"},
		),
		Action: func(c *cli.Context) error {
			dir, err := folderFlag(c, "to")
			if err != nil {
				return err
			}
			if c.IsSet("session") && c.String("session") == "" {
				return misuse(c, "--session is empty")
			}
			return carryOut(c, host.Request{Move: &host.Move{Session: c.String("session"), To: dir}})
		},
	}
}
