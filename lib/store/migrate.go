package store

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"agentutils/lib/fault"
)

// A file's format version is the number of migrations that it has had. They are
// named NNNN_topic.sql, count from 0001, and never change once released.
//
//go:embed migrations/*.sql
var migrations embed.FS

const applicationID = 0x41475554 // "AGUT"

// migrate brings the file to the current format and journal mode, all the way or not at all.
func (s *Store) migrate() error {
	steps, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	if version, err := s.version(len(steps)); err != nil || version == len(steps) && s.hasWAL() {
		return err
	}

	// SQLite does not wait its turn to change the journal mode, so processes queue here.
	dir, err := os.Open(filepath.Dir(s.path))
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX); err != nil {
		return &fs.PathError{Op: "lock", Path: dir.Name(), Err: err}
	}
	version, err := s.version(len(steps))
	if err != nil {
		return err
	}
	if version == 0 {
		// A new file has nothing to lose, so it does not wait for the disk.
		// auto_vacuum makes the file shrink by whatever is removed.
		if _, err := s.db.Exec("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY; PRAGMA auto_vacuum = FULL"); err != nil {
			return err
		}
	}
	if _, err := s.db.Exec("PRAGMA journal_mode = WAL"); err != nil || version == len(steps) {
		return err
	}
	if err := s.db.transact(func(tx conn) error { return apply(tx, steps, version) }); err != nil {
		return err
	}
	_, err = s.db.Exec("PRAGMA synchronous = NORMAL")
	return err
}

// hasWAL is false for a backup made with VACUUM INTO, in which readers would hold up writers.
func (s *Store) hasWAL() bool {
	var mode string
	return s.db.QueryRow("PRAGMA journal_mode").Scan(&mode) == nil && mode == "wal"
}

func apply(tx conn, steps []fs.DirEntry, version int) error {
	for _, step := range steps[version:] {
		script, err := migrations.ReadFile("migrations/" + step.Name())
		if err != nil {
			return err
		}
		if _, err := tx.Exec(string(script)); err != nil {
			return fmt.Errorf("migration %s: %w", step.Name(), err)
		}
	}
	_, err := tx.Exec(fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, len(steps)))
	return err
}

// version returns the file's format version, if it is one that we can use.
func (s *Store) version(newest int) (int, error) {
	// One commit sets all three, so read in this order a new file never looks foreign.
	var schemaChanges, version, application int
	for _, p := range []struct {
		name  string
		value *int
	}{{"schema_version", &schemaChanges}, {"user_version", &version}, {"application_id", &application}} {
		if err := s.db.QueryRow("PRAGMA " + p.name).Scan(p.value); err != nil {
			return 0, err
		}
	}
	switch {
	case application != applicationID && (schemaChanges != 0 || version != 0) || version < 0:
		return 0, fault.New(fault.Failure, "%s is another program's database", s.path).Hint("move it aside, or %s", elsewhere)
	case version > newest:
		return 0, fault.New(fault.Failure, "%s has format %d, from a newer agentutils; this one knows formats up to %d", s.path, version, newest).
			Hint("upgrade agentutils; the file was left as it is")
	}
	return version, nil
}
