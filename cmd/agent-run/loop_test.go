package main_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"agentutils/lib/clitest"
	"agentutils/lib/event"
	"agentutils/lib/llmtest"
)

func TestLookingAgainDoesNotHideARepeatedFailure(t *testing.T) {
	for name, test := range map[string]struct {
		failing llmtest.Reply
		code    int
	}{
		"an edit is stopped": {llmtest.Use("edit", `{"path":"a.txt","old_string":"absent","new_string":"x"}`), 5},
		"a poll goes on":     {llmtest.Bash("test -e ready"), 3},
	} {
		t.Run(name, func(t *testing.T) {
			var step atomic.Int32
			w := clitest.New(t)
			w.Write("a.txt", "hello\n")
			w.UseModel(llmtest.NewFunc(t, func(llmtest.Request) llmtest.Reply {
				return []llmtest.Reply{test.failing, llmtest.Bash("cat a.txt")}[step.Add(1)%2]
			}).URL)
			w.Run("agent-run", "go", "--auto-approve", "--max-turns", "16").Exits(test.code)
		})
	}
}

func TestAKilledRunLeavesNoEarlierExport(t *testing.T) {
	w := clitest.New(t)
	server := llmtest.New(t, llmtest.Say("done"), llmtest.Reply{Stall: true})
	w.UseModel(server.URL)
	w.Run("agent-run", "one", "--output-dir", "out").Exits(0)
	second := w.Start("agent-run", "two", "--output-dir", "out")
	w.Until("the second request", func() bool { return len(server.Requests()) == 2 })
	_ = second.Process.Kill()
	second.Finish()
	if w.Exists("out/export.json") || w.Exists("out/session.ndjson") {
		t.Error("the first run's export passes for the second's")
	}
}

func TestAMissingWorkspaceIsNotBlamedOnBash(t *testing.T) {
	w := clitest.New(t)
	server := llmtest.New(t, llmtest.Bash(`mv "$PWD" "$PWD.moved"`), llmtest.Bash("ls"), llmtest.Say("gone"))
	w.UseModel(server.URL)
	w.Run("agent-run", "go", "--auto-approve").Exits(0)
	if got := server.Requests()[2].Last(); !strings.Contains(got, "work: no such file") {
		t.Error(got)
	}
}

func TestAResumeTellsTheModelThatItsReplyWasCutOff(t *testing.T) {
	w, model := scripted(t, llmtest.Reply{Text: "first half", Stop: event.StopLength}, llmtest.Reply{Text: "another half", Stall: true}, llmtest.Say("whole"))
	w.Run("agent-run", "go").Exits(3)
	w.Run("agent-run", "--continue", "--time-limit", "2").Exits(3)
	contains(t, lastRequest(t, model).Last(), "cut off at the output limit")
	w.Run("agent-run", "--continue").Exits(0).Prints("whole")
	contains(t, lastRequest(t, model).Last(), "Your reply was")
}

func TestACallWrittenAsTextIsNoAnswer(t *testing.T) {
	leaked := llmtest.Say("I will look.\n<tool_call>\n{\"name\": \"glob\", \"arguments\": {}}\n</tool_call>\n")
	w, model := scripted(t, leaked, llmtest.Say("Servers parse <tool_call>…</tool_call> for you."), leaked)
	w.Run("agent-run", "go").Exits(0).Prints("Servers parse")
	contains(t, lastRequest(t, model).Last(), "did not run")
	w.Run("agent-run", "go").Exits(5).Says("writes its tool calls as text")
}

func TestAReplyThatTheServerBrokeOffIsNoAnswer(t *testing.T) {
	ended := func(reason string) llmtest.Reply {
		return llmtest.Reply{Body: `data: {"choices":[{"delta":{"content":"Let me"},"finish_reason":"` + reason + `"}]}` + "\n\ndata: [DONE]\n\n"}
	}
	w, _ := scripted(t, ended("abort"), ended("tool_calls"), llmtest.Say("whole"))
	equal(t, "the answer", w.Run("agent-run", "go").Exits(0).Says("ended with abort").Says("announced tool calls but held none").Stdout, "whole\n")
}
