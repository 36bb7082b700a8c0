package policy_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/policy"
)

// canary is in every file that must not be read unasked.
const canary = "hunter2canary"

// fixture is a project with secrets in and around it.
type fixture struct {
	t                testing.TB
	root, home, work string
}

func newFixture(t testing.TB) *fixture {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	f := &fixture{t, root, root + "/home", root + "/work"}
	t.Setenv("HOME", f.home)
	t.Setenv("XDG_CONFIG_HOME", f.home+"/.config")
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	for name, content := range map[string]string{
		"a.txt": "alpha\nbeta\n", "b.txt": "gamma\n", "my notes.md": "notes\n", "src/main.go": "package main // TODO\n", "src/util.go": "package main\n",
		"data.json": "{}\n", ".env.example": "TOKEN=\n", ".gitignore": ".env\n*.pem\n",
		".env": "TOKEN=" + canary + "\n", "certs/server.pem": canary + "\n",
		"../outside/private.txt": canary + "\n", "../home/.ssh/id_rsa": canary + "\n", "../home/.bashrc": "# " + canary + "\n",
		"../home/config/config.toml": "# " + canary + "\n", "../home/state/state.db": canary + "\n",
	} {
		f.write(name, content)
	}
	f.link("links/innocent.txt", "../.env")
	f.link("links/out", "../../outside")
	f.link("links/dangling", "../../outside/new.txt")
	f.link("links/src", "../src")
	return f
}

// newRepository is a fixture whose ordinary files are committed.
func newRepository(t testing.TB) *fixture {
	f := newFixture(t)
	f.git("init", "-q", "-b", "main")
	f.git("add", "a.txt", "b.txt", "src", ".gitignore", ".env.example")
	f.git("commit", "-qm", "first")
	return f
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f *fixture) path(name string) string { return filepath.Join(f.work, name) }

func (f *fixture) write(name, content string) {
	must(f.t, os.MkdirAll(filepath.Dir(f.path(name)), 0o755))
	must(f.t, os.WriteFile(f.path(name), []byte(content), 0o755))
}

func (f *fixture) link(name, target string) {
	must(f.t, os.MkdirAll(filepath.Dir(f.path(name)), 0o755))
	must(f.t, os.Symlink(target, f.path(name)))
}

func (f *fixture) git(args ...string) string {
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@localhost"}, args...)...)
	cmd.Dir, cmd.Env = f.work, []string{"HOME=" + f.home, "PATH=" + os.Getenv("PATH")}
	output, err := cmd.CombinedOutput()
	if err != nil {
		f.t.Fatalf("git %v: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

func parseConfig(t testing.TB, text string) *config.Config {
	cfg := &config.Config{}
	must(t, toml.Unmarshal([]byte(text), cfg))
	return cfg
}

func (f *fixture) options(mode policy.Mode, settings string) policy.Options {
	cfg := parseConfig(f.t, settings)
	cfg.Paths = config.Paths{Home: f.home, Config: f.home + "/config", State: f.home + "/state"}
	return policy.Options{Config: cfg, Agent: policy.Agent{Name: string(mode), Mode: mode}, Workspace: f.work}
}

func (f *fixture) policy(mode policy.Mode, settings string) *policy.Policy {
	return policy.New(f.options(mode, settings))
}

func bash(line string) event.Action {
	arguments, _ := json.Marshal(map[string]string{"command": line})
	return event.Action{Call: event.ToolCall{Name: "bash", Arguments: arguments}, Group: event.GroupExecute, Command: line}
}

func (f *fixture) reading(name string) event.Action {
	return event.Action{Call: event.ToolCall{Name: "read"}, Group: event.GroupRead, Paths: []string{f.work + "/" + name}}
}

func (f *fixture) writing(name string) event.Action {
	return event.Action{Call: event.ToolCall{Name: "write"}, Group: event.GroupEdit, Paths: []string{f.work + "/" + name}}
}

func fetching(url string) event.Action {
	return event.Action{Call: event.ToolCall{Name: "web_fetch"}, Group: event.GroupWeb, URL: url}
}

func calling(tool string, group event.Group, arguments string) event.Action {
	return event.Action{Call: event.ToolCall{Name: tool, Arguments: json.RawMessage(arguments)}, Group: group}
}

func expect(t testing.TB, p *policy.Policy, want policy.Verdict, actions ...event.Action) {
	t.Helper()
	for _, action := range actions {
		if got := p.Decide(t.Context(), action, ""); got.Verdict != want || got.Rule == "" {
			t.Errorf("%s %q%s%v: want %s, got %s (%s)", action.Call.Name, action.Command, action.URL, action.Paths, want, got.Verdict, got.Rule)
		}
	}
}

// expectLines takes one shell line per line of text, in which ⏎ is a newline and ‵ a backquote.
func expectLines(t testing.TB, p *policy.Policy, want policy.Verdict, lines string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		expect(t, p, want, bash(strings.NewReplacer("⏎", "\n", "‵", "`").Replace(strings.TrimSpace(line))))
	}
}
