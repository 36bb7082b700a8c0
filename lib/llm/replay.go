package llm

import (
	"encoding/json"
	"slices"

	"agentutils/lib/event"
	"agentutils/lib/plaintext"
)

type partKind string

const (
	textPart   partKind = "text"
	callPart   partKind = "call"
	opaquePart partKind = "opaque"
)

// A part is a stretch of a reply. Text and calls are in the message itself, so here they only keep their place.
type part struct {
	Kind partKind        `json:"kind"`
	Size int             `json:"size,omitempty"` // of text, in bytes
	Tag  string          `json:"tag,omitempty"`  // a signature, or a message's phase
	Raw  json.RawMessage `json:"raw,omitempty"`  // goes back as it came

	text string
	call event.ToolCall
}

// replay is the form of event.Message.Replay.
type replay struct {
	API            string `json:"api"`
	ReasoningField string `json:"reasoningField,omitempty"`
	Parts          []part `json:"parts,omitempty"`
}

func (c *Client) replayOf(r *reply) json.RawMessage {
	saved, needed := replay{API: c.model.service.API, ReasoningField: r.reasoningField}, r.reasoningField != ""
	for _, d := range r.parts {
		if d.Kind == opaquePart {
			d.part = d.sealed()
		}
		saved.Parts = append(saved.Parts, d.part)
		needed = needed || d.Tag != "" || d.Raw != nil
	}
	if !needed {
		return nil
	}
	return marshal(saved)
}

// sealed puts the text and signature that arrived in pieces into the block that they belong to.
func (d *draft) sealed() part {
	if d.Tag == "" && d.body == nil {
		return d.part
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(d.Raw, &fields) != nil || fields == nil {
		return d.part
	}
	if d.body != nil {
		fields[d.name] = marshal(string(d.body))
	}
	if d.Tag != "" {
		fields["signature"] = marshal(d.Tag)
	}
	return part{Kind: opaquePart, Raw: marshal(fields)}
}

// layout returns an assistant message's parts, in the order in which its model made them.
func (c *Client) layout(m *event.Message) replay {
	var saved replay
	if m.Replay != nil && (json.Unmarshal(m.Replay, &saved) != nil || saved.API != c.model.service.API) {
		saved = replay{}
	}
	if !slices.ContainsFunc(saved.Parts, func(p part) bool { return p.Kind == textPart }) {
		saved.Parts = append(saved.Parts, part{Kind: textPart})
	}
	var parts []part
	text, calls, lastText := m.Content, m.ToolCalls, 0
	for _, p := range saved.Parts {
		switch {
		case p.Kind == textPart:
			p.text, lastText = plaintext.Head(text, max(0, p.Size)), len(parts)
			text = text[len(p.text):]
		case p.Kind == callPart && len(calls) == 0:
			continue
		case p.Kind == callPart:
			p.call, calls = calls[0], calls[1:]
		}
		parts = append(parts, p)
	}
	parts[lastText].text += text
	for _, call := range calls {
		parts = append(parts, part{Kind: callPart, call: call})
	}
	saved.Parts = slices.DeleteFunc(parts, func(p part) bool { return p.Kind == textPart && isBlank(p.text) })
	return saved
}

// anchored drops reasoning that leads to nothing, which providers refuse.
func anchored(parts []part) []part {
	for len(parts) > 0 && parts[len(parts)-1].Kind == opaquePart {
		parts = parts[:len(parts)-1]
	}
	return parts
}
