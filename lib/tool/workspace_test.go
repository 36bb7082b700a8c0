package tool

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentutils/lib/event"
	"agentutils/lib/history"
	"agentutils/lib/safefile"
)

// desk is a workspace in a scratch folder.
type desk struct {
	*Workspace
	t       testing.TB
	changes []event.Change
}

// with is the arguments of a call.
type with map[string]any

func newDesk(t testing.TB) *desk {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	d := &desk{t: t}
	d.must(err)
	d.Workspace = &Workspace{Dir: dir, BeforeWrite: func(path string, before, after safefile.Content) error {
		d.changes = append(d.changes, history.NewChange(path, before, after))
		return nil
	}}
	return d
}

func (d *desk) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *desk) path(name string) string { return filepath.Join(d.Dir, name) }

func (d *desk) put(name, content string) {
	d.t.Helper()
	d.must(os.MkdirAll(filepath.Dir(d.path(name)), 0o755))
	d.must(os.WriteFile(d.path(name), []byte(content), 0o644))
}

func (d *desk) get(name string) string {
	content, _ := os.ReadFile(d.path(name))
	return string(content)
}

func (d *desk) holds(name, want string) {
	d.t.Helper()
	if got := d.get(name); got != want {
		d.t.Errorf("%s holds %.500q, want %.500q", name, got, want)
	}
}

func (d *desk) plan(name string, args with) (Plan, error) {
	tools := append(d.Tools(), Todo(), WebFetch())
	arguments, err := json.Marshal(args)
	d.must(err)
	return tools[slices.IndexFunc(tools, func(t Tool) bool { return t.Name == name })].Prepare(arguments)
}

func (d *desk) call(name string, args with) (Output, error) {
	plan, err := d.plan(name, args)
	if err != nil {
		return Output{}, err
	}
	return plan.Run(d.t.Context())
}

// gives makes a call that must succeed with some text in its result.
func (d *desk) gives(name string, args with, want string) Output {
	d.t.Helper()
	output, err := d.call(name, args)
	if err != nil || !strings.Contains(output.Text, want) {
		d.t.Fatalf("%s %.300s: got %.1000q, %v; want %q", name, fmt.Sprint(args), output.Text, err, want)
	}
	if len(output.Text) > maxResultBytes+24<<10 {
		d.t.Errorf("%s gave %d bytes", name, len(output.Text))
	}
	return output
}

// fails makes a call that must fail with some text in its error, and returns all of that.
func (d *desk) fails(name string, args with, want string) string {
	d.t.Helper()
	output, err := d.call(name, args)
	if err == nil || !strings.Contains(err.Error(), want) {
		d.t.Fatalf("%s %.300s: got %.300q, %v; want the error %q", name, fmt.Sprint(args), output.Text, err, want)
	}
	return err.Error()
}

func TestSpecsAreSmallAndValid(t *testing.T) {
	size := 0
	for _, tool := range append(newDesk(t).Tools(), Todo(), WebFetch()) {
		spec, err := json.Marshal(tool.ToolSpec)
		if err != nil {
			t.Errorf("%s: %v", tool.Name, err)
		}
		size += len(spec)
	}
	if size > 2800 {
		t.Errorf("the specs take %d bytes of every request", size)
	}
}

func TestActionNamesWhatIsTouched(t *testing.T) {
	d := newDesk(t)
	outside := d.Dir
	d.Dir = d.path("work")
	d.put("../far/deep/x", "")
	d.put("x", "inside")
	d.put("../far/x", "outside")
	d.must(os.Symlink("../far/deep", d.path("link")))
	t.Setenv("HOME", outside+"/far")
	for _, c := range []struct{ tool, key, value, path, shows string }{
		{"read", "path", "link/../x", "/work/x", "inside"},
		{"read", "path", "~/x", "/far/x", "outside"},
		{"read", "path", "../far/./x", "/far/x", "outside"},
		{"glob", "pattern", "*", "/work", "link\nx\n"},
		{"glob", "pattern", "link/../*", "/work", "link\nx\n"},
		{"glob", "pattern", "../far/*", "/far", outside + "/far/x\n"},
		{"glob", "pattern", "~/**/x", "/far", outside + "/far/deep/x\n"},
		{"glob", "pattern", outside + "/f*/x", "", outside + "/far/x\n"},
		{"glob", "pattern", "{../far,.}/x", "/work", "No files"},
		{"glob", "pattern", "*/x", "/work", "No files"},
	} {
		plan, err := d.plan(c.tool, with{c.key: c.value})
		if err != nil || !slices.Equal(plan.Action.Paths, []string{outside + c.path}) {
			t.Errorf("%s %s: got %v, %v", c.tool, c.value, plan.Action.Paths, err)
		}
		d.gives(c.tool, with{c.key: c.value}, c.shows)
	}
	d.fails("glob", with{"pattern": "*/../../far/x"}, "cannot leave")
	d.fails("grep", with{"pattern": "outside", "glob": "../far/*"}, "cannot leave")
	d.fails("read", with{"path": "a\x00b"}, "not a possible path")
}

func TestLinkChangedDuringApprovalIsNotFollowed(t *testing.T) {
	d := newDesk(t)
	d.put("other/keep", "")
	plan, err := d.plan("write", with{"path": "new/f", "content": "x"})
	d.must(err)
	d.must(os.Symlink("other", d.path("new")))
	if _, err := plan.Run(t.Context()); err == nil || d.get("other/f") != "" {
		t.Errorf("got %v", err)
	}
}

func TestTodo(t *testing.T) {
	d := newDesk(t)
	d.gives("todo", with{"items": []with{{"text": "a", "status": "completed"}, {"text": "b"}}}, "1 of 2 done")
	d.gives("todo", with{"items": []with{}}, "0 of 0")
	d.fails("todo", with{"items": []with{{"text": "a", "status": "maybe"}}}, "pending, in_progress or done")
	d.fails("todo", with{"items": []with{{"content": "a"}}}, `"text"`)
	call := event.ToolCall{Name: "todo", Arguments: json.RawMessage(`{"items":[{"text":"a","status":"completed"}]}`)}
	if got := Todos(call); !slices.Equal(got, []TodoItem{{"a", TodoDone}}) {
		t.Errorf("got %v", got)
	}
	if call.Name = "other"; Todos(call) != nil {
		t.Error("another tool's call gave a list")
	}
}
