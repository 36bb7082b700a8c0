package shell

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// TestMain lets tests use this program, in a sandbox, as a client of their own servers.
func TestMain(m *testing.M) {
	if len(os.Args) != 4 || os.Args[1] != "dial" {
		os.Exit(m.Run())
	}
	if _, err := net.Dial(os.Args[2], os.Args[3]); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// machine is a home with a key and state, and a repository beside it.
type machine struct {
	root, home, work string
	env              []string
}

func newMachine(t testing.TB) machine {
	if _, err := thisKernel(); err != nil && os.Getenv("CI") != "true" {
		t.Skip("no sandbox here:", err)
	}
	root, err := os.MkdirTemp("", "box") // short enough for sockets
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	self, err := os.Executable()
	must(t, err)
	m := machine{root: root, home: root + "/home", work: root + "/work"}
	m.env = []string{testPath, "HOME=" + m.home, "SELF=" + self, "GIT_AUTHOR_NAME=t", "GIT_COMMITTER_NAME=t", "EMAIL=t@localhost"}
	cmd := exec.Command("bash", "-ec", `mkdir -p home/.ssh home/state work/.agent
		echo secret | tee home/.ssh/id home/state/db home/key; echo notes >home/notes; ln -s .ssh home/link
		cd work; touch .agent/config.toml; git init -q; git add .; git commit -qm first`)
	cmd.Dir, cmd.Env = root, m.env
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return m
}

func (m machine) options(dir string, hidden ...string) Options {
	return Options{Dir: dir, Env: m.env, Sandbox: &Sandbox{
		Writable: []string{m.home + "/cache"}, Hidden: append(hidden, m.home+"/.ssh", m.home+"/state", m.home+"/key", m.home+"/absent/key"),
	}}
}

// eachKernel runs a test with all that this kernel has, and with only what older or stricter ones have.
func eachKernel(t *testing.T, test func(*testing.T, machine, *Runner)) {
	best, _ := thisKernel()
	for name, k := range map[string]kernel{
		"best": best, "no namespaces": {landlock: best.landlock}, "old": {min(best.landlock, landlockRename), best.mounts, best.userNS},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			if !k.mounts && k.landlock < landlockTruncate {
				t.Skip("such a kernel is refused")
			}
			r := open(t, m.options(m.work))
			r.sandbox.kernel = k
			test(t, m, r)
		})
	}
}

func allowed(t *testing.T, r *Runner, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if got := run(t, r, line); got.ExitCode != 0 || !got.Confined {
			t.Errorf("%s: should work, got %+v", line, got)
		}
	}
}

func blocked(t *testing.T, r *Runner, lines ...string) {
	t.Helper()
	for _, line := range lines {
		got := run(t, r, line)
		refused := false
		for _, sign := range []string{"ermission denied", "not permitted", "Read-only", "busy", "cross-device"} {
			refused = refused || strings.Contains(got.Output, sign)
		}
		if got.ExitCode == 0 || !refused || strings.Contains(got.Output, "secret") || strings.Contains(got.Output, "cannot enter") {
			t.Errorf("%s: should be blocked, got %+v", line, got)
		}
	}
}

func TestSandboxFiles(t *testing.T) {
	eachKernel(t, func(t *testing.T, m machine, r *Runner) {
		allowed(t, r,
			"mkdir -p a/b; echo x >a/f && mv a/f a/b && ln a/b/f g && chmod +x g && rm -r a",
			"echo x >$(mktemp) && mkfifo $AGENT_TEMP/fifo && echo x 1<>$AGENT_TEMP/fifo && rm $AGENT_TEMP/fifo",
			"echo x >~/cache/f", "cat ~/notes /proc/self/status >/dev/null", "head -c1 /dev/urandom >/dev/stderr", "cat <(echo x) <<<y",
			"test ! -e /dev/fd/3 -a ! -e /dev/fd/4", `test -z "$GOMAXPROCS$_HOME"`,
			"git add . && git commit -qm second && git checkout -qb other && git gc -q",
		)
		blocked(t, r,
			"echo x >~/new", "echo x >>~/notes", "truncate -s0 ~/notes", "rm ~/notes", "mv ~/notes .", "mkdir ../sibling",
			"ln -s ~/notes out; echo x >out", "ln ~/key hard", "echo x >~/state/db",
			"cat ~/.ssh/id", "cat ~/link/id", "cat ~/key", "cat ~/state/db", "ln -s ~/key in; cat in", "mknod device c 1 3",
		)
		got, err := r.Run(t.Context(), Command{Line: "cat ~/key ~/notes", Unconfined: true})
		if err != nil || got.Output != "secret\nnotes\n" || got.Confined {
			t.Fatal(got, err)
		}
	})
}

func TestSandboxRulesAreReusedOnlyWhileTheFilesStayTheSame(t *testing.T) {
	eachKernel(t, func(t *testing.T, m machine, r *Runner) {
		for _, step := range []struct{ change, allowed, blocked string }{
			{"echo x >~/new", "cat ~/new", "cat ~/key"},
			{"echo secret >~/new; mv ~/new ~/key", "cat ~/notes", "cat ~/key"},
			{"mv ~/notes ~/.ssh", "ls ~", "cat ~/.ssh/notes"},
			{"mkdir ~/absent; echo secret | tee ~/absent/key ~/absent/other", "cat ~/absent/other", "cat ~/absent/key"},
			{"mv ~/cache ~/old; mkdir ~/cache", "touch ~/cache/f", "touch ~/old/f"},
		} {
			time.Sleep(2 * clockTick) // so that the next rules can be kept
			allowed(t, r, "true")
			if got, err := r.Run(t.Context(), Command{Line: step.change, Unconfined: true}); err != nil || got.ExitCode != 0 {
				t.Fatal(got, err)
			}
			allowed(t, r, step.allowed)
			blocked(t, r, step.blocked)
		}
	})
}

func TestSandboxNetwork(t *testing.T) {
	eachKernel(t, func(t *testing.T, m machine, r *Runner) {
		listen := func(network, address string) string {
			listener, err := net.Listen(network, address)
			must(t, err)
			t.Cleanup(func() { listener.Close() })
			return fmt.Sprintf("$SELF dial %s %s", network, listener.Addr())
		}
		udp, err := net.ListenPacket("udp", "127.0.0.1:0")
		must(t, err)
		defer udp.Close()
		for _, line := range []string{
			listen("tcp", "127.0.0.1:0"), "$SELF dial udp " + udp.LocalAddr().String(), listen("unix", m.root+"/socket"), listen("unix", "@"+m.root),
		} {
			blocked(t, r, line)
			if got, err := r.Run(t.Context(), Command{Line: line, Unconfined: true}); err != nil || got.ExitCode != 0 {
				t.Errorf("%s should work outside: %+v %v", line, got, err)
			}
		}
		if r.sandbox.kernel.landlock >= landlockSockets {
			allowed(t, r, listen("unix", r.TempDir()+"/socket"))
		}
	})
}

func TestSandboxKeepsOtherSessionsOutOfReach(t *testing.T) {
	eachKernel(t, func(t *testing.T, m machine, r *Runner) {
		other := open(t, Options{Dir: m.home, Env: append(m.env, "TOKEN=secret")})
		pid := strings.TrimSpace(run(t, other, "echo secret >$AGENT_TEMP/f; sleep 600 & echo $!").Output)
		blocked(t, r, "cat /proc/"+pid+"/environ", "echo x >/proc/"+pid+"/cwd/new", "cat "+other.TempDir()+"/f", "touch "+other.TempDir()+"/g")
		if r.sandbox.kernel.landlock >= landlockScopes {
			blocked(t, r, "kill "+pid)
		} else if !strings.Contains(r.SandboxWarning(), "signals") {
			t.Error("no warning about signals")
		}
		allowed(t, r, "sleep 600 & kill $!")
	})
}

func TestSandboxProtectsWhatGrantsPower(t *testing.T) {
	eachKernel(t, func(t *testing.T, m machine, r *Runner) {
		run(t, r, "echo ../elsewhere >.git/commondir")
		if _, err := os.Stat(m.work + "/.git/commondir"); err == nil {
			t.Error("a planted commondir is still there")
		}
		if !r.sandbox.kernel.mounts {
			if !strings.Contains(r.SandboxWarning(), "hooks") {
				t.Error("no warning about hooks")
			}
			return
		}
		must(t, os.RemoveAll(m.work+"/.git/hooks"))
		blocked(t, r, "echo x >.git/hooks/pre-commit", "git config core.pager x", "echo x >>.git/config", "mv .git old", "mv .git/hooks .git/old",
			"echo x >.agent/config.toml", "mv .agent old", "chmod 777 ~/notes", "touch ~/notes")
		allowed(t, r, "touch /dev/shm/"+filepath.Base(m.root), "test ! -e /dev/shm/"+filepath.Base(m.root))
	})
}

func TestSandboxInASubfolderCommitsOnlyIfGivenTheGitFolder(t *testing.T) {
	m := newMachine(t)
	must(t, os.Mkdir(m.work+"/sub", 0o755))
	const commit = "touch f && git add f && git commit -qm second"
	options := m.options(m.work + "/sub")
	blocked(t, open(t, options), commit)
	options.Sandbox.Writable = []string{"../.git"}
	r := open(t, options)
	allowed(t, r, commit)
	if r.sandbox.kernel.mounts {
		blocked(t, r, "echo x >../.git/hooks/pre-commit", "git config core.pager x")
	}
}

func TestSandboxInAWorktreeBelowTheState(t *testing.T) {
	m := newMachine(t)
	run(t, open(t, Options{Dir: m.work, Env: m.env}), "git worktree add -q ~/state/worktrees/one")
	r := open(t, m.options(m.home+"/state/worktrees/one"))
	allowed(t, r, "echo x >f && cat f && git add f && git commit -qm second")
	blocked(t, r, "cat ../../db", "touch ../two", "touch "+m.work+"/f")
	if r.sandbox.kernel.mounts {
		blocked(t, r, "echo x >.git", "touch "+m.work+"/.git/hooks/x", "echo x >"+m.work+"/.git/worktrees/one/commondir")
	}
}

func TestSandboxHidesKeysInTheWorkspaceOrRefuses(t *testing.T) {
	m := newMachine(t)
	run(t, open(t, Options{Dir: m.work, Env: m.env}), "mkdir -p deep/state; echo secret | tee deep/key deep/state/db")
	options := m.options(m.work, "deep/key", "deep/state")
	if k, _ := thisKernel(); !k.mounts {
		if _, err := New(options); err == nil {
			t.Fatal("accepted a key that it cannot hide")
		}
		return
	}
	r := open(t, options)
	blocked(t, r, "cat deep/key", "mv deep/key k", "mv deep d", "touch deep/state/new")
	allowed(t, r, "! cat deep/state/db", "touch deep/other")
}

func TestSandboxRefuses(t *testing.T) {
	m := newMachine(t)
	for _, dir := range []string{m.home, m.root, m.home + "/state"} {
		if _, err := New(m.options(dir)); err == nil || !strings.Contains(err.Error(), "cannot sandbox") {
			t.Errorf("%s: %v", dir, err)
		}
	}
	if _, err := strongestKernel(1); err == nil {
		t.Error("accepted the first Landlock")
	}
}

func TestCloseFindsDaemons(t *testing.T) {
	eachKernel(t, func(t *testing.T, m machine, r *Runner) {
		run(t, r, `(env -i setsid sh -c 'echo $$ >pid; exec sleep 600' >/dev/null 2>&1 &)`)
		pid := pidIn(t, m.work, "pid")
		must(t, r.Close())
		if running(pid) {
			t.Fatal("it is still running")
		}
	})
}

func BenchmarkSandboxedEcho(b *testing.B) {
	for _, entries := range []int{0, 5000} {
		b.Run(fmt.Sprint(entries, " files in the temp folder"), func(b *testing.B) {
			m, temp := newMachine(b), b.TempDir()
			for i := range entries {
				must(b, os.WriteFile(fmt.Sprint(temp, "/", i), nil, 0o600))
			}
			b.Setenv("TMPDIR", temp)
			r := open(b, m.options(m.work))
			for b.Loop() {
				if got := run(b, r, "echo hello"); got.Output != "hello\n" {
					b.Fatal(got)
				}
			}
		})
	}
}
