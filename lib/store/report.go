package store

import (
	"cmp"
	"database/sql"
	"slices"
	"time"

	"agentutils/lib/event"
)

// Total is what some requests used.
type Total struct {
	Key      string // the day, workspace, model, session id or team
	Label    string // of a session that still exists
	Requests int
	Unpriced int // those with no known price, which CostUSD leaves out
	Usage    event.Usage
	CostUSD  float64
}

const sums = `ifnull(sum(requests), 0), ifnull(sum(unpriced), 0), ifnull(sum(input), 0), ifnull(sum(output), 0),
	ifnull(sum(cache_read), 0), ifnull(sum(cache_write), 0), total(cost_usd)`

func (t *Total) sums() []any {
	return []any{&t.Requests, &t.Unpriced, &t.Usage.Input, &t.Usage.Output, &t.Usage.CacheRead, &t.Usage.CacheWrite, &t.CostUSD}
}

// Spent adds up what a session and all that descend from it have used since a
// time. Requests with no known price count as free.
func (s *Store) Spent(id string, since int64) (event.Usage, float64, error) {
	total, err := s.TreeTotal(id, since)
	return total.Usage, total.CostUSD, err
}

// TreeTotal is Spent in full.
func (s *Store) TreeTotal(id string, since int64) (Total, error) {
	total := Total{Key: id}
	err := s.read(func(db conn) error {
		return db.QueryRow(`WITH RECURSIVE tree (number, id) AS (
				SELECT number, id FROM sessions WHERE id = ?
				UNION SELECT s.number, s.id FROM tree JOIN sessions s ON s.parent = tree.id AND s.parent != ''
				UNION SELECT s.number, s.id FROM tree JOIN sessions s ON s.started_by = tree.id AND s.started_by != '')
			SELECT `+sums+` FROM tree CROSS JOIN spending ON session = number AND time >= ?`, id, since).Scan(total.sums()...)
	})
	return total, err
}

// Grouping says what the rows of a report stand for.
type Grouping string

// The groupings. By session, children count towards the session at the top of their tree.
const (
	ByDay       Grouping = "day"
	ByWorkspace Grouping = "workspace"
	ByModel     Grouping = "model"
	BySession   Grouping = "session"
	ByTeam      Grouping = "team"
)

// Report adds up all spending, that of removed sessions too, from the quarter of
// an hour in which since falls. Days are those of since's time zone and come in
// order; other rows come dearest first.
func (s *Store) Report(by Grouping, since time.Time) (totals []Total, err error) {
	err = s.read(func(db conn) error {
		if by == ByDay {
			totals, err = dailyTotals(db, since)
		} else {
			totals, err = groupTotals(db, by, since)
		}
		if err == nil && by == BySession {
			err = labelSessions(db, totals)
		}
		return err
	})
	return totals, err
}

func dailyTotals(db conn, since time.Time) ([]Total, error) {
	var totals []Total
	for from := since.UnixMilli() / quarterMS; ; {
		var first sql.NullInt64
		if err := db.Get(&first, "SELECT min(quarter) FROM totals WHERE quarter >= ?", from); err != nil || !first.Valid {
			return totals, err
		}
		dayOf := func(quarter int64) int { return time.UnixMilli(quarter * quarterMS).In(since.Location()).YearDay() }
		// Stepping also copes with a midnight that a change of the clocks skips.
		for from = first.Int64; dayOf(from) == dayOf(first.Int64); {
			from++
		}
		day := Total{Key: time.UnixMilli(first.Int64 * quarterMS).In(since.Location()).Format(time.DateOnly)}
		if err := db.QueryRow("SELECT "+sums+" FROM totals WHERE quarter >= ? AND quarter < ?", first.Int64, from).Scan(day.sums()...); err != nil {
			return nil, err
		}
		totals = append(totals, day)
	}
}

func groupTotals(db conn, by Grouping, since time.Time) ([]Total, error) {
	key := map[Grouping]string{ByWorkspace: "workspace", ByModel: "model", ByTeam: "team", BySession: "root"}[by]
	rows, err := db.Query("SELECT "+key+", "+sums+" FROM totals WHERE quarter >= ? GROUP BY 1", since.UnixMilli()/quarterMS)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var totals []Total
	var total Total
	for fields := append([]any{&total.Key}, total.sums()...); rows.Next(); totals = append(totals, total) {
		if err := rows.Scan(fields...); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(totals, func(a, b Total) int {
		if a.CostUSD != b.CostUSD {
			return cmp.Compare(b.CostUSD, a.CostUSD)
		}
		return cmp.Or(cmp.Compare(b.Usage.Total(), a.Usage.Total()), cmp.Compare(a.Key, b.Key))
	})
	return totals, rows.Err()
}

// labelSessions reads all labels in one pass, which is quicker than looking each up.
func labelSessions(db conn, totals []Total) error {
	byID := make(map[string]*Total, len(totals))
	for i := range totals {
		byID[totals[i].Key] = &totals[i]
	}
	rows, err := db.Query("SELECT id, iif(name != '', name, title) FROM sessions WHERE NOT subagent")
	if err != nil {
		return err
	}
	defer rows.Close()
	var id, label string
	for rows.Next() {
		if err := rows.Scan(&id, &label); err != nil {
			return err
		}
		if total, ok := byID[id]; ok {
			total.Label = cmp.Or(label, id)
		}
	}
	return rows.Err()
}
