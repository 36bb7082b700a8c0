package session

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"agentutils/lib/agent"
	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/plaintext"
	"agentutils/lib/policy"
	"agentutils/lib/store"
	"agentutils/lib/tool"
)

// Permit implements agent.Surroundings. Every call of every agent comes through here.
func (t *turn) Permit(ctx context.Context, plan tool.Plan) (string, error) {
	action := plan.Action
	start := event.Event{Type: event.TypeToolStart, Action: &action}
	var answer *event.Answer
	paused := t.paused != nil && t.paused.Call.ID == action.Call.ID
	if paused {
		answer, t.paused = t.answer, nil
	}
	note, err := t.decide(ctx, plan, answer, t.options.Pause)
	switch {
	case err != nil:
		return "", err
	case paused:
		return note, t.conversation.Add(start) // a crash must not run it again
	}
	t.conversation.Emit(start)
	return note, nil
}

// authorize puts something that a running command asks of us through the same decision.
func (s *Session) authorize(ctx context.Context, action event.Action) error {
	_, err := s.read(&s.turn).decide(ctx, tool.Plan{Action: action}, nil, false)
	return err
}

// decide applies the rules, then the hooks, then a person's answer if the rules want one.
func (t *turn) decide(ctx context.Context, plan tool.Plan, answer *event.Answer, mayPause bool) (note string, err error) {
	action, answers := plan.Action, t.top().answers.Load()
	decision := t.policy.Decide(ctx, action, t.lastRequest())
	if decision.Verdict == policy.Deny {
		const denied = "Denied: %s. Do not try to get around this."
		// A subagent that was started only to read leaves the rest to its parent, so nothing is left undone.
		if reader := policy.ModePlan.Level(); t.isSubagent() && t.policy.Level() == reader && t.parent.policy.Level() > reader {
			return "", agent.Refusal(fmt.Sprintf(denied, decision.Rule))
		}
		return "", t.deny(action, decision.Rule, denied)
	}
	if err := t.hooks.PreTool(ctx, action); err != nil {
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		return "", t.block(action, t.redactor.clean(err.Error()))
	}
	if answer != nil {
		t.policy.Grant(action, answer.Choice)
	} else if decision.Verdict == policy.Ask {
		action.Reason = decision.Rule
		if answer, err = t.ask(ctx, action, plan.Preview, mayPause, answers); err != nil {
			return "", err
		}
	}
	switch {
	case answer == nil:
		return "", nil
	case answer.Choice != event.Reject:
		return answer.Note, nil
	case answer.Note != "":
		return "", agent.Refusal("The user rejected this call, and says: " + answer.Note)
	}
	return "", agent.Refusal("The user rejected this call. Do not repeat it or get around it.")
}

func (t *turn) ask(ctx context.Context, action event.Action, preview func() (string, error), mayPause bool, answersBefore int32) (*event.Answer, error) {
	if preview != nil {
		diff, err := preview()
		// An edit that cannot work is not worth asking about, but its error quotes the file.
		if err != nil && !slices.ContainsFunc(action.Paths, func(path string) bool { return t.decideRead(ctx, path) != policy.Allow }) {
			return nil, agent.Refusal(t.redactor.clean(err.Error()))
		}
		action.Diff = t.redactor.clean(diff)
	}
	if t.headless() && !mayPause {
		return nil, t.deny(action, action.Reason, "Denied: this needs approval (%s), and nobody can give it in this run. Do what you can without it, and say what is left.")
	}
	if t.headless() {
		return nil, agent.Pause{Action: action, Terms: new(t.Terms())}
	}
	root := t.root()
	root.asking.Lock()
	defer root.asking.Unlock()
	// The answer to another subagent's question may cover this call by now.
	if t.top().answers.Load() != answersBefore && t.policy.Decide(ctx, action, t.lastRequest()).Verdict == policy.Allow {
		return nil, nil
	}
	if t.isSubagent() {
		action.Reason += fmt.Sprintf(" (for the subagent on %q)", plaintext.Line(t.Log().Prompts()[0].Content, 60))
	}
	root.setActivity(store.Waiting, fmt.Sprintf("approval of %s %s", action.Call.Name, plaintext.Line(action.Summary, 100)))
	defer root.setActivity(store.Busy, "")

	// The hook runs beside the question, so that a slow notifier holds back neither it nor the call.
	t.top().notifiers.Go(func() { t.announceApproval(ctx, action) })
	answer, err := t.options.Approve(ctx, action)
	if err == nil {
		t.policy.Grant(action, answer.Choice) // before the next question is put
		t.top().answers.Add(1)
	}
	return &answer, err
}

func (t *turn) announceApproval(ctx context.Context, action event.Action) {
	if err := t.hooks.NeedsApproval(ctx, action); err != nil {
		t.Notify("%v", err)
	}
}

// deny refuses a call and, where nobody is watching, counts it against the run.
func (t *turn) deny(action event.Action, rule, format string) error {
	if t.headless() {
		t.Notify("denied %s %s: %s", action.Call.Name, plaintext.Line(action.Summary, 100), rule)
		t.notes.Lock()
		defer t.notes.Unlock()
		t.denied = append(t.denied, action.Call)
	}
	return agent.Refusal(fmt.Sprintf(format, rule))
}

// block refuses a call that a hook has stopped.
func (t *turn) block(action event.Action, reason string) error {
	if !t.headless() {
		t.Notify("%s: %s", action.Call.Name, reason)
	}
	t.top().blocked.Store(true)
	return t.deny(action, reason, "Not run: %s")
}

func (s *Session) decideRead(ctx context.Context, path string) policy.Verdict {
	action := event.Action{Call: event.ToolCall{Name: "read"}, Group: event.GroupRead, Summary: path, Paths: []string{path}}
	return s.read(&s.policy).Decide(ctx, action, "").Verdict
}

// lastRequest is what the user last wrote. A subagent's task is a model's words, so it has its root's.
func (t *turn) lastRequest() string {
	for _, e := range slices.Backward(t.root().conversation.Context()) {
		if e.Role == event.User && e.Origin == event.FromUser {
			return e.Shown()
		}
	}
	return ""
}

// judge asks the small model that decides for smart-approve.
func (s *Session) judge(ctx context.Context, system, user string) (string, error) {
	t, cfg := s.read(&s.turn), s.Config()
	if t == nil {
		return "", context.Canceled
	}
	model := t.loop.Model.Small()
	if cfg.JudgeModel != "" {
		var err error
		if model, err = s.resolveModel(ctx, cfg, cfg.JudgeModel); err != nil {
			return "", err
		}
	}
	return t.loop.Meter.Ask(ctx, model, system, &event.Message{Role: event.User, Content: user}, s.conversation.Emit)
}

// Review implements agent.Surroundings.
func (t *turn) Review(ctx context.Context, action event.Action, result *event.Message) {
	t.describeImages(ctx, result)
	t.redactor.cleanMessage(result)
	feedback, err := t.hooks.PostTool(ctx, action, result)
	if err != nil {
		t.Notify("%v", err)
	}
	if feedback != "" {
		result.Content += Attach("hook", t.redactor.clean(feedback))
	}
	if result.IsError {
		return
	}
	for _, path := range action.Paths {
		if action.Group == event.GroupEdit {
			t.noteChanged(path)
		}
		if action.Group == event.GroupEdit || action.Call.Name == "read" {
			t.visit(path)
		}
	}
}

func (t *turn) noteChanged(path string) {
	if config.Within(t.project.dir, path) {
		relative, _ := filepath.Rel(t.project.dir, path)
		path = cmp.Or(relative, path)
	}
	t.notes.Lock()
	defer t.notes.Unlock()
	if !slices.Contains(t.changed, path) {
		t.changed = append(t.changed, path)
	}
}
