package store

import "agentutils/lib/event"

// LogEnd returns the end of a session's log, from so many entries back, and whether that is all of it.
func (s *Store) LogEnd(id string, entries int64) (log event.Log, whole bool, err error) {
	err = s.read(func(db conn) error {
		h, err := loadHead(db, id)
		if whole = entries >= h.lastSeq; err == nil {
			log, err = readLog(db, id, h.lastSeq-entries)
		}
		return err
	})
	return log, whole, err
}
