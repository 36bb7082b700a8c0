package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"time"

	"agentutils/lib/llmtest"
)

const (
	tagPrefix   = "bench-task-"
	tagLength   = len(tagPrefix) + 8
	shortAnswer = "The work is complete."
)

// step is one tool call of the model, and what its result must hold.
type step struct {
	command string       // for the agent's own shell tool, or else
	call    llmtest.Call // this very call
	want    []string
}

// conversation is a script, and what the server saw while an agent followed it.
type conversation struct {
	prompt       string
	steps        []step
	answer       string
	beforeAnswer func() // may be nil

	mu           sync.Mutex
	requests     int
	firstBytes   int
	prefixBreaks int
	gaps         []float64 // milliseconds from each reply to the next request
	whole        bool      // the agent did not ask for a stream
	replied      time.Time
	previous     []string
	problem      error
}

// model is the scripted server. A request belongs to the conversation whose tag it holds.
// Any other, such as one for a title, gets a short answer.
type model struct {
	*httptest.Server
	conversations sync.Map
}

func newModel() *model {
	m := &model{}
	handler := llmtest.Handler(m.reply)
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler.ServeHTTP(eventWriter{w}, r)
	}))
	return m
}

// eventWriter sends each event at once, as a provider does.
type eventWriter struct{ http.ResponseWriter }

func (w eventWriter) Write(data []byte) (int, error) {
	n, err := w.ResponseWriter.Write(data)
	if bytes.HasSuffix(data, []byte("\n\n")) {
		w.ResponseWriter.(http.Flusher).Flush()
	}
	return n, err
}

// open gives c its prompt, and serves it until forget is called.
func (m *model) open(c *conversation) (forget func()) {
	tag := (tagPrefix + rand.Text())[:tagLength]
	c.prompt = "Please work on " + tag
	m.conversations.Store(tag, c)
	return func() { m.conversations.Delete(tag) }
}

func (m *model) reply(r llmtest.Request) llmtest.Reply {
	arrived, reply := time.Now(), llmtest.Say(shortAnswer)
	if at := strings.Index(r.Body, tagPrefix); at >= 0 {
		found, known := m.conversations.Load(r.Body[at:min(at+tagLength, len(r.Body))])
		if shell, offered := findShellTool(r); known && offered {
			return found.(*conversation).advance(r, shell, arrived)
		}
	}
	return asRequested(r, reply)
}

// advance checks a request and makes the next move. None of that is on the agent's clock.
func (c *conversation) advance(r llmtest.Request, shell shellTool, arrived time.Time) llmtest.Reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer func() { c.replied = time.Now() }()
	c.inspect(r, arrived)
	if len(r.Body) > 100<<10 {
		runtime.GC() // or collecting a long request would compete with the agent's next step
	}
	c.requests++
	if c.requests > len(c.steps) {
		if c.beforeAnswer != nil {
			c.beforeAnswer()
		}
		return asRequested(r, llmtest.Say(c.answer))
	}
	next := c.steps[c.requests-1]
	if next.command != "" {
		next.call = shell.call(next.command)
	}
	return asRequested(r, llmtest.Reply{Calls: []llmtest.Call{next.call}})
}

func (c *conversation) inspect(r llmtest.Request, arrived time.Time) {
	current := cacheableParts(r)
	defer func() { c.previous = current }()
	if c.requests == 0 {
		c.firstBytes, c.whole = len(r.Body), !r.Get("stream").Bool()
		return
	}
	c.gaps = append(c.gaps, milliseconds(arrived.Sub(c.replied)))
	if !extends(current, c.previous) {
		c.prefixBreaks++
	}
	if c.requests > len(c.steps) || c.problem != nil {
		return
	}
	result := lastResult(r)
	for _, want := range c.steps[c.requests-1].want {
		if !strings.Contains(result, want) {
			c.problem = fmt.Errorf("the result of step %d lacks %q: %s", c.requests, want, excerpt(result))
		}
	}
}

// verdict says why a run that printed stdout did not do the work, or returns nil.
func (c *conversation) verdict(stdout string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.problem != nil:
		return c.problem
	case c.requests != len(c.steps)+1:
		return fmt.Errorf("%d requests instead of %d", c.requests, len(c.steps)+1)
	case !strings.Contains(stdout, c.answer):
		return fmt.Errorf("the whole answer is not on stdout: %q", excerpt(stdout))
	}
	return nil
}
