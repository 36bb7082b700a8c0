package session

import (
	"slices"
	"time"

	"agentutils/lib/agent"
	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/host"
	"agentutils/lib/plaintext"
	"agentutils/lib/store"
)

// budgets are the caps that this process was started under, and then its own.
func (s *Session) budgets() []host.Budget {
	top := s.top()
	budgets, own := slices.Clone(top.live.inherited.Budgets), top.options.Budget
	if own.Tokens > 0 || own.CostUSD > 0 {
		budgets = append(budgets, host.Budget{Session: top.ID(), Since: top.live.started, Tokens: own.Tokens, CostUSD: own.CostUSD})
	}
	if own.DailyUSD > 0 {
		budgets = append(budgets, host.Budget{Session: top.ID(), Since: midnight(), CostUSD: own.DailyUSD})
	}
	return budgets
}

// inheritLimits binds a folder's configuration to the limits that this process was started under.
func (s *Session) inheritLimits(cfg *config.Config) (err error) {
	l := &s.top().live
	if l.started == 0 {
		l.started = time.Now().UnixMilli()
		l.inherited, err = host.InheritedLimits()
	}
	if len(l.inherited.Rules) > 0 {
		cfg.Tools = cfg.RulesWith(l.inherited.Rules)
	}
	return err
}

func midnight() int64 {
	year, month, day := time.Now().Date()
	return time.Date(year, month, day, 0, 0, 0, 0, time.Local).UnixMilli()
}

func (s *Session) limits() host.Limits {
	rules := s.Config().RulesWith(s.read(&s.agent).Tools)
	return host.Limits{Budgets: s.budgets(), Rules: host.Restrictions(rules)}
}

// liveEnv lets commands find ours, and passes the limits on to the sessions that they open.
func (s *Session) liveEnv() []string { return append(host.PathEnv(), s.limits().Env()...) }

// overInheritedBudget checks the caps that are shared with other processes, which the meter cannot see.
func (s *Session) overInheritedBudget() error {
	top, model := s.top(), s.read(&s.model)
	budgets := top.live.inherited.Budgets
	if top.live.hasChildren.Load() {
		budgets = s.budgets()
	}
	for _, b := range budgets {
		used, spent, err := s.store.Spent(b.Session, b.Since)
		owner := "session " + store.ShortID(b.Session) + " and those it started"
		const hint = "resume this session from your own shell to go on without that limit"
		switch {
		case err != nil:
			return err
		case b.Tokens > 0 && used.Total() >= b.Tokens:
			return agent.Stop("max_tokens", fault.New(fault.Stopped, "%s have used %d tokens, of a limit of %d", owner, used.Total(), b.Tokens).Hint(hint))
		case b.CostUSD > 0 && model.Cost(event.Usage{}) == nil:
			return fault.New(fault.Usage, "%s share a cost cap, and the price of %s is unknown", owner, model.Ref).Hint("use a model that has a price")
		case b.CostUSD > 0 && spent >= b.CostUSD:
			return agent.Stop("max_cost", fault.New(fault.Stopped, "%s have spent %s, of a limit of %s", owner, plaintext.Dollars(spent), plaintext.Dollars(b.CostUSD)).Hint(hint))
		}
	}
	return nil
}
