package store

import (
	"cmp"
	"errors"
	"time"

	"agentutils/lib/event"
)

// Every time zone's day begins on a quarter of an hour.
const quarterMS = 15 * 60 * 1000

// Spending is what one request to a model used.
type Spending struct {
	Session string
	Model   string
	Usage   event.Usage
	CostUSD *float64 // nil if the price is unknown
}

// account is what the ledger needs to know of a session.
type account struct {
	number                                 int64
	id, workspace, team, parent, startedBy string
	subagent                               bool
}

// Spend enters a request that left no message in the log, such as one for a summary.
func (s *Store) Spend(spending Spending) error {
	return s.write(func(tx conn) error {
		h, err := loadHead(tx, spending.Session)
		if err != nil {
			return err
		}
		return h.spend(tx, spending, time.Now().UnixMilli())
	})
}

const (
	addTokens = `input = input + ?1, output = output + ?2, cache_read = cache_read + ?3, cache_write = cache_write + ?4`
	// addRequest ends an insert into spending or totals, after the key.
	addRequest = `1, ?5 IS NULL, ?1, ?2, ?3, ?4, ifnull(?5, 0)) ON CONFLICT DO UPDATE SET ` + addTokens + `,
		cost_usd = cost_usd + excluded.cost_usd, requests = requests + 1, unpriced = unpriced + excluded.unpriced`
)

func (a account) spend(tx conn, spending Spending, now int64) error {
	exec := func(statement string, more ...any) error {
		u := spending.Usage
		_, err := tx.Exec(statement, append([]any{u.Input, u.Output, u.CacheRead, u.CacheWrite, spending.CostUSD}, more...)...)
		return err
	}
	line, err := a.lineage(tx)
	if err != nil {
		return err
	}
	for _, payer := range line {
		if err := exec(`UPDATE sessions SET `+addTokens+`, cost_usd = cost_usd + ?5 WHERE number = ?6`, payer.number); err != nil {
			return err
		}
		if !payer.subagent {
			break
		}
	}
	if err := exec(`INSERT INTO spending VALUES (?6, ?7, `+addRequest, a.number, now); err != nil {
		return err
	}
	root := line[len(line)-1]
	return exec(`INSERT INTO totals VALUES (?6, ?7, ?8, ?9, ?10, `+addRequest,
		now/quarterMS, root.id, spending.Model, a.workspace, cmp.Or(a.team, root.team))
}

// lineage returns a, its parent or starter, and so on to the top.
func (a account) lineage(tx conn) ([]account, error) {
	line, seen := []account{a}, map[string]bool{"": true, a.id: true}
	for above := cmp.Or(a.parent, a.startedBy); !seen[above]; {
		h, err := loadHead(tx, above)
		if errors.Is(err, ErrNotFound) {
			break
		}
		if err != nil {
			return nil, err
		}
		line, seen[above] = append(line, h.account), true
		above = cmp.Or(h.parent, h.startedBy)
	}
	return line, nil
}
