package llm

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"agentutils/lib/event"
)

// Request is one question to a model.
type Request struct {
	System    string
	Tools     []event.ToolSpec
	Messages  []*event.Message // they must not change once they have been sent
	ForceTool string           // the reply must call this tool
	MaxOutput int              // 0 takes the model's
	CacheKey  string           // the same for all requests of a conversation
}

// Client asks one model within one conversation, one request at a time.
type Client struct {
	model  Model
	wire   wire
	quirks quirks

	encodings map[*event.Message]*encoding
	callIDs   map[string]bool // all that the conversation has used
	opening   opening
	warned    bool // about a small window or allowance
}

// NewClient returns a client that encodes each message only once.
func NewClient(model Model) *Client {
	return &Client{
		model: model, wire: wireFor(model.service.API), quirks: quirksOf(model),
		encodings: map[*event.Message]*encoding{}, callIDs: map[string]bool{},
	}
}

// Stream sends a request and returns the whole reply, retrying what can recover.
// Meanwhile emit, which may be nil, gets deltas, retries and notices, one at a time.
// If ctx ends, Stream returns its cause and the text so far, if there is any.
func (c *Client) Stream(ctx context.Context, request Request, emit func(event.Event)) (*event.Message, error) {
	if emit == nil {
		emit = func(event.Event) {}
	}
	for retries, wanted := 0, request.MaxOutput; ; {
		body := c.encode(request)
		if err := c.checkWindow(body, emit); err != nil {
			return nil, err
		}
		if err := c.waitTurn(ctx, emit); err != nil {
			return nil, err
		}
		key, answer := c.model.Key(), &reply{emit: emit}
		failed := c.exchange(ctx, key, body, answer)
		switch {
		case failed == nil:
			c.quirks.replayRefused = false
			if request.MaxOutput != wanted {
				c.warn(emit, "the account's limits at %s leave room for a reply of only %d tokens", c.model.Provider, request.MaxOutput)
			}
			return c.finish(answer, request, body), nil
		case ctx.Err() != nil:
			return c.interrupted(answer, body), context.Cause(ctx)
		}
		failed.classify(body.hasImages)
		failed.message = redact(failed.message, append(secretHeaders(c.model.service.Provider), key)...)

		// These are answered by a different request, so there is nothing to wait for.
		if answer.isEmpty() && (failed.kind == badKey && c.model.service.renewKey(ctx, key) || c.lowerOutput(failed, &request) || c.adapt(failed, request, emit)) {
			continue
		}
		limit := c.retryLimit(failed)
		if retries >= limit {
			return nil, c.explain(failed, retries)
		}
		retries++
		delay := max(failed.retryAfter, backoff(retries))
		if failed.kind == rateLimited {
			c.model.service.gate.closeFor(delay)
		}
		emit(event.Event{Type: event.TypeRetry, Text: fmt.Sprintf("%s; retry %d of %d in %s", c.describe(failed), retries, limit, rounded(delay))})
		if err := sleep(ctx, delay); err != nil {
			return nil, err
		}
	}
}

const (
	defaultRetries   = 5
	rateLimitRetries = 10
	connectRetries   = 2 // an address where nothing has ever answered is most likely wrong

	longestBackoff    = 30 * time.Second
	longestRetryAfter = 10 * time.Minute
)

// firstBackoff is a variable so that tests need not wait.
var firstBackoff = 500 * time.Millisecond

func (c *Client) retryLimit(failed *failure) int {
	s := c.model.service
	switch {
	case !failed.kind.recovers() || failed.retryAfter > longestRetryAfter:
		return 0
	case s.MaxRetries != nil:
		return *s.MaxRetries
	case failed.kind == rateLimited:
		return rateLimitRetries
	case failed.kind == unreachable && !s.answered.Load():
		return connectRetries
	}
	return defaultRetries
}

// backoff doubles with each retry. Its jitter keeps parallel runs from returning together.
func backoff(retry int) time.Duration {
	delay := min(firstBackoff<<min(retry-1, 16), longestBackoff)
	return delay - rand.N(delay/4)
}

// smallWindow is too little for a system prompt, tools and a few files.
const smallWindow = 8192

// checkWindow stands in for Ollama, which drops the oldest messages rather than refuse a long request.
func (c *Client) checkWindow(body requestBody, emit func(event.Event)) error {
	window := c.model.ContextWindow
	if c.model.Provider != ollama || window == 0 {
		return nil
	}
	if body.tokens > window {
		return c.explain(&failure{kind: overflow, message: fmt.Sprintf("about %d tokens, and the window is %d", body.tokens, window)}, 0)
	}
	if window < smallWindow {
		c.warn(emit, "ollama gives %s a window of only %d tokens; %s", c.model.Name, window, ollamaWindowHint)
	}
	return nil
}

// warn speaks only once in a conversation.
func (c *Client) warn(emit func(event.Event), format string, args ...any) {
	if !c.warned {
		c.warned = true
		emit(event.Notice(fmt.Sprintf(format, args...)))
	}
}

// A gate holds back every client of a service while one of them is rate limited.
type gate struct {
	mu    sync.Mutex
	opens time.Time
}

func (g *gate) closeFor(delay time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if opens := time.Now().Add(delay); opens.After(g.opens) {
		g.opens = opens
	}
}

func (g *gate) remaining() time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	return time.Until(g.opens)
}

func (c *Client) waitTurn(ctx context.Context, emit func(event.Event)) error {
	for ctx.Err() == nil {
		delay := c.model.service.gate.remaining()
		if delay <= 0 {
			return nil
		}
		if delay >= time.Second {
			emit(event.Notice(fmt.Sprintf("%s is limiting requests; waiting %s", c.model.Provider, rounded(delay))))
		}
		_ = sleep(ctx, delay+rand.N(delay/10+1)) // the loop checks ctx
	}
	return context.Cause(ctx)
}

func sleep(ctx context.Context, delay time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(delay):
		return nil
	}
}

func rounded(d time.Duration) time.Duration {
	if d < time.Second {
		return d.Round(10 * time.Millisecond)
	}
	return d.Round(time.Second)
}
