package llmtest

import (
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"agentutils/lib/event"
)

// Request is what a client sent. Its methods work on every wire format.
type Request struct {
	Path   string
	Header http.Header
	Body   string
}

// Message is one message of a Request. An assistant's Text leaves out its calls.
type Message struct {
	Role event.Role
	Text string
}

// Get looks a gjson path up in the body.
func (r Request) Get(path string) gjson.Result { return gjson.Get(r.Body, path) }

// System returns the system prompt.
func (r Request) System() string {
	return textOf(r.first("instructions", "system", "systemInstruction.parts", `messages.#(role=="system").content`))
}

// Tools returns the names of the tools on offer.
func (r Request) Tools() []string {
	var names []string
	for _, name := range r.first("tools.0.functionDeclarations.#.name", "tools.#.function.name", "tools.#.name").Array() {
		names = append(names, name.Str)
	}
	return names
}

// Messages returns the conversation, with each tool result as a message of its own.
func (r Request) Messages() []Message {
	var messages []Message
	for _, item := range r.first("messages", "input", "contents").Array() {
		role := event.Role(strings.Replace(item.Get("role").Str, "model", "assistant", 1))
		switch kind := item.Get("type").Str; {
		case role == "system":
		case kind == "function_call_output":
			messages = append(messages, Message{event.Tool, textOf(item.Get("output"))})
		case kind == "function_call" || kind == "reasoning" || role == event.Assistant:
			// Responses spreads one reply over several items.
			if len(messages) == 0 || messages[len(messages)-1].Role != event.Assistant {
				messages = append(messages, Message{Role: event.Assistant})
			}
			messages[len(messages)-1].Text += textOf(contentOf(item))
		default:
			messages = append(messages, split(role, contentOf(item))...)
		}
	}
	return messages
}

// Last returns the text of the last message.
func (r Request) Last() string {
	messages := r.Messages()
	if len(messages) == 0 {
		return ""
	}
	return messages[len(messages)-1].Text
}

// split undoes the merging of results and user messages into one turn.
func split(role event.Role, content gjson.Result) []Message {
	if !content.IsArray() {
		return []Message{{role, content.Str}}
	}
	var messages []Message
	for _, part := range content.Array() {
		switch {
		case part.Get("tool_use_id").Exists():
			messages = append(messages, Message{event.Tool, textOf(part.Get("content"))})
		case part.Get("functionResponse").Exists():
			messages = append(messages, Message{event.Tool, part.Get("functionResponse.response.@values.0").Str})
		case part.Get("text").Exists():
			messages = append(messages, Message{role, part.Get("text").Str})
		}
	}
	return messages
}

func (r Request) first(paths ...string) gjson.Result {
	for _, path := range paths {
		if found := r.Get(path); found.Exists() && found.Raw != "[]" {
			return found
		}
	}
	return gjson.Result{}
}

func contentOf(item gjson.Result) gjson.Result {
	if parts := item.Get("parts"); parts.Exists() {
		return parts
	}
	return item.Get("content")
}

func textOf(content gjson.Result) string {
	if !content.IsArray() {
		return content.Str
	}
	var text strings.Builder
	for _, part := range content.Array() {
		if !part.Get("thought").Bool() {
			text.WriteString(part.Get("text").Str)
		}
	}
	return text.String()
}
