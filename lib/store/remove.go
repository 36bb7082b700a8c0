package store

import (
	"cmp"
	"encoding/json"

	"agentutils/lib/fault"
)

// removalBatch sessions go in one transaction, so that other writers get their turn.
const removalBatch = 50

// Remove deletes sessions with their subagents, leaves no trace of their text and
// gives the space back, in time that depends on them and not on the store. What
// they spent stays in the reports. A session that has an owner, other than through
// this Store, is ErrBusy. One that is gone already is no error.
func (s *Store) Remove(ids ...string) (err error) {
	hadText, cramped := false, false
	for len(ids) > 0 && err == nil {
		batch := ids[:min(len(ids), removalBatch)]
		if cramped { // each session then makes room for removing the next
			batch, _ = ids[:1], s.flush(0)
		}
		var blank bool
		if blank, err = s.removeBatch(batch); err == nil {
			ids, hadText = ids[len(batch):], hadText || !blank
		} else if outOfSpace(err) && !cramped {
			cramped, err = true, nil
		}
	}
	if hadText && !s.flush(5000) {
		err = cmp.Or(err, error(fault.New(fault.Failure, "removed, but the text stays on disk until %s-wal can be emptied", s.path).
			Hint("end any suspended agent command or sqlite3 shell, or free some space; the text goes at the next checkpoint")))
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
	return len(blocks) > 0, reindex(tx, blocks)
}

// flush reports whether it has emptied the log, which holds the old versions of pages.
func (s *Store) flush(patienceMS int) bool {
	s.lock()
	defer s.unlock()
	// Cached pages have not been scrubbed, and would bring scraps back into the log.
	_, err := s.db.Exec("PRAGMA shrink_memory")
	return err == nil && s.emptyWAL(patienceMS)
}

// Size returns the bytes that the store takes on disk.
func (s *Store) Size() int64 { return sizeOf(s.path) + sizeOf(s.path+"-wal") }
