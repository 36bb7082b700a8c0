package store

import (
	"bytes"
	"testing"
)

func TestUnsentTextIsTakenOnceAndGoesWithItsSession(t *testing.T) {
	dir := t.TempDir()
	s := openAt(t, dir)
	kept, removed := create(t, s, Session{}, prompt("a")), create(t, s, Session{}, prompt("b"))
	for _, row := range [][3]string{{kept, "/w", "1"}, {removed, "/w", "private draft"}, {"gone", "/w", "2"}, {"gone", "/other", "3"}, {kept, "/moved", "4"}} {
		check(t, s.KeepUnsent(row[0], row[1], []byte(row[2])))
	}
	for _, want := range []string{"124", ""} {
		if got := bytes.Join(must(s.TakeUnsent(kept, "/w")), nil); string(got) != want {
			t.Errorf("took %q, want %q", got, want)
		}
	}
	if check(t, s.Remove(removed)); bytes.Contains(onDisk(dir), []byte("private draft")) {
		t.Error("the draft has outlived its session")
	}
}
