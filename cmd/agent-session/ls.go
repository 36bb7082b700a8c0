package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"agentutils/lib/command"
	"agentutils/lib/plaintext"
	"agentutils/lib/store"
)

func lsVerb() *cli.Command {
	return &cli.Command{
		Name:      "ls",
		Aliases:   []string{"list"},
		Usage:     "list the saved sessions of this folder, newest first",
		ArgsUsage: "[N|all]",
		Description: `Examples:
  agent-session ls 5
  agent-session ls all -A --get id`,
		Flags: append(command.ListFlags(), limitFlag(),
			toggle("all-workspaces", "list those of every folder", "A"),
			toggle("past", "list only those that are not running, stopped children included"),
		),
		Action: withStore(ls),
	}
}

func limitFlag() cli.Flag {
	return &cli.StringFlag{Name: "limit", Value: "20", Usage: "print at most `N`, or all"}
}

func ls(c *cli.Context, st *store.Store) error {
	count := c.String("limit")
	if c.NArg() > 1 || c.NArg() == 1 && c.IsSet("limit") && c.Args().First() != "all" {
		return misuse(c, "ls takes one number of sessions")
	} else if c.NArg() == 1 && !c.IsSet("limit") {
		count = c.Args().First()
	}
	limit, err := parseLimit(count)
	if err != nil {
		return err
	}
	workspace, err := workspaceIf(!c.Bool("all-workspaces"))
	if err != nil {
		return err
	}
	records, err := listRecords(st, store.Filter{Workspace: workspace, Limit: limit, Hidden: c.Bool("past")}, c.Bool("past"))
	if err != nil {
		return err
	}
	if len(records) == 0 && command.WantsTable(c) && workspace != "" {
		command.Say("no sessions in %s; -A lists those of every folder", homely(workspace))
	}
	return command.PrintList(c, records, sessionColumns(records, workspace == ""))
}

func listRecords(st *store.Store, filter store.Filter, onlyPast bool) ([]store.Record, error) {
	for wanted := filter.Limit; ; filter.Limit *= 2 {
		sessions, err := st.List(filter)
		if err != nil {
			return nil, err
		}
		records := recordsOf(st, sessions)
		if onlyPast {
			records = slices.DeleteFunc(records, func(r store.Record) bool { return r.Status == store.Active })
		}
		if wanted == 0 || len(records) < wanted && len(sessions) < filter.Limit {
			return records, nil
		}
		if len(records) >= wanted {
			return records[:wanted], nil
		}
	}
}

func recordsOf(st *store.Store, sessions []store.Session) []store.Record {
	records := make([]store.Record, len(sessions))
	for i, session := range sessions {
		records[i] = st.Record(session)
	}
	return records
}

// sessionColumns leaves out a column of names that would be empty.
func sessionColumns(records []store.Record, withFolder bool) []command.Column[store.Record] {
	columns := []command.Column[store.Record]{
		{Title: "ID", Cell: func(r store.Record) string { return store.ShortID(r.ID) }},
		{Title: "UPDATED", Cell: func(r store.Record) string { return plaintext.Ago(r.UpdatedAt) }},
		{Title: "STATUS", Cell: func(r store.Record) string { return string(r.Status) }},
		{Title: "COST", Cell: func(r store.Record) string { return dollars(r.CostUSD) }},
	}
	add := func(title string, cell func(store.Record) string) {
		columns = append(columns, command.Column[store.Record]{Title: title, Cell: cell})
	}
	if withFolder {
		add("FOLDER", func(r store.Record) string { return homely(r.Session.Workspace) })
	}
	if slices.ContainsFunc(records, func(r store.Record) bool { return r.Name != "" }) {
		add("NAME", func(r store.Record) string { return r.Name })
	}
	add("TITLE", func(r store.Record) string { return plaintext.Line(r.Title, 60) })
	return columns
}
