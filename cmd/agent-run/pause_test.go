package main_test

import (
	"slices"
	"testing"

	"agentutils/lib/llmtest"
)

func TestAPausedRunKeepsItsTerms(t *testing.T) {
	w, model := scripted(t, llmtest.Bash("touch one"), llmtest.Bash("touch two"), llmtest.Say("no JSON"), llmtest.Say("no JSON"), llmtest.Say(`{"ok": true}`))
	w.Write("schema", `{"type":"object"}`)
	w.Run("agent-run", "go", "--session", "job", "--on-approval", "pause", "--disabled-tools", "write",
		"--schema", "schema", "--check", "echo >> checks; test $(wc -l < checks) -gt 1").Exits(4)
	w.Sh("rm schema; agent-session approve job && agent-run --resume job").Exits(4).Says("waits for approval: touch two")
	out := w.Sh("agent-session approve job && agent-run --resume job").Exits(0).Says("the check fails")
	equal(t, "stdout", out.Stdout, `{"ok":true}`+"\n")
	equal(t, "checks", w.Read("checks"), "\n\n\n")
	equal(t, "write is offered", slices.Contains(lastRequest(t, model).Tools(), "write"), false)

	w.Run("agent-run", "--resume", "job", "a new task").Exits(0).Prints(`{"ok": true}`)
	equal(t, "checks once the run is over", w.Read("checks"), "\n\n\n")
}

func TestAPausedRunKeepsItsLimitsUnlessTheyAreReplaced(t *testing.T) {
	w, _ := responsive(t, func(r llmtest.Request) llmtest.Reply {
		if messages := r.Messages(); len(messages) > 7 {
			return llmtest.Say("done")
		} else if len(messages) == 3 && messages[0].Text == "stall" {
			return llmtest.Reply{Stall: true}
		} else if len(messages) == 3 || len(messages) == 5 {
			return llmtest.Bash("ls")
		}
		return llmtest.Bash("touch made")
	})
	for name, c := range map[string]struct{ first, again, want string }{
		"turns":  {"go --max-turns 2", "", "max_turns"},
		"tokens": {"go --max-tokens 300", "", "max_tokens"},
		"time":   {"stall --time-limit 6", "", "time_limit"},
		"raised": {"go --max-turns 2", "--max-turns 9", "paused"},
		"denied": {"go", "--on-approval deny", "denied"},
	} {
		w.Sh("agent-run --agent ask --on-approval pause --session " + name + " " + c.first).Exits(4)
		out := w.Sh("agent-session approve " + name + " && agent-run --output streaming --resume " + name + " " + c.again + " | tail -1")
		equal(t, name, column(out, "stopReason"), c.want)
	}
}

func TestAPauseThatCouldNeverGoOnIsRefusedAtTheStart(t *testing.T) {
	w, _ := scripted(t, llmtest.Bash("touch one"))
	w.Config("[session_logging]\nenabled = false\n")
	w.Run("agent-run", "go", "--on-approval", "pause").Exits(1).Says("session logging is off")
}
