package store

/*
// The driver links SQLite in, but has no way to set this option.
typedef struct sqlite3 sqlite3;
int sqlite3_db_config(sqlite3 *, int, ...);
int sqlite3_auto_extension(void (*)(void));
enum { SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE = 1006 };

static int configure(sqlite3 *db, char **message, const void *api) {
	return sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, (int *)0);
}

static void keep_wal_on_close(void) { sqlite3_auto_extension((void (*)(void))configure); }
*/
import "C"

import (
	"errors"
	"syscall"

	"github.com/mattn/go-sqlite3"
)

// keepWALOnClose stops later connections from checkpointing when they close,
// which would wait for the disk longer than all the rest of a short run takes.
func keepWALOnClose() { C.keep_wal_on_close() }

// troubleOf says what kind of failure SQLite reported, and what the system told it.
func troubleOf(err error) (trouble, syscall.Errno) {
	failure, ok := errors.AsType[sqlite3.Error](err)
	if !ok {
		return notSQLite, 0
	}
	switch failure.Code {
	case sqlite3.ErrFull:
		return full, failure.SystemErrno
	case sqlite3.ErrCorrupt, sqlite3.ErrNotADB:
		return damaged, 0
	case sqlite3.ErrReadonly, sqlite3.ErrCantOpen, sqlite3.ErrPerm:
		return unwritable, failure.SystemErrno
	case sqlite3.ErrBusy, sqlite3.ErrProtocol:
		return locked, 0
	}
	return otherTrouble, failure.SystemErrno
}
