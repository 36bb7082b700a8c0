package config

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Check implements File.
func (c *Config) Check() *BadValue {
	return cmp.Or(
		OneOf(c.Thinking, ThinkingLevels, "thinking"),
		checkEach(c.Providers, Provider.check),
		checkEach(c.Models, Model.check),
		c.Tools.Check(),
		checkEach(c.MCPServers, MCPServer.check),
		checkEach(c.Remotes, Remote.check),
		checkHooks(c.Hooks),
	)
}

// Check returns the first bad rule of a [tools] table.
func (r Rules) Check() *BadValue {
	return checkEach(r, func(rule Rule, name string) *BadValue {
		return cmp.Or(
			CheckPatterns([]string{name}, "tools", name),
			OneOf(string(rule.Permission), []string{"always", "ask", "never"}, "tools", name, "permission"),
			badIf(slices.Contains(rule.Allowlist, ""), "has an empty entry", "remove it", "tools", name, "allowlist"),
			badIf(slices.Contains(rule.Denylist, ""), "has an empty entry", "remove it", "tools", name, "denylist"),
		)
	})
}

func (p Provider) check(name string) *BadValue {
	return cmp.Or(
		OneOf(p.API, []string{"chat", "responses", "anthropic", "gemini"}, "providers", name, "api"),
		checkURL(p.BaseURL, "providers", name, "base_url"),
		badIf(p.StallTimeout < 0 || p.MaxRetries != nil && *p.MaxRetries < 0, "has a negative number", "use 0 or more", "providers", name),
	)
}

func (m Model) check(alias string) *BadValue {
	badNumber := m.ContextWindow < 0 || m.MaxOutput < 0 || slices.ContainsFunc(
		[]*float64{m.InputPrice, m.OutputPrice, m.CacheReadPrice, m.CacheWritePrice, m.Temperature},
		func(p *float64) bool { return p != nil && (!(*p >= 0) || math.IsInf(*p, 0)) })
	return cmp.Or(
		badIf(m.Provider == "", "has no provider", `add a line such as provider = "openai"`, "models", alias),
		badIf(m.Name == "", "has no name", `add name = "…" with the provider's name for the model`, "models", alias),
		badIf(badNumber, "has a number that is negative or not finite", "use 0 or more", "models", alias),
		OneOf(m.Thinking, ThinkingLevels, "models", alias, "thinking"),
	)
}

func (s MCPServer) check(name string) *BadValue {
	return cmp.Or(
		badIf((s.Command == "") == (s.URL == "") && !s.Disabled, "needs either command or url", "set exactly one of them", "mcp_servers", name),
		badIf(s.Timeout < 0 || s.StartupTimeout < 0, "has a negative timeout", "give seconds above 0", "mcp_servers", name),
	)
}

func (r Remote) check(name string) *BadValue {
	return cmp.Or(
		badIf((r.SSH == "") == (len(r.Exec) == 0), "needs either ssh or exec", "set exactly one of them", "remotes", name),
		badIf(strings.HasPrefix(r.SSH, "-"), "is not a destination", `write it as "user@host"; for options, use exec`, "remotes", name, "ssh"),
	)
}

func checkHooks(hooks []Hook) *BadValue {
	for i, hook := range hooks {
		index := strconv.Itoa(i)
		if bad := cmp.Or(
			badIf(hook.Event == "" || hook.Command == "", "needs an event and a command", "set both", "hooks", index),
			OneOf(hook.Event, []string{"pre_tool", "post_tool", "turn_end", "needs_approval"}, "hooks", index, "event"),
			CheckPatterns(hook.Patterns(), "hooks", index, "match"),
			badIf(hook.Timeout < 0, "is negative", "give seconds above 0", "hooks", index, "timeout"),
		); bad != nil {
			return bad
		}
	}
	return nil
}

func checkEach[V any](entries map[string]V, check func(V, string) *BadValue) *BadValue {
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if bad := check(entries[name], name); bad != nil {
			return bad
		}
	}
	return nil
}

// OneOf checks that the value of key is empty or among the allowed ones.
func OneOf(value string, allowed []string, key ...string) *BadValue {
	return badIf(value != "" && !slices.Contains(allowed, value),
		fmt.Sprintf("%q is not a valid value", value), "use one of "+strings.Join(allowed, ", "), key...)
}

func checkURL(value string, key ...string) *BadValue {
	u, err := url.Parse(value)
	return badIf(value != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https"),
		"is not an http or https URL", `write it like "http://127.0.0.1:8080/v1"`, key...)
}

func badIf(bad bool, problem, hint string, key ...string) *BadValue {
	if !bad {
		return nil
	}
	return &BadValue{key, problem, hint}
}
