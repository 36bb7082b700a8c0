package agent

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/llm"
	"agentutils/lib/plaintext"
)

// Budget caps what a run and all that it starts may use. Zero means no cap.
type Budget struct {
	Tokens  int
	CostUSD float64
	// DailyUSD caps a named job's day, of which earlier runs have spent SpentToday.
	DailyUSD, SpentToday float64
}

// Meter counts tokens and dollars, for itself and for the meters above it. It is safe for concurrent use.
type Meter struct {
	Budget Budget // of the top meter; those below share it
	// Record, if set, is told of side requests, which leave no message in the log.
	Record func(model string, usage event.Usage, cost *float64) error
	parent *Meter

	mu       sync.Mutex
	usage    event.Usage
	cost     float64
	unpriced bool

	// Only the top meter, which has the budget, uses these.
	underWay     map[*claim]bool
	longestReply int           // in tokens
	settled      chan struct{} // closed when a request ends, if any waits for that
}

// claim is what a request under way is expected to use.
type claim struct {
	tokens int
	cost   float64
}

// firstReplyTokens is the length expected of a reply until there has been one.
const firstReplyTokens = 4096

// Sub returns a meter for a part of m's work.
func (m *Meter) Sub() *Meter { return &Meter{parent: m, Record: m.Record} }

func (m *Meter) top() *Meter {
	for m.parent != nil {
		m = m.parent
	}
	return m
}

// add counts one request. A nil cost is an unknown one.
func (m *Meter) add(usage event.Usage, cost *float64) {
	for ; m != nil; m = m.parent {
		m.mu.Lock()
		m.usage, m.unpriced = m.usage.Plus(usage), m.unpriced || cost == nil
		if cost != nil {
			m.cost += *cost
		}
		m.mu.Unlock()
	}
}

// Total returns what has been counted. The cost is nil if any of it is unknown.
func (m *Meter) Total() (event.Usage, *float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.unpriced {
		return m.usage, nil
	}
	return m.usage, new(m.cost)
}

// Check refuses a request of at least that many input tokens if it would pass a cap.
func (m *Meter) Check(model llm.Model, tokens int) error {
	m = m.top()
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.Budget.check(model, tokens, m.usage.Total(), m.cost)
}

func (b Budget) check(model llm.Model, tokens, used int, spent float64) error {
	least := model.Cost(event.Usage{Input: tokens, CacheRead: tokens})
	switch {
	case b.Tokens > 0 && used+tokens >= b.Tokens:
		return Stop("max_tokens", fault.New(fault.Stopped, "stopped at the limit of %d tokens, with %d used", b.Tokens, used).
			Hint("raise --max-tokens, or go on with --continue"))
	case b.CostUSD == 0 && b.DailyUSD == 0:
	case least == nil:
		return fault.New(fault.Usage, "a cost cap needs the price of %s, which is unknown", model.Ref).
			Hint("give it an alias under [models] with input_price and output_price, or use --max-tokens")
	case b.CostUSD > 0 && spent+*least >= b.CostUSD:
		return Stop("max_cost", fault.New(fault.Stopped, "stopped at the limit of %s, with %s spent", plaintext.Dollars(b.CostUSD), plaintext.Dollars(spent)).
			Hint("raise --max-cost, or go on with --continue"))
	case b.DailyUSD > 0 && b.SpentToday+spent+*least >= b.DailyUSD:
		return Stop("daily_cost", fault.New(fault.Stopped, "stopped at the daily limit of %s, with %s spent today", plaintext.Dollars(b.DailyUSD), plaintext.Dollars(b.SpentToday+spent)).
			Hint("raise --daily-cost, or run it again tomorrow"))
	}
	return nil
}

// stream makes a request within the budget, and counts it.
func (m *Meter) stream(ctx context.Context, model *Model, request llm.Request, emit func(event.Event)) (reply *event.Message, err error) {
	if top := m.top(); top.Budget != (Budget{}) {
		held, err := top.admit(ctx, model.Model, request)
		if err != nil {
			return nil, err
		}
		defer func() { top.release(held, reply) }()
	}
	reply, err = model.client.Stream(ctx, request, emit)
	if reply != nil && reply.Usage != nil {
		m.add(*reply.Usage, model.Cost(*reply.Usage))
	}
	return reply, err
}

// admit holds a request back while those under way may use up the budget, so that
// parallel conversations pass a cap by no more than one would. Only real spending refuses it.
func (m *Meter) admit(ctx context.Context, model llm.Model, request llm.Request) (*claim, error) {
	counted, since := lastCount(request.Messages)
	input := cmp.Or(counted, TextTokens(request.System)+ToolTokens(request.Tools)) + MessageTokens(since...)
	for ctx.Err() == nil {
		held, settled, err := m.tryAdmit(model, counted, input)
		if settled == nil {
			return held, err
		}
		select {
		case <-settled:
		case <-ctx.Done():
		}
	}
	return nil, context.Cause(ctx)
}

// tryAdmit returns a claim, or when to try again, or a refusal.
func (m *Meter) tryAdmit(model llm.Model, counted, input int) (*claim, <-chan struct{}, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	used, spent := m.usage.Total(), m.cost
	if err := m.Budget.check(model, counted, used, spent); err != nil {
		return nil, nil, err
	}
	for other := range m.underWay {
		used, spent = used+other.tokens, spent+other.cost
	}
	if m.Budget.check(model, counted, used, spent) != nil {
		if m.settled == nil {
			m.settled = make(chan struct{})
		}
		return nil, m.settled, nil
	}
	expected := event.Usage{Input: input, Output: cmp.Or(m.longestReply, firstReplyTokens)}
	held := &claim{tokens: expected.Total()}
	if cost := model.Cost(expected); cost != nil {
		held.cost = *cost
	}
	if m.underWay == nil {
		m.underWay = map[*claim]bool{}
	}
	m.underWay[held] = true
	return held, nil, nil
}

func (m *Meter) release(held *claim, reply *event.Message) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.underWay, held)
	if reply != nil && reply.Usage != nil {
		m.longestReply = max(m.longestReply, reply.Usage.Output)
	}
	if m.settled != nil {
		close(m.settled)
		m.settled = nil
	}
}

var errRefused = errors.New("the model refused the request")

// Ask makes a side request, outside any conversation but within the budget. A refusal is an error.
func (m *Meter) Ask(ctx context.Context, model llm.Model, system string, question *event.Message, emit func(event.Event)) (string, error) {
	reply, err := m.stream(ctx, NewModel(model, ""), llm.Request{System: system, Messages: []*event.Message{question}}, func(e event.Event) {
		if e.Type == event.TypeRetry || e.Type == event.TypeNotice {
			emit(event.Notice(e.Text))
		}
	})
	if err != nil {
		return "", err
	}
	if reply.Usage != nil && m.Record != nil {
		err = m.Record(model.Ref, *reply.Usage, model.Cost(*reply.Usage))
	}
	if reply.Stop == event.StopRefusal {
		return "", cmp.Or(err, errRefused)
	}
	return reply.Content, err
}
