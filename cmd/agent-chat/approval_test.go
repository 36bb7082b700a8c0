package main

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"agentutils/lib/llmtest"
)

func TestApprovalChoices(t *testing.T) {
	term := newTerminal(t, llmtest.Bash("touch a"), llmtest.Bash("touch b"), llmtest.Bash("touch b"), llmtest.Bash("touch c"), llmtest.Bash("touch d"), say("the end"))
	term.start("go").sees("Approve once", "Approve execute tools for this task", "Always allow this command", "Reject")
	term.answer("use b instead\r").told(1, "rejected", "use b instead")
	term.sees("  touch b").answer("3")
	term.sees("  touch c").answer("\x1b[B\tbe quick\r").sees("the end").told(4, "be quick")
	if term.Exists("a") || !term.Exists("b") || !term.Exists("c") || !term.Exists("d") {
		t.Errorf("the files are %s", term.Sh("ls").Stdout)
	}
	if bell := term.tmux("display", "-p", "#{window_bell_flag}"); bell != "1\n" {
		t.Error("the bell did not ring")
	}
}

func TestDiffComesBeforeTheChange(t *testing.T) {
	term := newTerminal(t, llmtest.Use("write", `{"path":"new.txt","content":"hello\n"}`), say("the end"))
	if term.start("--mode", "ask", "go").sees("1 + hello", "Make this change?"); term.Exists("new.txt") {
		t.Fatal("it was written before it was approved")
	}
	term.answer("\r").sees("new.txt  +1 -0", "the end").seesTimes("+ hello", 1).holds("new.txt", "hello")
}

func TestTypingNeverAnswersAnApproval(t *testing.T) {
	hold := make(chan struct{})
	reply := llmtest.Bash("touch a")
	reply.Text, reply.Hold = "busy", hold
	term := newTerminal(t, reply, say("done")).start("go").sees("busy").write("step ").sees("› step")
	close(hold)
	term.sees("Run this command?").enter("1").sees("enter confirms").press("Escape").sees("Interrupted", "↳ step 1")
	if term.Exists("a") {
		t.Error("the command ran")
	}
}

func TestDraftSurvivesAnApproval(t *testing.T) {
	hold := make(chan struct{})
	reply := llmtest.Bash("touch a")
	reply.Text, reply.Hold = "busy", hold
	term := newTerminal(t, reply, say("done")).start("go").sees("busy").write("my draft").sees("› my draft")
	close(hold)
	term.answer("\r").sees("done", "› my draft")
}

func TestASelectionHidesNoChoice(t *testing.T) {
	term := newTerminal(t, llmtest.Bash("touch a"), llmtest.Use("ask_user", `{"question":"Many?","multiple":true,"choices":["red","green","blue"]}`))
	term.start("go").answer("no").sees("❯ 4. Reject")
	if text := term.text(); !strings.Contains(text, "1. Approve once") {
		t.Fatalf("the first choices are gone:\n%s", text)
	}
	term.press("Enter").sees("Many?").answer("3").sees("[x] 3. blue", "1. red")
}

func TestQuestions(t *testing.T) {
	const choices = `"choices":["red","green","blue"]`
	term := newTerminal(t,
		llmtest.Use("ask_user", `{"question":"One?",`+choices+`}`), llmtest.Use("ask_user", `{"question":"Many?","multiple":true,`+choices+`}`),
		llmtest.Use("ask_user", `{"question":"Other?",`+choices+`}`), llmtest.Use("ask_user", `{"question":"Free?"}`), say("done")).start("go")
	for i, step := range [][3]string{{"One?", "2", "green"}, {"Many?", " 3\r", "red; blue"}, {"Other?", "4pink\r", "pink"}, {"Free?", "42\r", "42"}} {
		if term.sees("\n" + step[0]).answer(step[1]); term.request(i+1).Last() != step[2] {
			t.Errorf("%s was answered with %q", step[0], term.request(i+1).Last())
		}
	}
}

func TestKeysSwitchAgentAndAutoApprove(t *testing.T) {
	toggle := map[string]string{"linux": "M-f", "darwin": "C-f"}[runtime.GOOS]
	term := newTerminal(t, llmtest.Bash("touch a"), say("done")).start().sees("accept-edits").press("BTab").seesTimes("accept-edits", 0)
	term.enter("/mode ask").sees("  ask ·").press(toggle).sees("ask (auto-approve)").enter("go").sees("done")
	if term.press(toggle).seesTimes("auto-approve", 0); !term.Exists("a") {
		t.Error("the command did not run")
	}
}

func TestPausedRunGoesOnInTheChat(t *testing.T) {
	term := newTerminal(t, llmtest.Bash("touch a"), say("the end"))
	term.Run("agent-run", "--on-approval", "pause", "go").Exits(4)
	term.start("--resume", "latest").answer("\r").sees("the end")
}

func TestSubagentsShowProgressButNeverBetweenACallAndItsQuestion(t *testing.T) {
	term, asked, end := newTerminal(t), make(chan struct{}), make(chan struct{})
	term.UseModel(llmtest.NewFunc(t, func(r llmtest.Request) llmtest.Reply {
		switch r.Messages()[0].Text + fmt.Sprint(len(r.Messages())) {
		case "go1":
			return llmtest.Reply{Calls: []llmtest.Call{{Name: "task", Arguments: `{"prompt":"quick"}`}, {Name: "task", Arguments: `{"prompt":"slow"}`}}}
		case "quick1":
			return llmtest.Reply{Text: "quick report", Hold: asked}
		case "slow1":
			return llmtest.Bash("touch a")
		}
		return llmtest.Reply{Text: "over", Hold: end}
	}).URL)
	term.start("--session", "s", "go").sees("Run this command?")
	close(asked)
	term.Until("the quick one has reported", func() bool { return strings.Contains(term.Run("agent-session", "export", "s").Stdout, "quick report") })
	term.sees("enter confirms").press("Down").sees("❯ 2.").seesTimes("quick report", 0)
	term.answer("1").sees("quick report", "◦ task slow", "↳ accept-edits: bash touch a")
	close(end)
}
