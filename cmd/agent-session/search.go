package main

import (
	"strings"

	"github.com/urfave/cli/v2"

	"agentutils/lib/command"
	"agentutils/lib/event"
	"agentutils/lib/plaintext"
	"agentutils/lib/store"
)

func searchVerb() *cli.Command {
	return &cli.Command{
		Name:      "search",
		Usage:     "find the conversations that have a message with all the words",
		ArgsUsage: "WORDS...",
		Description: `Case and accents do not matter, and no character is special. A word of three
or more letters also finds longer words that begin with it. Newest come first.

Examples:
  agent-session search flaky test
  agent-session search --phrase "connection refused" --every
  agent-session search -- --force
  agent-session search flaky | agent-session export -`,
		Flags: append(command.ListFlags(), limitFlag(),
			toggle("phrase", "the words must follow one another"),
			toggle("every", "list every matching message, not the newest of each conversation"),
			toggle("here", "search only the sessions of this folder"),
		),
		Action: withStore(search),
	}
}

type hitRecord struct {
	ID        string     `json:"id"`
	Title     string     `json:"title"`
	Workspace string     `json:"workspace"`
	Seq       int64      `json:"seq"`
	Time      int64      `json:"time"`
	Role      event.Role `json:"role"`
	Snippet   string     `json:"snippet"`
}

func search(c *cli.Context, st *store.Store) error {
	query := store.Query{Text: strings.Join(c.Args().Slice(), " "), Phrase: c.Bool("phrase"), Every: c.Bool("every")}
	if strings.TrimSpace(query.Text) == "" {
		return misuse(c, "search needs something to look for")
	}
	limit, err := parseLimit(c.String("limit"))
	if err != nil {
		return err
	}
	if limit > 0 {
		query.Limit = limit + 1 // to learn whether there are more
	}
	if query.Workspace, err = workspaceIf(c.Bool("here")); err != nil {
		return err
	}
	hits, err := st.Search(query)
	if err != nil {
		return err
	}
	more := limit > 0 && len(hits) > limit
	if more {
		hits = hits[:limit]
	}
	if err := printHits(c, hits); err != nil {
		return err
	}
	if len(hits) == 0 {
		command.Say("no message matches")
	} else if more && !c.IsSet("limit") {
		command.Say("these are the newest %d; --limit all lists the rest too", limit)
	}
	return nil
}

func printHits(c *cli.Context, hits []store.Hit) error {
	records := make([]hitRecord, len(hits))
	for i, hit := range hits {
		s := hit.Session
		records[i] = hitRecord{s.ID, s.Title, store.FileURI(s.Workspace), hit.Seq, hit.Time, hit.Role, hit.Snippet}
	}
	return command.PrintList(c, records, []command.Column[hitRecord]{
		{Title: "ID", Cell: func(r hitRecord) string { return store.ShortID(r.ID) }},
		{Title: "WHEN", Cell: func(r hitRecord) string { return plaintext.Ago(r.Time) }},
		{Title: "TITLE", Cell: func(r hitRecord) string { return plaintext.Line(r.Title, 24) }},
		{Title: "MATCH", Cell: func(r hitRecord) string { return plaintext.Line(r.Snippet, 70) }},
	})
}
