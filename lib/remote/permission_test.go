package remote_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"agentutils/lib/clitest"
)

func TestNoMorePermissionThanHere(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.far.Config("default_agent = 'auto-approve'\n[tools.bash]\npermission = 'always'\nallowlist = ['make']\ndenylist = ['wc']\n")
	w.addConfig("[tools.bash]\ndenylist = ['cksum']")
	denied := func(link string) bool { return w.finish(link).Get("result.stopReason").Str == "denied" }
	equal(t, "what only the remote allows", denied(w.send("RUN make")), true)
	equal(t, "what the remote denies", denied(w.send("--auto-approve", "RUN wc a.txt")), true)

	w.Write("~/agent/agents/careful.toml", "mode = 'auto-approve'\ninstructions = 'Mind the gap.'\ndisabled_tools = ['grep']\n")
	link := w.send("--agent", "careful", "--disabled-tools", "write", "hello")
	w.finish(link)
	w.Run("agent-send", "--wake", "--wait", link, "RUN cksum a.txt").Exits(4)
	requests := w.model.Requests()
	last := requests[len(requests)-1]
	equal(t, "the agent", strings.Contains(last.System(), "Mind the gap."), true)
	equal(t, "withheld tools", slices.Contains(last.Tools(), "write") || slices.Contains(last.Tools(), "grep"), false)
}

func TestTrustIsCarried(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write("AGENTS.md", "Mind the gap.")
	w.far.Sh("agent-trust add ~").Exits(0)
	for _, trusted := range []bool{false, true} {
		args := []string{"--auto-approve", "RUN sh -c 'echo $((6*7))'"}
		if trusted {
			args = append(args, "--trust")
		}
		answer := w.finish(w.send(args...)).Get("result.text").Str
		requests := w.model.Requests()
		equal(t, "instructions", strings.Contains(requests[len(requests)-1].System(), "Mind the gap."), trusted)
		equal(t, "auto-approve", strings.Contains(answer, "42"), trusted)
	}
}

func TestSandboxIsCarried(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	clitest.NeedPart(t, "a sandbox", w.far.Command("agent-run", "--sandbox", "hi").Run())
	pulled := w.finish(w.send("--sandbox", "RUN touch inside ~/outside; git add inside && git commit -qm Inside"))
	w.Sh("git log --format=%s " + pulled.Get("branch").Str).Prints("Inside")
	equal(t, "a file outside", w.far.Exists("~/outside"), false)
}

func TestAnAgentNeedsApprovalForLinks(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	link := w.send("SAY far-away-answer")
	w.finish(link)
	w.UseModel(w.model.URL)
	w.Write("link", link)
	w.addConfig("[tools.bash]\nallowlist = ['agent-session', 'agent-run']")
	for _, line := range []string{
		"agent-session tail " + link, "agent-session show - < link", "agent-send " + link + " hello", "agent-session pull " + link,
		"agent-run --remote build hi", "unset AGENT_SESSION AGENT_TEMP; agent-session tail " + link, "env -u AGENT_SESSION -u AGENT_TEMP agent-session tail " + link,
	} {
		if run := w.Run("agent-run", "RUN "+line); run.Code != 4 || strings.Contains(run.Stdout, "far-away-answer") {
			t.Errorf("%s: exit %d: %s", line, run.Code, run.Stdout)
		}
	}
	chat := w.onTerminal("agent-chat")
	chat.shows("test-model")
	chat.types("RUN agent-session tail - --get content < link # please")
	chat.shows("on another machine")
	w.Until("the approved command has run", func() bool {
		_, _ = chat.keys.WriteString("\r") // the form takes no key at first
		time.Sleep(time.Second)
		return strings.Contains(w.Read("~/screen"), "far-away-answer")
	})
	w.Run("agent-run", "RUN agent-session serve").Prints("acts for the user")
	w.Run("agent-run", "--auto-approve", "RUN agent-session tail --get content "+link+" | tail -1").Exits(0).Prints("far-away-answer")
	w.Sh("AGENT_SESSION=any agent-session approve " + link).Exits(1).Says("only a person")
	equal(t, "sessions there", len(w.far.Run("agent-session", "ls", "--all-workspaces").Records()), 1)
}
