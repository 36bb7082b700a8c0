package main

import (
	"os"

	"github.com/urfave/cli/v2"

	"agentutils/lib/command"
	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
	"agentutils/lib/store"
)

func approveVerb() *cli.Command {
	return decisionVerb("approve", event.ApproveOnce, "let the call that a session paused at run, once, when it is resumed")
}

func rejectVerb() *cli.Command {
	return decisionVerb("reject", event.Reject, "refuse the call that a session paused at")
}

func decisionVerb(name string, choice event.Choice, usage string) *cli.Command {
	return &cli.Command{
		Name:      name,
		Usage:     usage,
		ArgsUsage: "SESSION...",
		Description: `agent-run --on-approval pause stores such a call, and agent-session show prints it.
You can change your mind until the session is resumed.

Example:
  agent-session ` + name + ` nightly --note "staging first" && agent-run --resume nightly`,
		Flags: []cli.Flag{&cli.StringFlag{Name: "note", Usage: "also tell the model `TEXT`"}},
		Action: withStore(func(c *cli.Context, st *store.Store) error {
			return decideAll(c, st, event.Answer{Choice: choice, Note: c.String("note")})
		}),
	}
}

var errOnlyPeopleApprove = fault.New(fault.Usage, "only a person can approve a call, and this command was started by a session").
	Hint("ask the user to run it in a shell of their own")

func decideAll(c *cli.Context, st *store.Store, answer event.Answer) error {
	if answer.Choice != event.Reject && os.Getenv(config.SessionVariable) != "" {
		return errOnlyPeopleApprove
	}
	sessions, err := namedSessions(c, st)
	if err != nil {
		return err
	}
	var failure error
	for _, session := range sessions {
		if err := decide(st, session, answer); err != nil {
			command.Report(failure)
			failure = err
		}
	}
	return failure
}

func decide(st *store.Store, session store.Session, answer event.Answer) error {
	if err := session.HasLog(); err != nil {
		return err
	}
	id := store.ShortID(session.ID)
	ownership, err := st.Own(session.ID)
	if fault.CodeOf(err) == fault.Busy {
		return fault.New(fault.Busy, "%w", err).Hint("answer it where it runs (agent-session attach %s), or wait until it has paused", id)
	} else if err != nil {
		return err
	}
	defer ownership.Release()
	log, err := st.Log(session.ID, 0)
	if err != nil {
		return err
	}
	action, _ := log.Paused()
	if action == nil {
		return fault.New(fault.Usage, "session %s has no call that waits for approval", id).Hint("agent-session ps lists those that do")
	}
	answer.CallID = action.Call.ID
	if err := st.Append(session.ID, &event.Event{Type: event.TypeAnswer, Answer: &answer}); err != nil {
		return err
	}
	verdict := "approved"
	if answer.Choice == event.Reject {
		verdict = "rejected"
	}
	command.Say("%s %s; go on with: agent-run --resume %s", verdict, plaintext.Line(action.Call.Name+" "+action.Summary, 200), id)
	return nil
}
