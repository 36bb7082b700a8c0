package main

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentutils/lib/event"
	"agentutils/lib/llmtest"
)

type object = map[string]any

func encode(value any) string {
	data, err := json.Marshal(value)
	must(err)
	return string(data)
}

// shellTool is an agent's own tool for running a command.
type shellTool struct {
	name   string
	schema gjson.Result
}

func findShellTool(r llmtest.Request) (shellTool, bool) {
	for _, tool := range r.Get("tools").Array() {
		if function := tool.Get("function"); function.Exists() {
			tool = function
		}
		if name := tool.Get("name").Str; slices.Contains([]string{"bash", "Bash", "exec_command"}, name) {
			return shellTool{name, tool.Get("[parameters,input_schema].0")}, true
		}
	}
	return shellTool{}, false
}

func (t shellTool) call(command string) llmtest.Call {
	arguments := object{}
	for _, name := range t.schema.Get("required").Array() {
		arguments[name.Str] = "Run the next step" // some want a description
	}
	for _, name := range []string{"command", "cmd"} {
		if t.schema.Get("properties." + name).Exists() {
			arguments[name] = command
		}
	}
	return llmtest.Call{Name: t.name, Arguments: encode(arguments)}
}

func lastResult(r llmtest.Request) string {
	for _, message := range slices.Backward(r.Messages()) {
		if message.Role == event.Tool {
			return message.Text
		}
	}
	return ""
}

// cacheableParts returns the JSON of the tools, the system prompt and each message, in a prompt cache's order.
func cacheableParts(r llmtest.Request) []string {
	fields := gjson.Parse(r.Body).Map()
	parts := []string{fields["tools"].Raw, fields["system"].Raw, fields["instructions"].Raw}
	for _, message := range slices.Concat(fields["messages"].Array(), fields["input"].Array()) {
		parts = append(parts, message.Raw)
	}
	return parts
}

// extends reports whether current begins with previous, whatever their key order and cache markers.
func extends(current, previous []string) bool {
	return len(current) >= len(previous) && slices.EqualFunc(current[:len(previous)], previous, func(a, b string) bool {
		return a == b || encode(withoutMarkers(gjson.Parse(a).Value())) == encode(withoutMarkers(gjson.Parse(b).Value()))
	})
}

// withoutMarkers also spells plain content as one block, which is how it must be spelled to carry a marker.
func withoutMarkers(value any) any {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			withoutMarkers(item)
		}
	case object:
		delete(value, "cache_control")
		if text, plain := value["content"].(string); plain {
			value["content"] = []any{object{"type": "text", "text": text}}
		}
		for _, field := range value {
			withoutMarkers(field)
		}
	}
	return value
}

// asRequested turns a reply into one document for a Chat Completions request that wants no stream.
func asRequested(r llmtest.Request, reply llmtest.Reply) llmtest.Reply {
	if !strings.HasSuffix(r.Path, "/chat/completions") || r.Get("stream").Bool() {
		return reply
	}
	message, finish := object{"role": "assistant", "content": reply.Text}, "stop"
	if len(reply.Calls) > 0 {
		function := object{"name": reply.Calls[0].Name, "arguments": reply.Calls[0].Arguments}
		id := "call_" + r.Get("messages.#").Raw
		message["tool_calls"], finish = []object{{"index": 0, "id": id, "type": "function", "function": function}}, "tool_calls"
	}
	return llmtest.Reply{Header: http.Header{"Content-Type": {"application/json"}}, Body: encode(object{
		"choices": []object{{"index": 0, "message": message, "finish_reason": finish}},
		"usage":   object{"prompt_tokens": llmtest.DefaultUsage.Input, "completion_tokens": llmtest.DefaultUsage.Output},
	})}
}
