package main

import (
	"cmp"
	"fmt"
	"math"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"agentutils/lib/command"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
	"agentutils/lib/store"
)

const barWidth = 20

func usageVerb() *cli.Command {
	return &cli.Command{
		Name:      "usage",
		Usage:     "report tokens and dollars, those of children included",
		ArgsUsage: "[SESSION...]",
		Description: `Examples:
  agent-session usage --since 7d
  agent-session usage --since 2026-01-01 --by team --json
  agent-session usage nightly --get costUsd`,
		Flags: append(command.ListFlags(),
			&cli.StringFlag{Name: "since", Usage: "count from `WHEN`: an age such as 12h or 7d, a date, or today"},
			&cli.StringFlag{Name: "by", Value: "day", Usage: "print a row for each `KIND`: day, workspace, model, session or team"},
		),
		Action: withStore(usage),
	}
}

// usageRecord has one of its first five fields, named as the grouping is.
type usageRecord struct {
	Day       *string     `json:"day,omitempty"`
	Workspace *string     `json:"workspace,omitempty"`
	Model     *string     `json:"model,omitempty"`
	Session   *string     `json:"session,omitempty"`
	Team      *string     `json:"team,omitempty"`
	Title     string      `json:"title,omitempty"`
	Requests  int         `json:"requests"`
	Usage     event.Usage `json:"usage"`
	CostUSD   *float64    `json:"costUsd"` // of the requests that have a price; null if none has
	Unpriced  int         `json:"unpricedRequests"`

	label, bar string
}

func usage(c *cli.Context, st *store.Store) error {
	by := store.Grouping(c.String("by"))
	if !slices.Contains([]store.Grouping{store.ByDay, store.ByWorkspace, store.ByModel, store.BySession, store.ByTeam}, by) {
		return fault.New(fault.Usage, "cannot report by %q", by).Hint("use day, workspace, model, session or team")
	}
	if c.Args().Present() {
		if c.IsSet("by") && by != store.BySession {
			return misuse(c, "--by %s covers all sessions, so it takes no SESSION", by)
		}
		by = store.BySession
	}
	debug.SetGCPercent(1000) // nearly all that a report allocates is still needed at its end
	totals, err := usageTotals(c, st, by)
	if err != nil {
		return err
	}
	records := make([]usageRecord, len(totals))
	for i, total := range totals {
		records[i] = newUsageRecord(by, total)
	}
	if command.WantsTable(c) {
		if len(totals) == 0 {
			command.Say("nothing has been spent in that time")
			return nil
		}
		records = withChartAndSum(records, totals, c.Args().Present())
	}
	return command.PrintList(c, records, usageColumns(by))
}

func usageTotals(c *cli.Context, st *store.Store, by store.Grouping) (totals []store.Total, err error) {
	since := time.UnixMilli(0)
	if c.IsSet("since") {
		if since, err = parsePast(c, "since"); err != nil {
			return nil, err
		}
	}
	if !c.Args().Present() {
		return st.Report(by, since)
	}
	sessions, err := namedSessions(c, st)
	if err != nil {
		return nil, err
	}
	for _, session := range sessions {
		total, err := st.TreeTotal(session.ID, since.UnixMilli())
		if err != nil {
			return nil, err
		}
		total.Label = session.Label()
		totals = append(totals, total)
	}
	return totals, nil
}

func newUsageRecord(by store.Grouping, t store.Total) usageRecord {
	r := usageRecord{Title: t.Label, Requests: t.Requests, Usage: t.Usage, Unpriced: t.Unpriced, label: cmp.Or(t.Key, "(none)")}
	if t.Unpriced == 0 || t.Unpriced < t.Requests {
		r.CostUSD = new(math.Round(t.CostUSD*1e9) / 1e9) // without the noise that sums of floats gather
	}
	switch by {
	case store.ByDay:
		r.Day = &t.Key
	case store.ByWorkspace:
		r.Workspace, r.label = new(store.FileURI(t.Key)), homely(t.Key)
	case store.ByModel:
		r.Model = &t.Key
	case store.BySession:
		r.Session = &t.Key
	case store.ByTeam:
		r.Team = &t.Key
	}
	return r
}

// withChartAndSum draws dollars, or tokens if nothing cost anything. Rows that
// may overlap, as a session's and its child's do, get no sum.
func withChartAndSum(records []usageRecord, totals []store.Total, mayOverlap bool) []usageRecord {
	sum := store.Total{Key: "total"}
	for _, t := range totals {
		sum.Requests, sum.Unpriced = sum.Requests+t.Requests, sum.Unpriced+t.Unpriced
		sum.Usage, sum.CostUSD = sum.Usage.Plus(t.Usage), sum.CostUSD+t.CostUSD
	}
	if sum.Unpriced > 0 {
		command.Say("the costs leave out %s with no known price", counted(sum.Unpriced, "request"))
	}
	if len(totals) == 1 {
		return records
	}
	size := func(t store.Total) float64 { return t.CostUSD }
	if sum.CostUSD == 0 {
		size = func(t store.Total) float64 { return float64(t.Usage.Total()) }
	}
	largest := size(slices.MaxFunc(totals, func(a, b store.Total) int { return cmp.Compare(size(a), size(b)) }))
	for i, t := range totals {
		if size(t) > 0 {
			records[i].bar = bar(size(t) / largest)
		}
	}
	if mayOverlap {
		return records
	}
	return append(records, newUsageRecord(store.ByDay, sum))
}

func bar(share float64) string {
	eighths := int(math.Ceil(share * barWidth * 8))
	return strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}

func usageColumns(by store.Grouping) []command.Column[usageRecord] {
	return []command.Column[usageRecord]{
		{Title: strings.ToUpper(string(by)), Cell: func(r usageRecord) string {
			if r.Session != nil {
				return store.ShortID(*r.Session) + " " + plaintext.Line(cmp.Or(r.Title, "(removed)"), 30)
			}
			return r.label
		}},
		{Title: "REQUESTS", Cell: func(r usageRecord) string { return fmt.Sprintf("%8d", r.Requests) }},
		{Title: " INPUT", Cell: func(r usageRecord) string { return fmt.Sprintf("%6s", plaintext.Tokens(r.Usage.Input)) }},
		{Title: "CACHED", Cell: func(r usageRecord) string { return fmt.Sprintf("%6s", plaintext.Tokens(r.Usage.CacheRead)) }},
		{Title: "OUTPUT", Cell: func(r usageRecord) string { return fmt.Sprintf("%6s", plaintext.Tokens(r.Usage.Output)) }},
		{Title: "     COST", Cell: func(r usageRecord) string {
			if r.CostUSD != nil && r.Unpriced > 0 {
				return fmt.Sprintf("%9s+", dollars(r.CostUSD))
			}
			return fmt.Sprintf("%9s", dollars(r.CostUSD))
		}},
		{Cell: func(r usageRecord) string { return r.bar }},
	}
}
