package host

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"agentutils/lib/fault"
	"agentutils/lib/mail"
	"agentutils/lib/store"
)

// Row is a session as ps prints it.
type Row struct {
	store.Record
	Folder    string `json:"folder"`
	Hosted    bool   `json:"hosted"` // in our tmux server, rather than outside it
	Tmux      string `json:"tmux,omitempty"`
	PID       int    `json:"pid,omitempty"`
	StartedBy string `json:"startedBy,omitempty"`
	Depth     int    `json:"depth"` // in the tree of attached sessions
}

// List asks for the sessions that run, or wait for a stored approval.
type List struct {
	After string // if set, wait until the Digest differs from this
}

// Wait asks to be told when sessions are each in one of some states.
type Wait struct {
	Sessions []string
	Until    []store.Activity
}

func newRow(record store.Record) Row {
	s := record.Session
	row := Row{Record: record, Folder: s.Workspace, StartedBy: s.StartedBy}
	if record.Status == store.Active {
		row.Hosted, row.Tmux, row.PID = s.Host != "", s.Host, s.PID
	}
	return row
}

// Glance is all of a row that a board shows.
func (r Row) Glance() string {
	return fmt.Sprintln(r.ID, r.Name, r.Title, r.Activity, r.Detail, r.Folder, r.Depth)
}

// Gone returns the row of a session that is no longer listed.
func (r Row) Gone() Row {
	if r.Status = store.Paused; r.Activity == store.Idle {
		r.Status = store.Completed
	}
	r.Activity, r.Detail, r.Hosted, r.Tmux, r.PID = store.Ended, "", false, "", 0
	return r
}

// describe counts a session that has yet to take up its mail as busy, so that a wait right after a send waits.
func (d Desk) describe(s store.Session, hasMail bool) Row {
	row := newRow(d.Store.Record(s))
	if hasMail && row.Activity == store.Idle {
		row.Activity = store.Busy
	}
	return row
}

// row describes one session. It sits out the moments in which an owner has the
// lock but is not, or no longer, at work: nothing announces the release of a lock.
func (d Desk) row(id string) (Row, error) {
	for pause := time.Millisecond; ; pause *= 2 {
		hasMail, err := d.Store.HasMail(id) // first, because taking mail makes a session busy
		if err != nil {
			return Row{}, err
		}
		s, err := d.Store.Find(id)
		if err != nil {
			return Row{}, err
		}
		row := d.describe(s, hasMail)
		if row.Status != store.Active || s.Activity != store.Ended || pause > 4*time.Second {
			return row, nil
		}
		time.Sleep(pause)
	}
}

func (d Desk) report(s store.Session, r *Response) error {
	row, err := d.row(s.ID)
	if err == nil {
		r.Sessions = append(r.Sessions, row)
	}
	return err
}

func (d Desk) list(ctx context.Context, q List, r *Response) error {
	others := slices.DeleteFunc(vendors(d.Paths), func(v *vendor) bool { return v.Running == "" })
	return d.until(ctx, mail.Everyone, func() (bool, []int, error) {
		rows, err := d.rows(others)
		digest := sha256.New()
		var pids []int
		for _, row := range rows {
			fmt.Fprintln(digest, row.Glance())
			pids = append(pids, row.PID)
		}
		r.Sessions, r.Digest = rows, fmt.Sprintf("%x", digest.Sum(nil))
		return r.Digest != q.After, pids, err
	})
}

func (d Desk) rows(others []*vendor) ([]Row, error) {
	withMail, err := d.Store.Addressees()
	if err != nil {
		return nil, err
	}
	sessions, err := d.Store.List(store.Filter{Unended: true, Hidden: true, Subagents: true})
	if err != nil {
		return nil, err
	}
	var rows []Row
	hosted := map[string]bool{} // other vendors' ids
	for _, s := range sessions {
		if s.Subagent && s.Activity != store.Ended { // only a batch's item ends with a call that waits
			continue
		}
		row := d.describe(s, slices.Contains(withMail, s.ID))
		if row.Activity == store.Ended || s.Activity == store.Ended && row.Status == store.Active && s.Awaiting == "" {
			continue
		}
		if rows = append(rows, row); s.Tool != store.OwnTool {
			h, err := d.Store.Hosting(s.ID)
			if err != nil {
				return nil, err
			}
			hosted[h.Conversation] = true
		}
	}
	for _, v := range others {
		for _, s := range v.running() {
			if !hosted[s.ID] {
				rows = append(rows, newRow(s.Record(true)))
			}
		}
	}
	return asTree(rows), nil
}

// asTree puts each attached session after its parent, and the older first, so that a board holds still.
func asTree(rows []Row) []Row {
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(a.Session.CreatedAt, b.Session.CreatedAt), cmp.Compare(a.ID, b.ID))
	})
	listed, children := map[string]bool{}, map[string][]Row{}
	for _, row := range rows {
		listed[row.ID] = true
	}
	for _, row := range rows {
		parent := row.Session.Parent
		if !listed[parent] {
			parent = ""
		}
		children[parent] = append(children[parent], row)
	}
	var tree []Row
	var add func(parent string, depth int)
	add = func(parent string, depth int) {
		for _, row := range children[parent] {
			row.Depth = depth
			tree = append(tree, row)
			add(row.ID, depth+1)
		}
	}
	add("", 0)
	return tree
}

func (d Desk) wait(ctx context.Context, q Wait, r *Response) error {
	var targets []store.Session
	for _, ref := range q.Sessions {
		target, err := d.find(ref, r)
		if err != nil {
			return err
		}
		if target.ID == d.Caller.Session.ID {
			return fault.New(fault.Usage, "a session cannot wait for itself").Hint("name another")
		}
		targets = append(targets, target)
	}
	for _, target := range targets {
		if err := d.until(ctx, target.ID, func() (bool, []int, error) {
			row, err := d.row(target.ID)
			// One that finished its work and left is as good as idle.
			done := slices.Contains(q.Until, row.Activity) || row.Status == store.Completed && slices.Contains(q.Until, store.Idle) ||
				row.Status != store.Active && slices.Contains(q.Until, store.Ended)
			switch {
			case err != nil:
			case done:
				r.Sessions = append(r.Sessions, row)
			case row.Activity == store.Ended:
				err = fault.New(fault.Failure, "%s has ended without becoming %v", called(target), q.Until).
					Hint("agent-session resume %s starts it again", store.ShortID(target.ID))
			}
			return done, []int{row.PID}, err
		}); err != nil {
			return err
		}
	}
	return nil
}
