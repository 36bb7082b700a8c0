package session

import (
	"cmp"
	"slices"

	"agentutils/lib/agent"
	"agentutils/lib/event"
)

// Terms returns what the run is held to: its options, and for one that had paused, what it had then.
func (s *Session) Terms() event.Terms {
	o := s.options
	return event.Terms{
		Check: s.redactor.clean(o.Check), Schema: o.Schema, TimeLimit: o.TimeLimit, MaxTurns: o.MaxTurns,
		MaxTokens: o.Budget.Tokens, MaxCostUSD: o.Budget.CostUSD, DailyCostUSD: o.Budget.DailyUSD,
		Sandbox: o.Sandbox, EnabledTools: o.EnabledTools, DisabledTools: o.DisabledTools,
	}
}

// keepPausedTerms makes a run that goes on from a pause the same run: it keeps each bound
// that the options do not replace. Grants such as auto-approve have to be given again.
func (s *Session) keepPausedTerms(log event.Log) error {
	kept, o := log.PausedTerms(), &s.options
	if kept == nil || !s.headless() || s.parent != nil { // an item has its batch's
		return nil
	}
	o.Check, o.Schema = cmp.Or(o.Check, kept.Check), cmp.Or(o.Schema, kept.Schema)
	o.TimeLimit, o.MaxTurns = cmp.Or(o.TimeLimit, kept.TimeLimit), cmp.Or(o.MaxTurns, kept.MaxTurns)
	o.Budget = agent.Budget{
		Tokens: cmp.Or(o.Budget.Tokens, kept.MaxTokens), CostUSD: cmp.Or(o.Budget.CostUSD, kept.MaxCostUSD), DailyUSD: cmp.Or(o.Budget.DailyUSD, kept.DailyCostUSD),
	}
	s.meter.Budget, o.Pause, o.Sandbox = o.Budget, !o.NoPause, o.Sandbox || kept.Sandbox
	return s.keepToolFilter(kept.EnabledTools, kept.DisabledTools)
}

// keepToolFilter adds the filter of an earlier run to that of the options.
func (s *Session) keepToolFilter(enabled, disabled []string) (err error) {
	o := &s.options
	if len(o.EnabledTools) == 0 {
		o.EnabledTools = enabled
	}
	o.DisabledTools = slices.Compact(slices.Sorted(slices.Values(slices.Concat(o.DisabledTools, disabled))))
	s.filter, err = newToolFilter(o.EnabledTools, o.DisabledTools)
	return err
}
