package agent

import (
	"context"
	"sync"

	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/llm"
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
	Budget Budget
	// Record, if set, is told of side requests, which leave no message in the log.
	Record func(model string, usage event.Usage, cost *float64) error
	parent *Meter

	mu       sync.Mutex
	usage    event.Usage
	cost     float64
	unpriced bool
}

// Sub returns a meter for a part of m's work.
func (m *Meter) Sub() *Meter { return &Meter{parent: m, Record: m.Record} }

// Add counts one request. A nil cost is an unknown one.
func (m *Meter) Add(usage event.Usage, cost *float64) {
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
	least := model.Cost(event.Usage{Input: tokens, CacheRead: tokens})
	for ; m != nil; m = m.parent {
		m.mu.Lock()
		used, spent, budget := m.usage.Total(), m.cost, m.Budget
		m.mu.Unlock()
		switch {
		case budget.Tokens > 0 && used+tokens >= budget.Tokens:
			return Stop("max_tokens", fault.New(fault.Stopped, "stopped at the limit of %d tokens, with %d used", budget.Tokens, used).
				Hint("raise --max-tokens, or go on with --continue"))
		case budget.CostUSD == 0 && budget.DailyUSD == 0:
		case least == nil:
			return fault.New(fault.Usage, "a cost cap needs the price of %s, which is unknown", model.Ref).
				Hint("give it an alias under [models] with input_price and output_price, or use --max-tokens")
		case budget.CostUSD > 0 && spent+*least >= budget.CostUSD:
			return Stop("max_cost", fault.New(fault.Stopped, "stopped at the limit of $%g, with $%.4f spent", budget.CostUSD, spent).
				Hint("raise --max-cost, or go on with --continue"))
		case budget.DailyUSD > 0 && budget.SpentToday+spent+*least >= budget.DailyUSD:
			return Stop("daily_cost", fault.New(fault.Stopped, "stopped at the daily limit of $%g, with $%.4f spent today", budget.DailyUSD, budget.SpentToday+spent).
				Hint("raise --daily-cost, or run it again tomorrow"))
		}
	}
	return nil
}

// Ask makes a side request, outside any conversation but within the budget.
func (m *Meter) Ask(ctx context.Context, model llm.Model, system string, question *event.Message, emit func(event.Event)) (string, error) {
	if err := m.Check(model, 0); err != nil {
		return "", err
	}
	reply, err := llm.NewClient(model).Stream(ctx, llm.Request{System: system, Messages: []*event.Message{question}}, func(e event.Event) {
		if e.Type == event.TypeRetry || e.Type == event.TypeNotice {
			emit(event.Notice(e.Text))
		}
	})
	if err != nil {
		return "", err
	}
	if reply.Usage != nil {
		cost := model.Cost(*reply.Usage)
		m.Add(*reply.Usage, cost)
		if m.Record != nil {
			err = m.Record(model.Ref, *reply.Usage, cost)
		}
	}
	return reply.Content, err
}
