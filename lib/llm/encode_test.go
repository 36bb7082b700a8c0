package llm

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/llmtest"
)

var picture = event.Image{MediaType: "image/png", Data: []byte("png"), Path: "shot.png"}

// hostedModel resolves a built-in provider's model. Nothing is ever sent to it.
func hostedModel(t *testing.T, ref, thinking string) Model {
	provider, _, _ := strings.Cut(ref, "/")
	cfg := configWith(provider, config.Provider{APIKeyEnv: "TEST_KEY"})
	cfg.Thinking = thinking
	return resolve(t, cfg, ref)
}

func TestThinkingLevels(t *testing.T) {
	for _, test := range [][4]string{
		{"openai/gpt-5.6-sol", "off", "reasoning", `{"effort":"none"}`},
		{"openai/gpt-5.5", "max", "reasoning", `{"effort":"xhigh","summary":"auto"}`},
		{"openai/gpt-5.5", "off", "reasoning", `{"effort":"low"}`},
		{"openai/gpt-5.5", "", "reasoning", ``},
		{"openai/gpt-4.1", "high", "[reasoning,include]", `[]`},
		{"anthropic/claude-opus-4-7", "max", "[thinking,output_config]", `[{"type":"adaptive","display":"summarized"},{"effort":"max"}]`},
		{"anthropic/claude-opus-9", "low", "thinking.type", `"adaptive"`},
		{"anthropic/claude-haiku-4-5", "medium", "thinking", `{"type":"enabled","budget_tokens":8192}`},
		{"anthropic/claude-sonnet-5", "off", "thinking", `{"type":"disabled"}`},
		{"gemini/gemini-2.5-flash", "off", "generationConfig.thinkingConfig", `{"thinkingBudget":0}`},
		{"gemini/gemini-3-pro-preview", "medium", "generationConfig.thinkingConfig", `{"includeThoughts":true,"thinkingLevel":"high"}`},
		{"openrouter/anthropic/claude-haiku-4.5", "medium", "reasoning", `{"effort":"medium"}`},
		{"deepseek/deepseek-v4-pro", "off", "thinking", `{"type":"disabled"}`},
		{"deepseek/deepseek-v4-pro", "max", "reasoning_effort", `"max"`},
		{"mistral/mistral-medium-latest", "off", "reasoning_effort", `"none"`},
		{"mistral/mistral-large-4", "off", "reasoning_effort", `"low"`},
		{"mistral/mistral-small-latest", "low", "[reasoning_effort,stream_options]", `["high"]`},
	} {
		body := sent(NewClient(hostedModel(t, test[0], test[1])), asking(user("go")))
		equal(t, test[0]+" "+test[1], gjson.Get(body, test[2]).Raw, test[3])
	}
}

func TestForcingATool(t *testing.T) {
	for ref, want := range map[string]string{
		"xai/grok-4.5":              `[{"type":"function","function":{"name":"bash"}}]`,
		"openai/gpt-5.5":            `[{"name":"bash","type":"function"}]`,
		"anthropic/claude-sonnet-5": `[{"name":"bash","type":"tool"}]`,
		"gemini/gemini-2.5-pro":     `[{"functionCallingConfig":{"mode":"ANY","allowedFunctionNames":["bash"]}}]`,
	} {
		client, request := NewClient(hostedModel(t, ref, "high")), asking(user("go"))
		sent(client, request)
		request.ForceTool, request.Tools = "bash", append(request.Tools, event.ToolSpec{Name: "other"})
		equal(t, ref, gjson.Get(sent(client, request), "[tool_choice,toolConfig,thinking]").Raw, want)
	}
}

func stepWithImage() Request {
	calls := []event.ToolCall{{ID: "a", Name: "read", Arguments: json.RawMessage("{}")}, {ID: "b", Name: "read", Arguments: json.RawMessage("{}")}}
	first := result(calls[0], "a picture")
	first.Images = []event.Image{picture}
	request := asking(user("go"), &event.Message{Role: event.Assistant, ToolCalls: calls}, first, result(calls[1], "text"))
	request.CacheKey = "session"
	return request
}

func TestWhereThingsGo(t *testing.T) {
	const dataURL, mark = `"data:image/png;base64,cG5n"`, `"ephemeral"`
	for _, test := range [][3]string{
		{"xai/grok-4.5", "messages.#.role", `["system","user","assistant","tool","tool","user"]`},
		{"xai/grok-4.5", "messages.5.content.1.image_url.url", dataURL},
		{"mistral/mistral-medium-latest", "messages.#.role", `["system","user","assistant","tool","tool","assistant","user"]`},
		{"openai/gpt-5.5", "input.3.output.1.image_url", dataURL},
		{"anthropic/claude-sonnet-5", "messages.2.content.0.content.1.source.data", `"cG5n"`},
		{"gemini/gemini-3-flash-preview", "contents.2.parts.0.functionResponse.parts.0.inlineData.data", `"cG5n"`},
		{"gemini/gemini-2.5-pro", "contents.3.parts.1.inlineData.data", `"cG5n"`},
		{"deepseek/deepseek-v4-pro", "messages.3.content", `"a picture\n[Image] shot.png"`},

		{"deepseek/deepseek-v4-pro", "messages.2.reasoning_content", `""`},
		{"gemini/gemini-3-flash-preview", "contents.1.parts.#.thoughtSignature", `["` + foreignSignature + `"]`},

		{"openai/gpt-5.5", "prompt_cache_key", `"session"`},
		{"xai/grok-4.5", "prompt_cache_key", ``},
		{"anthropic/claude-sonnet-5", "system.0.cache_control.type", mark},
		{"anthropic/claude-sonnet-5", "messages.0.content.0.cache_control.type", mark},
		{"anthropic/claude-sonnet-5", "messages.2.content.1.cache_control.type", mark},
		{"openrouter/anthropic/claude-sonnet-5", "messages.4.content.0.cache_control.type", mark},
	} {
		equal(t, test[0]+" "+test[1], gjson.Get(sent(NewClient(hostedModel(t, test[0], "")), stepWithImage()), test[1]).Raw, test[2])
	}
}

func TestObjectSchema(t *testing.T) {
	for schema, want := range map[string]string{
		``:                                  `{"properties":{},"type":"object"}`,
		`{"type":"object","properties":{}}`: `{"type":"object","properties":{}}`,
		`{"anyOf":[{"properties":{"a":true}},{"properties":{"b":true}}]}`: `{"properties":{"a":true,"b":true},"type":"object"}`,
	} {
		equal(t, schema, string(objectSchema(json.RawMessage(schema))), want)
	}
}

func TestSignaturesGoOnlyToTheirModel(t *testing.T) {
	forEachAPI(t, func(t *testing.T, from string) {
		first := llmtest.Bash("ls")
		first.Reasoning = "private"
		client, _ := clientOf(t, from, first)
		reply, _ := mustStream(t, client, asking(user("go")))
		request := asking(user("go"), reply, result(reply.ToolCalls[0], "files"))
		for _, to := range apis {
			next, server := clientOf(t, to)
			mustStream(t, next, request)
			body := server.Requests()[0]
			equal(t, "result for "+to, body.Last(), "files")
			equal(t, "reasoning for "+to, containsAny(body.Body, "private", "c2lnbmVk"), to == from)
		}
	})
}

// randomStep returns messages such as any provider, or an interruption, may leave behind.
func randomStep(random *rand.Rand, step int) []*event.Message {
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	text := func() string { return pick("", " \n", "plain", "\"quoted\" <é> \x00\xff", "]}") }
	images := func() []event.Image { return []event.Image{picture}[:random.IntN(2)] }
	if random.IntN(3) == 0 {
		return []*event.Message{{Role: event.User, Content: text(), Images: images()}}
	}
	messages := []*event.Message{{Role: event.Assistant, Content: text(), Reasoning: text(), Model: "other/model", Replay: json.RawMessage(`{"api":"chat"}`)}}
	for i := range random.IntN(3) {
		id := fmt.Sprintf("%s%d-%d", pick("functions.add:", "call_", strings.Repeat("long", 30)), step, i)
		call := event.ToolCall{ID: id, Name: pick("bash", "", "no such<|tool|>"), Arguments: json.RawMessage(`{"a":1}`)}
		messages[0].ToolCalls = append(messages[0].ToolCalls, call)
		messages = append(messages, result(call, text()))
		messages[i+1].Images = images()
	}
	return messages
}

func TestAnyHistorySuitsEveryProviderAndOnlyGrows(t *testing.T) {
	idField := regexp.MustCompile(`"(?:id|call_id|tool_call_id|tool_use_id)":"([^"]*)"`)
	for ref, idForm := range map[string]string{
		"anthropic/claude-sonnet-5": `^[\w-]{1,64}$`, "openai/gpt-5.5": `^[\w-]{1,64}$`, "gemini/gemini-2.5-pro": `^[\w-]+$`,
		"mistral/mistral-medium-latest": `^[[:alnum:]]{9}$`, "deepseek/deepseek-v4-pro": `^.{1,40}$`, "openrouter/anthropic/claude-sonnet-5": `^[\w-]+$`,
	} {
		random, client, form := rand.New(rand.NewPCG(1, 2)), NewClient(hostedModel(t, ref, "")), regexp.MustCompile(idForm)
		request, previous := asking(user("go")), ""
		for step := range 60 {
			request.Messages = append(request.Messages, randomStep(random, step)...)
			body := sent(client, request)
			unmarked := strings.ReplaceAll(body, string(cacheMark), "")
			if !json.Valid([]byte(body)) || !strings.HasPrefix(unmarked, previous) || strings.Count(body, "cache_control") > 4 ||
				containsAny(body, `"text":""`, `"text":" \n"`, `{"type":"text"}`, `:null`, `"name":""`, "<|") {
				t.Fatalf("%s, step %d: %s", ref, step, body)
			}
			previous = strings.TrimSuffix(unmarked, "]}")
		}
		equal(t, ref+": a fresh client's request", sent(NewClient(client.model), request), sent(client, request))
		uses := map[string]int{}
		for _, match := range idField.FindAllStringSubmatch(previous, -1) {
			uses[match[1]]++
		}
		for id, count := range uses {
			if count != 2 || !form.MatchString(id) {
				t.Errorf("%s: the id %q is used %d times", ref, id, count)
			}
		}
	}
}

func TestEachMessageIsEncodedOnceAndOldOnesAreForgotten(t *testing.T) {
	client, kept := NewClient(hostedModel(t, "openai/gpt-5.5", "")), user("kept")
	first := client.encodingOf(kept)
	for range 1000 {
		client.encode(asking(kept, user("passing")))
	}
	equal(t, "encoding", client.encodingOf(kept), first)
	equal(t, "few encodings", len(client.encodings) < 100, true)
}
