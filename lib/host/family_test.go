package host_test

import (
	"strings"
	"syscall"
	"testing"

	"agentutils/lib/clitest"
)

// handOff is the one-shot pattern: attach a child, end the turn, get its report, stop it.
func handOff(w *world, tool string, parentFlags ...string) {
	w.T.Helper()
	parent := w.host("lead", parentFlags...)
	w.ask("lead", `RUN<agent-session new --attach --tool `+tool+` --cwd . --name "api: check" --prompt "REPLY<3 tests fail>" --get id>`)
	w.Until("the report arrives", func() bool { return strings.Contains(w.log("lead"), "heard: 3 tests fail") })
	holds(w.T, w.log("lead"), `from \"api: check\" (`+tool+`); reply with: agent-send `)
	child := w.await("api: check", "idle")
	same(w.T, "parent", child.Get("parent").Str, parent.Get("id").Str)
	w.Run("agent-session", "ps", "--table").Prints("↳ api: check")

	holds(w.T, w.ask("lead", `RUN<agent-session stop "api: check" --get activity>`), "ended")
	same(w.T, "listed", w.row("api: check").Exists(), false)
	same(w.T, "hidden", strings.Contains(w.Run("agent-session", "ls").Stdout, `"name":"api: check"`), false)
	w.Run("agent-session", "ls", "--past").Prints(`"name":"api: check"`)
	same(w.T, "notices", w.timesTold("[agent-send: notice"), 0)
}

func TestHandOffFromASandbox(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	clitest.NeedPart(t, "a sandbox", w.Command("agent-run", "--sandbox", "hello").Run())
	handOff(w, "agent", "--sandbox")
	w.Run("agent-session", "resume", "api: check").Exits(0)
	same(t, "depth", w.row("api: check").Get("depth").Int(), 1)
	w.ask("api: check", "RUN<touch $AGENT_HOME/planted>")
	same(t, "the child is confined", w.Exists("~/agent/planted"), false)
}

func TestHeadlessParentStaysForTheReport(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for range 2 { // the name of a stopped child is free again
		w.Run("agent-run", "--yolo", `RUN<agent-session new --attach --cwd . --name checker --prompt "REPLY<all green>">`).Exits(0).Prints("heard: all green")
		w.Run("agent-session", "stop", "checker").Exits(0)
	}
}

func TestHeadlessParentIsStoppedWhileItWaits(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	parent := w.Start("agent-run", "--yolo", "--session", "lead", `RUN<agent-session new --attach --cwd . --prompt HO""LD" REPLY<late>" --get id>`)
	w.Until("it waits", func() bool { return w.row("lead").Get("activity").Str == "idle" })
	same(t, "signal", parent.Process.Signal(syscall.SIGTERM) == nil, true)
	parent.Finish().Exits(3).Says("SIGTERM")
	w.Run("agent-run", "--continue", "--time-limit", "1").Exits(3).Says("time limit")
	parent = w.Start("agent-run", "--continue")
	w.Until("it waits again", func() bool { return w.row("lead").Get("activity").Str == "idle" })
	w.release()
	parent.Finish().Exits(0).Prints("heard: late")
}

func TestUserGetsBackASessionThatAnAgentRan(t *testing.T) {
	t.Parallel()
	for _, borrow := range []string{"agent-send --wake --wait mine hi", "agent-session resume mine && agent-session stop mine", "agent-run --resume mine hi"} {
		w := newWorld(t)
		w.Sh("AGENT_TERMINAL_KEY=desk agent-run older && AGENT_TERMINAL_KEY=desk agent-run --session mine hello").Exits(0)
		w.host("lead", "--yolo")
		w.ask("lead", "RUN<"+borrow+">")
		same(t, "its starter", w.await("mine", "ended").Get("startedBy").Str, w.row("lead").Get("id").Str)

		run := w.Start("sh", "-c", "AGENT_TERMINAL_KEY=desk agent-run --continue HOLD")
		w.untilTold("HOLD")
		same(t, "it goes on", w.row("mine").Get("activity").Str, "busy")
		w.ask("lead", "RUN<agent-session stop mine>")
		same(t, "refusals", w.timesTold("only itself and those it started"), 1)
		w.release()
		run.Finish().Exits(0)
	}
}

func TestParentHearsOfTrouble(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.host("lead")
	w.ask("lead", `RUN<agent-session new --attach --cwd . --name child --prompt "RUN<touch x>">`)
	w.untilTold("stuck, waiting for approval of bash touch x")
	same(t, "kill", syscall.Kill(int(w.row("child").Get("pid").Int()), syscall.SIGKILL) == nil, true)
	w.untilTold("died unexpectedly")

	// A parent that was not running is told when it is back, and once.
	w.Run("agent-session", "stop", "lead").Exits(0)
	w.Run("agent-session", "resume", "child").Exits(0)
	w.Run("agent-session", "stop", "child").Exits(0)
	w.Run("agent-run", "--resume", "lead").Exits(0)
	w.Run("agent-run", "--resume", "lead").Exits(1)
	same(t, "deaths", w.timesTold("died unexpectedly"), 1)
	same(t, "ends", w.timesTold("It has ended"), 1)
}

func TestParentHearsOnlyOfAWokenChildsDeath(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.host("lead", "--yolo")
	w.ask("lead", `RUN<agent-session new --attach --cwd . --name child && agent-session stop child && agent-send --wake --wait child hi>`)
	w.await("child", "ended")
	w.ask("lead", `RUN<agent-send --wake child HO""LD>`)
	same(t, "kill", syscall.Kill(int(w.await("child", "busy").Get("pid").Int()), syscall.SIGKILL) == nil, true)
	w.untilTold("died unexpectedly")
	same(t, "notices", w.timesTold("[agent-send: notice"), 1)
}

func TestStopReachesOnlyOnesOwn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.host("lead", "--yolo")
	w.host("stranger")
	w.ask("lead", `RUN<agent-session new --attach --cwd . --name one && agent-session new --cwd . --name two>`)
	w.ask("lead", `RUN<agent-session stop stranger>`)
	w.ask("one", `RUN<agent-session stop lead>`)
	same(t, "refusals", w.timesTold("only itself and those it started"), 2)
	w.ask("lead", `RUN<agent-session stop --children>`)
	same(t, "left", w.Run("agent-session", "ps", "--get", "name").Stdout, "lead\nstranger\n")
	w.Run("agent-send", "lead", `RUN<agent-session stop $AGENT_SESSION>`).Exits(0)
	w.await("lead", "ended")
}

func TestPrivilegeDoesNotGrow(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.host("boss", "--yolo")
	w.Config("[tools.bash]\npermission = 'always'")
	for _, attempt := range []string{
		"SEND<boss|do it>", "RUN<agent-send boss do it>", "RUN<agent-session new --cwd ~>", "RUN<agent-session move --to ~>",
	} {
		w.Run("agent-run", "--session", "worker", attempt).Exits(4)
	}
	w.Write("hidden.sh", "agent-session new --cwd . --yolo; agent-session new --cwd . --agent smart-approve; OPENAI_API_KEY=other agent-run --yolo hi")
	w.Run("agent-run", "--session", "worker", "RUN<sh hidden.sh>").Exits(0)
	same(t, "refusals", w.timesTold("more permission"), 3)
	same(t, "running", w.Run("agent-session", "ps", "--get", "name").Stdout, "boss\n")
	same(t, "the boss was told", strings.Contains(w.log("boss"), "do it"), false)
	w.Run("agent-run", "--yolo", "--disabled-tools", "send", "RUN<agent-send boss do it>")
	w.untilTold("may not send")

	w.ask("boss", "SEND<worker|REPLY<a reply>>")
	w.Run("agent-run", "--resume", "worker").Exits(0)
	w.Until("the reply arrives", func() bool { return strings.Contains(w.log("boss"), "heard: a reply") })
}

func TestUserCanApproveAnEscalation(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.host("boss", "--yolo")
	pane := w.host("worker", "--prompt", "RUN<agent-send boss please>").Get("tmux").Str
	holds(t, w.await("worker", "waiting").Get("detail").Str, "boss")
	w.Until("it asks", func() bool {
		return strings.Contains(w.tmux("capture-pane", "-p", "-t", pane).Stdout, "enter confirms")
	})
	w.tmux("send-keys", "-t", pane, "Enter").Exits(0)
	w.Until("it arrives", func() bool { return strings.Contains(w.log("boss"), "heard: please") })
}

func TestChildrenShareTheBudget(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("agent-run", "--session", "lead", "--max-tokens", "20000", "RUN<agent-session new --cwd . --name child>").Exits(0)
	w.ask("child", "within")
	w.ask("child", "COSTLY")
	w.Run("agent-send", "--wait", "child", "beyond").Exits(3).Says("limit of 20000")
	same(t, "requests", w.timesTold("beyond"), 0)
}

func TestRingsEnd(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.host("a")
	w.host("b")
	w.ask("a", "SEND<b|RING>")
	w.untilTold("50 messages in a row")
	w.await("a", "idle")
	same(t, "messages", w.timesTold("\nRING\n"), 50)
	w.await("b", "idle")
	// A word to one of them frees the other too.
	holds(t, w.ask("a", "SEND<b|REPLY<a person spoke>>"), `for "b"`)
	w.untilTold("\na person spoke\n")
}

func TestDepthAndNumberAreLimited(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write("spawn.sh", `agent-session new --cwd . --prompt "RUN<sh spawn.sh>"`)
	w.host("top", "--yolo", "--prompt", "RUN<sh spawn.sh>")
	w.untilTold("nested only 4 deep")
	w.ask("top", "RUN<for i in $(seq 13); do agent-session new --cwd . --get id & done; wait>")
	same(t, "refusals", w.timesTold("already has 16"), 1)
	same(t, "running", len(w.Run("agent-session", "ps").Records()), 17)
}

func TestChildKeepsItsParentsRules(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write(".agent/config.toml", "[tools.bash]\ndenylist = ['touch']")
	w.Write("sub/file", "") // outside a repository, it has no project configuration
	w.Run("agent-run", "--trust", "--yolo", "RUN<agent-session new --cwd sub --name child>").Exits(0)
	holds(t, w.ask("child", "RUN<touch x>"), "Denied")
	w.Run("agent-session", "move", "--session", "child", "--to", "~").Exits(0)
	holds(t, w.ask("child", "RUN<touch x>"), "Denied")
}

func TestFolderThatBecameALinkIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("agent-run", "--yolo", "RUN<mkdir sub; agent-session move --to sub; rmdir sub; ln -s ~ sub>").Prints("now leads to")
	w.Sh("mkdir other && agent-session new --cwd other --name a && agent-session stop a && rmdir other && ln -s ~ other").Exits(0)
	w.Run("agent-session", "resume", "a").Exits(1).Says("now leads to")
}
