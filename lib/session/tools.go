package session

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"agentutils/lib/agent"
	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
	"agentutils/lib/store"
	"agentutils/lib/tool"
)

// toolFilter is --enabled-tools and then --disabled-tools.
type toolFilter struct{ enabled, disabled []namedPattern }

type namedPattern struct {
	text    string
	matches config.Pattern
}

func newToolFilter(enabled, disabled []string) (f toolFilter, err error) {
	if f.enabled, err = parsePatterns(enabled); err == nil {
		f.disabled, err = parsePatterns(disabled)
	}
	return f, err
}

func parsePatterns(values []string) ([]namedPattern, error) {
	var patterns []namedPattern
	for _, value := range values {
		texts := []string{value}
		if !strings.HasPrefix(value, "re:") {
			texts = strings.Split(value, ",")
		}
		for _, text := range texts {
			text = strings.TrimSpace(text)
			matches, err := config.ParsePattern(text)
			if err != nil {
				return nil, fault.New(fault.Usage, "bad tool pattern %q: %w", text, err).Hint("%s", config.PatternHint)
			}
			patterns = append(patterns, namedPattern{text, matches})
		}
	}
	return patterns, nil
}

func (f toolFilter) keeps(name string) bool {
	matches := func(p namedPattern) bool { return p.matches(name) }
	return (len(f.enabled) == 0 || slices.ContainsFunc(f.enabled, matches)) && !slices.ContainsFunc(f.disabled, matches)
}

// checkFilter refuses a mistyped name, which would leave on a tool that the user meant to turn off.
func (s *Session) checkFilter(known []string) error {
	for _, pattern := range slices.Concat(s.filter.enabled, s.filter.disabled) {
		if pattern.text == "" || slices.ContainsFunc(known, pattern.matches) {
			continue
		}
		if near := plaintext.Closest(pattern.text, known); near != "" && !strings.ContainsAny(pattern.text, "*?[:") {
			return fault.New(fault.Usage, "there is no tool %s", pattern.text).Hint("did you mean %s?", near)
		}
		s.Notify("no tool matches %s", pattern.text)
	}
	return nil
}

// loadTools gives the loop the session's tools, waiting for MCP servers the first time.
func (t *turn) loadTools(ctx context.Context) error {
	s := t.Session
	if s.tools == nil {
		known := slices.Clone(config.BuiltinTools)
		// A chat can switch agents, so it offers what its agent would deny and keeps the request's prefix.
		keep := func(name string, group event.Group) bool {
			return s.filter.keeps(name) && (s.policy.Offers(name, group) || !s.headless() && s.parent == nil)
		}
		var listing atomic.Bool
		listing.Store(true)
		external := s.project.servers.Tools(ctx, func(name string) bool {
			if listing.Load() { // it is also asked later, about tools that a server adds
				known = append(known, name)
			}
			return keep(name, event.GroupMCP)
		})
		listing.Store(false)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if s.parent == nil {
			if err := s.checkFilter(known); err != nil {
				return err
			}
		}
		own := slices.DeleteFunc(s.ownTools(), func(candidate tool.Tool) bool { return !keep(candidate.Name, candidate.Group) })
		s.write(&s.tools, append(own, external...))
	}
	t.loop.Tools = s.tools
	return nil
}

func (s *Session) ownTools() []tool.Tool {
	tools := slices.Concat([]tool.Tool{tool.Bash(s.runner)}, s.files.Tools(), []tool.Tool{tool.Todo(), tool.WebFetch()})
	if len(s.project.library.ModelSkills()) > 0 {
		tools = append(tools, s.skillTool())
	}
	if s.depth() < maxDepth {
		tools = append(tools, s.taskTool())
	}
	if s.parent == nil {
		tools = append(tools, s.liveTools()...)
	}
	if s.options.AskUser != nil {
		tools = append(tools, s.askUserTool())
	}
	if s.headless() || s.isSubagent() {
		tools = append(tools, giveUpTool())
	}
	return tools
}

// plain is the plan of a call that needs nothing but its summary to be judged.
func plain(summary string, run func(context.Context) (string, error)) (tool.Plan, error) {
	return tool.Plan{Action: event.Action{Summary: summary}, Run: func(ctx context.Context) (tool.Output, error) {
		text, err := run(ctx)
		return tool.Output{Text: text}, err
	}}, nil
}

func (s *Session) skillTool() tool.Tool {
	type arguments struct{ Name string }
	return tool.Define("skill", event.GroupNone, "Load a skill's instructions.",
		`{"type":"object","properties":{"name":{"type":"string"}},"required":["name"]}`,
		func(args arguments) (tool.Plan, error) {
			return plain(args.Name, func(context.Context) (string, error) { return s.project.library.Skill(args.Name) })
		})
}

func giveUpTool() tool.Tool {
	type arguments struct{ Reason string }
	return tool.Define("give_up", event.GroupNone, "End the run as failed. Use it instead of an answer when the task cannot be done.",
		`{"type":"object","properties":{"reason":{"type":"string"}},"required":["reason"]}`,
		func(args arguments) (tool.Plan, error) {
			return plain(args.Reason, func(context.Context) (string, error) {
				return "", agent.Stop("gave_up", fault.New(fault.TaskFailed, "the agent gave up: %s", args.Reason).
					Hint("remove the obstacle, then go on with --continue"))
			})
		})
}

// Question is what the model asks the user.
type Question struct {
	Text     string   `json:"question"`
	Choices  []string `json:"choices"`
	Multiple bool     `json:"multiple"`
}

func (s *Session) askUserTool() tool.Tool {
	return tool.Define("ask_user", event.GroupNone, "Ask the user about a decision that only they can make. They may also answer in their own words.",
		`{"type":"object","properties":{"question":{"type":"string"},"choices":{"type":"array","items":{"type":"string"}},"multiple":{"type":"boolean"}},"required":["question"]}`,
		func(question Question) (tool.Plan, error) {
			return plain(question.Text, func(ctx context.Context) (string, error) {
				s.asking.Lock()
				defer s.asking.Unlock()
				s.setActivity(store.Waiting, "an answer to: "+plaintext.Line(question.Text, 100))
				defer s.setActivity(store.Busy, "")
				return s.options.AskUser(ctx, question)
			})
		})
}
