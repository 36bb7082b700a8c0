package policy

import (
	"cmp"
	"maps"
	"slices"

	"agentutils/lib/config"
)

// role is an agent together with the rules that are in force for it.
type role struct {
	Agent
	rules, managed    []toolRule
	enabled, disabled config.Pattern
	// Files have one set of rules, whichever tool touches them.
	reading, writing config.Rule
}

// toolRule is a [tools.NAME] table. The name may be a pattern.
type toolRule struct {
	config.Rule
	name    string
	matches config.Pattern
}

func newRole(cfg *config.Config, agent Agent) *role {
	r := &role{Agent: agent, rules: toolRules(cfg.RulesWith(agent.Tools)), enabled: anyOf(agent.EnabledTools...), disabled: anyOf(agent.DisabledTools...)}
	if cfg.Managed != nil {
		r.managed = toolRules(cfg.Managed.Tools)
	}
	read, write, edit := r.rule("read"), r.rule("write"), r.rule("edit")
	r.reading = config.Rule{Allowlist: read.Allowlist, Denylist: slices.Concat(read.Denylist, r.rule("grep").Denylist)}
	r.writing = config.Rule{Denylist: slices.Concat(read.Denylist, write.Denylist, edit.Denylist)}
	return r
}

func toolRules(rules config.Rules) []toolRule {
	var list []toolRule
	for _, name := range slices.Sorted(maps.Keys(rules)) {
		list = append(list, toolRule{rules[name], name, anyOf(name)})
	}
	return list
}

func anyOf(texts ...string) config.Pattern {
	var patterns []config.Pattern
	for _, text := range texts {
		if pattern, err := config.ParsePattern(text); err == nil {
			patterns = append(patterns, pattern)
		}
	}
	return func(name string) bool {
		return slices.ContainsFunc(patterns, func(matches config.Pattern) bool { return matches(name) })
	}
}

// rule returns all that applies to a tool. A pattern in a lower layer cannot
// add to what the administrator allows.
func (r *role) rule(tool string) config.Rule {
	rule := combine(r.rules, tool)
	if managed := combine(r.managed, tool); managed.Permission != "" || managed.Allowlist != nil {
		rule.Allowlist = managed.Allowlist
		if rule.Permission != config.Never {
			rule.Permission = managed.Permission
		}
	}
	return rule
}

// combine adds up the tables that match a tool. Any "never" wins, then the
// table of that very name, then "ask".
func combine(rules []toolRule, tool string) config.Rule {
	var sum config.Rule
	var named config.Permission
	for _, rule := range rules {
		if !rule.matches(tool) {
			continue
		}
		sum.Allowlist, sum.Denylist = append(sum.Allowlist, rule.Allowlist...), append(sum.Denylist, rule.Denylist...)
		switch {
		case rule.Permission == config.Never || rule.name == tool && named != config.Never:
			named = rule.Permission
		case sum.Permission != config.Ask:
			sum.Permission = cmp.Or(rule.Permission, sum.Permission)
		}
	}
	sum.Permission = cmp.Or(named, sum.Permission)
	return sum
}

// mustAsk reports whether the administrator wants a person to approve the tool's calls.
func (r *role) mustAsk(tool string) bool { return combine(r.managed, tool).Permission == config.Ask }

func (r *role) enables(tool string) bool {
	return (len(r.EnabledTools) == 0 || r.enabled(tool)) && !r.disabled(tool) && r.rule(tool).Permission != config.Never
}
