package main_test

import (
	"fmt"
	"strings"
	"testing"

	"agentutils/lib/llmtest"
)

func TestResumeSendsTheSamePrefix(t *testing.T) {
	w, model := scripted(t, llmtest.Bash(`printf 'a<b>&\xff\0é\r\n' && true`), llmtest.Use("todo", `{ "items" : [] }`), llmtest.Say("one"), llmtest.Say("two"))
	w.Run("agent-run", "first", "--yolo").Exits(0)
	before := lastRequest(t, model)
	w.Write("~/agent/AGENTS.md", "Written since.")
	w.Run("agent-run", "-c", "second", "--yolo").Exits(0).Prints("two")
	after := lastRequest(t, model)
	equal(t, "tools", after.Get("tools").Raw, before.Get("tools").Raw)
	if !strings.HasPrefix(after.Get("messages").Raw, strings.TrimSuffix(before.Get("messages").Raw, "]")) {
		t.Errorf("the prefix broke:\n%s\n%s", before.Get("messages").Raw, after.Get("messages").Raw)
	}
	equal(t, "new messages", len(after.Messages())-len(before.Messages()), 2)
}

func TestChangedPermissionsAreToldWithoutBreakingThePrefix(t *testing.T) {
	w, model := scripted(t)
	w.Run("agent-run", "first", "--enabled-tools", "bash").Exits(0)
	w.Run("agent-run", "-c", "second", "--yolo", "--enabled-tools", "bash").Exits(0)
	w.Run("agent-run", "-c", "third", "--yolo", "--enabled-tools", "bash").Exits(0)
	equal(t, "system prompt", lastRequest(t, model).System(), model.Requests()[0].System())
	equal(t, "briefings", strings.Count(lastRequest(t, model).Body, "permissions have changed"), 1)
}

func TestContinueFollowsTheTerminalThenTheFolder(t *testing.T) {
	w, model := scripted(t)
	w.Sh("AGENT_TERMINAL_KEY=left agent-run from-left && sleep 0.01 && AGENT_TERMINAL_KEY=right agent-run from-right").Exits(0)
	for _, c := range [][2]string{{"new", "from-right"}, {"left", "from-left"}, {"", "from-left"}} {
		w.Sh("sleep 0.01; AGENT_TERMINAL_KEY=" + c[0] + " agent-run -c more").Exits(0)
		equal(t, "first message for "+c[0], lastRequest(t, model).Messages()[0].Text, c[1])
	}
	w.Sh("mkdir ../other && cd ../other && agent-run -c more").Exits(1)
}

func TestResumeByPrefixWorksInTheSessionsFolder(t *testing.T) {
	w, model := scripted(t, llmtest.Say("one"), llmtest.Bash("pwd"), llmtest.Say("two"))
	id := resultOf(t, w.Run("agent-run", "first", "--agent", "ask", "--output=streaming").Exits(0)).Get("session").Str
	w.Sh("cd .. && agent-run again --agent plan --resume " + id[:6]).Exits(0).Says("session's folder").Says("keeps its agent, ask")
	contains(t, lastRequest(t, model).Last(), w.Work)
}

func TestKillLosesNoFinishedStep(t *testing.T) {
	w, model := scripted(t, llmtest.Bash("echo finished-step"), llmtest.Bash("echo x >> count; sleep 600"), llmtest.Say("recovered"))
	run := w.Start("agent-run", "go", "--yolo", "--session", "job")
	w.Until("the command runs", func() bool { return w.Read("count") != "" })

	w.Run("agent-run", "more", "--session", "job").Exits(6).Says("in use")
	equal(t, "skipped", resultOf(t, w.Run("agent-run", "more", "--session", "job", "--if-busy", "skip", "--output=streaming").Exits(0)).Get("outcome").Str, "skipped")
	w.Run("agent-run", "more", "--session", "job", "--if-busy", "wait", "--time-limit", "0.2").Exits(3).Says("waiting for session")
	waiter := w.Start("agent-run", "more", "--session", "job", "--if-busy", "wait", "--yolo")

	_ = run.Process.Kill()
	run.Finish()
	waiter.Finish().Exits(0).Prints("recovered")
	var roles []string
	for _, m := range lastRequest(t, model).Messages() {
		roles = append(roles, string(m.Role))
	}
	equal(t, "roles", fmt.Sprint(roles), "[user assistant tool assistant tool user]")
	contains(t, lastRequest(t, model).Body, `finished-step`, "Interrupted")
	equal(t, "runs of the cut-off command", w.Read("count"), "x\n")
}

func TestConversationChangesProviderHalfWay(t *testing.T) {
	w, model := scripted(t, llmtest.Bash("echo from-the-tool"), llmtest.Say("done"))
	var config strings.Builder
	apis := []string{"anthropic", "gemini", "responses", "chat"}
	for _, api := range apis {
		fmt.Fprintf(&config, "[providers.on-%s]\napi = %[1]q\nbase_url = \"%s/v1\"\n", api, model.URL)
	}
	w.Config(config.String())
	w.Run("agent-run", "start").Exits(0)
	paths := map[string]bool{}
	for _, api := range apis {
		w.Run("agent-run", "-c", "go on", "--model", "on-"+api+"/m").Exits(0)
		contains(t, lastRequest(t, model).Body, "from-the-tool")
		paths[lastRequest(t, model).Path] = true
	}
	equal(t, "wire formats", len(paths), 4)
}

func TestWithoutLoggingNoTextIsStored(t *testing.T) {
	w, _ := scripted(t, llmtest.Use("write", `{"path":"f","content":"private-words"}`), llmtest.Say("private-words"))
	w.Config("[session_logging]\nenabled = false\n")
	w.Run("agent-run", "private-words").Exits(0).Prints("private-words")
	w.Run("grep", "-r", "private", w.Home).Exits(1)
	w.Run("agent-run", "-c", "more").Exits(1).Says("session logging")
}

func TestRunsWithOnlyHome(t *testing.T) {
	w, model := scripted(t, llmtest.Bash("ls >/dev/null && echo listed"), llmtest.Say("done"))
	w.Write("~/key", "key-from-a-file-0123\n")
	w.Write("~/.config/agentutils/config.toml", fmt.Sprintf("active_model = 'lab/m'\n[providers.lab]\napi = 'chat'\nbase_url = '%s/v1'\napi_key_file = '~/key'\n", model.URL))
	w.Env = []string{"HOME=" + w.Home}
	w.Run("agent-run", "go", "--session", "nightly", "--yolo").Exits(0)
	contains(t, lastRequest(t, model).Last(), "listed")
	w.Run("agent-run", "go", "--session", "nightly", "--yolo").Exits(0)
	equal(t, "messages", len(lastRequest(t, model).Messages()), 5)
	equal(t, "key", lastRequest(t, model).Header.Get("Authorization"), "Bearer key-from-a-file-0123")
}

func TestApproveLater(t *testing.T) {
	w, model := scripted(t, llmtest.Bash("sh -c 'echo x >> ran' | tee /dev/null; python3 -V"), llmtest.Say("done"))
	w.Config("[[hooks]]\nevent = 'needs_approval'\ncommand = 'cat >> asked'\n")
	w.Run("agent-run", "go", "--session", "job", "--on-approval", "pause").Exits(4).Says("agent-session approve")
	contains(t, w.Read("asked"), "echo x")
	w.Run("agent-run", "--session", "job").Exits(4)
	equal(t, "ran before approval", w.Exists("ran"), false)
	w.Run("agent-session", "show", "job").Exits(0).Prints("echo x")

	w.Run("agent-session", "approve", "job", "--note", "just this once").Exits(0)
	w.Run("agent-run", "--session", "job").Exits(0).Prints("done")
	contains(t, lastRequest(t, model).Body, "just this once")
	w.Run("agent-run", "--session", "job", "more").Exits(0)
	equal(t, "runs", w.Read("ran"), "x\n")
}

func TestRejectLater(t *testing.T) {
	w, model := scripted(t, llmtest.Use("write", `{"path":"new","content":"x"}`), llmtest.Say("left it"))
	w.Run("agent-run", "go", "--session", "job", "--agent", "ask", "--on-approval", "pause").Exits(4)
	w.Run("agent-session", "reject", "job", "--note", "not today").Exits(0)
	w.Run("agent-run", "--session", "job", "--yolo").Exits(0)
	contains(t, lastRequest(t, model).Body, "rejected", "not today")
	equal(t, "written", w.Exists("new"), false)
}
