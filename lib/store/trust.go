package store

import (
	"cmp"
	"time"
)

// Trust is the user's decision about a folder.
type Trust struct {
	Path      string
	Trusted   bool
	Pin       string // a digest of what the folder would run when it was decided
	DecidedAt int64  `db:"decided_at"`
}

// TrustDecisions returns all decisions in order of path.
func (s *Store) TrustDecisions() (decisions []Trust, err error) {
	err = s.read(func(db conn) error {
		return db.Select(&decisions, "SELECT path, trusted, pin, decided_at FROM trust ORDER BY path")
	})
	return decisions, err
}

// SetTrust stores a decision in place of any other on that path. DecidedAt defaults to now.
func (s *Store) SetTrust(t Trust) error {
	return s.write(func(tx conn) error {
		_, err := tx.Exec("REPLACE INTO trust VALUES (?, ?, ?, ?)", t.Path, t.Trusted, t.Pin, cmp.Or(t.DecidedAt, time.Now().UnixMilli()))
		return err
	})
}

// RemoveTrust forgets a decision, and reports whether there was one.
func (s *Store) RemoveTrust(path string) (bool, error) {
	var removed int64
	err := s.write(func(tx conn) error {
		result, err := tx.Exec("DELETE FROM trust WHERE path = ?", path)
		if err == nil {
			removed, err = result.RowsAffected()
		}
		return err
	})
	return removed > 0, err
}
