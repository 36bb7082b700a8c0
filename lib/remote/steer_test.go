package remote_test

import (
	"strings"
	"testing"

	"agentutils/lib/clitest"
)

func TestSteeringByLink(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Sh("agent-run --remote build --output streaming HOLD > ~/sent").Exits(0)
	link := w.Sh("cat ~/sent").Records()[0].Get("session").Str
	equal(t, "running", w.pull(link).Get("running").Bool(), true)
	w.Run("agent-session", "wait", link, "--timeout", "0.05").Exits(3).Says("gave up waiting")
	w.Sh("agent-send - 'later' < ~/sent | agent-session stop - --get activity").Exits(0).Prints("ended")
	w.Run("agent-session", "tail", link, "-n", "1", "--json").Exits(0).Prints(`"stopReason":"signal"`)
	const text = "-x 'a' \"$HOME\"\n`b`"
	w.Pipe(text, "agent-send", "--wake", "--wait", link).Exits(0).Prints(text)
	w.Run("agent-session", "export", link).Exits(0).Prints("later")
}

func TestAWokenTurnKeepsItsCheckAndLimits(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	link := w.send("hello", "--check", "test -e a.txt", "--yolo", "--max-turns", "3")
	equal(t, "first run", w.finish(link).Get("result.stopReason").Str, "done")
	w.Run("agent-send", "--wake", "--wait", link, "RUN rm a.txt").Exits(3)
	equal(t, "requests", len(w.model.Requests()), 4)
}

func TestTailOutlastsACutConnection(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	cut := w.useSSH()
	// The commands are where only a login shell would look.
	w.far.Sh("mkdir ~/.local && ln -s " + clitest.Bin(t) + " ~/.local/bin").Exits(0)
	w.far.Write("~/login", strings.Replace(w.far.Read("~/login"), clitest.Bin(t)+":/usr/bin:/bin:/usr/local/bin", "/usr/bin:/bin", 1))
	link := w.send("first HOLD")
	tail := w.Start("bash", "-c", "agent-session tail --until-ended --get role "+link+" > ~/seen")
	w.Until("the prompt is shown", func() bool { return w.Read("~/seen") != "" })
	cut()
	w.release()
	tail.Finish().Exits(0).Says("trying again")
	equal(t, "messages", w.Read("~/seen"), "user\nassistant\n")
}

func TestACutStartRunsOnce(t *testing.T) {
	once := func(script string) string {
		return `if mkdir ~/cut 2>/dev/null; then ` + script + `; else exec "$@"; fi`
	}
	for name, script := range map[string]string{
		"in the pack":     once(`exec "$@" < <(read -r line; echo "$line"; head -c 20) > >(for n in 1 2; do read -r line; echo "$line"; done)`),
		"after the start": once(`exec "$@" > >(for n in 1 2; do read -r line; echo "$line"; done; read -r line)`),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.useExec(script)
			sent := w.Run("agent-run", "--remote", "build", "hello").Exits(0).Says("trying again")
			w.finish(strings.TrimSpace(sent.Stdout))
			equal(t, "requests", len(w.model.Requests()), 1)
		})
	}
	t.Run("and the user tries again", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t)
		w.useExec(`"$@" | { for n in 1 2; do read -r line; echo "$line"; done; read -r line; kill -9 $PPID; }`)
		equal(t, "the link", w.Run("agent-run", "--remote", "build", "hello").Stdout, "")
		w.useExec("")
		w.finish(w.send("hello"))
		equal(t, "requests", len(w.model.Requests()), 1)
		w.finish(w.send("hello"))
		equal(t, "requests once the first was known to run", len(w.model.Requests()), 2)
	})
}

func TestAStartThatWasKilledInGitCanBeRepeated(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	git := strings.TrimSpace(w.Sh("command -v git").Stdout)
	w.far.Write("~/bin/git", `#!/bin/sh
case "$*" in *"update-ref HEAD"*) if mkdir ~/killed 2>/dev/null; then
	for admin in ~/agent/remote/repositories/*/*/.git/worktrees/*; do touch "$admin/index.lock"; done
	kill -9 $PPID; exit 1
fi; esac
exec `+git+` "$@"`)
	w.far.Sh("chmod +x ~/bin/git").Exits(0)
	w.far.Env = append(w.far.Env, "PATH="+w.far.Path("~/bin")+":"+w.far.Sh("printf %s $PATH").Stdout)
	w.useExec("")
	sent := w.Run("agent-run", "--remote", "build", "hello").Exits(0).Says("trying again")
	equal(t, "outcome", w.finish(strings.TrimSpace(sent.Stdout)).Get("result.outcome").Str, "finished")
	equal(t, "worktrees", strings.Count(w.far.Sh("ls ~/agent/worktrees/*").Stdout, "\n"), 1)
}

func TestAttach(t *testing.T) {
	t.Parallel()
	clitest.Need(t, "tmux")
	w := newWorld(t)
	w.useSSH()
	link := w.send("walrus HOLD")
	w.Run("agent-session", "attach", link).Exits(1).Says("needs a terminal")
	attach := w.onTerminal("agent-session", "attach", link)
	attach.shows("it is at work")
	w.release()
	attach.shows("\x1b[?1049h") // tmux has the screen
	w.Run("agent-send", "--wait", link, "SAY narwhal").Exits(0)
	attach.shows("narwhal")
	w.Run("agent-session", "stop", link).Exits(0)
	w.must(attach.Wait())
}

func TestErrors(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const link = "agent://build/6f1b0c1e-0000-4000-8000-000000000000"
	fails := func(line string, code int, cause string) {
		t.Helper()
		output := w.Sh(line).Exits(code).Says(cause).Says("\nhint: ")
		equal(t, "lines of "+output.Stderr, strings.Count(output.Stderr, "\n"), 2)
	}
	fails("agent-run --remote biuld hi", 1, `unknown remote "biuld"`)
	fails("agent-run --remote build", 1, "no prompt")
	fails("agent-run --remote build --each hi", 1, "--each does not work with --remote")
	fails("agent-run --remote build --model nope/x hi", 1, "on build: ")
	equal(t, "what a failed start leaves", w.far.Sh("agent-session ls --all-workspaces; ls ~/agent/worktrees/*/ ~/agent/remote/jobs | grep -v -e : -e '^$'").Stdout, "")
	fails("cd; agent-run --remote build hi", 1, "is not in a git repository")
	fails("git init -q ~/new; cd ~/new; agent-run --remote build hi", 1, "has no commit yet")
	fails("agent-session tail agent://build/6f1b", 1, "is not a link")
	fails("agent-run hi --resume "+link, 1, "not a link")
	fails("agent-session stop "+link, 1, "on build: ")
	for script, cause := range map[string]string{
		`env PATH=/nowhere agent-session`:                       "not on the PATH of the remote build",
		`echo Welcome; echo agentutils remote 0.0.1; read -r x`: "has version 0.0.1",
		`agent-session no-such-verb`:                            "has an older version",
	} {
		w.useExec(script)
		fails("agent-run --remote build hi", 1, cause)
	}
	w.useExec("echo 'no such container' >&2; exit 1")
	fails("agent-session pull "+link, 2, "cannot reach the remote build: no such container")
	w.Config("")
	fails("agent-session show "+link, 1, "no remote is configured")
}
