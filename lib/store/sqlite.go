package store

// #cgo CFLAGS: -std=c23
// void adjust_connections(void);
import "C"

import (
	"errors"
	"syscall"

	"github.com/mattn/go-sqlite3"
)

// adjustConnections applies sqlite.c to the connections that are opened later.
func adjustConnections() { C.adjust_connections() }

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
