package main

import (
	"cmp"
	"os"

	"github.com/urfave/cli/v2"

	"agentutils/lib/command"
	"agentutils/lib/store"
)

func forkVerb() *cli.Command {
	return &cli.Command{
		Name:      "fork",
		Aliases:   []string{"branch"},
		Usage:     "copy a conversation, and print the id of the copy",
		ArgsUsage: "[SESSION...]",
		Description: `The original stays as it is, and may be running. Files are not copied.

Examples:
  agent-chat --resume "$(agent-session fork)"
  agent-session fork design --to 3 --name design-b`,
		Flags: []cli.Flag{
			&cli.IntFlag{Name: "to", Usage: "copy only what came before prompt `N`, as show numbers them", DefaultText: "all"},
			&cli.StringFlag{Name: "name", Usage: "give the copy a `NAME`"},
			toggle("json", "print the copy's record, as ls does"),
			&cli.StringFlag{Name: "get", Usage: "print only the gjson `PATH` of that record"},
		},
		Action: withStore(fork),
	}
}

func fork(c *cli.Context, st *store.Store) error {
	sessions, err := sessionsOrCurrent(c, st)
	if err != nil {
		return err
	}
	if c.IsSet("name") && len(sessions) > 1 {
		return misuse(c, "--name can name only one copy")
	}
	path := c.String("get")
	if !c.Bool("json") {
		path = cmp.Or(path, "id")
	}
	for _, session := range sessions {
		copied, err := forkOne(c, st, session)
		if err != nil {
			return err
		}
		if err := command.WriteRecord(os.Stdout, st.Record(copied), path); err != nil {
			return err
		}
	}
	return nil
}

func forkOne(c *cli.Context, st *store.Store, session store.Session) (store.Session, error) {
	if err := session.HasLog(); err != nil {
		return store.Session{}, err
	}
	var before int64
	if c.IsSet("to") {
		log, err := st.Log(session.ID, 0)
		if err != nil {
			return store.Session{}, err
		}
		prompt, err := promptNumber(log, c.Int("to"))
		if err != nil {
			return store.Session{}, err
		}
		before = prompt.Seq
	}
	return st.ForkAs(session.ID, before, c.String("name"))
}
