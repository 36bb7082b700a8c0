package llmtest

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"strings"

	"agentutils/lib/event"
)

// signature stands for the opaque token that comes with reasoning.
const signature = "c2lnbmVk"

// stream is a Reply on its way to the client.
type stream struct {
	Reply
	w      http.ResponseWriter
	gone   <-chan struct{}
	paused bool
}

func wireFor(path string) func(*stream) {
	switch {
	case strings.HasSuffix(path, "/chat/completions"):
		return (*stream).chat
	case strings.HasSuffix(path, "/responses"):
		return (*stream).responses
	case strings.HasSuffix(path, "/messages"):
		return (*stream).anthropic
	case strings.HasSuffix(path, ":streamGenerateContent"):
		return (*stream).gemini
	}
	return nil
}

func (s *stream) send(data object) { fmt.Fprintf(s.w, "data: %s\n\n", encode(data)) }

func (s *stream) sendTyped(kind string, data object) {
	data["type"] = kind
	fmt.Fprintf(s.w, "event: %s\n", kind)
	s.send(data)
}

// pause is the point, once in a reply, at which Cut, Stall and Hold act.
func (s *stream) pause() {
	if s.paused || !s.Cut && !s.Stall && s.Hold == nil {
		return
	}
	s.paused = true
	s.w.(http.Flusher).Flush()
	if s.Stall || s.Hold != nil {
		select {
		case <-s.Hold:
		case <-s.gone:
		}
	}
	if s.Cut || s.Stall {
		panic(http.ErrAbortHandler)
	}
}

// arguments sends a call's arguments in two halves.
func (s *stream) arguments(call Call, send func(string)) {
	runes := []rune(call.Arguments)
	send(string(runes[:len(runes)/2]))
	s.pause()
	send(string(runes[len(runes)/2:]))
}

// stopWord picks a wire's word for how the reply ends.
func (s *stream) stopWord(done, calls, length, refusal string) string {
	switch {
	case s.Stop == event.StopLength:
		return length
	case s.Stop == event.StopRefusal:
		return refusal
	case len(s.Calls) > 0:
		return calls
	}
	return done
}

func words(text string) iter.Seq[string] {
	if text == "" {
		return func(func(string) bool) {}
	}
	return strings.SplitAfterSeq(text, " ")
}

func callID() string { return "call_" + rand.Text()[:12] }

func (s *stream) chat() {
	delta := func(delta object) { s.send(object{"choices": []object{{"index": 0, "delta": delta}}}) }
	for word := range words(s.Reasoning) {
		delta(object{"reasoning_content": word})
	}
	for word := range words(s.Text) {
		delta(object{"content": word})
	}
	for i, call := range s.Calls {
		delta(object{"tool_calls": []object{{"index": i, "id": callID(), "type": "function", "function": object{"name": call.Name}}}})
		s.arguments(call, func(piece string) {
			delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}})
		})
	}
	s.pause()
	s.send(object{
		"choices": []object{{"index": 0, "delta": object{}, "finish_reason": s.stopWord("stop", "tool_calls", "length", "content_filter")}},
		"usage": object{"prompt_tokens": s.Usage.Input, "completion_tokens": s.Usage.Output,
			"prompt_tokens_details": object{"cached_tokens": s.Usage.CacheRead, "cache_write_tokens": s.Usage.CacheWrite}},
	})
	fmt.Fprint(s.w, "data: [DONE]\n\n")
}

func (s *stream) responses() {
	done := func(item object) { s.sendTyped("response.output_item.done", object{"item": item}) }
	for word := range words(s.Reasoning) {
		s.sendTyped("response.reasoning_summary_text.delta", object{"delta": word})
	}
	if s.Reasoning != "" {
		done(object{"type": "reasoning", "encrypted_content": signature, "summary": []object{{"type": "summary_text", "text": s.Reasoning}}})
	}
	for word := range words(s.Text) {
		s.sendTyped("response.output_text.delta", object{"delta": word})
	}
	if s.Text != "" {
		done(object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": s.Text}}})
	}
	for _, call := range s.Calls {
		s.arguments(call, func(piece string) { s.sendTyped("response.function_call_arguments.delta", object{"delta": piece}) })
		done(object{"type": "function_call", "call_id": callID(), "name": call.Name, "arguments": call.Arguments})
	}
	s.pause()
	status := s.stopWord("completed", "completed", "incomplete", "incomplete")
	s.sendTyped("response."+status, object{"response": object{
		"id": "resp_" + rand.Text(), "status": status, "incomplete_details": object{"reason": s.stopWord("", "", "max_output_tokens", "content_filter")},
		"usage": object{"input_tokens": s.Usage.Input, "output_tokens": s.Usage.Output, "total_tokens": s.Usage.Total(),
			"input_tokens_details": object{"cached_tokens": s.Usage.CacheRead, "cache_write_tokens": s.Usage.CacheWrite}},
	}})
}

func (s *stream) anthropic() {
	index := -1
	begin := func(block object) {
		index++
		s.sendTyped("content_block_start", object{"index": index, "content_block": block})
	}
	delta := func(kind, key, piece string) {
		s.sendTyped("content_block_delta", object{"index": index, "delta": object{"type": kind, key: piece}})
	}
	end := func() { s.sendTyped("content_block_stop", object{"index": index}) }

	s.sendTyped("message_start", object{"message": object{"id": "msg_" + rand.Text(), "role": "assistant", "usage": object{
		"input_tokens":            s.Usage.Input - s.Usage.CacheRead - s.Usage.CacheWrite,
		"cache_read_input_tokens": s.Usage.CacheRead, "cache_creation_input_tokens": s.Usage.CacheWrite,
	}}})
	if s.Reasoning != "" {
		begin(object{"type": "thinking", "thinking": ""})
		for word := range words(s.Reasoning) {
			delta("thinking_delta", "thinking", word)
		}
		delta("signature_delta", "signature", signature)
		end()
	}
	if s.Text != "" {
		begin(object{"type": "text", "text": ""})
		for word := range words(s.Text) {
			delta("text_delta", "text", word)
		}
		end()
	}
	for _, call := range s.Calls {
		begin(object{"type": "tool_use", "id": callID(), "name": call.Name, "input": object{}})
		s.arguments(call, func(piece string) { delta("input_json_delta", "partial_json", piece) })
		end()
	}
	s.pause()
	s.sendTyped("message_delta", object{
		"delta": object{"stop_reason": s.stopWord("end_turn", "tool_use", "max_tokens", "refusal")},
		"usage": object{"output_tokens": s.Usage.Output},
	})
	s.sendTyped("message_stop", object{})
}

func (s *stream) gemini() {
	part := func(part object) {
		s.send(object{"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}}}})
	}
	for word := range words(s.Reasoning) {
		part(object{"text": word, "thought": true})
	}
	for word := range words(s.Text) {
		part(object{"text": word})
	}
	for _, call := range s.Calls {
		arguments := json.RawMessage(cmp.Or(call.Arguments, "{}"))
		if !json.Valid(arguments) {
			arguments, _ = json.Marshal(call.Arguments)
		}
		part(object{"functionCall": object{"name": call.Name, "args": arguments}, "thoughtSignature": signature})
		s.pause()
	}
	s.pause()
	s.send(object{
		"candidates": []object{{"finishReason": s.stopWord("STOP", "STOP", "MAX_TOKENS", "SAFETY")}},
		"usageMetadata": object{"promptTokenCount": s.Usage.Input, "candidatesTokenCount": s.Usage.Output,
			"cachedContentTokenCount": s.Usage.CacheRead},
	})
}
