package main_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"agentutils/lib/event"
	"agentutils/lib/llmtest"
)

// smallModel counts tokens and refuses what does not fit, as a real server does.
type smallModel struct {
	window int
	script []llmtest.Reply

	mu                    sync.Mutex
	overflows, summarised int
}

func (m *smallModel) resize(window int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.window = window
}

func (m *smallModel) counts() (overflows, summarised int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.overflows, m.summarised
}

func (m *smallModel) answer(r llmtest.Request) llmtest.Reply {
	m.mu.Lock()
	defer m.mu.Unlock()
	tokens := len(r.Body) / 4
	reply := llmtest.Say("finished")
	switch {
	case tokens > m.window:
		m.overflows++
		return llmtest.Reply{Status: 400, Body: `{"error":{"message":"request exceeds the available context size"}}`}
	case len(r.Tools()) == 0:
		m.summarised++
		reply = llmtest.Say("SUMMARY of the work")
	case len(m.script) > 0:
		reply, m.script = m.script[0], m.script[1:]
	}
	reply.Usage = event.Usage{Input: tokens, Output: 10}
	return reply
}

func windowConfig(tokens int) string {
	return fmt.Sprintf("[models.m]\nprovider = 'openai'\nname = 'test-model'\ncontext_window = %d\n", tokens)
}

func printing(step, bytes int) llmtest.Reply {
	return llmtest.Bash(fmt.Sprintf("echo step-%d; yes 'some output' | head -c %d; true", step, bytes))
}

func TestOldToolOutputIsTrimmedFirst(t *testing.T) {
	small := &smallModel{window: 16000}
	for step := range 20 {
		small.script = append(small.script, printing(step, 5000))
	}
	w, model := responsive(t, small.answer)
	w.Config(windowConfig(small.window))
	w.Run("agent-run", "go", "--yolo", "--model", "m", "--session", "s").Exits(0).Says("trimming")
	overflows, summaries := small.counts()
	equal(t, "overflows", overflows, 0)
	equal(t, "summaries", summaries, 0)
	contains(t, lastRequest(t, model).Body, "Old output removed")
	contains(t, lastRequest(t, model).Last(), "step-19")
	w.Run("agent-session", "export", "s").Exits(0).Prints("step-0\nsome output")
}

func TestRequestInstructionsAndTodosSurviveASummary(t *testing.T) {
	small := &smallModel{window: 8000, script: []llmtest.Reply{
		llmtest.Use("read", `{"path":"sub/file"}`),
		llmtest.Use("todo", `{"items":[{"text":"mend the hinge","status":"pending"}]}`),
	}}
	for step := range 30 {
		reply := printing(step, 300)
		reply.Text = strings.Repeat("thinking aloud ", 120)
		small.script = append(small.script, reply)
	}
	w, model := responsive(t, small.answer)
	w.Config(windowConfig(small.window))
	w.Write("AGENTS.md", "Top rule.")
	w.Write("sub/AGENTS.md", "Deep rule.")
	w.Write("sub/file", "x")
	w.Run("agent-run", "my exact request", "--yolo", "--trust", "--model", "m").Exits(0)
	overflows, summaries := small.counts()
	equal(t, "overflows", overflows, 0)
	if summaries < 2 || summaries > 10 {
		t.Errorf("%d summaries in 32 steps", summaries)
	}
	for _, request := range model.Requests() { // those for a summary too
		contains(t, request.Body, "my exact request")
	}
	before := lastRequest(t, model)
	contains(t, before.Body, "my exact request", "Top rule.", "Deep rule.", "mend the hinge", "SUMMARY")

	small.resize(100000)
	w.Config(windowConfig(small.window))
	w.Run("agent-run", "-c", "more", "--yolo", "--trust").Exits(0)
	contains(t, lastRequest(t, model).Get("messages").Raw, strings.TrimSuffix(before.Get("messages").Raw, "]"))
}

// Whatever the sizes, and whether or not the window is known, the run gets to its end.
func TestCompactionNeverLoops(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			small := &smallModel{window: 4000 + random.IntN(8000)}
			const steps = 15
			for step := range steps {
				reply := printing(step, 1<<random.IntN(21))
				reply.Text = strings.Repeat("word ", 1<<random.IntN(13))
				small.script = append(small.script, reply)
			}
			w, model := responsive(t, small.answer)
			w.Config(windowConfig(small.window * int(seed%2)))
			w.Run("agent-run", "the request", "--yolo", "--model", "m").Exits(0).Prints("finished")
			contains(t, lastRequest(t, model).Body, "the request")
			if n := len(model.Requests()); n > 4*steps {
				t.Errorf("%d requests for %d steps", n, steps)
			}
		})
	}
}

func TestAPromptThatCannotFitStopsAndPoisonsNothing(t *testing.T) {
	small := &smallModel{window: 8000}
	w, model := responsive(t, small.answer)
	w.Pipe(strings.Repeat("far too much ", 20000), "agent-run").Exits(3).Says("does not fit")
	equal(t, "requests", len(model.Requests()), 1)
	w.Run("agent-run", "-c", "something short").Exits(0)
}

func TestAnUnseenResultIsNotDroppedWhenInstructionsFollowIt(t *testing.T) {
	small := &smallModel{window: 8000, script: []llmtest.Reply{llmtest.Use("read", `{"path":"sub/file"}`)}}
	w, model := responsive(t, small.answer)
	w.Config(windowConfig(small.window))
	w.Write("sub/AGENTS.md", "Deep rule.")
	w.Write("sub/file", "the first line\n"+strings.Repeat("a line of no great interest\n", 1000))
	w.Run("agent-run", "go", "--yolo", "--trust", "--model", "m").Exits(0)
	contains(t, lastRequest(t, model).Body, "the first line", "Deep rule.")
}

func TestALargeRequestLeavesRoomForResults(t *testing.T) {
	for _, known := range []int{0, 16000} {
		t.Run(fmt.Sprint(known), func(t *testing.T) {
			small := &smallModel{window: 16000}
			for step := range 6 {
				small.script = append(small.script, printing(step, 30000))
			}
			w, model := responsive(t, small.answer)
			w.Config(windowConfig(known))
			request := strings.TrimSpace(strings.Repeat("long ", 9200))
			w.Run("agent-run", request, "--yolo", "--model", "m").Exits(0).Prints("finished")
			contains(t, lastRequest(t, model).Body, request)
			contains(t, lastRequest(t, model).Last(), "step-5")
			if _, summaries := small.counts(); summaries > 1 {
				t.Errorf("%d summaries in 6 steps", summaries)
			}
		})
	}
}

func TestTrimmingSparesWhatCannotBeHadAgain(t *testing.T) {
	report, skill := strings.Repeat("a finding ", 50)+"and no more", strings.Repeat("a rule ", 50)+"and no more"
	small := &smallModel{window: 16000, script: []llmtest.Reply{
		llmtest.Use("skill", `{"name":"deploy"}`), llmtest.Use("task", `{"prompt":"look"}`), llmtest.Say(report),
	}}
	for step := range 12 {
		small.script = append(small.script, printing(step, 5000))
	}
	w, model := responsive(t, small.answer)
	w.Config(windowConfig(small.window))
	w.Write(".agents/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Deploys\n---\n"+skill)
	w.Run("agent-run", "go", "--yolo", "--trust", "--model", "m").Exits(0).Says("trimming")
	contains(t, lastRequest(t, model).Body, "Old output removed", report, skill)
}

// talkative is a script whose own words fill the window, so that only a summary helps.
func talkative(steps, words int) (script []llmtest.Reply) {
	for range steps {
		reply := llmtest.Use("glob", `{"pattern":"*"}`)
		reply.Text = strings.Repeat("thinking-aloud-at-some-length-before-the-next-call ", words)
		script = append(script, reply)
	}
	return script
}

func TestALongSessionGoesOnWithASmallModelOfUnknownWindow(t *testing.T) {
	outputs := make([]llmtest.Reply, 60)
	for step := range outputs {
		outputs[step] = printing(step, 25000)
		outputs[step].Text = strings.Repeat("remark ", 300)
	}
	for name, script := range map[string][]llmtest.Reply{"talk": talkative(40, 800), "output": outputs} {
		t.Run(name, func(t *testing.T) {
			small := &smallModel{window: 1 << 30, script: script}
			w, model := responsive(t, small.answer)
			w.Run("agent-run", "go", "--yolo").Exits(0)
			small.resize(4000)
			w.Run("agent-run", "-c", "more", "--yolo").Exits(0).Prints("finished")
			equal(t, "the last message", lastRequest(t, model).Last(), "more")
		})
	}
}

func TestARefusalIsNoSummary(t *testing.T) {
	small := &smallModel{window: 8000, script: talkative(20, 40)}
	w, model := responsive(t, func(r llmtest.Request) llmtest.Reply {
		if len(r.Tools()) == 0 {
			return llmtest.Reply{Text: "I cannot help", Stop: event.StopRefusal}
		}
		return small.answer(r)
	})
	w.Config(windowConfig(small.window))
	w.Run("agent-run", "go", "--yolo", "--model", "m").Exits(0).Says("no summary")
	contains(t, lastRequest(t, model).Body, "[call of glob]")
	equal(t, "the refusal is sent", strings.Contains(lastRequest(t, model).Body, "I cannot help"), false)
}
