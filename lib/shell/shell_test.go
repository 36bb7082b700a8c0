package shell

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const testPath = "PATH=/usr/bin:/bin:/usr/local/bin:/opt/homebrew/bin"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, options Options) *Runner {
	t.Helper()
	r, err := New(options)
	must(t, err)
	t.Cleanup(func() { must(t, r.Close()) })
	return r
}

func newRunner(t testing.TB) *Runner {
	return open(t, Options{Dir: t.TempDir(), Env: []string{testPath, "HOME=" + t.TempDir()}})
}

func run(t testing.TB, r *Runner, line string) Result {
	t.Helper()
	result, err := r.Run(t.Context(), Command{Line: line, Timeout: time.Minute})
	must(t, err)
	return result
}

func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// pidIn waits for a command to write a process id to a file.
func pidIn(t *testing.T, dir, name string) (pid int) {
	t.Helper()
	until(t, name+" is written", func() bool {
		text, _ := os.ReadFile(filepath.Join(dir, name))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid > 0
	})
	return pid
}

func running(pid int) bool {
	state, _ := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
	state = bytes.TrimSpace(state)
	return len(state) > 0 && state[0] != 'Z'
}

func TestRun(t *testing.T) {
	r := newRunner(t)
	for _, c := range []struct {
		line, output string
		code         int
	}{
		{"echo one; echo two >&2; echo three", "one\ntwo\nthree\n", 0},
		{"# a comment\nexit 7", "", 7},
		{"kill -9 $$", "", 137},
		{"read answer", "", 1},
		{"{ read answer </dev/tty; } 2>/dev/null", "", 1},
		{`printf 'caf\xc3\xa9 \xff'`, "café \ufffd", 0},
		{"yes | head -1", "y\n", 0},
		{"echo $AGENT_TEMP; pwd", r.TempDir() + "\n" + r.dir + "\n", 0},
		{"git init -q; git -c user.name=a -c user.email=a@localhost commit --allow-empty 2>/dev/null", "", 1},
	} {
		if got := run(t, r, c.line); got != (Result{Output: c.output, ExitCode: c.code}) {
			t.Errorf("%s: got %+v", c.line, got)
		}
	}
	if got := run(t, r, "echo (").Output; !strings.Contains(got, "`echo ('") {
		t.Errorf("a syntax error should quote only the command: %s", got)
	}
	for _, line := range []string{"echo \x00", strings.Repeat("#", maxLine+1)} {
		if _, err := r.Run(t.Context(), Command{Line: line}); err == nil {
			t.Errorf("%.10q was accepted", line)
		}
	}
}

func TestTheEnvironmentCannotChangeWhatALineMeans(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(dir+"/.bashrc", []byte("echo sourced"), 0o600))
	r := open(t, Options{Dir: dir, Env: []string{
		testPath, "HOME=" + dir, "SSH_CLIENT=x", "BASH_ENV=.bashrc", "SHELLOPTS=xtrace", "BASH_FUNC_echo%%=() { false; }", "ENV=staging",
	}})
	if got := run(t, r, "echo $ENV"); got.Output != "staging\n" {
		t.Fatal(got)
	}
}

func TestStdinAndStderr(t *testing.T) {
	r := newRunner(t)
	got, err := r.Run(t.Context(), Command{Line: "head -c 2; echo no >&2", Stdin: strings.Repeat("x", 1<<20), SplitStderr: true})
	if err != nil || got.Output != "xx" || got.Stderr != "no\n" {
		t.Fatal(got, err)
	}
}

func TestAnUnusedRunnerStartsNothing(t *testing.T) {
	r := newRunner(t)
	if _, err := os.Stat(r.TempDir()); err == nil || watchdog.holders != 0 {
		t.Fatal("there is a temp folder or a watchdog")
	}
}

func TestTimeoutEndsEvenWhatIgnoresSIGTERM(t *testing.T) {
	r := newRunner(t)
	got, err := r.Run(t.Context(), Command{Line: "trap '' TERM; sleep 600", Timeout: 100 * time.Millisecond})
	if err != nil || !got.TimedOut || got.Running || got.Job != 0 || len(r.owner.command(1).alone().processes()) > 0 {
		t.Fatal(got, err)
	}
}

func TestTimeoutWaitsForAProgramThatOutlivesItsShell(t *testing.T) {
	r := newRunner(t)
	got, err := r.Run(t.Context(), Command{Line: `sh -c "trap '' TERM; sleep 600"`, Timeout: 300 * time.Millisecond})
	if err != nil || !got.TimedOut || got.Job != 0 || len(r.owner.command(1).alone().processes()) > 0 {
		t.Fatal(got, err)
	}
}

func TestCancelKeepsOutputAndLetsTheCommandCleanUp(t *testing.T) {
	r := newRunner(t)
	ctx, cancel := context.WithCancel(t.Context())
	var got Result
	var err error
	var wg sync.WaitGroup
	wg.Go(func() {
		got, err = r.Run(ctx, Command{Line: "trap 'echo cleaned' EXIT; echo began; sh -c 'echo $$ >pid; exec sleep 600' & wait"})
	})
	pid := pidIn(t, r.dir, "pid")
	cancel()
	wg.Wait()
	if !errors.Is(err, context.Canceled) || got.Output != "began\ncleaned\n" || running(pid) {
		t.Fatal(got, err)
	}
}

func TestWhatACommandLeavesRunningBecomesAJob(t *testing.T) {
	r := newRunner(t)
	for _, line := range []string{"sleep 600 &", "nohup sleep 600 >/dev/null 2>&1 &"} {
		got := run(t, r, line+" echo $!")
		pid, _ := strconv.Atoi(strings.TrimSpace(got.Output))
		if got.Job == 0 || got.Running || !running(pid) {
			t.Fatal(got)
		}
		if stopped, err := r.Stop(got.Job); err != nil || stopped.Job != 0 || running(pid) {
			t.Fatal(stopped, err)
		}
	}
}

func TestReadingAJob(t *testing.T) {
	r := newRunner(t)
	started, err := r.Start(t.Context(), Command{Line: "echo first; until [ -e go ]; do sleep 0.01; done; echo second; exit 3"})
	if err != nil || !started.Running || started.Job != 1 {
		t.Fatal(started, err)
	}
	run(t, r, "touch go")
	last, err := r.Read(t.Context(), 1, time.Minute)
	if err != nil || started.Output+last.Output != "first\nsecond\n" || last.ExitCode != 3 || last.Job != 0 {
		t.Fatal(started, last, err)
	}
	if _, err := r.Read(t.Context(), 1, 0); err == nil {
		t.Fatal("a finished job is still known")
	}
}

func TestCloseEndsOnlyItsOwnCommands(t *testing.T) {
	r, other := newRunner(t), newRunner(t)
	for _, each := range []*Runner{r, other} {
		run(t, each, "set -m; sleep 600 >/dev/null 2>&1 & echo $! >pid; mkdir -p $AGENT_TEMP/a/b; chmod 500 $AGENT_TEMP/a")
	}
	must(t, r.Close())
	if _, err := os.Stat(r.TempDir()); err == nil || running(pidIn(t, r.dir, "pid")) || !running(pidIn(t, other.dir, "pid")) {
		t.Fatal("Close left something of its own, or ended another's")
	}
	if _, err := r.Run(t.Context(), Command{Line: "true"}); err == nil {
		t.Fatal("a closed Runner ran a command")
	}
}

func TestManyCommandsAtOnce(t *testing.T) {
	r := newRunner(t)
	var wg sync.WaitGroup
	for i := range 100 {
		wg.Go(func() {
			got, err := r.Run(t.Context(), Command{Line: fmt.Sprint("echo ", i)})
			if err != nil || got.Output != fmt.Sprintln(i) {
				t.Error(i, got, err)
			}
		})
	}
	wg.Wait()
}

func TestAFloodIsBounded(t *testing.T) {
	r := newRunner(t)
	got := run(t, r, "echo start; yes | head -c 30000000; echo end").Output
	match := regexp.MustCompile(`the first 8 MB is in (\S+)`).FindStringSubmatch(got)
	if match == nil || len(got) > headSize+tailSize+300 || !strings.HasPrefix(got, "start\n") || !strings.HasSuffix(got, "y\nend\n") {
		t.Fatalf("%d bytes: %.40q", len(got), got)
	}
	if info, err := os.Stat(match[1]); err != nil || info.Size() != spillSize {
		t.Fatal(info, err)
	}
	for range maxSpills {
		run(t, r, "head -c 40000 /dev/zero")
	}
	if files, _ := os.ReadDir(r.TempDir()); len(files) != maxSpills {
		t.Fatalf("%d spill files", len(files))
	}
}

func TestCaptureKeepsTheEndsHoweverOutputIsSplit(t *testing.T) {
	random, dir := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	for range 200 {
		var text strings.Builder
		for size := random.IntN(100 << 10); text.Len() < size; {
			fmt.Fprint(&text, "語", text.Len())
		}
		c := capture{newSpill: func() (*os.File, error) { return os.Create(dir + "/spill") }}
		for rest := []byte(text.String()); len(rest) > 0; {
			n := min(len(rest), 1+random.IntN(1<<random.IntN(17)))
			c.write(rest[:n])
			rest = rest[n:]
		}
		got, want := c.finish(), text.String()
		if len(want) <= headSize+tailSize {
			if got != want {
				t.Fatalf("%d bytes were changed", len(want))
			}
			continue
		}
		parts := strings.Split(got, "\n")
		spilled, _ := os.ReadFile(c.spillPath)
		if string(spilled) != want || !strings.HasPrefix(want, parts[0]) || !strings.HasSuffix(want, parts[2]) || len(parts[0]+parts[2]) < headSize+tailSize-8 {
			t.Fatalf("%d bytes were cut wrongly", len(want))
		}
	}
}

func TestAKilledWatchdogIsReplaced(t *testing.T) {
	r := newRunner(t)
	waitingShell(t, r)
	pid := func() int {
		watchdog.mu.Lock()
		defer watchdog.mu.Unlock()
		return watchdog.cmd.Process.Pid
	}
	first := pid()
	must(t, syscall.Kill(first, syscall.SIGKILL))
	until(t, "it is gone", func() bool { return !running(first) })
	if _, err := r.Start(t.Context(), Command{Line: "sleep 600"}); err != nil || !running(pid()) {
		t.Fatal("a command runs unwatched:", err)
	}
	if got := run(t, r, "echo on; test ! -e /dev/fd/3"); got.Output != "on\n" || got.ExitCode != 0 {
		t.Fatal(got)
	}
}

func TestGuard(t *testing.T) {
	cmd := exec.Command("bash", "-c", "read go; set -m; sleep 600 & echo $! >pid; wait")
	cmd.Dir = t.TempDir()
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stop, err := Guard(cmd)
	must(t, err)
	stdin.Close()
	pid := pidIn(t, cmd.Dir, "pid")
	stop()
	if cmd.Wait() == nil || running(pid) || watchdog.holders != 0 {
		t.Fatal("something is left")
	}
}

func BenchmarkBareBash(b *testing.B) {
	for b.Loop() {
		cmd := exec.Command("/bin/bash", "-c", "echo hello")
		cmd.Env = []string{testPath}
		_, err := cmd.Output()
		must(b, err)
	}
}

func BenchmarkEcho(b *testing.B) {
	r := newRunner(b)
	for b.Loop() {
		run(b, r, "echo hello")
	}
}

func BenchmarkFlood(b *testing.B) {
	r := newRunner(b)
	b.SetBytes(200e6)
	for b.Loop() {
		run(b, r, "head -c 200000000 /dev/zero")
	}
}
