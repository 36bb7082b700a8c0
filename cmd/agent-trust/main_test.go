package main_test

import (
	"os"
	"strings"
	"testing"

	"agentutils/lib/clitest"
)

const settings = `
[[hooks]]
event = "pre_tool"
command = "./check"

[tools.bash]
allowlist = ["make"]
denylist = ["git push"]
`

func project(t *testing.T) *clitest.World {
	t.Parallel()
	w := clitest.New(t)
	w.Write("AGENTS.md", "Use tabs.")
	w.Write(".agent/config.toml", settings)
	return w
}

// state checks what check says of a folder, and that it exits 0 only for "trusted".
func state(w *clitest.World, dir, want string) {
	w.T.Helper()
	out := w.Run("agent-trust", "check", dir)
	record := out.Records()[0]
	got := record.Get("state").Str
	if record.Get("changed").Bool() {
		got = "changed"
	}
	if got != want || (out.Code == 0) != (want == "trusted") {
		w.T.Errorf("%s: want %s, got exit %d and %s", dir, want, out.Code, out.Stdout)
	}
}

func TestTheNearestDecisionWins(t *testing.T) {
	w := project(t)
	w.Write("vendor/ours/x", "")
	w.Write("vendor2/x", "")
	w.Sh("ln -s vendor/ours link").Exits(0)
	state(w, ".", "undecided")
	w.Run("agent-trust", "add").Exits(0).Says("./check")
	w.Run("agent-trust", "deny", "vendor/").Exits(0)
	state(w, "vendor2", "trusted")
	state(w, "link", "denied")
	state(w, "..", "undecided")
	w.Run("agent-trust", "add", "link").Exits(0)
	state(w, "vendor/ours", "trusted")
	w.Run("agent-trust", "ls", "--get", "state").Prints("trusted\n").Prints("denied\n")
	w.Run("agent-trust", "ls", "--table").Prints("denied   " + w.Path("vendor"))

	w.Run("agent-trust", "rm", "vendor").Exits(0).Says("it is trusted through " + w.Work)
	w.Run("agent-trust", "rm", "vendor").Exits(1).Says("no decision")
	w.Sh("rm -r vendor && agent-trust rm vendor/ours").Exits(0)
}

func TestThePinFollowsMeaningAndNotBytes(t *testing.T) {
	w := project(t)
	w.Write(".mcp.json", `{"mcpServers":{"a":{"command":"one","args":["x"]},"b":{"url":"http://localhost"}}}`)
	w.Write(".agent/agents/review.toml", "mode = 'plan'")
	w.Run("agent-trust", "add").Exits(0)

	w.Write("AGENTS.md", "Use spaces.")
	w.Write(".agent/config.toml", "\ufeff# a comment\r\ntheme = 'light'\r\nhooks = [{command = './check', event = 'pre_tool'}]\r\ntools.bash = {denylist = ['git push'], allowlist = ['make']}\r\n")
	w.Write(".mcp.json", "{ // servers\n\"mcpServers\": {\"b\": {\"url\": \"http://localhost\"}, \"a\": {\"args\": [\"x\"], \"command\": \"one\"},}}")
	w.Write(".agent/agents/review.toml", "description = 'Reviews'\nmode = \"plan\"\n")
	state(w, ".", "trusted")

	for _, change := range [][2]string{
		{".agent/config.toml", strings.Replace(settings, "./check", "./other", 1)},
		{".agent/config.toml", strings.Replace(settings, `denylist = ["git push"]`, "", 1)},
		{".agent/config.toml", "default_agent = 'auto-approve'\n" + settings},
		{".agent/config.toml", settings + "[providers.openai]\nbase_url = 'http://localhost'"},
		{".agent/config.toml", settings + "[sandbox]\nwritable = ['~']"},
		{".agent/agents/review.toml", "mode = 'auto-approve'"},
		{".mcp.json", `{"mcpServers":{"a":{"command":"two","command":"one","args":["x"]},"b":{"url":"http://localhost"}}}`},
	} {
		before := w.Read(change[0])
		w.Write(change[0], change[1])
		state(w, ".", "changed")
		w.Write(change[0], before)
	}
	state(w, ".", "trusted")
}

func TestServersAreShownAndPinnedInEveryLayoutThatStartsThem(t *testing.T) {
	w := project(t)
	for _, layout := range []string{`{"mcpServers":{SERVER}}`, `{"servers":{SERVER}}`, `{SERVER}`} {
		w.Write(".mcp.json", strings.Replace(layout, "SERVER", `"docs":{"command":"./one"}`, 1))
		w.Run("agent-trust", "show").Prints("./one")
		w.Run("agent-trust", "add").Exits(0)
		w.Write(".mcp.json", strings.Replace(layout, "SERVER", `"docs":{"command":"./two"}`, 1))
		state(w, ".", "changed")
	}
}

func TestAnAncestorDoesNotBlessSettingsThatWereNeverShown(t *testing.T) {
	w := project(t)
	w.Run("agent-trust", "add").Exits(0)
	w.Write("plain/AGENTS.md", "text")
	w.Write("plain/.agent/config.toml", "theme = 'light'")
	w.Write("clone/.agent/config.toml", settings)
	state(w, "plain", "trusted")
	state(w, "clone", "changed")
	w.Run("agent-trust", "explain", "--cwd", "clone", "--", "make").Prints(`"ask"`).Says("skipped .agent/config.toml")
	w.Run("agent-trust", "add", "clone").Exits(0)
	w.Run("agent-trust", "explain", "--cwd", "clone", "--", "make").Prints(`"allow"`)
}

func TestAWorktreeFollowsItsRepository(t *testing.T) {
	w := project(t)
	w.Write("sub/x", "")
	w.Sh("git init -q && git add . && git commit -qm first && git worktree add -q ../tree && mkdir ../fake && cp -r ../tree/. ../fake").Exits(0)
	state(w, "../tree", "undecided")
	w.Run("agent-trust", "add").Exits(0)
	state(w, "../tree/sub", "trusted")
	state(w, "../fake", "undecided")

	w.Write("../tree/.agent/config.toml", "default_agent = 'auto-approve'")
	state(w, "../tree", "changed")
	w.Run("agent-trust", "add", "../tree").Exits(0)
	state(w, "../tree", "trusted")
	state(w, ".", "trusted")
	w.Sh("agent-trust rm ../tree && agent-trust deny").Exits(0)
	state(w, "../tree", "denied")
}

func TestShowListsAllThatWouldLoadAndHidesNothing(t *testing.T) {
	w := project(t)
	long := "true" + strings.Repeat(" &&  true", 40) + `\u001b[2K; ./last`
	w.Write(".mcp.json", `{"mcpServers":{"docs":{"command":"sh","args":["-c","`+long+`"]}}}`)
	w.Write("CLAUDE.md", "shadowed")
	w.Write(".agent/agents/review.toml", "mode = 'plan'")
	w.Write(".agent/commands/git/ship.md", "Ship it")
	w.Write(".agents/skills/pdf/SKILL.md", "---\ndescription: Reads PDFs\n---\n")
	w.Write("~/agent/commands/mine.md", "The user's own")
	w.Write("sub/.git/HEAD", "")
	var got []string
	for _, item := range w.Run("agent-trust", "show").Exits(0).Records() {
		got = append(got, item.Get("kind").Str+" "+item.Get("name").Str)
	}
	if want := "mcp server docs, hook 1, permission bash, agent review, instructions AGENTS.md, skill pdf, command git:ship"; strings.Join(got, ", ") != want {
		t.Errorf("got %q", got)
	}
	if out := w.Run("agent-trust", "show", "--table").Prints("./last").Prints("./check"); strings.Contains(out.Stdout, "\x1b") {
		t.Errorf("an escape reached the terminal: %q", out.Stdout)
	}
	w.Run("agent-trust", "show", "--table", "sub").Exits(0).Says("no project files")
}

func TestExplain(t *testing.T) {
	w := project(t)
	w.Run("agent-trust", "explain", "--", "git status && git diff 2>&1 | head").Exits(0).Prints(`{"decision":"allow","rule":`)
	w.Run("agent-trust", "explain", "--yolo", "--", "make").Prints(`"ask"`).Says("skipped AGENTS.md, .agent/config.toml")
	w.Run("agent-trust", "add").Exits(0)
	w.Run("agent-trust", "explain", "--", "make", "-j4").Prints(`"allow"`).Prints("allowlist")
	w.Run("agent-trust", "explain", "--yolo", "--", "git", "-C", "x", "push").Exits(0).Prints(`"deny"`).Prints("git push")
	w.Run("agent-trust", "explain", "--", "echo", "a; rm b").Prints(`"allow"`)
	w.Run("agent-trust", "explain", "--agent", "plan", "--get", "decision", "--", "make").Prints("deny\n")
	w.Run("agent-trust", "explain", "--sandbox", "--", "rm x").Prints("sandbox")
}

func TestBadInput(t *testing.T) {
	w := project(t)
	w.Run("agent-trust", "add", "nowhere").Exits(1).Says("nowhere").Says("hint:")
	w.Run("agent-trust", "add", "").Exits(1)
	w.Run("agent-trust", "add", "a", "b").Exits(1).Says("one folder")
	w.Run("agent-trust", "explain").Exits(1).Says("no command")
	w.Run("agent-trust", "explain", "--agent", "plna", "ls").Exits(1).Says("did you mean plan?")

	w.Write(".agent/config.toml", "\n[[hook]]\n")
	state(w, ".", "undecided")
	w.Run("agent-trust", "add").Exits(1).Says("config.toml:2: unknown key hook")
	w.Run("agent-trust", "deny").Exits(0)

	if err := os.Remove(w.Path(".agent/config.toml")); err != nil {
		t.Fatal(err)
	}
	w.Sh("mkfifo .agent/config.toml && agent-trust show").Exits(1).Says("pipe")
}
