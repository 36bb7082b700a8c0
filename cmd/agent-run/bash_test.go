package main_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"agentutils/lib/clitest"
	"agentutils/lib/llmtest"
)

// callScript gives w a model that makes the calls and then answers. It returns a way to get their results.
func callScript(w *clitest.World, calls ...llmtest.Reply) (result func(call int) string) {
	server := llmtest.New(w.T, append(calls, llmtest.Say("done"))...)
	w.UseModel(server.URL)
	return func(call int) string { return server.Requests()[call+1].Last() }
}

// survivors counts the processes, among those listed in a file, that still run.
func survivors(w *clitest.World, file string) (count int) {
	states, _ := exec.Command("ps", "-o", "stat=", "-p", strings.Join(strings.Fields(w.Read(file)), ",")).Output()
	for state := range strings.FieldsSeq(string(states)) {
		if state[0] != 'Z' {
			count++
		}
	}
	return count
}

// strayChildren starts children that try to get away, and waits until they are all listed in pids.
func strayChildren() string {
	script := `export PIDS=$PWD/pids; stay='echo $$ >>$PIDS; exec sleep 600'; : >pids; echo $AGENT_TEMP >temp
		sh -c "$stay" &
		nohup sh -c "trap '' TERM; $stay" >/dev/null 2>&1 &
		(set -m; sh -c "$stay" &)
	`
	if runtime.GOOS == "linux" {
		script += `(env -i PIDS=$PIDS setsid sh -c "$stay" >/dev/null 2>&1 &)`
	} else {
		script += `sh -c "$stay" &`
	}
	return script + "\nuntil [ $(wc -l <pids) -eq 4 ]; do sleep 0.01; done; touch ready"
}

func TestNoChildOutlivesAFinishedRun(t *testing.T) {
	w := clitest.New(t)
	result := callScript(w, llmtest.Bash(strayChildren()))
	w.Run("agent-run", "go", "--auto-approve").Exits(0)
	contains(t, result(0), "still running as job 1")
	if n := survivors(w, "pids"); n > 0 || w.Exists(strings.TrimSpace(w.Read("temp"))) {
		t.Fatalf("%d processes or the temp folder are left", n)
	}
}

func TestNoChildOutlivesASignal(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			w := clitest.New(t)
			callScript(w, llmtest.Bash(strayChildren()+"; wait"))
			run := w.Start("agent-run", "go", "--auto-approve")
			w.Until("the children run", func() bool { return w.Exists("ready") })
			if n := survivors(w, "pids"); n != 4 {
				t.Fatalf("%d children run", n)
			}
			if err := syscall.Kill(-run.Process.Pid, signal); err != nil {
				t.Fatal(err)
			}
			if run.Finish().Code == 0 {
				t.Error("exit 0 for unfinished work")
			}
			w.Until("all is gone", func() bool { return survivors(w, "pids") == 0 && !w.Exists(strings.TrimSpace(w.Read("temp"))) })
		})
	}
}

func TestNoChildOfANestedRunOutlivesTheOuterOne(t *testing.T) {
	w := clitest.New(t)
	inner := llmtest.New(t, llmtest.Bash(strayChildren()+"; wait"))
	callScript(w, llmtest.Bash("OPENAI_API_KEY=inner-key OPENAI_BASE_URL="+inner.URL+"/v1 agent-run inner --auto-approve"))
	run := w.Start("agent-run", "go", "--auto-approve")
	w.Until("the children run", func() bool { return w.Exists("ready") })
	if err := run.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	run.Finish()
	w.Until("all is gone", func() bool { return survivors(w, "pids") == 0 })
}

func TestCommandsRunUnattendedAndWithoutKeys(t *testing.T) {
	w := clitest.New(t)
	w.Env = append(w.Env, "EDITOR=sleep 600", "GIT_EDITOR=sleep 600", "MINE=kept")
	result := callScript(w,
		llmtest.Bash(`echo "key=$OPENAI_API_KEY mine=$MINE"; yes | head -1; read line || echo no input`),
		llmtest.Bash("git init -q; git commit --allow-empty"))
	w.Pipe("piped data\n", "agent-run", "go", "--auto-approve").Exits(0)
	contains(t, result(0), "key= mine=kept\ny\nno input\n")
	contains(t, result(1), "empty commit message", "[exit code 1]")
}

func TestAllowedCommandsJobsAndSpillFilesNeedNoApproval(t *testing.T) {
	w := clitest.New(t)
	w.Config("[tools.bash]\nallowlist = [\"seq\", \"sleep\"]")
	spill := regexp.MustCompile(`all of it is in (\S+)`)
	server := llmtest.NewFunc(t, func(r llmtest.Request) llmtest.Reply {
		switch last := r.Last(); {
		case spill.MatchString(last):
			return llmtest.Use("grep", `{"pattern":"^25000$","path":"`+spill.FindStringSubmatch(last)[1]+`"}`)
		case strings.Contains(last, "25000"):
			return llmtest.Use("bash", `{"command":"sleep 600","background":true}`)
		case strings.Contains(last, "running as job 1"):
			return llmtest.Use("bash", `{"job":1,"stop":true}`)
		case len(r.Messages()) > 2:
			return llmtest.Say(last)
		}
		return llmtest.Bash("seq 50000")
	})
	w.UseModel(server.URL)
	w.Run("agent-run", "go").Exits(0).Prints("job 1 is stopped")
	if left, _ := os.ReadDir(filepath.Join(w.Work, "../tmp")); len(left) > 0 {
		t.Fatal("left behind:", left)
	}
}
