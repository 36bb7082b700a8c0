package main_test

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"agentutils/lib/clitest"
	"agentutils/lib/llmtest"
)

var (
	chaosKills = flag.Int("chaos.kills", 24, "how many runs TestChaos kills")
	chaosSeed  = flag.Uint64("chaos.seed", 1, "the seed of TestChaos's first job")
)

// killsPerJob is how often one job may be killed before it is left to finish.
const killsPerJob = 4

// scenario is a kind of job.
type scenario struct {
	name  string
	calls []callKind // each step draws one
	steps int
	flags []string
	items int // of a batch
	mail  bool
}

var scenarios = []scenario{
	{name: "editing", calls: []callKind{editFile, editFile, writeFile}, steps: 14},
	{name: "commands", calls: []callKind{runCommand, leaveChild, editFile}, steps: 12, flags: []string{"--yolo"}},
	{name: "mail", calls: []callKind{runCommand, writeFile}, steps: 10, flags: []string{"--yolo"}, mail: true},
	{name: "compacting", calls: []callKind{fillContext}, steps: 14, flags: []string{"--yolo", "--model", "m"}},
	{name: "approvals", calls: []callKind{runCommand}, steps: 5, flags: []string{"--agent", "ask", "--on-approval", "pause"}},
	{name: "subagents", calls: []callKind{startTask, startBackgroundTask}, steps: 6, flags: []string{"--yolo"}},
	{name: "batch", calls: []callKind{runCommand, writeFile}, steps: 2, flags: []string{"--yolo", "--each", "-j", "3", "job:item{{.}}"}, items: 8},
}

// TestChaos kills jobs at random points and resumes them. The seed fixes the
// jobs and the plans for killing them; the scheduler adds the rest.
//
//	go test ./cmd/agent-run -run TestChaos -v -chaos.kills 1000
func TestChaos(t *testing.T) {
	t.Parallel()
	total, kills := 0, map[string]int{}
	for seed := *chaosSeed; (total < *chaosKills || len(kills) < len(scenarios)) && !t.Failed(); seed++ {
		s := scenarios[seed%uint64(len(scenarios))]
		ran := false
		t.Run(fmt.Sprintf("%s-%d", s.name, seed), func(t *testing.T) {
			ran = true
			job := newChaosJob(t, s, seed)
			job.complete()
			job.check()
			total, kills[s.name] = total+job.kills, kills[s.name]+job.kills
		})
		if !ran {
			t.Skip("choose a job with -chaos.seed, not with -run")
		}
	}
	t.Logf("%d runs killed: %v", total, kills)
}

// chaosJob is one named job, and all that was seen of it from outside.
type chaosJob struct {
	scenario
	t      *testing.T
	w      *clitest.World
	model  *chaosModel
	random *rand.Rand

	kills, letters int
	printed        []gjson.Result // by all of its runs
	last           []gjson.Result // by the latest
}

func newChaosJob(t *testing.T, s scenario, seed uint64) *chaosJob {
	j := &chaosJob{scenario: s, t: t, w: clitest.New(t), random: rand.New(rand.NewPCG(seed, 0))}
	j.model = &chaosModel{t: t, scenario: s, seed: seed, shown: map[string]int{}}
	j.w.UseModel(llmtest.NewFunc(t, j.model.answer).URL)
	j.w.Config(windowConfig(8000))
	j.w.Write(editedFile, editedStart+editedEnd)
	return j
}

// complete runs the job again and again, as its user would, until it is done.
func (j *chaosJob) complete() {
	needsPrompt := true
	for range 60 {
		args := append([]string{"--session", "job", "--output", "streaming"}, j.flags...)
		if needsPrompt && j.items == 0 {
			args = append(args, "job:main")
		}
		code, said := j.run(args)
		needsPrompt = false
		idle := code == 1 && strings.Contains(said, "nothing unfinished")
		switch {
		case code == killed:
			j.kills++
		case code == 4 && j.name == "approvals":
			j.w.Run("agent-session", "approve", "job").Exits(0)
		case idle && !j.model.wasAsked(): // killed before the prompt was stored
			needsPrompt = true
		case code != 0 && !idle:
			j.t.Fatalf("exit %d: %s", code, said)
		case !j.mail || idle: // only an idle job has no mail left
			return
		}
	}
	j.t.Fatal("the job never finished")
}

const killed = -1

// run runs the job once and, while kills are left, kills it soon after a random sign of life.
func (j *chaosJob) run(args []string) (code int, said string) {
	cmd := j.w.Command("agent-run", args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	if j.items > 0 {
		cmd.Stdin = strings.NewReader(strings.Join(j.itemLines(), "\n"))
	}
	stdout, err := cmd.StdoutPipe()
	j.must(err)
	// Every descendant inherits this pipe, so it ends when the last of them does.
	lifeline, inherited, err := os.Pipe()
	j.must(err)
	defer lifeline.Close()
	cmd.ExtraFiles = []*os.File{9: inherited}

	trigger := j.planKill(func(signal syscall.Signal) { _ = cmd.Process.Signal(signal) })
	j.model.watch(trigger)
	trigger.mu.Lock()
	j.must(cmd.Start())
	trigger.mu.Unlock()
	inherited.Close()
	trigger.tick()

	var sending sync.WaitGroup
	sent := !j.mail || j.letters >= 3*killsPerJob || j.kills == killsPerJob
	j.last = nil
	for lines := bufio.NewReader(stdout); ; trigger.tick() {
		line, err := lines.ReadString('\n')
		if err != nil {
			break
		}
		j.last = append(j.last, gjson.Parse(line))
		if !sent && j.model.wasAsked() {
			sent = true
			sending.Go(j.sendLetters)
		}
	}
	_ = cmd.Wait()
	sending.Wait()
	j.printed = append(j.printed, j.last...)

	j.must(lifeline.SetReadDeadline(time.Now().Add(time.Minute)))
	if _, err := io.ReadAll(lifeline); err != nil {
		j.t.Fatalf("a process outlived the run: %v", err)
	}
	j.checkFiles()
	if code = cmd.ProcessState.ExitCode(); code == 3 && strings.Contains(stderr.String(), "SIGTERM") {
		code = killed
	}
	return code, stderr.String()
}

// trigger counts signs of life: the start, requests, and lines of output.
type trigger struct {
	mu   sync.Mutex
	left int
	kill func()
}

// tick reports whether this sign is the one that the kill follows.
func (t *trigger) tick() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.left--; t.left == 0 {
		go t.kill()
	}
	return t.left == 0
}

func (j *chaosJob) planKill(send func(syscall.Signal)) *trigger {
	if j.kills == killsPerJob {
		return &trigger{}
	}
	signs, delay, signal := 1+j.random.IntN(12), j.shortWhile(), syscall.SIGKILL
	if j.name == "approvals" { // these runs are short
		signs = 1 + j.random.IntN(3)
	}
	if signs == 1 {
		delay *= 4
	}
	if j.random.IntN(8) == 0 {
		signal = syscall.SIGTERM
	}
	return &trigger{left: signs, kill: func() {
		time.Sleep(delay)
		send(signal)
	}}
}

// shortWhile is up to 8 ms, and mostly far less, as are the steps of a run.
func (j *chaosJob) shortWhile() time.Duration {
	return time.Duration(j.random.Int64N(int64(8*time.Millisecond) >> j.random.IntN(5)))
}

// sendLetters sends three messages. Each one's sender is killed too, and tries again.
func (j *chaosJob) sendLetters() {
	for range 3 {
		j.letters++
		args := []string{"job", letter(j.letters), "--id", letter(j.letters), fmt.Sprint("--now=", isUrgent(j.letters))}
		if first := j.w.Command("agent-send", args...); first.Start() == nil {
			time.Sleep(2 * j.shortWhile())
			_ = first.Process.Kill()
			_ = first.Wait()
		}
		if output, err := j.w.Command("agent-send", args...).CombinedOutput(); err != nil {
			j.t.Errorf("agent-send: %v: %s", err, output)
		}
	}
}

func letter(number int) string { return fmt.Sprintf("letter<%d>", number) }

func isUrgent(letter int) bool { return letter%3 == 0 }

func (j *chaosJob) itemLines() (lines []string) {
	for i := range j.items {
		lines = append(lines, fmt.Sprint(i))
	}
	return lines
}

func (j *chaosJob) must(err error) {
	j.t.Helper()
	if err != nil {
		j.t.Fatal(err)
	}
}
