package llm

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// brokenEnds are the reasons by which servers say that they, not the model, ended a reply.
var brokenEnds = []string{"error", "abort", "network_error", "insufficient_system_resource"}

// decode walks each chunk once, because there is one for every few characters.
func (w chatWire) decode(chunk gjson.Result, r *reply) (failed *failure) {
	chunk.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "choices":
			value.ForEach(func(_, choice gjson.Result) bool {
				failed = cmp.Or(failed, w.choice(choice, r))
				return false
			})
		case "usage":
			if value.IsObject() {
				r.usage = openAIUsage(value, "prompt_tokens", "completion_tokens")
			}
		case "error":
			failed = cmp.Or(streamFailure(chunk, value), failed)
		}
		return true
	})
	return failed
}

func (w chatWire) choice(choice gjson.Result, r *reply) (failed *failure) {
	choice.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "delta", "message":
			w.delta(value, r)
		case "error":
			failed = cmp.Or(streamFailure(choice, value), failed)
		case "finish_reason", "native_finish_reason":
			if slices.Contains(brokenEnds, value.Str) {
				failed = cmp.Or(failed, &failure{kind: transient, message: "the reply ended with " + value.Str})
			}
			r.stopFor(value.Str)
			r.callsPromised = r.callsPromised || key.Str == "finish_reason" && value.Str == "tool_calls"
		}
		return true
	})
	return failed
}

func (w chatWire) delta(delta gjson.Result, r *reply) {
	var content, calls, extra gjson.Result
	reasoned := false
	delta.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "content":
			content = value
		case "tool_calls":
			calls = value
		case "extra_content":
			extra = value
		case "refusal":
			r.refused = r.refused || value.Str != ""
			r.addText(value.Str)
		case "reasoning", "reasoning_content":
			if value.Str != "" && !reasoned { // some servers send both
				reasoned, r.reasoningField = true, key.Str
				r.addReasoning(value.Str)
			}
		case "reasoning_details":
			for _, detail := range value.Array() {
				w.reasoningDetail(detail, r)
			}
		}
		return true
	})
	r.addText(content.Str)
	if content.IsArray() {
		for _, part := range content.Array() {
			for _, thought := range part.Get("thinking.#.text").Array() {
				r.reasoningField = "content"
				r.addReasoning(thought.Str)
			}
			r.addText(part.Get("text").Str)
		}
	}
	if calls.IsArray() {
		for _, call := range calls.Array() {
			w.call(call, r)
		}
	}
	// Gemini may put the first call's signature on the message.
	if first := r.find(callPart, 0); extra.IsObject() && first != nil && first.Raw == nil {
		first.Raw = json.RawMessage(extra.Raw)
	}
}

// reasoningDetail joins OpenRouter's fragments into the blocks that it wants back.
func (chatWire) reasoningDetail(detail gjson.Result, r *reply) {
	index, kind := int(detail.Get("index").Int()), detail.Get("type").Str
	d := r.find(opaquePart, index)
	if d == nil || d.id != kind || kind == "reasoning.encrypted" {
		d = r.addOpaque(index, []byte(detail.Raw))
		d.id, d.name = kind, strings.TrimPrefix(kind, "reasoning.")
	}
	if kind == "reasoning.text" || kind == "reasoning.summary" {
		r.extend(d, detail.Get(d.name).Str)
	}
	d.Tag = cmp.Or(detail.Get("signature").Str, d.Tag)
}

func (chatWire) call(delta gjson.Result, r *reply) {
	index, id, name := int(delta.Get("index").Int()), delta.Get("id").Str, delta.Get("function.name").Str
	d, arguments := r.find(callPart, index), delta.Get("function.arguments").String()
	// Servers that do not number their calls begin each with a new id, or failing that, a name.
	if d == nil || name != "" && d.name != "" && (id != "" && id != d.id || id == "" && (name != d.name || arguments != "") && json.Valid(d.body)) {
		d = r.begin(callPart, index)
	}
	d.id, d.name = cmp.Or(d.id, id), cmp.Or(d.name, name)
	r.extend(d, arguments)
	if extra := delta.Get("extra_content"); extra.IsObject() {
		d.Raw = json.RawMessage(extra.Raw)
	}
}
