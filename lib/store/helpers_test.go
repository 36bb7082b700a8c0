package store

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentutils/lib/event"
	"agentutils/lib/fault"
)

func check(t testing.TB, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}

// must is for calls that have no reason to fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t testing.TB) *Store { return openAt(t, t.TempDir()) }

func openAt(t testing.TB, dir string) *Store {
	t.Helper()
	s, err := Open(dir)
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func create(t testing.TB, s *Store, session Session, events ...*event.Event) string {
	t.Helper()
	check(t, s.Create(&session, events...))
	return session.ID
}

func prompt(text string) *event.Event {
	return new(event.Of(&event.Message{Role: event.User, Content: text}))
}

func answer(text string, costUSD float64) *event.Event {
	e := event.Of(&event.Message{Role: event.Assistant, Content: text, Model: "lab/m", Usage: &event.Usage{Input: 100, Output: 10}})
	e.CostUSD = &costUSD
	return &e
}

func end(err error) *event.Event {
	return &event.Event{Type: event.TypeEnd, Result: new(event.NewResult(err))}
}

// fails checks an error's exit code and wording, and that it comes with a hint.
func fails(t testing.TB, err error, code fault.Code, text string) {
	t.Helper()
	if fault.CodeOf(err) != code || !strings.Contains(err.Error()+fault.HintOf(err), text) || fault.HintOf(err) == "" {
		t.Fatalf("got %v (exit %d, hint %q), want exit %d and %q", err, fault.CodeOf(err), fault.HintOf(err), code, text)
	}
}

// onDisk returns the bytes of the state file and its log. The store must be closed.
func onDisk(dir string) []byte {
	file, _ := os.ReadFile(filepath.Join(dir, FileName))
	log, _ := os.ReadFile(filepath.Join(dir, FileName+"-wal"))
	return bytes.Join([][]byte{file, log}, nil)
}
