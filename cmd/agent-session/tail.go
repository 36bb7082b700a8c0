package main

import (
	"errors"
	"time"

	"github.com/urfave/cli/v2"

	"agentutils/lib/command"
	"agentutils/lib/event"
	"agentutils/lib/store"
)

const followInterval = 100 * time.Millisecond

func tailVerb() *cli.Command {
	return &cli.Command{
		Name:      "tail",
		Usage:     "print the end of a conversation, and follow it",
		ArgsUsage: "[SESSION]",
		Description: `Examples:
  agent-session tail -f nightly
  agent-session tail -n 1 --get content`,
		Flags: append(printerFlags(),
			&cli.UintFlag{Name: "messages", Aliases: []string{"n"}, Value: 10, Usage: "start `N` messages before the end"},
			toggle("follow", "go on printing messages as they are stored", "f"),
			toggle("until-ended", "follow, but exit once no process owns the session"),
		),
		Action: withStore(tail),
	}
}

func tail(c *cli.Context, st *store.Store) error {
	session, err := oneOrCurrent(c, st)
	if err != nil {
		return err
	}
	if err := session.HasLog(); err != nil {
		return err
	}
	log, shown, err := readTail(st, session.ID, c.Uint("messages"))
	if err != nil {
		return err
	}
	p := newPrinter(c)
	if err := p.print(session, log, shown); err != nil || !c.Bool("follow") && !c.Bool("until-ended") {
		return err
	}
	return follow(st, p, session, log, c.Bool("until-ended"))
}

// readTail reads ever more of the end of a log, until that holds the last messages that no rewind has set aside.
func readTail(st *store.Store, id string, messages uint) (log, shown event.Log, err error) {
	for entries := int64(32); ; entries *= 4 {
		log, whole, err := st.LogEnd(id, entries)
		shown := lastMessages(log.Active(), messages)
		if err != nil || whole || uint(len(shown.Messages())) == messages {
			return log, shown, err
		}
	}
}

// lastMessages returns the end of log, from so many messages back.
func lastMessages(log event.Log, count uint) event.Log {
	start := len(log)
	for ; start > 0 && count > 0; start-- {
		if log[start-1].Type == event.TypeMessage {
			count--
		}
	}
	return log[start:]
}

// follow prints what is stored after log.
func follow(st *store.Store, p *printer, session store.Session, log event.Log, untilEnded bool) error {
	for ; ; time.Sleep(followInterval) {
		live := st.Live(session.ID) // asked first, so that its last words are not missed
		if _, err := st.Find(session.ID); errors.Is(err, store.ErrNotFound) {
			command.Say("the session has been removed")
			return nil
		}
		var after int64
		if len(log) > 0 {
			after = log[len(log)-1].Seq
		}
		fresh, err := st.Log(session.ID, after)
		if err != nil {
			return err
		}
		if len(fresh) > 0 {
			log = fresh
			if err := p.print(session, log, fresh); err != nil {
				return err
			}
		}
		if untilEnded && !live {
			return nil
		}
	}
}
