package agent

import (
	"context"
	"errors"
	"slices"

	"agentutils/lib/event"
	"agentutils/lib/fault"
)

// Compaction starts when the context fills this much of the window, and aims
// for much less, so that it is rare and the provider's cache stays useful.
const (
	compactAbove = 0.8
	// The other shares are of the room for messages, which is the window less the setup and what must be kept.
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
	current, keep := t.Conversation.Context(), t.mustKeep()
	size := func(context event.Log) float64 { return float64(MessageTokens(without(context, keep).Messages()...)) }
	// room is in the units of our estimate, corrected by the provider's count.
	fixed, whole := setupTokens(t.Conversation.Setup()), float64(MessageTokens(current.Messages()...))
	room := float64(t.Model.window-fixed) / max(1, float64(t.Conversation.Tokens()-fixed)/whole)
	room = max(room-(whole-size(current)), 0)

	plan := &event.Compaction{
		MaxBytes: max(minResultBytes, int(recentShare*room*bytesPerToken)/max(1, lastResults(current))),
		Keep:     lastingResults(current[:len(current)-len(t.unanswered())]),
	}
	plan.Before = t.recentFrom(plan.Apply(current), keep, room)
	trimmed := plan.Apply(current)

	if size(trimmed) > trimIsEnough*room && size(before(trimmed, plan.Before)) > max(worthASummary*room, 2*minSummaryTokens) {
		// What is kept goes into the record too: a summary has to know the goal.
		old := before(current, plan.Before)
		summary, err := t.summarise(ctx, old, int(room), "")
		if errors.Is(err, errNoSummary) { // asking again would fare no better, and the work has to go on
			t.Conversation.Emit(event.Notice(err.Error() + "; keeping excerpts instead"))
			summary, err = writeRecord(without(old, keep), summaryBytes(int(room))), nil
		}
		if err != nil {
			return false, err
		}
		plan.Keep = append(plan.Keep, keep...)
		err = t.addSummary(plan, summary)
		return size(t.Conversation.Context()) < size(current), err
	}
	if size(current)-size(trimmed) <= worthASummary*room {
		return false, nil
	}
	t.Conversation.Emit(event.Notice("the context is nearly full; trimming old tool output"))
	return true, t.Conversation.Add(event.Event{Type: event.TypeCompaction, Compaction: plan})
}

// Compact summarises the whole conversation, with an eye on focus if that is set.
func (t *Turn) Compact(ctx context.Context, focus string) error {
	current := t.Conversation.Context()
	if len(current) < 2 {
		return fault.New(fault.Usage, "there is nothing to compact yet")
	}
	summary, err := t.summarise(ctx, current, assumedWindow, focus)
	if err != nil {
		return err
	}
	return t.addSummary(&event.Compaction{Before: t.nextSeq(), Keep: t.mustKeep()}, summary)
}

// nextSeq lies past every message. The context cannot say: it may end in a summary, which has no number.
func (t *Turn) nextSeq() int64 {
	log := t.Conversation.Log()
	return log[len(log)-1].Seq + 1
}

// isLasting reports whether a tool's result is someone's words, which another call would not bring back,
// or instructions, which the model would not know that it lacks.
func isLasting(m *event.Message) bool {
	return m.ToolName == "ask_user" || m.ToolName == "task" || m.ToolName == "skill"
}

func lastingResults(context event.Log) (entries []int64) {
	for _, e := range context {
		if isLasting(e.Message) {
			entries = append(entries, e.Seq)
		}
	}
	return entries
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
// in its share of room, or just the last step. A call never loses its result.
func (t *Turn) recentFrom(context event.Log, keep []int64, room float64) int64 {
	from, limit, tokens := t.nextSeq(), max(trimIsEnough*room, minResultBytes), 0
	for _, e := range slices.Backward(context) {
		if !slices.Contains(keep, e.Seq) {
			tokens += MessageTokens(e.Message)
		}
		if float64(tokens) > limit || e.Seq == 0 {
			break
		}
		if e.Role != event.Tool {
			from = e.Seq
		}
		if e.Role == event.Assistant { // mail and instructions may follow the last step's results
			limit = recentShare * room
		}
	}
	return from
}

// mustKeep lists what survives a summary word for word: standing instructions, the prompts of
// the latest turn that had any and, if those were mail, what the user last had the model work on.
func (t *Turn) mustKeep() []int64 {
	var keep []int64
	var hasPrompt, pastPrompts, hasRequest, pastRequests, answered bool
	for _, e := range slices.Backward(t.Conversation.Log().Active()) {
		switch {
		case e.Type == event.TypeEnd:
			pastPrompts, pastRequests = hasPrompt, hasRequest
		case e.Type != event.TypeMessage:
		case e.Role == event.Assistant:
			answered = true
		case e.Origin == event.FromRules:
			keep = append(keep, e.Seq)
		case e.IsPrompt() && (!pastPrompts || e.Origin == event.FromUser && answered && !pastRequests):
			keep, hasPrompt, hasRequest = append(keep, e.Seq), true, hasRequest || e.Origin == event.FromUser
		}
	}
	return keep
}

func before(context event.Log, seq int64) event.Log {
	return slices.DeleteFunc(slices.Clone(context), func(e event.Event) bool { return e.Seq >= seq })
}

func without(context event.Log, entries []int64) event.Log {
	return slices.DeleteFunc(slices.Clone(context), func(e event.Event) bool { return slices.Contains(entries, e.Seq) })
}
