package main_test

import (
	"strings"
	"testing"

	"agentutils/lib/clitest"
	"agentutils/lib/llmtest"
)

func TestHooksSeeARunFromStartToEnd(t *testing.T) {
	w := clitest.New(t)
	w.Config(`hooks = [
		{event = "pre_tool", command = "cat >>log"},
		{event = "post_tool", command = "cat >>log; echo the linter objects >&2; exit 2"},
		{event = "turn_end", command = "cat >>log; echo the bell is broken >&2; exit 1"},
	]`)
	result := callScript(w, llmtest.Bash("echo hello"))
	w.Run("agent-run", "go").Exits(0).Says("the bell is broken")
	contains(t, result(0), "hello", "the linter objects")
	seen := w.Sh("cat log").Records()
	if len(seen) != 3 || seen[0].Get("command").Str != "echo hello" || seen[1].Get("output").Str != "hello\n" ||
		seen[2].Get("result.text").Str != "done" || seen[0].Get("session").Str != seen[2].Get("result.session").Str {
		t.Fatal(seen)
	}
}

func TestAFailingPreToolHookBlocksEvenAnApprovedCall(t *testing.T) {
	for command, reason := range map[string]string{"echo not today >&2; exit 2": "not today", "./no-such-guard": "exited with code 127"} {
		w := clitest.New(t)
		// As an editor on Windows saves it.
		w.Config("\ufeff" + strings.ReplaceAll("[[hooks]]\nevent = 'pre_tool'\nmatch = 'bash'\ncommand = '''\n"+command+"\n'''\n", "\n", "\r\n"))
		result := callScript(w, llmtest.Bash("touch ran"))
		if w.Run("agent-run", "go", "--auto-approve").Exits(4).Says(reason).Says("no flag gets past"); w.Exists("ran") {
			t.Error("the call ran")
		}
		contains(t, result(0), reason)
	}
}

func TestAProjectsHooksRunOnlyWhenItIsTrusted(t *testing.T) {
	w := clitest.New(t)
	w.Write(".agent/config.toml", "[[hooks]]\nevent = 'turn_end'\ncommand = 'touch hooked'")
	callScript(w)
	if w.Run("agent-run", "go").Exits(0); w.Exists("hooked") {
		t.Fatal("an untrusted hook ran")
	}
	if w.Run("agent-run", "go", "--trust").Exits(0); !w.Exists("hooked") {
		t.Fatal("a trusted hook did not run")
	}
}

func TestAHooksMatchIsNeverSilentlyOff(t *testing.T) {
	for match, says := range map[string]string{
		"Edit|Write": "blocked", "edit, write": "blocked", "docs_search|wr*": "blocked",
		"edit|wirte": "did you mean write?", ".*": "which is no tool", "^(edit|write)$": "which is no tool",
	} {
		w := clitest.New(t)
		w.Config("[[hooks]]\nevent = 'pre_tool'\ncommand = 'exit 2'\nmatch = '" + match + "'")
		callScript(w, llmtest.Use("write", `{"path":"made","content":"x"}`))
		if w.Run("agent-run", "go").Says(says); w.Exists("made") {
			t.Errorf("%s let the call run", match)
		}
	}
}

func TestHooksGuardSubagentsAndOnlyTheUsersTurnEnds(t *testing.T) {
	w, _ := responsive(t, byTask(map[string][]llmtest.Reply{
		"go":    {llmtest.Use("task", `{"prompt":"child"}`), llmtest.Say("done")},
		"child": {llmtest.Bash("touch ran"), llmtest.Say("tried")},
	}))
	w.Config(`hooks = [{event = "pre_tool", match = "bash", command = "exit 2"}, {event = "turn_end", command = "echo end >>log"}]`)
	w.Run("agent-run", "go", "--yolo").Exits(4).Says("blocked by a pre_tool hook")
	equal(t, "ran", w.Exists("ran"), false)
	equal(t, "log", w.Read("log"), "end\n")
}
