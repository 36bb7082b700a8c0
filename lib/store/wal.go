package store

import "fmt"

// A commit only appends to the write-ahead log (WAL). A checkpoint, which moves
// the log into the file, waits for the disk, so it is rare. We do not leave it to
// SQLite, whose own checkpoints never empty a log that several processes keep writing.
const (
	walLimitWhileOpen = 16 << 20
	// A process that finds nobody else using the file must first read the whole log.
	walLimitAtClose = 1 << 20
)

// boundWAL empties a long log. The commit before it stands whether or not that works.
func (s *Store) boundWAL() {
	size := sizeOf(s.path + "-wal")
	if size < s.walLimit {
		return
	}
	s.walLimit = walLimitWhileOpen
	if !s.emptyWAL(100) {
		s.walLimit = size + walLimitWhileOpen/4 // do not wait again at every commit
	}
}

// leaveShortWAL keeps the next process's start quick. While sessions run, that is left
// to the last of them: a checkpoint would hold them all up.
func (s *Store) leaveShortWAL() {
	if sizeOf(s.path+"-wal") >= walLimitAtClose && !s.anyLive() && s.emptyWAL(0) {
		// The first write to an empty log waits for the disk too. This one changes nothing.
		_, _ = s.db.Exec(fmt.Sprintf("PRAGMA busy_timeout = 0; PRAGMA application_id = %d", applicationID))
	}
}

// emptyWAL checkpoints, waiting so long for other processes, and reports whether the log is now empty.
func (s *Store) emptyWAL(patienceMS int) bool {
	const setTimeout = "PRAGMA busy_timeout = %d"
	if _, err := s.db.Exec(fmt.Sprintf(setTimeout, patienceMS)); err != nil {
		return false
	}
	defer func() { _, _ = s.db.Exec(fmt.Sprintf(setTimeout, busyTimeoutMS)) }()
	var blocked, frames, moved int
	err := s.db.QueryRow("PRAGMA wal_checkpoint(TRUNCATE)").Scan(&blocked, &frames, &moved)
	return err == nil && blocked == 0
}
