package main

import (
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"agentutils/lib/command"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/history"
	"agentutils/lib/plaintext"
	"agentutils/lib/store"
)

func rewindVerb() *cli.Command {
	return &cli.Command{
		Name:      "rewind",
		Usage:     "go back to just before an earlier prompt, with the files if you like",
		ArgsUsage: "[SESSION]",
		Description: `Nothing is deleted, so --undo brings it all back. With --files, what the file
tools wrote is restored, except in files that have been changed since in other ways.

Examples:
  agent-session rewind --files --dry-run
  agent-session rewind design --to 2 --files
  agent-session rewind design --undo --files`,
		Flags: []cli.Flag{
			&cli.IntFlag{Name: "to", Usage: "go back to before prompt `N`, as show numbers them", DefaultText: "the last"},
			toggle("undo", "go back to before the latest rewind"),
			toggle("files", "restore files too"),
			toggle("dry-run", "only say what would happen"),
			toggle("json", "say it as one record"),
			yesFlag,
		},
		Action: withStore(rewind),
	}
}

type rewindRecord struct {
	Session string `json:"session"`
	Prompt  string `json:"prompt,omitempty"` // the one gone back to, as it was written
	DryRun  bool   `json:"dryRun"`
	*history.Restoration
}

func rewind(c *cli.Context, st *store.Store) error {
	session, err := oneOrCurrent(c, st)
	if err != nil {
		return err
	}
	if !c.Bool("dry-run") {
		ownership, err := st.Own(session.ID)
		if err != nil {
			return err
		}
		defer ownership.Release()
	}
	return eachConversation(st, []store.Session{session}, func(session store.Session, log event.Log) error {
		return rewindLog(c, st, session, log)
	})
}

func rewindLog(c *cli.Context, st *store.Store, session store.Session, log event.Log) error {
	target, place, err := rewindTarget(c, log)
	if err != nil {
		return err
	}
	record := rewindRecord{Session: session.ID, DryRun: c.Bool("dry-run")}
	if target.IsPrompt() {
		record.Prompt = target.Shown()
	}
	plan := fmt.Sprintf("%-11s  %s to just before %s", "rewind", store.ShortID(session.ID), place)
	if c.Bool("files") {
		files, err := history.PlanRestore(log, target.Seq)
		if err != nil {
			return err
		}
		record.Restoration, plan = &files, plan+"\n"+files.String()
	}
	if !c.Bool("json") {
		if _, err := fmt.Println(plan); err != nil {
			return err
		}
	}
	if !record.DryRun {
		err = applyRewind(c, st, log, target.Seq, &record)
	}
	if c.Bool("json") && err == nil {
		return command.WriteRecord(os.Stdout, record, "")
	}
	return err
}

// applyRewind leaves in record what happened to the files.
func applyRewind(c *cli.Context, st *store.Store, log event.Log, to int64, record *rewindRecord) error {
	if err := confirm(c, "Rewind?"); err != nil {
		return err
	}
	done, err := history.Rewind(log, to, c.Bool("files"), func(events ...*event.Event) error { return st.Append(record.Session, events...) })
	if err != nil {
		return err
	}
	undo := "agent-session rewind " + store.ShortID(record.Session) + " --undo"
	if record.Restoration != nil {
		if done.String() != record.String() {
			command.Say("files changed meanwhile, so this is what happened:\n%s", done)
		}
		record.Restoration, undo = &done, undo+" --files"
	}
	command.Say("rewound; to take that back: %s", undo)
	return nil
}

// rewindTarget returns the entry to go back to, and what to call it.
func rewindTarget(c *cli.Context, log event.Log) (event.Event, string, error) {
	if c.Bool("undo") {
		last, ok := log.Last(event.TypeRewind)
		switch {
		case c.IsSet("to"):
			return last, "", misuse(c, "--undo and --to contradict each other")
		case !ok:
			return last, "", fault.New(fault.Usage, "this conversation has never been rewound").Hint("leave out --undo to rewind it")
		}
		return last, "the latest rewind (" + plaintext.Ago(last.Time) + ")", nil
	}
	number := len(log.Prompts())
	if c.IsSet("to") {
		number = c.Int("to")
	}
	prompt, err := promptNumber(log, number)
	if err != nil {
		return prompt, "", err
	}
	return prompt, fmt.Sprintf("#%d: %s", number, plaintext.Line(prompt.Shown(), 60)), nil
}

func promptNumber(log event.Log, number int) (event.Event, error) {
	prompts := log.Prompts()
	switch {
	case len(prompts) == 0:
		return event.Event{}, fault.New(fault.Usage, "this conversation has no prompt to go back to").
			Hint("agent-session rewind --undo takes back an earlier rewind")
	case number < 1 || number > len(prompts):
		return event.Event{}, fault.New(fault.Usage, "there is no prompt %d: this conversation has %s", number, counted(len(prompts), "prompt")).
			Hint("agent-session show numbers them, from 1")
	}
	return prompts[number-1], nil
}
