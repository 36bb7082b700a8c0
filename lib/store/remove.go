package store

import (
	"encoding/json"
	"slices"

	"agentutils/lib/fault"
)

// Remove deletes sessions with their subagents, overwrites their text and gives
// the space back. What they spent stays in the reports. A session that has an
// owner, other than through this Store, is ErrBusy. One that is gone already is no error.
func (s *Store) Remove(ids ...string) error {
	var err error
	hadText := false
	for batch := range slices.Chunk(ids, 50) { // so that other writers get their turn
		var removed int64
		if removed, err = s.removeBatch(batch); err != nil {
			break
		}
		hadText = hadText || removed > 0
	}
	if hadText {
		if scrubErr := s.scrub(); err == nil {
			err = scrubErr
		}
	}
	return err
}

// removeBatch returns the number of events that it removed.
func (s *Store) removeBatch(ids []string) (removed int64, err error) {
	for _, id := range ids {
		if s.owners.isOurs(id) {
			continue
		}
		ownership, err := s.Own(id)
		if err != nil {
			return 0, err
		}
		defer ownership.Release()
	}
	err = s.write(func(tx conn) error {
		removed, err = deleteSessions(tx, ids)
		return err
	})
	return removed, err
}

func deleteSessions(tx conn, ids []string) (removed int64, err error) {
	list, err := json.Marshal(ids)
	if err != nil {
		return 0, err
	}
	const doomed = `WITH RECURSIVE doomed (number, id) AS (
		SELECT number, id FROM sessions WHERE id IN (SELECT value FROM json_each(?))
		UNION SELECT s.number, s.id FROM doomed JOIN sessions s ON s.parent = doomed.id AND s.parent != '' AND s.subagent) `
	var blocks []int64
	if err := tx.Select(&blocks, doomed+`DELETE FROM events WHERE session IN (SELECT number FROM doomed) RETURNING id / ?`, string(list), blockSize); err != nil {
		return 0, err
	}
	removed = int64(len(blocks))
	for _, statement := range []string{
		`DELETE FROM spending WHERE session IN (SELECT number FROM doomed)`,
		`DELETE FROM finished_items WHERE session IN (SELECT id FROM doomed)`,
		`UPDATE sessions SET parent = '' WHERE parent IN (SELECT id FROM doomed) AND parent != '' AND NOT subagent`,
		`DELETE FROM sessions WHERE number IN (SELECT number FROM doomed)`,
	} {
		if _, err := tx.Exec(doomed+statement, string(list)); err != nil {
			return 0, err
		}
	}
	slices.Sort(blocks)
	for _, block := range slices.Compact(blocks) {
		if err := indexBlock(tx, block); err != nil {
			return 0, err
		}
	}
	return removed, nil
}

// scrub shrinks the file, and empties the write-ahead log of the pages that held the text.
func (s *Store) scrub() error {
	for shrunk := true; shrunk; {
		err := s.write(func(tx conn) error {
			rows, err := tx.Query("PRAGMA incremental_vacuum(2000)")
			if err != nil {
				return err
			}
			for shrunk = false; rows.Next(); { // each step frees one page
				shrunk = true
			}
			return rows.Err()
		})
		if err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.emptyWAL(5000) {
		return fault.New(fault.Failure, "removed, but the text stays in %s-wal while another process keeps reading it", s.path).
			Hint("it goes at the next checkpoint, once any suspended agent command or sqlite3 shell has ended")
	}
	return nil
}

// Size returns the bytes that the store takes on disk.
func (s *Store) Size() int64 { return sizeOf(s.path) + sizeOf(s.path+"-wal") }
