//go:build !cgo && !crossvet

package store

// Without this the build would succeed, and every command would fail when it ran.
var _ int = "agentutils needs cgo for SQLite: install a C compiler and build with CGO_ENABLED=1"
