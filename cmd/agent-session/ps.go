package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"agentutils/lib/command"
	"agentutils/lib/host"
	"agentutils/lib/plaintext"
	"agentutils/lib/store"
)

var activities = []store.Activity{store.Idle, store.Waiting, store.Blocked, store.Ended, store.Busy}

func psVerb() *cli.Command {
	return &cli.Command{
		Name:  "ps",
		Usage: "list the running sessions of every folder, as a tree",
		Description: `It also lists those that have paused for an approval, and Claude Code's own.

Examples:
  agent-session ps --watch
  agent-session ps | jq -r 'select(.activity == "waiting").name'`,
		Flags:  append(command.ListFlags(), toggle("watch", "keep the table up to date; in a pipe, print each record that changes", "w")),
		Action: ps,
	}
}

func ps(c *cli.Context) error {
	if c.Args().Present() {
		return misuse(c, "ps takes no arguments")
	}
	var last host.Response
	for {
		now, err := host.Do(c.Context, host.Request{List: &host.List{After: last.Digest}})
		if err != nil {
			return err
		}
		rows := now.Sessions
		if !command.WantsTable(c) {
			rows = changes(last.Sessions, rows)
		} else if c.Bool("watch") && command.IsTerminal(os.Stdout) {
			fmt.Print("\x1b[H\x1b[2J")
		}
		if len(rows) == 0 && command.WantsTable(c) {
			command.Say("no session is running")
		}
		if err := command.PrintList(c, rows, liveColumns(rows)); err != nil || !c.Bool("watch") {
			return err
		}
		last = now
	}
}

// changes returns the rows that are new or different, and those that have gone, as ended.
func changes(before, after []host.Row) (changed []host.Row) {
	for _, row := range after {
		if !slices.ContainsFunc(before, func(old host.Row) bool { return old.Glance() == row.Glance() }) {
			changed = append(changed, row)
		}
	}
	for _, old := range before {
		if !slices.ContainsFunc(after, func(row host.Row) bool { return row.ID == old.ID }) {
			changed = append(changed, old.Gone())
		}
	}
	return changed
}

func liveColumns(rows []host.Row) []command.Column[host.Row] {
	columns := []command.Column[host.Row]{
		{Title: "ID", Cell: func(r host.Row) string { return store.ShortID(r.ID) }},
		{Title: "STATE", Cell: func(r host.Row) string { return string(r.Activity) }},
		{Title: "TOOL", Cell: func(r host.Row) string { return r.Tool }},
		{Title: "WHERE", Cell: where},
		{Title: "NAME", Cell: treeName},
		{Title: "FOLDER", Cell: func(r host.Row) string { return homely(r.Folder) }},
	}
	if slices.ContainsFunc(rows, func(r host.Row) bool { return r.Detail != "" }) {
		columns = append(columns, command.Column[host.Row]{Title: "DETAIL", Cell: func(r host.Row) string { return r.Detail }})
	}
	return columns
}

func where(r host.Row) string {
	switch {
	case r.Hosted:
		return "hosted"
	case r.Status == store.Active:
		return "outside"
	}
	return "-"
}

func treeName(r host.Row) string {
	name := r.Name
	if name == "" {
		name = plaintext.Line(strings.TrimPrefix(r.Title, r.ID), 40)
	}
	if r.Depth == 0 {
		return name
	}
	return strings.Repeat("  ", r.Depth-1) + "↳ " + name
}

func waitVerb() *cli.Command {
	return &cli.Command{
		Name:      "wait",
		Usage:     "wait until sessions are no longer busy, and print them",
		ArgsUsage: "SESSION...",
		Description: `It returns at once if that is already so. It exits 3 at the timeout, and 2 if a session
ends in a way that leaves the state out of reach.

Example:
  agent-session wait builder --until idle --timeout 600`,
		Flags: append(command.ListFlags(),
			&cli.StringSliceFlag{Name: "until", Usage: "wait for `STATE`: idle, waiting, blocked, ended or busy; several mean any of them"},
			&cli.StringFlag{Name: "timeout", Usage: "give up after `SECONDS`"},
		),
		Action: wait,
	}
}

func wait(c *cli.Context) error {
	q := host.Wait{Until: activities[:len(activities)-1]}
	if c.IsSet("until") {
		q.Until = nil
		for state := range strings.SplitSeq(strings.Join(c.StringSlice("until"), ","), ",") {
			if !slices.Contains(activities, store.Activity(state)) {
				return misuse(c, "--until %q is not one of idle, waiting, blocked, ended and busy", state)
			}
			q.Until = append(q.Until, store.Activity(state))
		}
	}
	timeout, err := host.Seconds(c.String("timeout"))
	if err != nil {
		return err
	}
	if q.Sessions, err = liveRefs(c, false); err != nil {
		return err
	}
	return carryOut(c, host.Request{Wait: &q, Timeout: timeout})
}
