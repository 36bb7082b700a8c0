package main_test

import (
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"agentutils/lib/llmtest"
)

// byTask answers each conversation from the script that its first message names, by how many replies it has had.
func byTask(scripts map[string][]llmtest.Reply) func(llmtest.Request) llmtest.Reply {
	return func(r llmtest.Request) llmtest.Reply {
		messages, replies := r.Messages(), 0
		for _, m := range messages {
			if m.Role == "assistant" {
				replies++
			}
		}
		script := scripts[messages[0].Text]
		return script[min(replies, len(script)-1)]
	}
}

func TestSubagentsRunInParallelAndAreExported(t *testing.T) {
	var both sync.WaitGroup
	both.Add(2)
	script := byTask(map[string][]llmtest.Reply{
		"go":    {{Calls: []llmtest.Call{{Name: "task", Arguments: `{"prompt":"left","agent":"explore"}`}, {Name: "task", Arguments: `{"prompt":"right"}`}}}, llmtest.Say("summed up")},
		"left":  {llmtest.Say("left report")},
		"right": {llmtest.Use("write", `{"path":"made","content":"x"}`), llmtest.Say("right report")},
	})
	w, model := responsive(t, func(r llmtest.Request) llmtest.Reply {
		if r.Last() == "left" || r.Last() == "right" {
			both.Done()
			both.Wait()
		}
		return script(r)
	})
	w.Run("agent-run", "go", "--output-dir", "out", "--session", "top").Exits(0)
	contains(t, lastRequest(t, model).Body, "left report", "right report")
	export := gjson.Parse(w.Read("out/export.json"))
	equal(t, "totals", export.Get("[usage.input,filesChanged.0,subagents.#]").Raw, `[500,"made",2]`)
	explorer := export.Get(`subagents.#(agent=="explore")`)
	equal(t, "explorer", explorer.Get("[status,steps,usage.input,model]").Raw, `["finished",1,100,"openai/test-model"]`)
	contains(t, w.Read("out/subagents/"+explorer.Get("session").Str+".ndjson"), "left report")
	equal(t, "listed sessions", len(w.Run("agent-session", "ls").Records()), 1)

	w.Run("agent-session", "rewind", "top", "--files").Exits(0)
	equal(t, "the subagent's file is left", w.Exists("made"), false)
}

func TestASubagentHasNoMorePermissionThanItsParent(t *testing.T) {
	w, _ := responsive(t, byTask(map[string][]llmtest.Reply{
		"go":    {llmtest.Use("task", `{"prompt":"child","agent":"auto-approve"}`), llmtest.Say("done")},
		"child": {llmtest.Bash("python3 -c 'open(\"ran\",\"w\")'"), llmtest.Say("tried")},
		"look":  {llmtest.Use("task", `{"prompt":"child","agent":"explore"}`), llmtest.Say("done")},
	}))
	w.Run("agent-run", "go").Exits(4)
	w.Run("agent-run", "look", "--yolo").Exits(0) // explore is meant to be refused
	w.Run("agent-run", "look", "--agent", "plan").Exits(4)
	equal(t, "ran", w.Exists("ran"), false)
}

func TestTheRunWaitsForBackgroundSubagents(t *testing.T) {
	release := make(chan struct{})
	script := byTask(map[string][]llmtest.Reply{
		"go":   {llmtest.Use("task", `{"prompt":"slow","background":true}`), llmtest.Say("started it"), llmtest.Say("all in")},
		"slow": {{Text: "slow report", Hold: release}},
	})
	w, model := responsive(t, script)
	w.Write("err", "")
	run := w.Start("bash", "-c", "agent-run go 2>err")
	w.Until("it waits", func() bool { return strings.Contains(w.Read("err"), "waiting for subagents") })
	close(release)
	run.Finish().Exits(0).Prints("all in")
	contains(t, lastRequest(t, model).Last(), "slow report")
}

func TestAStopInterruptsSubagents(t *testing.T) {
	w, _ := responsive(t, byTask(map[string][]llmtest.Reply{
		"go":   {llmtest.Use("task", `{"prompt":"slow","background":true}`), llmtest.Say("started it")},
		"slow": {llmtest.Bash("touch started; sleep 600")},
	}))
	run := w.Start("agent-run", "go", "--yolo", "--output-dir", "out")
	w.Until("the subagent works", func() bool { return w.Exists("started") })
	_ = run.Process.Signal(syscall.SIGTERM)
	run.Finish().Exits(3)
	equal(t, "status", gjson.Get(w.Read("out/export.json"), "subagents.0.status").Str, "stopped")
}

func TestSubagentsAreCappedInDepthNumberAndTokens(t *testing.T) {
	var calls []llmtest.Call
	for i := range 8 {
		calls = append(calls, llmtest.Call{Name: "task", Arguments: fmt.Sprintf(`{"prompt":"spread","n":%d}`, i)})
	}
	w, model := responsive(t, byTask(map[string][]llmtest.Reply{"spread": {{Calls: calls}, llmtest.Say("done")}}))
	w.Run("agent-run", "spread", "--output-dir", "out").Exits(0)
	equal(t, "subagents", gjson.Get(w.Read("out/export.json"), "subagents.#").Int(), 32)

	before := len(model.Requests())
	w.Run("agent-run", "spread", "--max-tokens", "110").Exits(3)
	equal(t, "requests within the budget", len(model.Requests())-before, 1)
}

func TestBackgroundReportsOutlastAStop(t *testing.T) {
	w, model := responsive(t, byTask(map[string][]llmtest.Reply{
		"go": {
			{Calls: []llmtest.Call{
				{Name: "task", Arguments: `{"prompt":"quick","background":true}`},
				{Name: "task", Arguments: `{"prompt":"slow","background":true}`},
				{Name: "bash", Arguments: `{"command":"sleep 600"}`},
			}},
			llmtest.Say("done"),
		},
		"quick": {llmtest.Say("quick report")},
		"slow":  {llmtest.Bash("touch started; sleep 600")},
	}))
	run := w.Start("agent-run", "go", "--yolo")
	w.Until("one subagent works and one has answered", func() bool {
		return w.Exists("started") && w.Run("agent-session", "usage", "--get", "requests").Stdout == "3\n"
	})
	_ = run.Process.Signal(syscall.SIGTERM)
	run.Finish().Exits(3)
	w.Run("agent-run", "--continue").Exits(0)
	contains(t, lastRequest(t, model).Body, "quick report", "The subagent did not finish: stopped by SIGTERM")
}

func TestAPauseCutsOffNoSubagent(t *testing.T) {
	w, model := responsive(t, byTask(map[string][]llmtest.Reply{
		"go": {
			{Calls: []llmtest.Call{{Name: "task", Arguments: `{"prompt":"child","background":true}`}, {Name: "bash", Arguments: `{"command":"./deploy"}`}}},
			llmtest.Say("done"),
		},
		"child": {llmtest.Bash("ls"), llmtest.Say("child report")},
	}))
	w.Run("agent-run", "go", "--session", "job", "--on-approval", "pause").Exits(4)
	w.Run("agent-session", "reject", "job").Exits(0)
	w.Run("agent-run", "--resume", "job").Exits(0)
	contains(t, lastRequest(t, model).Body, "child report")
}

func TestAnEmptyTaskStartsNoSubagent(t *testing.T) {
	w, model := scripted(t, llmtest.Use("task", `{"prompt":" "}`), llmtest.Say("done"))
	w.Run("agent-run", "go").Exits(0)
	contains(t, lastRequest(t, model).Last(), "prompt is empty")
}

func TestAReportThatAKillLostIsNotAwaited(t *testing.T) {
	w, model := responsive(t, byTask(map[string][]llmtest.Reply{
		"go":   {llmtest.Use("task", `{"prompt":"slow","background":true}`), llmtest.Say("started it"), llmtest.Say("done")},
		"slow": {{Stall: true}},
	}))
	run := w.Start("bash", "-c", "exec agent-run go --session job 2>err")
	w.Until("it waits", func() bool { return strings.Contains(w.Read("err"), "waiting for subagents") })
	_ = run.Process.Kill()
	run.Finish()
	w.Run("agent-run", "--session", "job").Exits(0).Prints("done")
	w.Run("agent-run", "--session", "job", "more").Exits(0)
	equal(t, "notes", strings.Count(lastRequest(t, model).Body, "stopped before its report arrived"), 1)
}

func TestASubagentsFailureReachesTheModelTheUserAndTheExport(t *testing.T) {
	w, model := responsive(t, byTask(map[string][]llmtest.Reply{
		"wait":  {llmtest.Use("task", `{"prompt":"part"}`), llmtest.Say("did it myself")},
		"go on": {llmtest.Use("task", `{"prompt":"part","background":true}`), llmtest.Say("did it myself")},
		"part":  {llmtest.Use("give_up", `{"reason":"no way"}`)},
	}))
	for _, prompt := range []string{"wait", "go on"} {
		w.Run("agent-run", prompt, "--output-dir", "out").Exits(0).Says(`the subagent on "part" did not finish: the agent gave up: no way`)
		contains(t, lastRequest(t, model).Body, "The subagent did not finish")
		equal(t, "export", gjson.Get(w.Read("out/export.json"), "subagents.0.[status,stopReason,error]").Raw, `["failed","gave_up","the agent gave up: no way"]`)
	}
}
