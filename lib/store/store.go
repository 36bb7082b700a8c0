// Package store keeps all state in one SQLite file that many processes share:
// sessions, their logs, the search index, spending, mail and trust.
//
// No method returns while a transaction is open, so a caller that blocks, as on
// a full pipe, holds up nobody and does not make the write-ahead log grow.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"github.com/jmoiron/sqlx"
	_ "github.com/mattn/go-sqlite3" // the driver

	"agentutils/lib/fault"
)

// FileName is the state file's name in the state folder. Its companions' names begin with it.
//
// A process that has the store open must not open these files any other way:
// closing such a descriptor would release the locks that SQLite holds.
const FileName = "state.db"

const (
	busyTimeoutMS = 60_000
	// maxPages, which is 640 GB, keeps a page that begins with a page number from looking like a leaf to sqlite.c.
	maxPages = 10<<24 - 1
)

// Store is the state file. It is safe for concurrent use.
type Store struct {
	path   string
	owners owners

	mu       sync.Mutex // held for each use of db
	db       conn
	wrote    bool
	walLimit int64
}

// conn is the one connection, as read and write lend it out.
type conn struct{ *sqlx.DB }

// opening keeps one goroutine from closing a file that it has just made while
// another has locks on it.
var opening sync.Mutex

// Open opens the state file in a folder, creating or upgrading it if need be.
func Open(stateDir string) (*Store, error) {
	path, err := filepath.Abs(filepath.Join(stateDir, FileName))
	if err != nil {
		return nil, err
	}
	s := &Store{path: path, walLimit: walLimitWhileOpen, owners: owners{path: path + "-owners"}}
	if err := s.prepareFile(); err != nil {
		return nil, s.explain(err)
	}
	adjustConnections()
	options := fmt.Sprintf("_busy_timeout=%d&_synchronous=NORMAL&_foreign_keys=on&_secure_delete=on&_mutex=no&_stmt_cache_size=64", busyTimeoutMS)
	db, err := sqlx.Open("sqlite3", (&url.URL{Scheme: "file", Path: path, RawQuery: options}).String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	s.db = conn{db}
	if err := s.migrate(); err != nil {
		_ = db.Close()
		return nil, s.explain(err)
	}
	return s, nil
}

// prepareFile makes sure of a private file on a local disk. SQLite gives the
// file's companions the same mode.
func (s *Store) prepareFile() error {
	opening.Lock()
	defer opening.Unlock()
	dir := filepath.Dir(s.path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if kind := networkFileSystem(dir); kind != "" {
		return fault.New(fault.Usage, "%s is on a network file system (%s), where the state file could be corrupted", dir, kind).
			Hint("%s, such as /var/tmp/$USER", elsewhere)
	}
	info, err := os.Stat(s.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		file, err := os.OpenFile(s.path, os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			return err
		}
		return file.Close()
	case err != nil:
		return err
	case info.Size() == 0 && sizeOf(s.path+"-wal") > 0 && sizeOf(s.path) == 0:
		// SQLite would delete the log. The second look is for a file that is just being made.
		return fmt.Errorf("%w: the file is empty but its log is not", errDamaged)
	case info.Mode().IsRegular() && info.Mode().Perm()&0o077 != 0:
		for _, suffix := range []string{"", "-wal", "-shm"} {
			_ = os.Chmod(s.path+suffix, info.Mode().Perm()&0o700) // as after a careless copy
		}
	}
	return nil
}

func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// Close closes the file. Ownerships last until they are released.
func (s *Store) Close() error {
	s.lock()
	defer s.unlock()
	if s.wrote {
		s.wrote = false
		s.leaveShortWAL()
	}
	s.owners.close()
	return s.explain(s.db.Close())
}

// read lends out the connection. Each statement sees the latest commit.
func (s *Store) read(query func(db conn) error) error {
	s.lock()
	defer s.unlock()
	return s.explain(query(s.db))
}

// write runs change in one transaction, which holds the write lock from its
// start. change must not call a method of the Store that uses the file.
func (s *Store) write(change func(tx conn) error) error {
	s.lock()
	defer s.unlock()
	if !s.wrote {
		if _, err := s.db.Exec(fmt.Sprint("PRAGMA wal_autocheckpoint = 0; PRAGMA max_page_count = ", maxPages)); err != nil { // see wal.go
			return s.explain(err)
		}
		s.wrote = true
	}
	if err := s.db.transact(change); err != nil {
		return s.explain(err)
	}
	s.boundWAL()
	return nil
}

// transact does without sql.Tx, which starts a goroutine for itself and for each query.
func (c conn) transact(change func(tx conn) error) error {
	if _, err := c.Exec("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	committed := false
	defer func() {
		if !committed {
			_, _ = c.Exec("ROLLBACK") // fails if SQLite has rolled back already
		}
	}()
	if err := change(c); err != nil {
		return err
	}
	_, err := c.Exec("COMMIT")
	committed = err == nil
	return err
}
