package llm

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"

	"agentutils/lib/event"
)

const maxReplyParts = 4096

// A reply gathers one attempt's stream.
type reply struct {
	emit func(event.Event)

	text, reasoning strings.Builder
	parts           []*draft
	reasoningField  string // where a Chat Completions server puts reasoning
	usage           event.Usage
	stop            event.Stop // set once the model has said why it stopped
	refused         bool
	callsPromised   bool // it has said that it stopped for its calls
	over            bool // the stream has said that nothing follows
	size            int
}

// A draft is a part that is still arriving.
type draft struct {
	part
	index    int    // the stream's number for it
	id, name string // of a call; for signed reasoning, name is the field that body goes in
	body     []byte // a call's arguments, or the text of signed reasoning
}

func (r *reply) isEmpty() bool { return r.size == 0 }

// lostCalls fails a reply whose calls the server has dropped. What came before them is no answer.
func (r *reply) lostCalls() *failure {
	if !r.callsPromised || r.stop != event.StopDone || slices.ContainsFunc(r.parts, func(d *draft) bool { return d.Kind == callPart }) {
		return nil
	}
	return &failure{kind: transient, message: "the reply announced tool calls but held none"}
}

func (r *reply) begin(kind partKind, index int) *draft {
	r.parts = append(r.parts, &draft{Kind: kind, index: index})
	r.size++
	return r.parts[len(r.parts)-1]
}

// find returns the latest part of that kind and index, or nil.
func (r *reply) find(kind partKind, index int) *draft {
	for _, d := range slices.Backward(r.parts) {
		if d.Kind == kind && d.index == index {
			return d
		}
	}
	return nil
}

// current returns the last part if it is of that kind, or else a new one.
func (r *reply) current(kind partKind) *draft {
	if n := len(r.parts); n > 0 && r.parts[n-1].Kind == kind {
		return r.parts[n-1]
	}
	return r.begin(kind, 0)
}

func (r *reply) addText(text string) {
	if text != "" {
		r.current(textPart).Size += len(text)
		r.text.WriteString(text)
		r.size += len(text)
		r.emit(event.Event{Type: event.TypeTextDelta, Text: text})
	}
}

func (r *reply) addReasoning(text string) {
	if text != "" {
		r.reasoning.WriteString(text)
		r.size += len(text)
		r.emit(event.Event{Type: event.TypeReasoningDelta, Text: text})
	}
}

func (r *reply) extend(d *draft, text string) {
	d.body = append(d.body, text...)
	r.size += len(text)
}

func (r *reply) addOpaque(index int, raw []byte) *draft {
	d := r.begin(opaquePart, index)
	d.Raw = raw
	r.size += len(raw)
	return d
}

// finish turns a whole reply into a message.
func (c *Client) finish(r *reply, request Request, body requestBody) *event.Message {
	m := &event.Message{Role: event.Assistant, Model: c.model.Ref, Content: r.text.String(), Reasoning: r.reasoning.String(), Stop: cmp.Or(r.stop, event.StopDone)}
	m.Usage = r.usageOr(body)
	var lastCall *draft
	for _, d := range r.parts {
		if d.Kind == callPart {
			m.ToolCalls, lastCall = append(m.ToolCalls, c.toolCall(d)), d
		}
	}
	// Some servers report a reply as complete when the limit has cut it short.
	if limit := cmp.Or(request.MaxOutput, c.model.MaxOutput); limit > 0 && r.usage.Output == limit && (lastCall == nil || !json.Valid(lastCall.body)) {
		m.Stop = event.StopLength
	}
	if r.refused {
		m.Stop = event.StopRefusal
	}
	if m.Stop != event.StopDone {
		m.ToolCalls = nil
	}
	m.Replay = c.replayOf(r)
	return m
}

func (c *Client) interrupted(r *reply, body requestBody) *event.Message {
	if r.text.Len() == 0 {
		return nil
	}
	return &event.Message{
		Role: event.Assistant, Model: c.model.Ref, Content: r.text.String(), Reasoning: r.reasoning.String(),
		Stop: event.StopInterrupted, Usage: r.usageOr(body),
	}
}

// usageOr estimates what the server has not reported, so that budgets hold on any server.
func (r *reply) usageOr(body requestBody) *event.Usage {
	usage := r.usage
	usage.Input = cmp.Or(usage.Input, body.tokens)
	if estimate := r.size / bytesPerToken; r.usage == (event.Usage{}) || r.stop == "" && !r.over {
		usage.Output = max(usage.Output, estimate)
	}
	return &usage
}

func (c *Client) toolCall(d *draft) event.ToolCall {
	call := event.ToolCall{ID: d.id, Name: d.name, Arguments: json.RawMessage("{}")}
	if call.ID == "" || c.callIDs[call.ID] {
		call.ID = rand.Text()[:9]
	}
	c.callIDs[call.ID] = true

	// Compact arguments are the same bytes after a trip through the log, so a resume keeps the provider's cache.
	var compact bytes.Buffer
	switch text := bytes.TrimSpace(bytes.ToValidUTF8(d.body, []byte("\uFFFD"))); {
	case len(text) == 0 || string(text) == "null":
	case text[0] == '{' && json.Compact(&compact, text) == nil:
		call.Arguments = compact.Bytes()
	default:
		call.Malformed = string(text)
	}
	return call
}

// stopFor takes any provider's word for why a reply ended. A second word cannot make a bad end good.
func (r *reply) stopFor(word string) {
	switch strings.ToLower(word) {
	case "":
	case "length", "model_length", "max_tokens", "max_output_tokens", "model_context_window_exceeded":
		r.stop = event.StopLength
	case "refusal", "content_filter", "safety", "recitation", "blocklist", "prohibited_content", "spii", "image_safety", "language":
		r.stop = event.StopRefusal
	default:
		r.stop = cmp.Or(r.stop, event.StopDone)
	}
}
