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
	equal(t, "overflows", small.overflows, 0)
	equal(t, "summaries", small.summarised, 0)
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
	equal(t, "overflows", small.overflows, 0)
	if small.summarised < 2 || small.summarised > 10 {
		t.Errorf("%d summaries in 32 steps", small.summarised)
	}
	for _, request := range model.Requests() { // those for a summary too
		contains(t, request.Body, "my exact request")
	}
	before := lastRequest(t, model)
	contains(t, before.Body, "my exact request", "Top rule.", "Deep rule.", "mend the hinge", "SUMMARY")

	small.window = 100000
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
