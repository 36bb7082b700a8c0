package tool

import (
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"

	"agentutils/lib/event"
	"agentutils/lib/safefile"
)

func TestWriteNeedsTheWholeFileSeen(t *testing.T) {
	d := newDesk(t)
	write := with{"path": "f", "content": "new\n"}
	d.put("f", "1\n2\n3\n")
	d.fails("write", write, "have not read")
	d.gives("edit", editOf("2", "two"), "Edited")
	d.fails("write", write, "have not read")
	d.gives("read", with{"path": "f", "offset": 2}, "3")
	d.fails("write", write, "only part")
	seen := d.gives("read", with{"path": "f", "limit": 1}, "offset=2").Seen

	d.put("f", "1\ntwo\n4\n")
	d.fails("write", write, "changed since")
	d.gives("edit", editOf("1", "one"), "had changed since")
	d.fails("write", write, "changed since")

	d.put("f", "1\ntwo\n3\n")
	d.Forget()
	d.fails("write", write, "have not read")
	d.Remember(seen)
	d.gives("edit", editOf("1", "one"), "Edited")
	d.gives("write", write, "Replaced f (1 line)")
	d.gives("write", with{"path": "f", "content": "newer"}, "Replaced")
	d.holds("f", "newer")
}

func TestReadCountsOnceTheModelHasItsResult(t *testing.T) {
	d := newDesk(t)
	d.put("f", "old")
	d.Sent()
	d.gives("read", with{"path": "f"}, "old")
	d.fails("write", with{"path": "f", "content": "new"}, "before you had seen f")
	d.Sent()
	d.gives("read", with{"path": "f"}, "old")
	d.gives("write", with{"path": "f", "content": "new"}, "Replaced")
}

func TestWriteKeepsTheFilesConventions(t *testing.T) {
	for before, after := range map[string]string{
		"\ufeffa\r\nb\r\n": "\ufeffa\r\né\r\nb\r\n",
		"a\nb\r\n":         "a\né\nb\r\n",
		"\xe0\n":           "a\n\xe9\nb\n",
		"\xff\xfeb\x00":    "\xff\xfea\x00\n\x00\xe9\x00\n\x00b\x00\n\x00",
	} {
		d := newDesk(t)
		d.put("f", before)
		d.gives("read", with{"path": "f"}, "1\t")
		d.gives("write", with{"path": "f", "content": "a\né\nb\n"}, "Replaced")
		d.holds("f", after)
	}
}

func TestPlaceholdersNeverReplaceTheRealThing(t *testing.T) {
	d := newDesk(t)
	for before, content := range map[string]string{"KEY=sk-0123456789\n": "KEY=" + Redacted + "\nB=1\n", "é\xff\n": "é\ufffd\nmore\n"} {
		d.put("f", before)
		d.gives("read", with{"path": "f"}, "1\t")
		d.fails("write", with{"path": "f", "content": content}, "would destroy")
		d.holds("f", before)
	}
	d.gives("write", with{"path": "notes", "content": "Keys show as " + Redacted}, "Created")
	d.gives("edit", with{"path": "notes", "old_string": "Keys", "new_string": Redacted + ": keys"}, "Edited")
}

func TestChangeIsStoredBeforeItIsMade(t *testing.T) {
	d := newDesk(t)
	d.must(os.Symlink("deep/er/real", d.path("f")))
	plan, err := d.plan("write", with{"path": "f", "content": "a\n"})
	d.must(err)
	if diff, err := plan.Preview(); err != nil || !strings.Contains(diff, "+a\n") || d.get("f") != "" {
		t.Errorf("the preview is %q, %v", diff, err)
	}
	d.gives("write", with{"path": "f", "content": "a\n"}, "Created")
	d.gives("write", with{"path": "f", "content": "a\n"}, "nothing changed")
	if diff := d.gives("edit", editOf("a", "b"), "Edited").Diff; !strings.Contains(diff, "-a\n+b\n") {
		t.Errorf("the diff is %q", diff)
	}
	real := d.path("deep/er/real")
	want := []event.Change{{Path: real, Created: true, After: safefile.Digest([]byte("a\n"))}, {Path: real, Before: []byte("a"), Tail: 1, Was: safefile.Digest([]byte("a\n")), After: safefile.Digest([]byte("b\n"))}}
	if !reflect.DeepEqual(d.changes, want) {
		t.Errorf("got %+v", d.changes)
	}
	d.BeforeWrite = func(string, safefile.Content, safefile.Content) error { return errors.New("the disk is full") }
	d.fails("edit", editOf("b", "c"), "disk is full")
	d.holds("deep/er/real", "b\n")
	d.fails("write", with{"path": "deep", "content": ""}, "is a folder")
	d.fails("write", with{"path": "new/", "content": ""}, "must name a file")
}
