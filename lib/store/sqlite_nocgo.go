//go:build !cgo

package store

import "syscall"

// These let `go vet -tags crossvet` check code for a system that has no C compiler here.

func adjustConnections() {}

func troubleOf(error) (trouble, syscall.Errno) { return notSQLite, 0 }
