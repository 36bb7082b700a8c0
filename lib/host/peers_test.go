package host_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"agentutils/lib/clitest"
	"agentutils/lib/llmtest"
)

// TestPeers runs the real Claude Code and Codex, which `make test-peers` installs, against the scripted model.
func TestPeers(t *testing.T) {
	folder := os.Getenv("AGENT_TEST_PEERS")
	if folder == "" {
		t.Skip("run make test-peers")
	}
	interfaces, err := net.Interfaces()
	if err != nil || slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp }) {
		rerunOffline(t)
		return
	}
	for _, tool := range []string{"claude", "codex"} {
		for name, test := range map[string]func(*world, string){
			"HandOff": peerHandOff, "Conversation": peerConversation, "Dialogs": peerDialogs, "AsParent": peerAsParent, "Stopped": peerStopped,
		} {
			t.Run(tool+name, func(t *testing.T) { test(newPeerWorld(t, folder), tool) })
		}
	}
	t.Run("claudeOutside", func(t *testing.T) { claudeOutside(newPeerWorld(t, folder)) })
}

// rerunOffline runs this test again in a network namespace that has only loopback.
func rerunOffline(t *testing.T) {
	clitest.Bin(t)
	args := []string{"--net", "sh", "-c", `PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"`, "sh"}
	if os.Getuid() != 0 {
		args = append([]string{"--map-current-user", "--keep-caps"}, args...)
		args = append(args, "setpriv", "--ambient-caps=-all", "--inh-caps=-all")
	}
	cmd := exec.Command("unshare", append(args, os.Args...)...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		t.Fatal(err)
	}
}

// newPeerWorld leaves Codex in its default sandbox, and lets Claude Code run only agent-session unasked.
func newPeerWorld(t *testing.T, folder string) *world {
	w := newWorld(t)
	w.Write("~/bin/.keep", "")
	w.Write("~/other/.keep", "")
	for name, pattern := range map[string]string{"claude": "@anthropic-ai/claude-code-linux-*/claude", "codex": "@openai/codex/bin/codex.js"} {
		found, _ := filepath.Glob(filepath.Join(folder, "node_modules", pattern))
		if len(found) == 0 || os.Symlink(found[0], w.Path("~/bin/"+name)) != nil {
			t.Fatalf("%s is not installed in %s", name, folder)
		}
	}
	node, err := exec.LookPath("node")
	same(t, "node is installed", err == nil, true)
	w.Env = append(w.Env, "PATH="+w.Path("~/bin")+":"+clitest.Bin(t)+":/usr/bin:/bin:"+filepath.Dir(node),
		"SCRIPTED_KEY=dummy", "ANTHROPIC_BASE_URL="+w.model.URL, "ANTHROPIC_AUTH_TOKEN=dummy",
		"DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1", "DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	w.Write("~/.claude.json", fmt.Sprintf(`{"hasCompletedOnboarding":true,"hasSeenAutoDefaultNudge":true,"projects":{%q:%[3]s,%[2]q:%[3]s}}`,
		w.Work, w.Path("~/other"), `{"hasTrustDialogAccepted":true}`))
	// Its default mode asks a model about each command, which the scripted one cannot answer.
	w.Write("~/.claude/settings.json", `{"permissions":{"defaultMode":"default","allow":["Bash(`+clitest.Bin(t)+`/agent-session *)"]}}`)
	w.Write("~/.codex/config.toml", fmt.Sprintf(`model = "test-model"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features = { api_key_model_discovery = false, apps = false, daemon_updates = false, plugins = false, remote_plugin = false }
model_providers.scripted = { name = "scripted", base_url = "%s/v1", env_key = "SCRIPTED_KEY", wire_api = "responses" }
projects.%q.trust_level = "trusted"
# Its sandbox may write all of /tmp, where this test's state lies and a user's does not.
sandbox_workspace_write.exclude_slash_tmp = true
`, w.model.URL, w.Work))
	return w
}

func peerHandOff(w *world, tool string) {
	settings := w.Read("~/.claude/settings.json") + w.Read("~/.codex/config.toml")
	handOff(w, tool, "--yolo")
	w.Run("agent-run", "--yolo", `RUN<agent-session new --attach --cwd . --tool `+tool+` --prompt "REPLY<all green>">`).Exits(0).Prints("heard: all green")
	holds(w.T, w.Read("~/.claude/settings.json")+w.Read("~/.codex/config.toml"), strings.Split(settings, "\n")...)
}

func peerAsParent(w *world, tool string) {
	w.host("lead", "--tool", tool, "--prompt", "RUN<"+clitest.Bin(w.T)+`/agent-session new --attach --cwd . --name checker --prompt "REPLY<all green>">`)
	w.untilTold("\nall green\n")
	same(w.T, "kill", syscall.Kill(int(w.row("checker").Get("pid").Int()), syscall.SIGKILL) == nil, true)
	w.untilTold("died unexpectedly")
	w.host("boss", "--yolo")
	w.ask("lead", "RUN<"+clitest.Bin(w.T)+"/agent-send boss do it>")
	w.untilTold("needs the user's approval")
}

func peerConversation(w *world, tool string) {
	w.host("a", "--tool", tool)
	w.await("a", "idle")
	same(w.T, "first answer", w.ask("a", "/first"), "heard: /first")
	w.Run("agent-send", "a", "HOLD").Exits(0)
	w.untilTold("HOLD")
	same(w.T, "activity", w.row("a").Get("activity").Str, "busy")
	w.Run("agent-send", "a", "!one\ntwo\nthree\nfour\nends in @name").Exits(0).Prints("queued")
	w.release()
	holds(w.T, w.Pipe(strings.Repeat("long line\n", 50_000), "agent-send", "--wait", "a").Exits(0).Stdout, "Read it in")
	same(w.T, "deliveries", w.timesTold("ends in @name"), 1)

	remembers := func(name string) {
		w.ask(name, "still there?")
		requests := slices.DeleteFunc(w.model.Requests(), func(r llmtest.Request) bool { return len(r.Tools()) == 0 })
		holds(w.T, requests[len(requests)-1].Body, "heard: /first")
	}
	w.Run("agent-session", "move", "--session", "a", "--to", "~/other").Exits(0)
	w.untilTold("has moved from")
	holds(w.T, w.ask("a", "RUN<pwd>"), w.Path("~/other"))
	remembers("a")
	w.Run("agent-session", "resume", "a", "--fork", "--name", "copy").Exits(0)
	remembers("copy")
	w.Run("agent-session", "stop", "a", "copy").Exits(0)
	same(w.T, "processes", w.Sh("grep -ls AGENT_HOME=$AGENT_HOME /proc/*/environ | sed s/environ/cmdline/ | xargs cat 2>/dev/null | grep -ac -- '--no-[d]aemon.--config\\|--[n]ame='").Stdout, "0\n")
	same(w.T, "woken", w.Run("agent-send", "--wake", "--wait", "a", "back").Exits(0).Stdout, "heard: back\n")
	remembers("a")
}

// peerStopped stops an agent as soon as it has been handed a message.
func peerStopped(w *world, tool string) {
	w.host("a", "--tool", tool, "--prompt", "hello")
	w.await("a", "idle")
	w.Until("it is handed over", func() bool {
		return strings.Contains(w.Run("agent-send", "--id", "k", "a", "just in time").Exits(0).Stdout, "delivered")
	})
	w.Run("agent-session", "stop", "a").Exits(0)
	w.Run("agent-session", "resume", "a").Exits(0)
	w.Until("the model has it", func() bool {
		return slices.ContainsFunc(w.model.Requests(), func(r llmtest.Request) bool { return strings.Contains(r.Body, "just in time") }) ||
			tool == "claude" // which has it in its transcript, and goes on only when asked
	})
	same(w.T, "answer", w.ask("a", "next"), "heard: next")
	requests := slices.DeleteFunc(w.model.Requests(), func(r llmtest.Request) bool { return len(r.Tools()) == 0 })
	same(w.T, "copies", strings.Count(requests[len(requests)-1].Body, `\njust in time\n`), 1)
}

func peerDialogs(w *world, tool string) {
	w.Sh("git init -q ~/untrusted").Exits(0)
	holds(w.T, w.host("new here", "--tool", tool, "--cwd", "~/untrusted", "--prompt", "too early").Get("detail").Str, "Trust this folder")

	w.host("lead", "--yolo")
	w.ask("lead", `RUN<agent-session new --attach --cwd . --tool `+tool+` --name child --prompt "RUN<touch ran>">`)
	w.untilTold("stuck, waiting for")
	pane := w.await("child", "waiting").Get("tmux").Str
	w.Run("agent-send", "--wait", "--timeout", "3", "child", "y").Exits(3)
	same(w.T, "it was approved", w.Exists("ran"), false)
	w.tmux("send-keys", "-t", pane, "Enter").Exits(0)
	w.untilTold("\ny\n")
	same(w.T, "it ran", w.Exists("ran"), true)
	same(w.T, "prompts behind the dialog", w.timesTold("too early"), 0)

	w.Run("agent-send", "--wait", "child", "FAIL").Exits(2)
	w.await("child", "blocked")
	same(w.T, "after a failure", w.ask("child", "better"), "heard: better")
	same(w.T, "kill", syscall.Kill(int(w.row("child").Get("pid").Int()), syscall.SIGKILL) == nil, true)
	w.untilTold("died unexpectedly")
	same(w.T, "listed", w.row("child").Get("hosted").Bool(), false)
}

func claudeOutside(w *world) {
	w.onTerminal("sh", "-c", "exec claude --name notes -- remember-this")
	w.untilTold("remember-this")
	w.Until("ps lists it", func() bool { return w.row("notes").Get("activity").Str == "idle" })
	row := w.row("notes")
	same(w.T, "row", row.Get("[tool,hosted]").Raw, `["claude",false]`)
	w.Run("agent-send", "notes", "hi").Exits(6).Says("terminal of its own")
	w.Until("it has saved its answer", func() bool { return w.Sh("grep -rq 'heard: ' ~/.claude/projects").Code == 0 })
	same(w.T, "kill", syscall.Kill(int(row.Get("pid").Int()), syscall.SIGKILL) == nil, true)
	w.Until("ps drops it", func() bool { return !w.row("notes").Exists() })

	id := row.Get("id").Str
	w.Run("agent-session", "resume", id).Exits(0)
	same(w.T, "answer", w.ask(id, "brought in"), "heard: brought in")
	same(w.T, "rows", len(w.Run("agent-session", "ps").Records()), 1)
}
