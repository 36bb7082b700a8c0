package agent

import (
	"context"
	"slices"

	"agentutils/lib/event"
	"agentutils/lib/fault"
)

// Compaction starts when the context fills this much of the window, and aims
// for much less, so that it is rare and the provider's cache stays useful.
const (
	compactAbove = 0.8
	// The other shares are of the room for messages, which is the window less the setup.
	trimIsEnough   = 0.6
	recentShare    = 0.3
	worthASummary  = 0.1
	minResultBytes = 400
)

// makeRoom compacts a context that is about to fill the window.
func (t *Turn) makeRoom(ctx context.Context) error {
	if t.Model.window == 0 || float64(t.Conversation.Tokens()) < compactAbove*float64(t.Model.window) {
		return nil
	}
	_, err := t.compact(ctx)
	return err
}

// recoverFromOverflow learns that the window is smaller than the context, and compacts to that.
func (t *Turn) recoverFromOverflow(ctx context.Context, overflow error) error {
	known := t.Model.window
	if smaller := t.Conversation.Tokens() * 9 / 10; known == 0 || smaller < known {
		t.Model.window = smaller
	}
	shrank, err := t.compact(ctx)
	if err != nil || shrank {
		return err
	}
	t.Model.window = known
	return Stop("context", fault.New(fault.Stopped, "the request does not fit the context window of %s: %w", t.Model.Ref, overflow).
		Hint("shorten the prompt or its attachments, or use a model with a larger window"))
}

// compact trims old tool output and, if that is not enough, summarises. It
// reports whether the context shrank. What cannot shrink is left alone, so it never loops.
func (t *Turn) compact(ctx context.Context) (bool, error) {
	current := t.Conversation.Context()
	size := func(context event.Log) float64 { return float64(MessageTokens(context.Messages()...)) }
	// room is in the units of our estimate, corrected by the provider's count.
	fixed := setupTokens(t.Conversation.Setup())
	room := float64(t.Model.window-fixed) / max(1, float64(t.Conversation.Tokens()-fixed)/size(current))
	room = max(room, 0)

	plan := &event.Compaction{MaxBytes: max(minResultBytes, int(recentShare*room*bytesPerToken)/max(1, lastResults(current)))}
	cut := plan.Apply(current)
	plan.Before = recentFrom(cut, recentShare*room, trimIsEnough*room)
	trimmed := plan.Apply(current)

	if size(trimmed) > trimIsEnough*room {
		plan.Keep = t.mustKeep()
		if old := replaced(current, plan); len(old) > 0 && size(replaced(trimmed, plan)) > worthASummary*room {
			// What is kept goes into the record too: a summary has to know the goal.
			return true, t.summarise(ctx, plan, replaced(current, &event.Compaction{Before: plan.Before}), "")
		}
	}
	if size(current)-size(trimmed) <= worthASummary*room {
		return false, nil
	}
	plan.Keep = nil
	t.Conversation.Emit(event.Notice("the context is nearly full; trimming old tool output"))
	return true, t.Conversation.Add(event.Event{Type: event.TypeCompaction, Compaction: plan})
}

// Compact summarises the whole conversation, with an eye on focus if that is set.
func (t *Turn) Compact(ctx context.Context, focus string) error {
	current := t.Conversation.Context()
	if len(current) < 2 {
		return fault.New(fault.Usage, "there is nothing to compact yet")
	}
	plan := &event.Compaction{Before: current[len(current)-1].Seq + 1, Keep: t.mustKeep()}
	return t.summarise(ctx, plan, current, focus)
}

// lastResults counts the tool results that the model has not seen yet.
func lastResults(context event.Log) int {
	for _, e := range slices.Backward(context) {
		if e.Role == event.Assistant {
			return len(e.ToolCalls)
		}
	}
	return 0
}

// recentFrom returns where the part that stays as it is begins. That is as much as fits
// in usual, or just the last step if that fits in most. A call never loses its result.
func recentFrom(context event.Log, usual, most float64) int64 {
	from, limit, tokens := context[len(context)-1].Seq+1, most, 0
	for _, e := range slices.Backward(context) {
		if tokens += MessageTokens(e.Message); float64(tokens) > limit || e.Seq == 0 {
			break
		}
		if e.Role != event.Tool {
			from = e.Seq
		}
		if e.Role == event.Assistant { // mail and instructions may follow the last step's results
			limit = usual
		}
	}
	return from
}

// mustKeep lists what survives a summary word for word: standing instructions,
// and the requests of the latest turn that had any.
func (t *Turn) mustKeep() []int64 {
	var keep []int64
	hasRequest, earlierTurn := false, false
	for _, e := range slices.Backward(t.Conversation.Log().Active()) {
		switch {
		case e.Type == event.TypeEnd:
			earlierTurn = hasRequest
		case e.IsPrompt() && !earlierTurn:
			keep, hasRequest = append(keep, e.Seq), true
		case e.Type == event.TypeMessage && e.Origin == event.FromRules:
			keep = append(keep, e.Seq)
		}
	}
	return keep
}

// replaced returns the messages that a summary would stand in for.
func replaced(context event.Log, plan *event.Compaction) event.Log {
	return slices.DeleteFunc(slices.Clone(context), func(e event.Event) bool { return e.Seq >= plan.Before || slices.Contains(plan.Keep, e.Seq) })
}
