// Package agent is the loop: ask the model, run its calls, and repeat. It knows no SQL and no terminal.
package agent

import (
	"context"
	"errors"
	"strings"

	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/llm"
	"agentutils/lib/tool"
)

// Surroundings is what the loop needs from the session around it.
type Surroundings interface {
	// Permit judges a call, asking a person if need be. A Refusal goes to the
	// model; any other error ends the turn. The note joins the call's result.
	Permit(ctx context.Context, plan tool.Plan) (note string, err error)
	// Review may amend a call's result before it is stored.
	Review(ctx context.Context, action event.Action, result *event.Message)
	// Describe puts images into words, or returns "" if it cannot.
	Describe(ctx context.Context, images []event.Image) string
	// BeforeStep may add messages before the model is asked.
	BeforeStep(ctx context.Context) error
	// BeforeEnd may add messages after the model has answered. The turn then goes on.
	BeforeEnd(ctx context.Context, answer string) error
}

// Turn is the work on one request. One goroutine owns it.
type Turn struct {
	Conversation *Conversation
	Model        *Model
	Tools        []tool.Tool
	Meter        *Meter
	MaxSteps     int // 0 for no limit
	Surroundings Surroundings

	Steps  int    // replies so far
	Answer string // the text of the last one

	failures   map[attempt]int // since the last call that may have changed something
	lastChange attempt         // that call
}

// Run goes on until the model has answered. The error says why it stopped short.
func (t *Turn) Run(ctx context.Context) error {
	if err := t.explainCut(); err != nil {
		return err
	}
	for wasSilent := false; ; {
		reply, err := t.step(ctx)
		switch {
		case err != nil:
			return err
		case len(reply.ToolCalls) > 0:
			wasSilent, err = false, t.runCalls(ctx, reply.ToolCalls)
		case reply.Stop == event.StopLength:
			return Stop("length", fault.New(fault.Stopped, "the reply was cut off at the model's output limit").
				Hint("resume the session to go on, or raise max_output for this model"))
		case reply.Stop == event.StopRefusal:
			return Stop("refusal", fault.New(fault.Stopped, "the model refused the request").Hint("rewind and rephrase it, or try another model"))
		case strings.TrimSpace(reply.Content) != "" && !endsInCall(reply.Content):
			if err = t.Surroundings.BeforeEnd(ctx, reply.Content); err == nil && !t.Conversation.Unfinished() {
				return nil
			}
		case wasSilent && endsInCall(reply.Content):
			return Stop("no_answer", fault.New(fault.TaskFailed, "the model writes its tool calls as text, so they cannot run").
				Hint("turn on the server's parser of tool calls for this model, or try another model"))
		case wasSilent:
			return Stop("no_answer", fault.New(fault.TaskFailed, "the model ended twice without an answer").Hint("try another model"))
		case endsInCall(reply.Content):
			wasSilent, err = true, t.Conversation.Add(Note("That call arrived as plain text and did not run. Make it again as a proper tool call, or give your final answer."))
		default:
			wasSilent, err = true, t.Conversation.Add(Note("Your reply was empty. Go on with the task, or give your final answer."))
		}
		if err != nil {
			return err
		}
	}
}

// endsInCall recognises the markup of a call that the server has failed to parse, which is no answer.
func endsInCall(text string) bool {
	text = strings.TrimSpace(text)
	return strings.HasSuffix(text, "</tool_call>") || strings.HasSuffix(text, "</function>")
}

// explainCut follows a reply that was cut off with a word on that. Without one, the
// model would do the same again, and some providers refuse a request that ends in a reply.
func (t *Turn) explainCut() error {
	last, _ := t.Conversation.Context().Last(event.TypeMessage)
	switch {
	case last.Message == nil:
	case last.Stop == event.StopLength:
		return t.Conversation.Add(Note("Your reply was cut off at the output limit, and no call in it ran. Go on in smaller steps. If it was your final answer, give a shorter one, whole."))
	case last.Stop == event.StopInterrupted:
		return t.Conversation.Add(Note("Your reply was interrupted, and no call in it ran. Go on. If it was your final answer, give it again, whole."))
	}
	return nil
}

// step asks the model once and stores what it said, even if that was interrupted.
func (t *Turn) step(ctx context.Context) (*event.Message, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if t.MaxSteps > 0 && t.Steps >= t.MaxSteps {
		return nil, Stop("max_turns", fault.New(fault.Stopped, "stopped at the limit of %d turns", t.MaxSteps).
			Hint("raise --max-turns, or go on with --continue"))
	}
	if err := t.Surroundings.BeforeStep(ctx); err != nil {
		return nil, err
	}
	reply, err := t.ask(ctx)
	if reply == nil {
		return nil, err
	}
	t.Steps++
	t.Answer = reply.Content
	stored := event.Of(reply)
	if reply.Usage != nil {
		stored.CostUSD = t.Model.Cost(*reply.Usage)
	}
	if err := t.Conversation.Add(stored); err != nil {
		return nil, err
	}
	return reply, err
}

// maxRepairs bounds how often one request is reshaped after the provider has refused it.
const maxRepairs = 12

func (t *Turn) ask(ctx context.Context) (*event.Message, error) {
	if err := t.makeRoom(ctx); err != nil {
		return nil, err
	}
	for repairs := 0; ; repairs++ {
		messages, setup := t.Conversation.Context().Messages(), t.Conversation.Setup()
		request := llm.Request{System: setup.System, Tools: setup.Tools, Messages: messages, CacheKey: t.Model.cacheKey}
		reply, err := t.Meter.stream(ctx, t.Model, request, t.Conversation.Emit)
		switch {
		case errors.Is(err, llm.ErrOverflow) && repairs < maxRepairs:
			err = t.recoverFromOverflow(ctx, err)
		case errors.Is(err, llm.ErrImageRefused) && repairs < maxRepairs:
			err = t.dropImages(ctx, err)
		case errors.Is(err, llm.ErrRejected):
			return t.askWithout(ctx, request, err)
		default:
			return reply, err
		}
		if err != nil {
			return nil, err
		}
	}
}
