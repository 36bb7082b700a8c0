// Package hook runs the user's commands on a session's events.
package hook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/plaintext"
	"agentutils/lib/shell"
)

const (
	defaultTimeout = time.Minute
	// objection is the exit code by which a hook speaks to the model.
	objection = 2
	maxReason = 8 << 10
)

// Hooks are one session's hooks. They run in order, outside any sandbox.
type Hooks struct {
	hooks        []matcher
	runner       *shell.Runner
	session, dir string
}

type matcher struct {
	config.Hook
	patterns []config.Pattern // none matches every tool
}

// input is what a hook reads on stdin.
type input struct {
	Event     string          `json:"event"`
	Session   string          `json:"session"`
	Dir       string          `json:"cwd"`
	Tool      string          `json:"tool,omitempty"`
	CallID    string          `json:"callId,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Command   string          `json:"command,omitempty"`
	Paths     []string        `json:"paths,omitempty"`
	URL       string          `json:"url,omitempty"`
	Reason    string          `json:"reason,omitempty"`
	Output    *string         `json:"output,omitempty"`
	Failed    *bool           `json:"failed,omitempty"`
	Result    *event.Result   `json:"result,omitempty"`
}

// New returns the hooks of a checked configuration.
func New(hooks []config.Hook, runner *shell.Runner, sessionID, dir string) *Hooks {
	h := &Hooks{runner: runner, session: sessionID, dir: dir}
	for _, hook := range hooks {
		m := matcher{Hook: hook}
		for _, text := range hook.Patterns() {
			if pattern, err := config.ParsePattern(text); err == nil {
				m.patterns = append(m.patterns, pattern)
			}
		}
		h.hooks = append(h.hooks, m)
	}
	return h
}

// PreTool returns why the call must not run. Any hook that does not exit 0
// blocks it, so that a broken guard never lets a call through.
func (h *Hooks) PreTool(ctx context.Context, action event.Action) error {
	in := about("pre_tool", action)
	for _, hook := range h.matching(in) {
		reason, err := h.run(ctx, hook, in)
		if err != nil {
			return fmt.Errorf("blocked because %w", err)
		}
		if reason != "" {
			return fmt.Errorf("blocked by a pre_tool hook: %s", reason)
		}
	}
	return nil
}

// PostTool returns what hooks have to tell the model, and the failures of others for the user.
func (h *Hooks) PostTool(ctx context.Context, action event.Action, result *event.Message) (feedback string, err error) {
	in := about("post_tool", action)
	in.Output, in.Failed = &result.Content, &result.IsError
	if feedback, err = h.runAll(ctx, in); ctx.Err() != nil {
		err = nil // the user's stop is no failure of the hook
	}
	return feedback, err
}

// TurnEnd tells hooks how a turn ended.
func (h *Hooks) TurnEnd(ctx context.Context, result event.Result) error {
	return h.notify(ctx, input{Event: "turn_end", Result: &result})
}

// NeedsApproval tells hooks that a call waits for a person. They cannot approve it.
func (h *Hooks) NeedsApproval(ctx context.Context, action event.Action) error {
	return h.notify(ctx, about("needs_approval", action))
}

func about(name string, action event.Action) input {
	return input{
		Event: name, Tool: action.Call.Name, CallID: action.Call.ID, Arguments: action.Call.Arguments,
		Command: action.Command, Paths: action.Paths, URL: action.URL, Reason: action.Reason,
	}
}

func (h *Hooks) matching(in input) (hooks []config.Hook) {
	matches := func(pattern config.Pattern) bool { return pattern(in.Tool) }
	for _, m := range h.hooks {
		if m.Event == in.Event && (m.patterns == nil || in.Tool == "" || slices.ContainsFunc(m.patterns, matches)) {
			hooks = append(hooks, m.Hook)
		}
	}
	return hooks
}

// notify runs hooks that have nothing to object to, so an objection is one more failure.
func (h *Hooks) notify(ctx context.Context, in input) error {
	reason, err := h.runAll(ctx, in)
	if reason != "" {
		return errors.Join(err, fmt.Errorf("a %s hook exited with code %d: %s", in.Event, objection, reason))
	}
	return err
}

func (h *Hooks) runAll(ctx context.Context, in input) (string, error) {
	var reasons []string
	var failures error
	for _, hook := range h.matching(in) {
		reason, err := h.run(ctx, hook, in)
		if failures = errors.Join(failures, err); reason != "" {
			reasons = append(reasons, reason)
		}
	}
	return strings.Join(reasons, "\n"), failures
}

// run returns the hook's objection, if it has one. Errors leave out its command, which may hold a secret.
func (h *Hooks) run(ctx context.Context, hook config.Hook, in input) (reason string, err error) {
	in.Session, in.Dir = h.session, h.dir
	var stdin strings.Builder
	if err := event.NewEncoder(&stdin).Encode(in); err != nil {
		return "", err
	}
	timeout := defaultTimeout
	if hook.Timeout > 0 {
		timeout = time.Duration(hook.Timeout) * time.Second
	}
	result, err := h.runner.Run(ctx, shell.Command{Line: hook.Command, Stdin: stdin.String(), Timeout: timeout, Unconfined: true, SplitStderr: true})
	said := plaintext.Ends(cmp.Or(strings.TrimSpace(result.Stderr), strings.TrimSpace(result.Output), "it gave no reason"), maxReason)
	switch {
	case err != nil:
		return "", fmt.Errorf("a %s hook did not finish: %w", in.Event, err)
	case result.TimedOut:
		return "", fmt.Errorf("a %s hook did not finish in %v", in.Event, timeout)
	case result.ExitCode == objection:
		return said, nil
	case result.ExitCode != 0:
		return "", fmt.Errorf("a %s hook exited with code %d: %s", in.Event, result.ExitCode, said)
	}
	return "", nil
}
