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

func secretsWorld(t *testing.T) *clitest.World {
	w := sandboxWorld(t)
	if !shell.CanHideSecrets() {
		t.Skip("no mount namespace here")
	}
	w.Write(".gitignore", ".env*\n")
	w.Write("testdata/sample.pem", "sample key\n")
	commitFirstFile(w)
	w.Write(".env", "TOKEN=hunter2\n")
	w.Write("sub/.env.local", "TOKEN=hunter2\n")
	return w
}

func TestTheSandboxHidesSecretFilesInTheWorkspace(t *testing.T) {
	w := secretsWorld(t)
	w.Write("~/vault/production", "TOKEN=hunter2\n")
	w.Sh("ln -s ~/vault/production .env.production").Exits(0)
	w.Write("read.sh", "cat .env .env.production */.env.local")
	w.Write("expose.sh", `mv sub moved; mv .env plain; ln .env linked; cp .env copied; echo x >.env; rm .env
		git update-index --add --cacheinfo "100644,$(git rev-parse HEAD:sub/file),.env"; cat plain linked copied`)
	result := callScript(w, llmtest.Bash("cat .env"), llmtest.Bash("sh expose.sh"), llmtest.Bash("sh read.sh"), llmtest.Bash("grep -r TOKEN ."))
	w.Run("agent-run", "go", "--sandbox").Exits(0)
	contains(t, result(0), "Permission denied", "unconfined: true")
	seen := result(1) + result(2) + result(3)
	result = callScript(w, llmtest.Bash("sh read.sh"))
	w.Run("agent-run", "again", "--sandbox", "--continue").Exits(0)
	if seen += result(0); strings.Contains(seen, "hunter2") || w.Read(".env") != "TOKEN=hunter2\n" {
		t.Error("a secret was read or changed:", seen)
	}
	w.Run("agent-trust", "explain", "--sandbox", "--get", "decision", "--", "cat .env").Prints("allow")
	w.Run("agent-trust", "explain", "--sandbox", "--get", "decision", "--", "cat testdata/sample.pem").Prints("ask")
}

func TestHidingSecretsLeavesOrdinaryWorkAlone(t *testing.T) {
	w := secretsWorld(t)
	w.Config("[tools.read]\nallowlist = [\"./.env\"]")
	w.Write("work.sh", "cat testdata/sample.pem .env && echo fresh key >made.key && git mv sub/file file && git commit -qam moved")
	w.Write("later.sh", "cat made.key")
	result := callScript(w, llmtest.Bash("sh work.sh"), llmtest.Bash("sh later.sh"))
	w.Run("agent-run", "go", "--sandbox").Exits(0)
	contains(t, result(0), "sample key", "hunter2")
	contains(t, result(1), "fresh key")
	w.Sh("git log -1 --format=%s").Prints("moved")
}

func TestGitWorksBesideSecretFiles(t *testing.T) {
	w := secretsWorld(t)
	w.Write(".gitattributes", "*.pem text eol=crlf\n")
	w.Sh("rm testdata/sample.pem && git checkout testdata && git update-index --split-index").Exits(0)
	w.Write("server.key", "hunter2\n")
	result := callScript(w, llmtest.Bash("git diff --exit-code && echo clean"), llmtest.Bash("git add -A"), llmtest.Bash("git add -A -- ':!server.key'"))
	w.Run("agent-run", "go", "--sandbox").Exits(0)
	equal(t, "the diff", result(0), "clean\n")
	contains(t, result(1), "server.key", "Leave that file out")
	w.Sh("git diff --cached --name-only").Prints(".gitattributes")
}

func TestAFailedCheckSaysThatItWasConfined(t *testing.T) {
	w := secretsWorld(t)
	callScript(w)
	w.Run("agent-run", "go", "--sandbox", "--check", "cat .env").Exits(5).Says("fails with exit 1 in the sandbox")
}

func TestOurCommandsSayThatTheSandboxHidesTheState(t *testing.T) {
	w := sandboxWorld(t)
	result := callScript(w, llmtest.Bash("agent-session search flaky"))
	w.Run("agent-run", "go", "--sandbox").Exits(0)
	contains(t, result(0), "the sandbox hides stored conversations", "unconfined: true")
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

func TestAResumeDoesNotLeaveTheSandboxInSilence(t *testing.T) {
	w := sandboxWorld(t)
	callScript(w)
	w.Run("agent-run", "go", "--sandbox", "--agent", "auto-approve").Exits(0)
	callScript(w, llmtest.Bash("touch ~/outside"))
	w.Run("agent-run", "again", "--continue").Exits(0).Says("stays in the sandbox")
	equal(t, "it wrote outside", w.Exists("~/outside"), false)
	callScript(w, llmtest.Bash("touch ~/outside"))
	w.Run("agent-run", "again", "--continue", "--auto-approve").Exits(0).Says("last ran in the sandbox")
	equal(t, "it wrote outside when let out", w.Exists("~/outside"), true)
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
