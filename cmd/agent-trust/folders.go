package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/urfave/cli/v2"

	"agentutils/lib/command"
	"agentutils/lib/config"
	"agentutils/lib/fault"
	"agentutils/lib/store"
	"agentutils/lib/trust"
)

// invocation is what every verb works with.
type invocation struct {
	*cli.Context
	paths config.Paths
	store *store.Store
}

func withStore(action func(invocation) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		return store.With(func(st *store.Store, paths config.Paths) error { return action(invocation{c, paths, st}) })
	}
}

func folderVerb(name, usage, example string, action func(in invocation, dir string) error) *cli.Command {
	return &cli.Command{
		Name: name, Usage: usage, ArgsUsage: "[DIR]", Description: "Example:\n   " + example,
		Action: withStore(func(in invocation) error {
			if in.NArg() > 1 || in.NArg() == 1 && in.Args().First() == "" {
				return fault.New(fault.Usage, "%s takes the name of one folder", name).Hint("quote a name that has spaces, or give none for the current folder")
			}
			typed := in.paths.Expand(in.Args().First())
			dir, err := config.Workspace(typed)
			if err != nil && name == "rm" { // a decision outlives its folder
				dir, err = filepath.Abs(typed)
			}
			if err != nil {
				return err
			}
			return action(in, dir)
		}),
	}
}

func addVerb() *cli.Command {
	return folderVerb("add", "trust a folder, with its settings as they are now", "agent-trust add ~/src/app", func(in invocation, dir string) error {
		items, err := trust.Describe(in.paths, dir)
		if err != nil {
			return err
		}
		if err := trust.Decide(in.store, in.paths, dir, true); err != nil {
			return err
		}
		command.Say("trusted %s", dir)
		for _, item := range items {
			if item.Pinned {
				fmt.Fprintln(os.Stderr, " ", item)
			}
		}
		return nil
	})
}

func denyVerb() *cli.Command {
	return folderVerb("deny", "never load a folder's files, and stop asking", "agent-trust deny ~/Downloads", func(in invocation, dir string) error {
		if err := trust.Decide(in.store, in.paths, dir, false); err != nil {
			return err
		}
		command.Say("denied %s", dir)
		return nil
	})
}

func removeVerb() *cli.Command {
	return folderVerb("rm", "forget the decision on a folder", "agent-trust rm ~/src/app", func(in invocation, dir string) error {
		removed, err := in.store.RemoveTrust(dir)
		if err != nil {
			return err
		}
		// Only the state is wanted here, which a broken settings file does not change.
		folder, _ := trust.Load(in.store, in.paths, dir, false)
		inherited := ""
		if folder.DecidedBy != "" {
			inherited = fmt.Sprintf("; it is %s through %s", folder.State, folder.DecidedBy)
		}
		if !removed {
			return fault.New(fault.Usage, "there is no decision on %s%s", dir, inherited).Hint("agent-trust ls shows the decisions")
		}
		command.Say("forgot the decision on %s%s", dir, inherited)
		return nil
	})
}

// record is the state of one folder.
type record struct {
	Path      string      `json:"path"`
	State     trust.State `json:"state"`
	Changed   bool        `json:"changed"`
	DecidedBy string      `json:"decidedBy,omitempty"`
	DecidedAt int64       `json:"decidedAt,omitempty"`
	Skipped   []string    `json:"skipped,omitempty"`
}

func (r record) stateText() string {
	if r.Changed {
		return "changed"
	}
	return string(r.State)
}

func recordColumns(last command.Column[record]) []command.Column[record] {
	return []command.Column[record]{{Title: "STATE", Cell: record.stateText}, {Title: "FOLDER", Cell: func(r record) string { return r.Path }}, last}
}

func listVerb() *cli.Command {
	return &cli.Command{
		Name: "ls", Usage: "list the decisions", Description: "Example:\n   agent-trust ls --get path", Flags: command.ListFlags(),
		Action: withStore(func(in invocation) error {
			if in.NArg() > 0 {
				return fault.New(fault.Usage, "ls takes no arguments").Hint("for one folder, use agent-trust check DIR")
			}
			decisions, err := in.store.TrustDecisions()
			if err != nil {
				return err
			}
			var records []record
			for _, decision := range decisions {
				folder, err := trust.Under(decisions, in.paths, decision.Path)
				records = append(records, record{Path: decision.Path, State: trust.StateOf(decision), Changed: folder.Changed || err != nil, DecidedAt: decision.DecidedAt})
			}
			return command.PrintList(in.Context, records, recordColumns(command.Column[record]{
				Title: "DECIDED", Cell: func(r record) string { return time.UnixMilli(r.DecidedAt).Format("2006-01-02 15:04") },
			}))
		}),
	}
}

func checkVerb() *cli.Command {
	verb := folderVerb("check", "exit 0 only if a folder is trusted and its settings are unchanged", "agent-trust check && agent-run 'fix the build'",
		func(in invocation, dir string) error {
			folder, err := trust.Load(in.store, in.paths, dir, false)
			if err != nil {
				return err
			}
			state := record{Path: dir, State: folder.State, Changed: folder.Changed, DecidedBy: folder.DecidedBy, Skipped: folder.Skipped}
			err = command.PrintList(in.Context, []record{state}, recordColumns(command.Column[record]{
				Title: "DECIDED BY", Cell: func(r record) string { return cmp.Or(r.DecidedBy, "-") },
			}))
			if err == nil && (folder.State != trust.Trusted || folder.Changed) {
				return command.Silently(fault.Usage)
			}
			return err
		})
	verb.Flags = command.ListFlags()
	return verb
}

func showVerb() *cli.Command {
	verb := folderVerb("show", "list what a folder would load and run", "agent-trust show ~/src/app", func(in invocation, dir string) error {
		items, err := trust.Describe(in.paths, dir)
		if err != nil {
			return err
		}
		if !command.WantsTable(in.Context) {
			return command.PrintList(in.Context, items, nil)
		}
		if len(items) == 0 {
			command.Say("%s has no project files", dir)
		}
		// Lines, because a table would cut a long command short.
		for _, item := range items {
			if _, err := fmt.Println(item); err != nil {
				return err
			}
		}
		return nil
	})
	verb.Flags = command.ListFlags()
	return verb
}
