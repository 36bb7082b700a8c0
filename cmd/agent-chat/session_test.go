package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"agentutils/lib/clitest"
	"agentutils/lib/llmtest"
)

func TestNeedsATerminal(t *testing.T) {
	clitest.New(t).Run("agent-chat").Exits(1).Says("agent-run")
}

func TestFirstRun(t *testing.T) {
	term := newTerminal(t, llmtest.Reply{Status: 401}, llmtest.Reply{Status: 401}, say("OK"), say("hello there"))
	term.Env = slices.DeleteFunc(term.Env, func(v string) bool {
		return strings.HasPrefix(v, "OPENAI_API_KEY") || strings.HasPrefix(v, "AGENT_MODEL")
	})
	term.launch("hi")
	term.sees("Which provider?").write("9").sees("Where is it?").enter("").enter(term.model.URL + "/v1").enter("wrong-key-123").enter("m").sees("nothing was saved")
	term.sees("❯ 9. another").enter("").sees("URL: " + term.model.URL).enter("").enter("other-key-123").sees("Model: m").enter("2")
	term.seesTimes("nothing was saved", 2).told(1, `"model":"m2"`)
	if term.Exists("~/agent/config.toml") {
		t.Fatal("a refused key was saved")
	}
	term.until("openai's number", func(text string) bool {
		before, _, found := strings.Cut(text, ". openai\n")
		return found && term.write(before[len(before)-1:]) != nil
	})
	term.sees("Paste your openai").enter(" right-key-123 ").sees("hello there").seesTimes("right-key", 0)
	info, err := os.Stat(term.Path("~/agent/keys/openai"))
	if key := term.request(3).Header.Get("Authorization"); key != "Bearer right-key-123" || err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("sent %q, stored as %v, %v", key, info, err)
	}
	term.Run("agent-run", "again").Exits(0)
}

func TestTrust(t *testing.T) {
	term := newTerminal(t)
	term.Write("AGENTS.md", "the project's rules")
	term.Write(".agent/config.toml", "[[hooks]]\nevent = 'turn_end'\ncommand = 'touch hooked'\n")
	term.launch("go")
	term.sees("AGENTS.md", "touch hooked", "Trust this folder?").answer("2").sees("done").idle()
	if strings.Contains(term.request(0).Body, "project's rules") || term.Exists("hooked") {
		t.Fatal("it loaded what was not trusted")
	}
	term.launch("go")
	term.answer("1").told(1, "the project's rules")
	term.Run("agent-trust", "check").Exits(0)
}

func TestResumingIntoAnUndecidedFolderAsks(t *testing.T) {
	term := newTerminal(t)
	term.Write("~/other/.agent/config.toml", "[[hooks]]\nevent = 'turn_end'\ncommand = 'echo ran > hooked'\n")
	term.Run("agent-run", "--cwd", term.Path("~/other"), "--session", "elsewhere", "about dogs").Exits(0)
	term.start().enter("/resume elsewhere").sees("echo ran", "Trust this folder?").answer("1").sees("▌ about dogs")
	term.idle().enter("more").holds("~/other/hooked", "ran")
}

func TestTrustFlagIsStored(t *testing.T) {
	term := newTerminal(t)
	term.Write("AGENTS.md", "rules")
	term.start("--trust").Run("agent-trust", "check").Exits(0)
}

func TestResumePickerSearchesAndDeletes(t *testing.T) {
	term := newTerminal(t)
	for _, prompt := range []string{"about dogs", "about cats", "unwanted"} {
		term.Run("agent-run", prompt).Exits(0)
	}
	term.launch("--resume")
	term.sees("❯ unwanted").write("d").sees("d again").write("d").seesTimes("unwanted", 0).enter("/dog").sees("▌ about dogs")
	term.enter("more").asked(3, "about dogs", "more")
	term.idle().enter("/continue").sees("❯ about cats").enter("").sees("▌ about cats")
	term.Until("one is deleted", func() bool { return len(term.Run("agent-session", "ls").Records()) == 2 })
}

func TestRewindRestoresFilesAndTheMessage(t *testing.T) {
	term := newTerminal(t, say("first"), llmtest.Use("write", `{"path":"a","content":"x"}`), say("second")).start("one").sees("first").idle()
	term.enter("two").sees("second").idle().press("Escape", "Escape").sees("❯ two").enter("").answer("1").sees("› two")
	if term.enter(" again").asked(3, "one", "two again"); term.Exists("a") {
		t.Error("the file is still there")
	}
}

func TestNamesBranchesAndClear(t *testing.T) {
	term := newTerminal(t).start("--instance-id", "shop", "one").sees("done").idle()
	term.enter("/branch copy").sees("--resume copy").enter("/rename old shop").enter("/export out.md").holds("out.md", "one")
	term.enter("/export out.md").sees("cannot export").enter("/clear").sees("--resume 'old shop'").enter("fresh").asked(1, "fresh")
	term.start("--instance-id", "copy", "two").asked(2, "one", "two")
	term.launch("--instance-id", "copy")
	term.sees("exit 6, restored")
}

func TestSettingsAreSaved(t *testing.T) {
	term := newTerminal(t)
	term.Config("# mine\nmouse = true\n")
	term.start().enter("/theme").sees("❯ terminal").enter("li").enter("/thinking high").sees("test-model (high)")
	row := len(strings.Split(strings.TrimRight(term.tmux("capture-pane", "-p"), "\n"), "\n"))
	term.write(fmt.Sprintf("\x1b[<0;20;%dM", row)).sees("Model ›").enter("openai/not-listed-zzz").sees("openai/not-listed-zzz (high)")
	term.enter("/config").enter("mouse").holds("~/agent/config.toml", "# mine\nmouse = false\ntheme = 'light'\nthinking = 'high'\nactive_model = 'openai/not-listed-zzz'\n")
	term.enter("go").told(0, `"not-listed-zzz"`)
}

func TestReports(t *testing.T) {
	term := newTerminal(t, say("wrote it"), say("a summary"))
	term.Sh("git init -q && echo old >a && git add a && git commit -qm a && echo new >a && touch b").Exits(0)
	term.Config("[mcp_servers.docs]\ncommand = 'none'\ndisabled = true\n")
	term.start().enter("/diff").sees("1 - old", "1 + new", "Untracked: b").idle().enter("/init").told(0, "write an AGENTS.md")
	term.sees("wrote it").idle().write("/help\r/context\r/skills\r/mcp\r").sees("shift+tab", "Tool definitions", "No skills", "docs  disabled")
	term.enter("/compact the tests").sees("The context went from").told(1, "the tests")
}

func TestSignalsAndAClosedTerminalLoseNothing(t *testing.T) {
	term := newTerminal(t, llmtest.Reply{Text: "first half", Stall: true}, llmtest.Reply{Text: "second half", Stall: true})
	term.start("--session", "s", "go").sees("first half").signal(syscall.SIGTERM)
	term.sees("exit 3, restored").start("--session", "s").sees("first half").enter("on").sees("second half").write("queued\rdraft").sees("› draft")
	term.hangUp()
	term.Until("it has ended", func() bool { return term.Run("agent-session", "ps").Stdout == "" })
	term.start("--session", "s").sees("second half", "↳ queued", "paused", "› draft").press("Enter").asked(2, "go", "on", "queued", "draft")
}

func TestRemovingAConversationLeavesNoneOfItsText(t *testing.T) {
	const key = "test-key-0123456789abcdef"
	term := newTerminal(t)
	leave := func(draft string) {
		term.write(draft).sees("› " + draft).signal(syscall.SIGTERM)
		term.sees("exit 3")
	}
	stateHolds := func(text string) bool { return term.Run("grep", "-rq", text, term.Path("~/agent")).Code == 0 }
	term.start()
	leave("private " + key) // before there is a conversation
	term.start("--session", "s").sees("› private ").enter(" sent").sees("done").idle()
	leave("private draft")
	if stateHolds(key) || !stateHolds("private draft") {
		t.Error("the key was stored, or the draft was not")
	}
	term.start().seesTimes("private", 0).press("Up").sees("› private ", " sent").press("C-c", "C-d").sees("exit 0")
	if term.Run("agent-session", "rm", "s").Exits(0); stateHolds("private") {
		t.Error("its text is still in the state folder")
	}
}

func TestAMessageDoesNotComeBackAsACommand(t *testing.T) {
	term := newTerminal(t)
	term.Run("agent-run", "!touch ran").Exits(0)
	if term.start().press("Up", "Enter").told(1, "!touch ran"); term.Exists("ran") {
		t.Error("it was run")
	}
}

func TestWorktreeAtExit(t *testing.T) {
	term := newTerminal(t)
	term.Sh("git init -q && git commit -qm a --allow-empty").Exits(0)
	term.start("--worktree", "clean").press("C-d").sees("Removed the worktree", "exit 0")
	term.start("--worktree", "used").enter("!touch a").sees("▌ $ touch a").idle().press("C-c", "C-c").answer("1").sees("Kept the worktree", "exit 0")
	if list := term.Sh("git worktree list").Prints("[used]"); strings.Contains(list.Stdout, "clean") {
		t.Errorf("left behind: %s", list.Stdout)
	}
	term.launch("--resume", "--worktree", "used")
	term.sees("Resume ›").enter("").sees("▌ $ touch a").enter("!git branch --show-current").sees("▌ used")
}

func TestMailWakesAnIdleChat(t *testing.T) {
	term := newTerminal(t, say("got it")).start("--session", "shop").write("my draft")
	term.Run("agent-send", "--wait", "shop", "a letter").Exits(0).Prints("got it")
	term.sees("a letter", "got it", "› my draft")
}

func TestInstanceIDJoinsAHostedSession(t *testing.T) {
	term := newTerminal(t, say("first answer"), say("second answer"))
	term.Run("agent-session", "new", "--cwd", term.Work, "--name", "shop", "--prompt", "one").Exits(0)
	defer term.Run("agent-session", "stop", "shop")
	term.start("--instance-id", "shop").sees("first answer").idle().enter("two").sees("second answer")
}

func TestAmpersandGoesOnAtARemote(t *testing.T) {
	term := newTerminal(t, say("done here"), say("done there"))
	term.Sh("git init -q && git commit -qm a --allow-empty").Exits(0)
	term.Config(fmt.Sprintf("[remotes.broken]\nexec = ['false']\n[remotes.far]\nexec = ['env', 'AGENT_HOME=%s', 'OPENAI_API_KEY=far-key-0123456789']\n", term.Path("~/far")))
	term.start("one").sees("done here").idle().enter("& two").sees("❯ broken").enter("").sees("✗ ", "› & two")
	term.enter("").enter("far").sees("agent-session pull ").told(1, "done here", "two")
	_, rest, _ := strings.Cut(term.text(), "agent-session pull ")
	link, _, _ := strings.Cut(rest, "\n")
	term.Until("the remote has answered", func() bool { return strings.Contains(term.Sh("agent-session tail "+link).Stdout, "done there") })
}

func TestTheResumeCommandKeepsTheSandbox(t *testing.T) {
	term := newTerminal(t, say("it works"), say("hello"))
	clitest.NeedPart(t, "a sandbox", term.Command("agent-run", "--sandbox", "try").Run())
	term.start("--sandbox", "--instance-id", "boxed", "go").sees("hello").idle().enter("/exit").sees("To resume: agent-chat --resume boxed --sandbox")
}

func TestASenderHearsOfAnInterruption(t *testing.T) {
	term := newTerminal(t, llmtest.Reply{Text: "so far", Stall: true}).start("--instance-id", "busy")
	sender := term.Start("agent-send", "--wait", "busy", "go")
	term.sees("so far").press("Escape")
	sender.Finish().Exits(3).Prints("so far").Says("interrupted").Says("hint: agent-session show")
}
