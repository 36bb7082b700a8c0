package prompt

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentutils/lib/config"
)

// world is a home folder with a trusted project in "work".
type world struct {
	testing.TB
	root string
	Project
}

func newWorld(t testing.TB) *world {
	root, err := filepath.EvalSymlinks(t.TempDir())
	w := &world{t, root, Project{config.Paths{Home: root, Config: root + "/config"}, root + "/work", []string{root + "/work"}}}
	w.must(err)
	w.must(os.Mkdir(w.Workspace, 0o755))
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// path resolves a name against "work", and makes its folder.
func (w *world) path(name string) string {
	path := absolute(w.root+"/work", w.Paths.Expand(name))
	w.must(os.MkdirAll(filepath.Dir(path), 0o755))
	return path
}

func (w *world) write(name, content string) {
	w.must(os.WriteFile(w.path(name), []byte(content), 0o644))
}

func (w *world) link(name, target string) { w.must(os.Symlink(w.path(target), w.path(name))) }

func (w *world) load() *Library {
	w.Helper()
	library, problems := Load(w.Project)
	if len(problems) > 0 {
		w.Fatalf("unexpected problems: %v", problems)
	}
	return library
}

func (w *world) expand(typed string) Expansion {
	w.Helper()
	expansion, err := w.load().Expand(w.Context(), typed, nil, nil)
	w.must(err)
	return expansion
}

func system(l *Library) string {
	text, _ := l.System(SystemOptions{Headless: true})
	return text
}

// has checks that text holds the parts, in order.
func has(t testing.TB, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("want %q (of %q) in:\n%.3000s", part, parts, text)
		}
	}
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Fatalf("want no %q in:\n%.3000s", part, text)
		}
	}
}

func skillFile(description, body string) string {
	return "---\ndescription: " + description + "\n---\n" + body + "\n"
}
