package store

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"agentutils/lib/fault"
)

// Remove deletes sessions with their subagents, then rewrites the file so that
// no trace of their text is left and the space is given back. That takes time in
// proportion to the store, so remove many in one call. What they spent stays in
// the reports. A session that has an owner, other than through this Store, is
// ErrBusy. One that is gone already is no error.
func (s *Store) Remove(ids ...string) (err error) {
	rewrite := false
	for batch := range slices.Chunk(ids, 200) { // so that other writers get their turn
		var blank bool
		if blank, err = s.removeBatch(batch); err != nil {
			break
		}
		rewrite = rewrite || !blank
	}
	if rewrite {
		err = cmp.Or(err, s.rewrite())
	}
	return err
}

// removeBatch reports whether the sessions were our own and had no message yet.
func (s *Store) removeBatch(ids []string) (blank bool, err error) {
	blank = true
	for _, id := range ids {
		if s.owners.isOurs(id) {
			continue
		}
		ownership, err := s.Own(id)
		if err != nil {
			return false, err
		}
		defer ownership.Release()
		blank = false
	}
	err = s.write(func(tx conn) error {
		hadMessages, err := deleteSessions(tx, ids)
		blank = blank && !hadMessages
		return err
	})
	return blank, err
}

func deleteSessions(tx conn, ids []string) (hadMessages bool, err error) {
	list, err := json.Marshal(ids)
	if err != nil {
		return false, err
	}
	const doomed = `WITH RECURSIVE doomed (number, id) AS (
		SELECT number, id FROM sessions WHERE id IN (SELECT value FROM json_each(?))
		UNION SELECT s.number, s.id FROM doomed JOIN sessions s ON s.parent = doomed.id AND s.parent != '' AND s.subagent) `
	var blocks []int64
	err = tx.Select(&blocks, doomed+`SELECT DISTINCT id / ? FROM events WHERE session IN (SELECT number FROM doomed) AND type = 'message'`, string(list), blockSize)
	if err != nil {
		return false, err
	}
	for _, statement := range []string{
		`DELETE FROM events WHERE session IN (SELECT number FROM doomed)`,
		`DELETE FROM spending WHERE session IN (SELECT number FROM doomed)`,
		`DELETE FROM finished_items WHERE session IN (SELECT id FROM doomed)`,
		`UPDATE sessions SET parent = '' WHERE parent IN (SELECT id FROM doomed) AND parent != '' AND NOT subagent`,
		`DELETE FROM sessions WHERE number IN (SELECT number FROM doomed)`,
	} {
		if _, err := tx.Exec(doomed+statement, string(list)); err != nil {
			return false, err
		}
	}
	for _, block := range blocks {
		if err := indexBlock(tx, block); err != nil {
			return false, err
		}
	}
	return len(blocks) > 0, nil
}

// rewriting is owned, as a session would be, while the file is being rewritten.
const rewriting = "rewriting the file"

// rewrite builds the file anew. secure_delete overwrites a deleted row, but not
// the stale copies that SQLite left wherever it had moved the row between pages.
func (s *Store) rewrite() error {
	mark, err := s.WaitToOwn(context.Background(), rewriting)
	if err != nil {
		return err
	}
	defer mark.Release()
	s.lock()
	defer s.unlock()
	_, err = s.db.Exec("VACUUM")
	emptied := s.emptyWAL(5000)
	switch {
	case err != nil:
		return fault.New(fault.Failure, "removed, but scraps of the text may remain until the next removal: %w", s.explain(err)).
			Hint("rewriting the file needs as much free space as it takes, both beside it and in TMPDIR")
	case !emptied:
		return fault.New(fault.Failure, "removed, but the text stays on disk while another process keeps reading %s", s.path).
			Hint("it goes at the next checkpoint, once any suspended agent command or sqlite3 shell has ended")
	}
	return nil
}

// Size returns the bytes that the store takes on disk.
func (s *Store) Size() int64 { return sizeOf(s.path) + sizeOf(s.path+"-wal") }
