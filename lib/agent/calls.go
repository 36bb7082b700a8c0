package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
	"agentutils/lib/tool"
)

// Refusal is why a call may not run, in words for the model.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Pause ends a turn and leaves its Action open for a later decision.
type Pause struct {
	Action event.Action
	Terms  *event.Terms
}

func (p Pause) Error() string {
	return fmt.Sprintf("%s waits for approval: %s", p.Action.Call.Name, plaintext.Line(p.Action.Summary, 200))
}

// A model that repeats a failing call is warned, and then stopped.
const (
	warnAfterFailures = 3
	stopAfterFailures = 5
)

const maxParallelCalls = 16

// running is a call that has been started, or refused.
type running struct {
	action event.Action
	done   chan struct{}
	result *event.Message
	stop   error // set if the tool ends the turn
}

// Settle gives each call that an earlier turn left open its result, so that the
// conversation is valid again. A paused call goes back to Permit; the others
// were cut off by a crash and never run a second time.
func (t *Turn) Settle(ctx context.Context) error {
	open := t.Conversation.openCalls()
	if len(open) == 0 {
		return nil
	}
	if paused, _ := t.Conversation.Log().Paused(); paused != nil {
		return t.runCalls(ctx, open)
	}
	return t.closeCalls("Interrupted: the program stopped before this call had a result. It may have run in part or in full; check before you repeat it.")
}

func (t *Turn) closeCalls(why string) error {
	for _, call := range t.Conversation.openCalls() {
		if err := t.Conversation.Add(event.Of(resultOf(call, tool.Output{Text: why, Failed: true}))); err != nil {
			return err
		}
	}
	return nil
}

// runCalls answers every call, unless one is paused.
func (t *Turn) runCalls(ctx context.Context, calls []event.ToolCall) error {
	var err error
	for len(calls) > 0 && err == nil {
		together := 1
		for together < min(len(calls), maxParallelCalls) && t.find(calls[0].Name).Parallel && t.find(calls[together].Name).Parallel {
			together++
		}
		err, calls = t.runTogether(ctx, calls[:together]), calls[together:]
	}
	if pause, ok := errors.AsType[Pause](err); ok {
		return cmp.Or(t.Conversation.Add(event.Event{Type: event.TypeApproval, Action: &pause.Action, Terms: pause.Terms}), err)
	}
	if err != nil {
		return cmp.Or(t.closeCalls("Not run: the turn was stopped first."), err)
	}
	return nil
}

// runTogether starts calls as they are permitted, and stores their results in order.
func (t *Turn) runTogether(ctx context.Context, calls []event.ToolCall) error {
	var started []*running
	var stop error
	for _, call := range calls {
		r, err := t.start(ctx, call)
		if stop = err; stop != nil {
			break
		}
		started = append(started, r)
	}
	var broken error
	for _, r := range started {
		<-r.done
		stop = cmp.Or(stop, r.stop, t.noteFailure(r))
		if broken == nil {
			broken = t.Conversation.Add(event.Of(r.result))
		}
	}
	return cmp.Or(broken, stop)
}

func (t *Turn) start(ctx context.Context, call event.ToolCall) (*running, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	plan, err := t.prepare(call)
	note := ""
	if err == nil {
		note, err = t.Surroundings.Permit(ctx, plan)
	}
	r := &running{action: plan.Action, done: make(chan struct{})}
	if refusal, ok := errors.AsType[Refusal](err); ok {
		r.action.Call, r.result = call, resultOf(call, tool.Output{Text: string(refusal), Failed: true})
		close(r.done)
		return r, nil
	}
	if err != nil {
		return nil, err
	}
	go func() {
		defer close(r.done)
		output, err := plan.Run(ctx)
		if err != nil {
			output.Text, output.Failed = strings.TrimSpace(output.Text+"\n"+err.Error()), true
		}
		if errors.As(err, new(stop)) {
			r.stop = err
		}
		if note != "" {
			output.Text += "\n\nThe user approved this call with a note: " + note
		}
		r.result = resultOf(call, output)
		t.Surroundings.Review(ctx, plan.Action, r.result)
	}()
	return r, nil
}

// prepare returns a Refusal for a call that makes no sense.
func (t *Turn) prepare(call event.ToolCall) (tool.Plan, error) {
	found := t.find(call.Name)
	if found.Prepare == nil {
		var names []string
		for _, offered := range t.Tools {
			names = append(names, offered.Name)
		}
		return tool.Plan{}, Refusal(fmt.Sprintf("There is no tool %q. The tools are: %s.", plaintext.Line(call.Name, 80), strings.Join(names, ", ")))
	}
	if call.Malformed != "" {
		return tool.Plan{}, Refusal("Not run: the arguments are not a valid JSON object. Send the call again with valid JSON. You sent: " +
			plaintext.Ends(call.Malformed, 400))
	}
	plan, err := found.Prepare(call.Arguments)
	if err != nil {
		return tool.Plan{}, Refusal(err.Error())
	}
	// A tool that stands for another has already named that one.
	action := &plan.Action
	action.Call.ID, action.Call.Name, action.Group = call.ID, cmp.Or(action.Call.Name, call.Name), cmp.Or(action.Group, found.Group)
	if action.Call.Arguments == nil {
		action.Call.Arguments = call.Arguments
	}
	return plan, nil
}

func (t *Turn) find(name string) tool.Tool {
	if i := slices.IndexFunc(t.Tools, func(offered tool.Tool) bool { return offered.Name == name }); i >= 0 {
		return t.Tools[i]
	}
	return tool.Tool{}
}

// attempt identifies a call by what it asks for.
type attempt struct {
	name, arguments string
	isCommand       bool
}

// noteFailure counts how often a call has failed with nothing changed in between.
func (t *Turn) noteFailure(r *running) error {
	call, group := r.action.Call, r.action.Group
	key := attempt{call.Name, string(call.Arguments) + call.Malformed, group == event.GroupExecute}
	if !r.result.IsError {
		if group != event.GroupRead && group != event.GroupNone {
			// The same cat again does not make an edit new. The same sleep again does make a poll new.
			maps.DeleteFunc(t.failures, func(failed attempt, _ int) bool { return key != t.lastChange || failed.isCommand })
			t.lastChange = key
		}
		return nil
	}
	if t.failures == nil {
		t.failures = map[attempt]int{}
	}
	t.failures[key]++
	if t.failures[key] >= warnAfterFailures {
		r.result.Content += fmt.Sprintf("\n\nThis very call has now failed %d times. Do something else, or say that you are stuck.", t.failures[key])
	}
	if t.failures[key] < stopAfterFailures {
		return nil
	}
	return Stop("stuck", fault.New(fault.TaskFailed, "the model repeated one failing %s call %d times", plaintext.Line(call.Name, 80), stopAfterFailures).
		Hint("resume with more guidance, or try another model"))
}

func resultOf(call event.ToolCall, output tool.Output) *event.Message {
	return &event.Message{
		Role: event.Tool, ToolCallID: call.ID, ToolName: call.Name, IsError: output.Failed,
		// JSON cannot carry other bytes, and a resume must send what this run sends.
		Content: strings.ToValidUTF8(output.Text, "\uFFFD"),
		Images:  output.Images, Diff: output.Diff, Seen: output.Seen,
	}
}
