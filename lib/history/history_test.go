package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentutils/lib/event"
	"agentutils/lib/safefile"
	"agentutils/lib/tool"
)

// conversation is a log that the real file tools write to.
type conversation struct {
	t   *testing.T
	dir string
	log event.Log
}

func newConversation(t *testing.T) *conversation {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	c := &conversation{t: t, dir: dir}
	c.must(err)
	return c
}

func (c *conversation) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *conversation) store(events ...*event.Event) error {
	for _, e := range events {
		e.Seq = int64(len(c.log) + 1)
		c.log = append(c.log, *e)
	}
	return nil
}

func (c *conversation) say(m event.Message) int64 {
	c.must(c.store(new(event.Of(&m))))
	return int64(len(c.log))
}

func (c *conversation) prompt() int64 {
	return c.say(event.Message{Role: event.User, Content: "go on"})
}

// write has the model write a file. With crash, the process dies once the change is stored.
func (c *conversation) write(name, content string, crash bool) {
	w := tool.Workspace{Dir: c.dir, BeforeWrite: func(path string, before, after safefile.Content) error {
		if c.must(c.store(&event.Event{Type: event.TypeChange, Change: new(NewChange(path, before, after))})); crash {
			return errors.New("killed")
		}
		return nil
	}}
	w.Remember(map[string]string{c.dir + "/" + name: safefile.Digest([]byte(c.files()[name]))})
	tools := w.Tools()
	plan, err := tools[slices.IndexFunc(tools, func(t tool.Tool) bool { return t.Name == "write" })].
		Prepare(fmt.Appendf(nil, `{"path":%q,"content":%q}`, name, content))
	c.must(err)
	if _, err := plan.Run(c.t.Context()); !crash {
		c.must(err)
	}
}

func (c *conversation) meddle(name, content string) {
	c.must(os.WriteFile(c.dir+"/"+name, []byte(content), 0o644))
}

func (c *conversation) files() map[string]string {
	files := map[string]string{}
	entries, _ := os.ReadDir(c.dir)
	for _, entry := range entries {
		content, _ := os.ReadFile(c.dir + "/" + entry.Name())
		files[entry.Name()] = string(content)
	}
	return files
}

func (c *conversation) rewind(to int64, files bool) Restoration {
	restoration, err := Rewind(c.log, to, files, c.store)
	c.must(err)
	return restoration
}

// A file goes back to what it was if only we have changed it since we first did; if not, it stays and is named.
func TestRandomHistories(t *testing.T) {
	names := []string{"a", "b", "c"}
	// What each file should go back to, and whether someone else has touched it since that was noted.
	type expectation struct {
		then    map[string]map[string]string
		meddled map[string]bool
	}
	restored, skipped := 0, 0
	for seed := range int64(60) {
		r, c := rand.New(rand.NewSource(seed)), newConversation(t)
		var points []int64
		expected := map[int64]expectation{}
		mark := func(seq int64) {
			points, expected[seq] = append(points, seq), expectation{map[string]map[string]string{}, map[string]bool{}}
		}
		ours := func(name string, before map[string]string) {
			for _, e := range expected {
				if e.then[name] == nil {
					e.then[name] = before
				}
			}
		}
		mark(c.prompt())
		for step := range 30 {
			name, before := names[r.Intn(len(names))], c.files()
			switch roll := r.Intn(12); {
			case roll < 2:
				mark(c.prompt())
			case roll < 7:
				c.write(name, fmt.Sprint("ours ", step), roll == 2)
				ours(name, before)
			case roll < 8:
				c.meddle(name, fmt.Sprint("theirs ", step))
				for _, e := range expected {
					e.meddled[name] = e.then[name] != nil
				}
			default:
				to, withFiles := points[r.Intn(len(points))], roll > 8
				want, wantSkipped := maps.Clone(before), []Skipped{}
				for _, name := range names {
					switch e := expected[to]; {
					case !withFiles || e.then[name] == nil || e.then[name][name] == before[name]:
					case e.meddled[name]:
						wantSkipped = append(wantSkipped, Skipped{c.dir + "/" + name, errForeign.Error()})
					default:
						want[name] = e.then[name][name]
					}
				}
				maps.DeleteFunc(want, func(_, content string) bool { return content == "" })
				mark(int64(len(c.log) + 1))
				got := c.rewind(to, withFiles)
				if !maps.Equal(c.files(), want) || !slices.Equal(got.Skipped, wantSkipped) {
					t.Fatalf("seed %d, step %d: got %v and %v, want %v and %v", seed, step, c.files(), got.Skipped, want, wantSkipped)
				}
				for _, file := range got.Restore {
					ours(filepath.Base(file.Path), before)
				}
				restored, skipped = restored+len(got.Restore), skipped+len(got.Skipped)
			}
		}
	}
	if restored < 100 || skipped < 30 {
		t.Errorf("only %d files were restored and %d skipped", restored, skipped)
	}
}

func TestSmallEditsOfALargeFileStaySmall(t *testing.T) {
	r, c := rand.New(rand.NewSource(1)), newConversation(t)
	text := strings.Repeat("abab\n", 2000)
	c.meddle("f", text)
	texts := map[int64]string{}
	for range 50 {
		texts[c.prompt()] = text
		at := r.Intn(len(text) - 9)
		text = text[:at] + "babab\n"[:r.Intn(7)] + text[at+r.Intn(9):]
		c.write("f", text, false)
		if change := c.log[len(c.log)-1].Change; change != nil && len(change.Before) > 8 {
			t.Fatalf("an edit of at most 8 bytes stored %d", len(change.Before))
		}
	}
	for _, to := range r.Perm(len(c.log)) {
		if want, isPrompt := texts[int64(to)]; isPrompt {
			if c.rewind(int64(to), true); c.files()["f"] != want {
				t.Fatalf("the file is not as it was at entry %d", to)
			}
		}
	}
}

func TestRewindCanBeUndone(t *testing.T) {
	c := newConversation(t)
	c.meddle("old", "first")
	c.meddle("empty", "")
	original, start := c.files(), c.prompt()
	c.write("old", "second", false)
	c.write("empty", "filled", false)
	c.write("new", "", false)
	edited, rewind := c.files(), int64(len(c.log)+1)
	if c.rewind(start, true); !maps.Equal(c.files(), original) || len(c.log.Prompts()) != 0 {
		t.Errorf("rewound: %v", c.files())
	}
	if c.rewind(rewind, true); !maps.Equal(c.files(), edited) || len(c.log.Prompts()) != 1 {
		t.Errorf("undone: %v", c.files())
	}
}

func TestPlanNamesAllThatStays(t *testing.T) {
	c := newConversation(t)
	bash := func(id, command string) event.ToolCall {
		return event.ToolCall{ID: id, Name: "bash", Arguments: json.RawMessage(`{"command":"` + command + `"}`)}
	}
	c.say(event.Message{Role: event.Assistant, ToolCalls: []event.ToolCall{bash("0", "earlier")}})
	c.meddle("a", "0")
	start := c.prompt()
	for _, name := range []string{"a", "b", "between", "key", "link"} {
		c.write(name, "1", false)
		c.log[len(c.log)-1].Change.Withheld = name == "key"
	}
	c.meddle("between", "theirs")
	c.write("between", "2", false)
	c.must(errors.Join(os.Remove(c.dir+"/link"), os.Symlink("a", c.dir+"/link")))
	c.say(event.Message{Role: event.Assistant, ToolCalls: []event.ToolCall{bash("1", "make"), bash("2", "refused"), bash("3", "make"), {Name: "task"}}})
	c.must(c.store(&event.Event{Type: event.TypeEnd, Result: &event.Result{Denied: []event.ToolCall{{ID: "2"}}}}))
	c.say(event.Message{Role: event.User, Origin: event.FromShell, Typed: "!git push\x1b", Content: "output"})

	before := c.files()
	plan, err := PlanRestore(c.log, start)
	want := fmt.Sprintf(`restore      %[1]s/a
remove       %[1]s/b
leave alone  %[1]s/between (changed since by a command or by someone else)
leave alone  %[1]s/key (it held a provider key, so no copy was kept)
leave alone  %[1]s/link (a link now leads elsewhere)
cannot undo  $ make
cannot undo  $ git push␛
cannot undo  any commands that subagents ran`, c.dir)
	if err != nil || plan.String() != want || !maps.Equal(c.files(), before) {
		t.Errorf("got %v and\n%s", err, plan)
	}
}

func TestFailuresLoseNothing(t *testing.T) {
	c := newConversation(t)
	start := c.prompt()
	c.write("a", "1", false)
	c.write("b", "1", false)
	if _, err := Rewind(c.log, 99, false, c.store); err == nil {
		t.Error("rewound to an entry that is not there")
	}
	if _, err := Rewind(c.log, start, true, func(...*event.Event) error { return errors.New("disk full") }); err == nil || len(c.files()) != 2 {
		t.Errorf("got %v and %v", err, c.files())
	}
	got, err := Rewind(c.log, start, true, func(...*event.Event) error {
		c.meddle("a", "just saved")
		return nil
	})
	if err == nil || len(got.Restore) != 1 || len(got.Skipped) != 1 || !maps.Equal(c.files(), map[string]string{"a": "just saved"}) {
		t.Errorf("got %v, %v and %v", got, err, c.files())
	}
}
