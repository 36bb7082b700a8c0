package main

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"agentutils/lib/command"
	"agentutils/lib/event"
	"agentutils/lib/plaintext"
	"agentutils/lib/store"
	"agentutils/lib/transcript"
)

func showVerb() *cli.Command {
	return &cli.Command{
		Name:      "show",
		Usage:     "print a conversation, and any call that waits for approval",
		ArgsUsage: "[SESSION...]",
		Description: `With no SESSION it shows the one that --continue would take.

Examples:
  agent-session show nightly --full | less
  agent-session show --get content | tail -1`,
		Flags:  append(printerFlags(), toggle("all", "include what rewinds have set aside")),
		Action: withStore(show),
	}
}

func show(c *cli.Context, st *store.Store) error {
	sessions, err := sessionsOrCurrent(c, st)
	if err != nil {
		return err
	}
	p := newPrinter(c)
	first := true
	return eachConversation(st, sessions, func(session store.Session, log event.Log) error {
		if !first {
			p.say("\n")
		}
		first = false
		p.say(summary(st.Record(session)))
		p.text.Number(log)
		shown := log
		if !c.Bool("all") {
			shown = log.Active()
		}
		return p.print(session, log, shown)
	})
}

// eachConversation reports a session that has no stored conversation, and goes on with the rest.
func eachConversation(st *store.Store, sessions []store.Session, visit func(store.Session, event.Log) error) (missing error) {
	for _, session := range sessions {
		if err := session.HasLog(); err != nil {
			command.Report(missing)
			missing = err
			continue
		}
		log, err := st.Log(session.ID, 0)
		if err == nil {
			err = visit(session, log)
		}
		if err != nil {
			return err
		}
	}
	return missing
}

func summary(r store.Record) string {
	s := r.Session
	facts := []string{s.ID, string(r.Status), homely(s.Workspace), s.Model, plaintext.Tokens(s.Usage.Total()) + " tokens"}
	if s.CostUSD != nil {
		facts = append(facts, dollars(s.CostUSD))
	}
	facts = slices.DeleteFunc(facts, func(fact string) bool { return fact == "" })
	text := plaintext.Line(s.Label(), 200) + "\n" + plaintext.Line(strings.Join(facts, " · "), 1000) + "\n"
	if r.Status == store.Active && r.Detail != "" {
		text += plaintext.Line(string(r.Activity)+": "+r.Detail, 1000) + "\n"
	}
	return text
}

// printer writes events as text or, if asked, as records.
type printer struct {
	out     *bufio.Writer
	text    transcript.Text
	records bool
	path    string
}

func printerFlags() []cli.Flag {
	return []cli.Flag{
		toggle("full", "show reasoning, attachments, and calls and results of any length"),
		toggle("json", "print the events as NDJSON"),
		&cli.StringFlag{Name: "get", Usage: "print only the gjson `PATH` of each message"},
	}
}

func newPrinter(c *cli.Context) *printer {
	return &printer{
		out: bufio.NewWriter(os.Stdout), text: transcript.Text{Full: c.Bool("full")},
		records: c.Bool("json") || c.IsSet("get"), path: c.String("get"),
	}
}

// say adds text for people. print reports a failure to write it.
func (p *printer) say(text string) {
	if !p.records {
		_, _ = p.out.WriteString(text)
	}
}

// print writes some events of a log, then the call that the log is paused at, if that is among them.
func (p *printer) print(session store.Session, log, events event.Log) error {
	for _, e := range events {
		switch {
		case !p.records:
			p.say(p.text.Of(e))
		case e.Type == event.TypeChange || e.Type == event.TypeSetup || p.path != "" && e.Type != event.TypeMessage:
		default:
			if err := command.WriteRecord(p.out, e, p.path); err != nil {
				return err
			}
		}
	}
	if _, ok := events.Last(event.TypeApproval); ok {
		p.say(waitingCall(session, log))
	}
	return p.out.Flush()
}

func waitingCall(session store.Session, log event.Log) string {
	action, answer := log.Paused()
	id := store.ShortID(session.ID)
	switch {
	case action == nil:
		return ""
	case answer != nil:
		return fmt.Sprintf("\nThis call has been decided:\n%sGo on with: agent-run --resume %s\n", transcript.Call(action), id)
	}
	return fmt.Sprintf("\nThis call waits for approval:\n%sDecide with: agent-session approve %s, or agent-session reject %[2]s\n", transcript.Call(action), id)
}
