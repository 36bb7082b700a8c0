package main

import (
	"strings"

	"github.com/urfave/cli/v2"

	"agentutils/lib/store"
)

func renameVerb() *cli.Command {
	return &cli.Command{
		Name:      "rename",
		Usage:     "give a session a name, which also becomes its title",
		ArgsUsage: "SESSION NAME",
		Description: `A name is unique, and works wherever an id does. An empty NAME takes it away.

Examples:
  agent-session rename latest login-bug
  agent-session rename login-bug --title "Why logins time out"`,
		Flags:  []cli.Flag{toggle("title", "change only the title, which need not be unique")},
		Action: withStore(rename),
	}
}

func rename(c *cli.Context, st *store.Store) error {
	if c.NArg() < 2 {
		return misuse(c, "rename needs a session and a name")
	}
	session, err := onlySession(c, st, c.Args().Slice()[:1])
	if err != nil {
		return err
	}
	text := strings.TrimSpace(strings.Join(c.Args().Tail(), " "))
	if c.Bool("title") && (text == "" || session.Unlogged) {
		return misuse(c, "a title needs some text, and a session whose text is stored")
	}
	return st.Update(session.ID, func(s *store.Session) {
		if !c.Bool("title") {
			s.Name = text
		}
		if text != "" {
			s.Title = text
		}
	})
}
