package main_test

import (
	"fmt"
	"strings"
	"testing"

	"agentutils/lib/clitest"
	"agentutils/lib/llmtest"
	"agentutils/lib/shell"
)

func sandboxWorld(t *testing.T) *clitest.World {
	w := clitest.New(t)
	_, err := shell.New(shell.Options{Dir: w.Work, Sandbox: &shell.Sandbox{}})
	clitest.NeedPart(t, "a sandbox", err)
	return w
}

func TestSandboxedCommandsRunUnaskedAndConfined(t *testing.T) {
	w := sandboxWorld(t)
	w.Config("[sandbox]\nenabled = true\nwritable = [\"~/cache\"]")
	w.Write("~/.ssh/id_ed25519", "private")
	w.Write("read.sh", `cat ~/.ssh/id_ed25519; head -c 6 "$AGENT_HOME/state.db"; cat /proc/$1/environ`)
	w.Write("write.sh", "touch inside ~/cache/entry ~/outside")
	result := callScript(w, llmtest.Bash("sh write.sh"), llmtest.Bash("sh read.sh $PPID"))
	w.Run("agent-run", "go").Exits(0)
	if !w.Exists("inside") || !w.Exists("~/cache/entry") || w.Exists("~/outside") {
		t.Error("the wrong files were written:", result(0))
	}
	contains(t, result(0), "the sandbox may be the cause", "unconfined: true")
	if got := result(1); strings.Contains(got, "private") || strings.Contains(got, "SQLite") || strings.Contains(got, "OPENAI") {
		t.Error("a secret was read:", got)
	}
}

func TestLeavingTheSandboxNeedsApproval(t *testing.T) {
	w := sandboxWorld(t)
	callScript(w, llmtest.Use("bash", `{"command":"touch ~/outside","unconfined":true}`))
	if w.Run("agent-run", "go", "--sandbox", "--auto-approve", "--on-approval", "pause").Exits(4); w.Exists("~/outside") {
		t.Fatal("it ran without approval")
	}
	if w.Sh("agent-session ls | agent-session approve - && agent-run --sandbox --resume latest").Exits(0); !w.Exists("~/outside") {
		t.Fatal("it did not run with approval")
	}
}

func TestHooksRunOutsideTheSandbox(t *testing.T) {
	w := sandboxWorld(t)
	w.Config("[[hooks]]\nevent = \"pre_tool\"\ncommand = \"touch ~/hooked\"")
	callScript(w, llmtest.Bash("true"))
	if w.Run("agent-run", "go", "--sandbox").Exits(0); !w.Exists("~/hooked") {
		t.Fatal("the hook was confined")
	}
}

func TestASandboxedRunCanCommitInItsWorktree(t *testing.T) {
	w := sandboxWorld(t)
	commitFirstFile(w)
	callScript(w, llmtest.Bash("echo new >sub/file && git commit -qam confined"))
	w.Run("agent-run", "go", "--sandbox", "--worktree", "boxed").Exits(0)
	w.Sh("git log -1 --format=%s boxed").Prints("confined")
}

func TestASandboxAroundTheHomeFolderIsRefused(t *testing.T) {
	w := sandboxWorld(t)
	callScript(w)
	w.Run("agent-run", "go", "--sandbox", "--cwd", w.Home).Exits(1).Says("cannot sandbox commands").Says("hint:")
}

// BenchmarkSandboxStep times whole steps in the real program. The difference is the sandbox's cost.
func BenchmarkSandboxStep(b *testing.B) {
	for _, flag := range []string{"--auto-approve", "--sandbox"} {
		b.Run(flag[2:], func(b *testing.B) {
			const steps = 100
			w := clitest.New(b)
			commitFirstFile(w)
			var calls []llmtest.Reply
			for i := range steps {
				calls = append(calls, llmtest.Bash(fmt.Sprint("echo ", i)))
			}
			for b.Loop() {
				callScript(w, calls...)
				w.Run("agent-run", "go", flag).Exits(0)
			}
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*steps), "ms/step")
		})
	}
}
