package host

import (
	"encoding/json"
	"os"
	"slices"

	"agentutils/lib/config"
	"agentutils/lib/fault"
)

// Terms are what a session of ours runs under, and passes on to those that it starts.
type Terms struct {
	Agent, Model                string
	AutoApprove, Sandbox, Trust bool
	EnabledTools, DisabledTools []string
	Limits                      Limits
}

// flags returns the terms, but for the Limits, as flags of agent-run and agent-chat.
func (t Terms) flags() (flags []string) {
	add := func(applies bool, flag string) {
		if applies {
			flags = append(flags, flag)
		}
	}
	add(t.Agent != "", "--agent="+t.Agent)
	add(t.Model != "", "--model="+t.Model)
	add(t.AutoApprove, "--auto-approve")
	add(t.Sandbox, "--sandbox")
	add(t.Trust, "--trust")
	for _, pattern := range t.EnabledTools {
		add(true, "--enabled-tools="+pattern)
	}
	for _, pattern := range t.DisabledTools {
		add(true, "--disabled-tools="+pattern)
	}
	return flags
}

// Limits are the terms that go through the environment. They can only take away.
type Limits struct {
	Budgets []Budget `json:",omitempty"`
	// Rules bind a session even in a folder whose configuration lacks them.
	Rules config.Rules `json:",omitempty"`
}

// Budget caps what a session and all below it use after a time. Zero means no cap.
type Budget struct {
	Session string
	Since   int64
	Tokens  int
	CostUSD float64
}

const limitsVariable = "AGENT_LIMITS"

// InheritedLimits returns the limits that this process was started under.
func InheritedLimits() (limits Limits, err error) {
	if value := os.Getenv(limitsVariable); value != "" && json.Unmarshal([]byte(value), &limits) != nil {
		return limits, fault.New(fault.Usage, "%s does not hold limits", limitsVariable).Hint("unset it; sessions set it for those they start")
	}
	limits.Rules = Restrictions(limits.Rules)
	return limits, nil
}

// Env returns the variable that passes the limits on, if there are any.
func (l Limits) Env() []string {
	if len(l.Budgets)+len(l.Rules) == 0 {
		return nil
	}
	encoded, _ := json.Marshal(l) // its numbers are finite
	return []string{limitsVariable + "=" + string(encoded)}
}

// Restrictions returns the part of rules that forbids or asks.
func Restrictions(rules config.Rules) config.Rules {
	kept := config.Rules{}
	for tool, rule := range rules {
		if rule.Permission == config.Always {
			rule.Permission = ""
		}
		if rule.Permission != "" || len(rule.Denylist) > 0 {
			kept[tool] = config.Rule{Permission: rule.Permission, Denylist: slices.Compact(slices.Sorted(slices.Values(rule.Denylist)))}
		}
	}
	return kept
}
