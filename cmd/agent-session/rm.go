package main

import (
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"agentutils/lib/command"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
	"agentutils/lib/store"
)

func rmVerb() *cli.Command {
	return &cli.Command{
		Name:      "rm",
		Usage:     "delete sessions and their text for good",
		ArgsUsage: "SESSION...",
		Description: `Their subagents go with them. What they spent stays in the usage report.
If one of them is running or unknown, none is deleted.

Examples:
  agent-session rm 3f2a
  agent-session search --limit all hunter2 | agent-session rm -`,
		Flags:  []cli.Flag{yesFlag},
		Action: withStore(rm),
	}
}

func rm(c *cli.Context, st *store.Store) error {
	sessions, err := namedSessions(c, st)
	if err != nil {
		return err
	}
	for _, session := range sessions {
		if inUse(st, session) {
			return fault.New(fault.Busy, "session %s is running, so nothing was removed", session.ID).
				Hint("end it first: agent-session stop %s", store.ShortID(session.ID))
		}
	}
	question := "Delete " + counted(len(sessions), "session") + " for good?"
	if len(sessions) == 1 {
		question = fmt.Sprintf("Delete %s (%s) for good?", store.ShortID(sessions[0].ID), plaintext.Line(sessions[0].Label(), 60))
	}
	return remove(c, st, sessions, question)
}

// inUse counts a subagent as running for as long as its parent is.
func inUse(st *store.Store, session store.Session) bool {
	return st.Live(session.ID) || session.Subagent && st.Live(session.Parent)
}

func remove(c *cli.Context, st *store.Store, sessions []store.Session, question string) error {
	if len(sessions) == 0 {
		command.Say("nothing to remove")
		return nil
	}
	if err := confirm(c, question); err != nil {
		return err
	}
	ids := make([]string, len(sessions))
	for i, session := range sessions {
		ids[i] = session.ID
	}
	size := st.Size()
	if err := st.Remove(ids...); err != nil {
		return err
	}
	command.Say("removed %s and freed %s", counted(len(ids), "session"), plaintext.Size(max(0, size-st.Size())))
	return nil
}

func pruneVerb() *cli.Command {
	return &cli.Command{
		Name:  "prune",
		Usage: "delete old sessions, in every folder, and give the space back",
		Description: `It lists what it deletes. It keeps sessions that are running or wait for an
approval and, unless told otherwise, those that have a name.

Examples:
  agent-session prune --older-than 90d --dry-run
  agent-session prune --older-than 2w --here --yes`,
		Flags: append(command.ListFlags(),
			&cli.StringFlag{Name: "older-than", Usage: "delete what was last used before `WHEN`: an age such as 30d, or a date"},
			toggle("here", "only the sessions of this folder"),
			toggle("named", "those that have a name too"),
			toggle("dry-run", "only list them"),
			yesFlag,
		),
		Action: withStore(prune),
	}
}

func prune(c *cli.Context, st *store.Store) error {
	if c.Args().Present() || !c.IsSet("older-than") {
		return fault.New(fault.Usage, "prune needs --older-than, and takes no sessions").Hint("try agent-session prune --older-than 30d --dry-run")
	}
	cutoff, err := parsePast(c, "older-than")
	if err != nil {
		return err
	}
	workspace, err := workspaceIf(c.Bool("here"))
	if err != nil {
		return err
	}
	old, err := st.List(store.Filter{Workspace: workspace, UpdatedBefore: max(1, cutoff.UnixMilli()), Hidden: true})
	if err != nil {
		return err
	}
	found := len(old)
	old = slices.DeleteFunc(old, func(s store.Session) bool {
		return inUse(st, s) || s.Awaiting != "" || s.Name != "" && !c.Bool("named")
	})
	records := recordsOf(st, old)
	if err := command.PrintList(c, records, sessionColumns(records, workspace == "")); err != nil {
		return err
	}
	if kept := found - len(old); kept > 0 {
		command.Say("keeping %s: running, waiting for an approval, or named (see --named)", counted(kept, "old session"))
	}
	if c.Bool("dry-run") {
		command.Say("would remove %s", counted(len(old), "session"))
		return nil
	}
	return remove(c, st, old, "Delete "+counted(len(old), "session")+" for good?")
}
