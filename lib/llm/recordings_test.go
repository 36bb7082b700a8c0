package llm

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/llmtest"
)

// recordingsDir holds real traffic from other projects' test data, so it lies beside the repository.
const recordingsDir = "../../../shared/recordings"

// A recording is a folder named wire/provider-case.
type recording string

func recordings(t *testing.T, pattern string) (all []recording) {
	found, _ := filepath.Glob(filepath.Join(recordingsDir, "*", pattern, "expect.json"))
	if len(found) == 0 {
		t.Skip("no recorded traffic in " + recordingsDir)
	}
	for _, file := range found {
		all = append(all, recording(strings.TrimPrefix(filepath.Dir(file), recordingsDir+"/")))
	}
	return all
}

func (r recording) file(name string) string {
	data, _ := os.ReadFile(filepath.Join(recordingsDir, string(r), name))
	return string(data)
}

func (r recording) json(name string) gjson.Result { return gjson.Parse(r.file(name)) }

// client returns a client with the recorded provider's habits, whose server plays the recording.
func (r recording) client(t *testing.T) *Client {
	expect, header := r.json("expect.json"), http.Header{}
	for name, value := range expect.Get("headers").Map() {
		header.Set(name, value.Str)
	}
	server := llmtest.New(t, llmtest.Reply{Status: int(expect.Get("status").Int()), Header: header, Body: cmp.Or(r.file("response.sse"), r.file("response.json"))})
	api, name, _ := strings.Cut(string(r), "/")
	provider, _, _ := strings.Cut(name, "-")
	cfg := configWith(provider, config.Provider{API: api, BaseURL: server.URL, APIKeyEnv: "TEST_KEY", MaxRetries: new(0)})
	return NewClient(resolve(t, cfg, provider+"/"+cmp.Or(r.json("request.json").Get("model").Str, "test")))
}

func TestRecordedReplies(t *testing.T) {
	for _, r := range recordings(t, "*") {
		t.Run(string(r), func(t *testing.T) {
			expect, events := r.json("expect.json"), &heard{}
			message, err := r.client(t).Stream(t.Context(), asking(user("hello")), events.emit)
			if expect.Get("error").IsObject() {
				checkRecordedError(t, expect, err)
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			equal(t, "text", message.Content, expect.Get("text").Str)
			equal(t, "text deltas", events.joined(event.TypeTextDelta), message.Content)
			equal(t, "reasoning", strings.ReplaceAll(message.Reasoning, "\n\n", ""), strings.ReplaceAll(expect.Get("reasoning").Str, "\n\n", ""))
			equal(t, "reasoning deltas", events.joined(event.TypeReasoningDelta), message.Reasoning)
			count := func(name string) int { return int(expect.Get("usage." + name).Int()) }
			equal(t, "usage", *message.Usage, event.Usage{Input: count("input"), Output: count("output"), CacheRead: count("cache_read"), CacheWrite: count("cache_write")})
			for _, opaque := range expect.Get("reasoning_opaque").Array() {
				contains(t, string(message.Replay), opaque.Str)
			}
			checkRecordedCalls(t, r, message)
		})
	}
}

func checkRecordedCalls(t *testing.T, r recording, message *event.Message) {
	want, stop := r.json("expect.json").Get("tool_calls").Array(), event.StopDone
	if strings.Contains(string(r), "truncated") {
		want, stop = nil, event.StopLength
	}
	equal(t, "stop", message.Stop, stop)
	if len(message.ToolCalls) != len(want) {
		t.Fatalf("got calls %v, want %v", message.ToolCalls, want)
	}
	for i, call := range message.ToolCalls {
		equal(t, "name", call.Name, want[i].Get("name").Str)
		equal(t, "arguments", canonical(string(call.Arguments)), canonical(want[i].Get("arguments").Raw))
		equal(t, "has an id", call.ID != "", true)
		equal(t, "id", call.ID, cmp.Or(want[i].Get("id").Str, call.ID))
	}
}

func checkRecordedError(t *testing.T, expect gjson.Result, err error) {
	kind, code := expect.Get("error_kind").Str, fault.Failure
	if kind == "auth" || kind == "bad_model" {
		code = fault.Usage
	}
	message := expect.Get("error.message").Str
	failsWith(t, err, code, message[:min(60, len(message))])
	equal(t, "is an overflow", errors.Is(err, ErrOverflow), kind == "context_overflow")
	equal(t, "is a refused key", errors.Is(err, ErrKeyRefused), kind == "auth")
	contains(t, err.Error(), map[string]string{
		"auth": "refused the key", "bad_model": "does not offer", "rate_limit": "is limiting requests", "bad_request": "refused the request",
	}[kind])
}

// TestRecordedFollowUps answers a recorded reply, and compares our request with the one that the provider accepted.
func TestRecordedFollowUps(t *testing.T) {
	for _, second := range recordings(t, "*-turn2") {
		t.Run(string(second), func(t *testing.T) {
			accepted := llmtest.Request{Body: second.file("request.json")}
			client, theirs := recording(strings.TrimSuffix(string(second), "-turn2")).client(t), accepted.Messages()
			request := Request{System: accepted.System(), Messages: []*event.Message{user(theirs[0].Text)}}
			reply, _ := mustStream(t, client, request)
			if second == "chat/mistral-thinking-turn2" { // recorded in another run than its first turn
				reply.Reasoning = accepted.Get("messages.1.content.0.thinking.0.text").Str
			}
			ids := stringsOf(accepted.Get("contents.1.parts.#.functionCall.id")) // Gemini's are the client's to invent
			for i, id := range ids {
				reply.ToolCalls[i].ID = id
			}
			request.Messages = append(request.Messages, throughTheLog(t, reply))
			for i, next := range theirs[2:] {
				if next.Role == event.Tool {
					request.Messages = append(request.Messages, result(reply.ToolCalls[i], next.Text))
				} else {
					request.Messages = append(request.Messages, user(next.Text))
				}
			}
			ours := llmtest.Request{Body: sent(client, request)}
			equal(t, "system", ours.System(), accepted.System())
			for _, list := range []string{"messages", "input", "contents"} {
				equal(t, list, essence(ours.Get(list), second), essence(accepted.Get(list), second))
			}
		})
	}
}

func throughTheLog(t testing.TB, message *event.Message) *event.Message {
	stored := &event.Message{}
	if err := json.Unmarshal(marshal(message), stored); err != nil {
		t.Fatal(err)
	}
	return stored
}

func canonical(text string) string {
	return gjson.Get(text, `@pretty:{"sortKeys":true}|@ugly`).Raw
}

// essence writes JSON without the differences that mean nothing to a provider.
func essence(value gjson.Result, r recording) string {
	var parts []string
	switch {
	case value.IsArray():
		if only := value.Get("0"); value.Get("#").Int() == 1 && strings.HasSuffix(only.Get("type").Str, "text") && !only.Get("format").Exists() {
			return essence(only.Get("text"), r)
		}
		for _, item := range value.Array() {
			parts = append(parts, essence(item, r))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case value.IsObject():
		for key, field := range value.Map() {
			switch {
			case key == "cache_control", key == "status", key == "type" && field.Str == "message", key == "content" && field.Raw == `""`:
			case key == "id" && strings.HasPrefix(string(r), "responses/"): // only for items that the server stores
			case key == "reasoning_content" && value.Get("reasoning").Exists(): // that client sent both; Ollama reads one
			case key == "arguments":
				parts = append(parts, key+":"+canonical(field.Str))
			default:
				parts = append(parts, key+":"+essence(field, r))
			}
		}
		slices.Sort(parts)
		return "{" + strings.Join(parts, ",") + "}"
	}
	return strings.NewReplacer("’", "'", "“", `"`, "”", `"`).Replace(value.String()) // one recorder straightens quotes
}
