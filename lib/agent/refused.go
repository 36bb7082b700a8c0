package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentutils/lib/event"
	"agentutils/lib/llm"
)

func hasImages(e event.Event) bool { return len(e.Images) > 0 }

// dropImages answers a refusal that names images.
func (t *Turn) dropImages(ctx context.Context, refusal error) error {
	if !slices.ContainsFunc(t.Conversation.Context(), hasImages) {
		return refusal
	}
	t.Conversation.Emit(event.Notice(fmt.Sprintf("going on without images: %v", refusal)))
	return t.Conversation.Add(t.withoutImages(ctx)...)
}

// withoutImages returns the events that drop all images, and describe those that the model has not seen.
func (t *Turn) withoutImages(ctx context.Context) []event.Event {
	var unseen []event.Image
	for _, e := range t.unanswered() {
		unseen = append(unseen, e.Images...)
	}
	events := []event.Event{{Type: event.TypeCompaction, Compaction: &event.Compaction{DropImages: true}}}
	if words := strings.TrimSpace(t.Surroundings.Describe(ctx, unseen)); words != "" {
		events = append(events, Note(words))
	}
	return events
}

// unanswered returns the messages after the last reply: all that the provider has not yet accepted.
func (t *Turn) unanswered() event.Log {
	context := t.Conversation.Context()
	from := len(context)
	for from > 0 && context[from-1].Role != event.Assistant {
		from--
	}
	return context[from:]
}

// askWithout answers a rejection that names no cause, which would otherwise meet every later request too.
// It tries without images, and then without what is new, but never without the request that is being worked on.
func (t *Turn) askWithout(ctx context.Context, request llm.Request, rejection error) (*event.Message, error) {
	if slices.ContainsFunc(t.Conversation.Context(), hasImages) {
		reply, err := t.try(ctx, request, t.withoutImages(ctx), fmt.Sprintf("going on without images: %v", rejection))
		if !errors.Is(err, llm.ErrRejected) {
			return reply, err
		}
	}
	plan, keep := &event.Compaction{}, t.mustKeep()
	for _, e := range t.unanswered() {
		if e.Seq > 0 && !slices.Contains(keep, e.Seq) { // a summary has no number
			plan.Withhold = append(plan.Withhold, e.Seq)
		}
	}
	if plan.Withhold == nil {
		return nil, rejection
	}
	notice := fmt.Sprintf("going on without the tool output or earlier message that was refused: %v", rejection)
	return t.try(ctx, request, []event.Event{{Type: event.TypeCompaction, Compaction: plan}}, notice)
}

// try asks as if a compaction and its notes had been stored, and stores them only if the provider
// accepts that. A rejection that lies in the settings thus costs no content.
func (t *Turn) try(ctx context.Context, request llm.Request, repair event.Log, notice string) (*event.Message, error) {
	request.Messages = append(repair[0].Compaction.Apply(t.Conversation.Context()), repair[1:]...).Messages()
	reply, err := t.Meter.stream(ctx, t.Model, request, t.Conversation.Emit)
	if reply == nil {
		return nil, err
	}
	if err := t.Conversation.Add(repair...); err != nil {
		return nil, err
	}
	t.Conversation.Emit(event.Notice(notice))
	return reply, err
}
