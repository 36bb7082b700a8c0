package shell

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// waitingShell runs a command, and returns the shell that then waits for the next.
func waitingShell(t *testing.T, r *Runner) (s *spare) {
	run(t, r, ":")
	until(t, "a shell waits", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		s = r.spare
		return s != nil
	})
	return s
}

func TestALineArrivesByteForByte(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"\x01", "\x7f", "\\", "\n", "\r", " ", "\t", ".", "$x", "`", `"`, "*", "é", "語", "\xe8", "\xff"}
	for _, locale := range []string{"C", "C.UTF-8"} {
		r := open(t, Options{Dir: t.TempDir(), Env: []string{testPath, "LC_ALL=" + locale}})
		for range 60 {
			var text strings.Builder
			waitingShell(t, r)
			for range random.IntN(8) {
				text.WriteString(pieces[random.IntN(len(pieces))])
			}
			run(t, r, "printf %s '"+text.String()+"' > got # "+pieces[random.IntN(len(pieces))])
			if got, _ := os.ReadFile(filepath.Join(r.dir, "got")); string(got) != text.String() {
				t.Fatalf("%s: sent %q, got %q", locale, text.String(), got)
			}
		}
	}
}

func TestAWaitingShellIsLikeANewOne(t *testing.T) {
	r := newRunner(t)
	waiting := waitingShell(t, r)
	got := run(t, r, `echo $$ > pid; echo "$0 $# ${AGENT_LINE-unset}" a\`)
	if got.Output != "bash 0 unset a\\\n" || pidIn(t, r.dir, "pid") != waiting.group {
		t.Fatal(got)
	}
	if got := run(t, r, "test -c /dev/stdin"); got.ExitCode != 0 {
		t.Fatal("stdin is not /dev/null:", got)
	}
}

func TestAWaitingShellIsNotUsedOnceItOrItsFolderIsGone(t *testing.T) {
	r := newRunner(t)
	waiting := waitingShell(t, r)
	must(t, syscall.Kill(waiting.group, syscall.SIGKILL))
	<-waiting.exited
	if got := run(t, r, "echo ran"); got != (Result{Output: "ran\n"}) {
		t.Fatal(got)
	}

	waiting = waitingShell(t, r)
	must(t, os.Rename(r.dir, filepath.Join(t.TempDir(), "old")))
	must(t, os.MkdirAll(filepath.Join(r.dir, "new"), 0o700))
	if got := run(t, r, "ls"); got != (Result{Output: "new\n"}) {
		t.Fatal(got)
	}
	<-waiting.exited

	waiting = waitingShell(t, r)
	must(t, r.Close())
	if running(waiting.group) {
		t.Fatal("the waiting shell outlives its session")
	}
}

func TestHalfALineNeverRuns(t *testing.T) {
	r := newRunner(t)
	waiting := waitingShell(t, r)
	_, err := waiting.input.WriteString("touch half")
	must(t, err)
	waiting.input.Close()
	<-waiting.exited
	if _, err := os.Stat(filepath.Join(r.dir, "half")); err == nil {
		t.Fatal("it ran")
	}
}

func TestALineIsNotInItsShellsArguments(t *testing.T) {
	if got := run(t, newRunner(t), "ps -ww -o args= -p $$; : sought"); !strings.HasPrefix(got.Output, "bash") || strings.Contains(got.Output, "sought") {
		t.Fatal("pkill -f would end its own shell:", got)
	}
}
