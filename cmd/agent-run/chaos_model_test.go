package main_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"agentutils/lib/event"
	"agentutils/lib/llmtest"
)

// callKind makes a step's call. Its mark is unique, and is in its arguments and in whatever it leaves behind.
type callKind func(mark string) llmtest.Reply

// markPattern finds a mark, and in it the job's name and the number of the step.
var markPattern = regexp.MustCompile(`mark-(\w+)-(\d+)-\d+-`)

const (
	editedFile = "edited.txt"
	editedEnd  = "the end\n"
	ledgerFile = "ledger.txt"
	pidsFile   = "pids.txt"
)

var editedStart = strings.Repeat("a line that no edit touches\n", 2000)

func editFile(mark string) llmtest.Reply {
	return llmtest.Use("edit", fmt.Sprintf(`{"path":%q,"old_string":%q,"new_string":%q}`, editedFile, editedEnd, mark+"\n"+editedEnd))
}

func writtenContent(mark string) string { return strings.Repeat(mark+"\n", 200) }

func writeFile(mark string) llmtest.Reply {
	return llmtest.Use("write", fmt.Sprintf(`{"path":%q,"content":%q}`, mark, writtenContent(mark)))
}

func runCommand(mark string) llmtest.Reply {
	return llmtest.Bash(fmt.Sprintf("echo %s >> %s", mark, ledgerFile))
}

func leaveChild(mark string) llmtest.Reply {
	return llmtest.Bash(fmt.Sprintf("nohup sleep 600 >/dev/null 2>&1 & echo $! >> %s; echo %s >> %s", pidsFile, mark, ledgerFile))
}

// fillContext has long output, which can be trimmed, and long text, which takes a summary.
func fillContext(mark string) llmtest.Reply {
	reply := llmtest.Bash(fmt.Sprintf("echo %s >> %s; printf '%%02000d'", mark, ledgerFile))
	reply.Text = strings.Repeat(strings.Repeat("long", 25)+" ", 40)
	return reply
}

func startTask(mark string) llmtest.Reply { return task(mark, false) }

func startBackgroundTask(mark string) llmtest.Reply { return task(mark, true) }

func task(mark string, background bool) llmtest.Reply {
	return llmtest.Use("task", fmt.Sprintf(`{"prompt":"job:sub%s %s","background":%t}`, strings.ReplaceAll(mark, "-", "_"), mark, background))
}

// chaosModel takes the step after the last one that a request shows it, as a
// real model would. So a step that is lost is asked for again, and that is noticed.
type chaosModel struct {
	t        *testing.T
	scenario scenario
	seed     uint64

	mu       sync.Mutex
	trigger  *trigger
	requests int
	shown    map[string]int // the last step of each job that any request has had
}

func (m *chaosModel) watch(t *trigger) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.trigger = t
}

func (m *chaosModel) wasAsked() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.requests > 0
}

var jobPattern = regexp.MustCompile(`job:(\w+)`)

func (m *chaosModel) answer(r llmtest.Request) llmtest.Reply {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !gjson.Valid(r.Body) { // its sender died half-way
		return llmtest.Reply{Cut: true}
	}
	m.requests++
	reply := m.next(r)
	reply.Usage = event.Usage{Input: len(r.Body) / 4, Output: 10}
	if m.trigger.tick() && m.requests%2 == 0 { // let the kill fall in the middle of the stream
		hold := make(chan struct{})
		time.AfterFunc(20*time.Millisecond, func() { close(hold) })
		reply.Hold = hold
	}
	return reply
}

func (m *chaosModel) next(r llmtest.Request) llmtest.Reply {
	if len(r.Tools()) == 0 {
		return llmtest.Say("So far: " + strings.Join(markPattern.FindAllString(r.Body, -1), " "))
	}
	m.checkPairs(r)
	name := jobPattern.FindStringSubmatch(r.Get("messages").Raw)
	if name == nil {
		m.t.Errorf("a request has lost its prompt: %.2000s", r.Get("messages").Raw)
		return llmtest.Say("lost")
	}
	job, step := name[1], 0
	for _, mark := range markPattern.FindAllStringSubmatch(r.Body, -1) {
		if number, _ := strconv.Atoi(mark[2]); mark[1] == job {
			step = max(step, number)
		}
	}
	if step < m.shown[job] && m.scenario.items == 0 { // an unfinished item starts afresh
		m.t.Errorf("%s is back at step %d after step %d", job, step, m.shown[job])
	}
	m.shown[job] = step

	calls, steps := m.scenario.calls, m.scenario.steps
	if strings.HasPrefix(job, "sub") {
		calls, steps = []callKind{runCommand, editFile, writeFile}, 2
	}
	if step == steps {
		return llmtest.Say("finished " + job)
	}
	kind := calls[rand.New(rand.NewPCG(m.seed, uint64(step))).IntN(len(calls))]
	reply := kind(fmt.Sprintf("mark-%s-%d-%d-", job, step+1, m.requests))
	reply.Text += "Now I take the next step."
	return reply
}

// checkPairs holds a request to the providers' rule: each call is followed at once by its one result.
func (m *chaosModel) checkPairs(r llmtest.Request) {
	var open []string
	valid := true
	for _, message := range r.Get("messages").Array() {
		if message.Get("role").Str == "tool" {
			i := slices.Index(open, message.Get("tool_call_id").Str)
			if valid = valid && i >= 0; valid {
				open = slices.Delete(open, i, i+1)
			}
			continue
		}
		valid = valid && len(open) == 0
		for _, id := range message.Get("tool_calls.#.id").Array() {
			open = append(open, id.Str)
		}
	}
	if !valid || len(open) > 0 {
		m.t.Errorf("calls and results do not pair up: %s", r.Get("messages.#.role"))
	}
}
