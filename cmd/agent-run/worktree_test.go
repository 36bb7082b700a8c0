package main_test

import (
	"strings"
	"testing"

	"agentutils/lib/clitest"
	"agentutils/lib/llmtest"
)

func commitFirstFile(w *clitest.World) {
	w.Write("sub/file", "old\n")
	w.Sh("git init -qb main && git add . && git commit -qm first").Exits(0)
}

func TestAWorktreeKeepsChangesApartAndCanBeResumed(t *testing.T) {
	w := clitest.New(t)
	w.Write("AGENTS.md", "Mind the gap.")
	commitFirstFile(w)
	server := llmtest.New(t, llmtest.Use("write", `{"path":"made","content":"x"}`), llmtest.Say("done"))
	w.UseModel(server.URL)
	w.Run("agent-run", "first request", "--worktree", "login", "--cwd", "sub").Exits(0).Says("login")
	w.Sh("test -e ~/agent/worktrees/*/login/sub/made && test ! -e sub/made").Exits(0)
	if !strings.Contains(server.Requests()[0].System(), "Mind the gap.") {
		t.Error("the worktree was not trusted")
	}
	w.Run("agent-run", "in the checkout", "--cwd", "sub").Exits(0)
	w.Run("agent-run", "again", "--worktree", "login", "--cwd", "sub", "--continue").Exits(0)
	if !strings.Contains(server.Requests()[3].Body, "first request") {
		t.Error("--continue did not find the worktree's conversation")
	}
}

func TestAWorktreeIsNamedAfterThePromptAndLeftInPlace(t *testing.T) {
	w := clitest.New(t)
	commitFirstFile(w)
	callScript(w)
	w.Run("agent-run", "Fix the login bug", "--worktree").Exits(0)
	w.Sh("git worktree list").Prints("[fix-the-login-bug-")
}

func TestSettingsWrittenInAWorktreeWaitForADecision(t *testing.T) {
	w := clitest.New(t)
	w.Write(".agent/config.toml", hookThatTouches("~/committed"))
	commitFirstFile(w)
	callScript(w)
	w.Run("agent-run", "go", "--worktree", "x").Exits(0)
	w.Sh("rm ~/committed && agent-run again --worktree x && test -e ~/committed").Exits(0)

	w.Sh("cd ~/agent/worktrees/*/x && sed s/committed/planted/ .agent/config.toml >new && mv new .agent/config.toml").Exits(0)
	w.Run("agent-run", "again", "--worktree", "x").Exits(0).Says("skipped .agent/config.toml")
	equal(t, "the planted hook ran", w.Exists("~/planted"), false)
	w.Run("agent-run", "again", "--worktree", "x", "--trust").Exits(0)
	equal(t, "it ran under --trust", w.Exists("~/planted"), true)
}

func TestWorktreeErrors(t *testing.T) {
	w := clitest.New(t)
	callScript(w)
	w.Run("agent-run", "go", "--worktree").Exits(1).Says("not in a git repository")
	commitFirstFile(w)
	w.Run("agent-run", "--worktree", "fix the bug").Exits(1).Says(`took "fix the bug" as its name`)
	w.Run("agent-run", "go", "--worktree", "main").Exits(1).Says("is checked out in")
	w.Run("agent-run", "go", "--worktree", "two words").Exits(1).Says("cannot be the name")
	w.Run("agent-run", "go", "--worktree", "unused", "--continue").Exits(1)
	w.Sh("test $(git worktree list | wc -l) -eq 1").Exits(0)
}
