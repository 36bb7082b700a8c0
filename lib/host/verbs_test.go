package host_test

import (
	"bufio"
	"crypto/rand"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/tidwall/gjson"
)

func TestNewRefusesBeforeItStartsAnything(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	same(t, "link", os.Symlink(w.Work, w.Path("~/out")) == nil, true)
	for says, args := range map[string]string{
		"needs --cwd":          "",
		"does not exist":       "--cwd missing",
		"only under your home": "--cwd ~/out/missing --mkdir",
		"inside a session":     "--cwd . --attach",
		"unknown tool":         "--cwd . --tool vim",
		"unknown flag":         "--cwd . --promt hi",
		"only to our own":      "--cwd . --tool codex --sandbox",
		"did not start":        "--cwd . --agent nobody",
	} {
		w.Run("agent-session", strings.Fields("new "+args)...).Exits(1).Says(says)
	}
	w.Sh(`PATH=$(dirname $(type -p agent-session)) agent-session new --cwd .`).Exits(1).Says("apt install tmux")
	same(t, "sessions", w.Run("agent-session", "ls", "-A", "--past").Exits(0).Stdout, "")
	same(t, "folder", w.Exists("missing"), false)
}

func TestNewSaysWhenAutoApproveHasNoEffect(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	same(t, "notes", w.Run("agent-session", "new", "--cwd", ".", "--yolo").Exits(0).Stderr, "")
	w.Run("agent-trust", "deny").Exits(0)
	w.Run("agent-session", "new", "--cwd", ".", "--yolo").Exits(0).Says("auto-approve has no effect")
}

func TestLifeOfASession(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const name = `it's #{a} "name";`
	key := rand.Text() // ps also shows other tests' processes, which have the usual one
	w.Env = append(w.Env, "OPENAI_API_KEY="+key)
	started := w.host(name, "--cwd", "~/code/new", "--mkdir", "--prompt", "hello")
	same(t, "folder", started.Get("folder").Str, w.Path("~/code/new"))
	w.await(name, "idle")
	same(t, "by tmux id", w.ask(started.Get("tmux").Str, "hi"), "heard: hi")
	w.Run("agent-session", "ps", "--table").Exits(0).Prints("idle   agent  hosted  " + name + "  ~/code/new")
	w.Run("agent-session", "resume", name).Exits(6)
	w.Run("agent-session", "new", "--cwd", ".", "--name", name).Exits(1).Says("has the name")

	everything := w.Sh(`ps -eo args`).Stdout + w.tmux("show-environment", "-g").Exits(0).Stdout
	same(t, "the key is visible", strings.Contains(everything, key), false)

	w.Run("agent-session", "resume", name, "--fork", "--name", "copy").Exits(0)
	w.ask("copy", "only the copy")
	holds(t, w.log("copy"), "hello")
	w.Run("agent-session", "stop", name).Exits(0).Prints(`"ended"`)
	w.Run("agent-session", "stop", name).Exits(0)
	w.Run("agent-session", "attach", name, "--print").Exits(1).Says("not running")
	w.Run("agent-session", "resume", name, "--prompt", "again", "--model", "no/such").Exits(1).Says("did not start")
	w.Run("agent-session", "resume", name, "--prompt", "again").Exits(0)
	w.await(name, "idle")
	same(t, "prompts", w.timesTold("again"), 1)
	holds(t, w.log(name), "hello", "heard: again")
	same(t, "the fork leaked", strings.Contains(w.log(name), "only the copy"), false)
}

func TestMoveWaitsForTheTurnAndChecksTrust(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write("~/other/AGENTS.md", "untrusted instructions")
	w.host("a", "--prompt", "HOLD")
	w.untilTold("HOLD")
	w.Run("agent-session", "move", "--to", "~/nowhere", "--session", "a").Exits(1)
	w.Run("agent-session", "move", "--to", "~/other").Exits(1).Says("not running inside")
	w.Run("agent-session", "move", "--to", "~/other", "--session", "a").Exits(0).Says("when its turn ends")
	same(t, "folder", w.row("a").Get("folder").Str, w.Work)
	w.release()
	same(t, "pwd", w.ask("a", "RUN<pwd>"), "heard: "+w.Path("~/other"))
	same(t, "notes", w.timesTold("has moved from"), 1)
	requests := w.model.Requests()
	same(t, "loaded", strings.Contains(requests[len(requests)-1].Body, "untrusted instructions"), false)

	w.await("a", "idle")
	w.Run("agent-session", "move", "--to", ".", "--session", "a").Exits(0).Prints(`"folder":"` + w.Work)
	w.Run("agent-session", "stop", "a").Exits(0)
	w.Run("agent-session", "move", "--to", "~/other", "--session", "a").Exits(0).Prints("other")
}

func TestSessionMovesItselfAndGoesOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write("sub/file", "")
	w.Run("agent-run", "--yolo", "--session", "a", "RUN<agent-session move --to sub>").Exits(0).Prints("is done")
	w.Run("agent-session", "ls", "-A").Prints("/sub")
}

func TestPsShowsAStoredApproval(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("agent-run", "--session", "a", "--on-approval", "pause", "RUN<touch x>").Exits(4)
	row := w.row("a")
	same(t, "state", row.Get("[status,activity,detail]").Raw, `["paused","waiting","approval of bash touch x"]`)
	w.await("a", "waiting")
}

func TestWatchFollowsChangesAndDeaths(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	board := w.Command("agent-session", "ps", "--watch")
	output, _ := board.StdoutPipe()
	same(t, "start", board.Start() == nil, true)
	defer func() { _, _ = board.Process.Kill(), board.Wait() }()
	lines := bufio.NewScanner(output)
	see := func(activity string) {
		for lines.Scan() && gjson.Get(lines.Text(), "activity").Str != activity {
		}
		holds(t, lines.Text(), activity)
	}
	pid := int(w.host("a").Get("pid").Int())
	see("idle")
	w.Run("agent-session", "wait", "a", "--until", "busy", "--timeout", "0.05").Exits(3)
	w.Run("agent-send", "a", "HOLD").Exits(0)
	see("busy")
	same(t, "kill", syscall.Kill(pid, syscall.SIGKILL) == nil, true)
	see("ended")
}

// onTerminal starts a command on a terminal of its own.
func (w *world) onTerminal(name string, args ...string) {
	cmd := w.Command(name, args...)
	cmd.Env = append(cmd.Env, "TERM=xterm")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 30, Cols: 100})
	same(w.T, "start", err == nil, true)
	go func() { _, _ = io.Copy(io.Discard, terminal) }()
	w.T.Cleanup(func() { _, _, _ = cmd.Process.Kill(), cmd.Wait(), terminal.Close() })
}

func TestAttachOpenAndJoin(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	a, b := w.host("a").Get("tmux").Str, w.host("b").Get("tmux").Str
	shown := func(want ...string) {
		w.Until("the clients show "+want[0], func() bool {
			return w.tmux("list-clients", "-F", "#{session_name}").Stdout == strings.Join(want, "\n")+"\n"
		})
	}
	w.Run("agent-session", "attach", "a", "--print").Exits(0).Prints("attach-session -t =" + a)
	w.Run("agent-session", "attach", "a").Exits(1).Says("needs a terminal")
	w.Run("agent-session", "open", "a").Exits(2).Says("attach-session")
	w.Write("terminal", `echo "$@" >opened`)
	w.Sh(`TERMINAL="sh terminal" agent-session open a`).Exits(0)
	w.Until("a window opens", func() bool { return strings.Contains(w.Read("opened"), a) })

	w.onTerminal("agent-session", "attach", "a")
	shown(a)
	w.Run("agent-session", "open", "b").Exits(0)
	shown(b)
	w.onTerminal("agent-chat", "--instance-id", "b", "joined")
	shown(b, b)
	w.untilTold("joined")
}

func TestLongStateFolder(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Env = append(w.Env, "AGENT_HOME="+w.Path("~/"+strings.Repeat("long ", 30)+"name"), "TMUX_TMPDIR="+w.Home)
	w.host("a")
	same(t, "answer", w.ask("a", "hi"), "heard: hi")
}

// A stand-in with agy's screen shows that a description is all that a tool needs.
func TestToolOfTheUsersOwn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write("~/agent/tools/mine.toml", "command = 'sh'\n[screen]\ninput = '('\n")
	w.Run("agent-session", "new", "--cwd", ".", "--tool", "mine").Exits(1).Says("mine.toml:3")
	w.Write("~/agent/tools/agy.toml", "command = 'sh'\nnew = ['-c', 'echo not logged in; exit 7']")
	w.Run("agent-session", "new", "--cwd", ".", "--tool", "agy").Exits(1).Says("not logged in").Says("exit status 7")
	w.Write("~/agent/tools/agy.toml", `command = "sh"
new = ["-c", 'while echo "? for shortcuts"; read -r line; do echo "$line" >>typed; done']`)
	w.host("a", "--tool", "agy", "--prompt", "!first\x1b[201~")
	w.Run("agent-send", "a", "second").Exits(0)
	w.await("a", "idle")
	holds(t, w.Read("typed"), "\n!first␛[201~\n", "\nsecond\n")
	w.Run("agent-send", "--wait", "a", "hi").Exits(1).Says("--wait")
	w.Run("agent-session", "resume", "--fork", "a").Exits(1).Says("or forked")
	w.Run("agent-session", "stop", "a").Exits(0)
	w.Run("agent-session", "resume", "a").Exits(1).Says("cannot be resumed")
}
