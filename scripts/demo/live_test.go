package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/llm"
)

var live = flag.Bool("live", false, "fetch llama.cpp and a small model, and test against them")

var weather = event.ToolSpec{
	Name: "weather", Description: "Gets the weather in a city.",
	Schema: json.RawMessage(`{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}`),
}

// TestLive talks to a real server and a real model, in each wire format that llama.cpp speaks.
func TestLive(t *testing.T) {
	if !*live {
		t.Skip("downloads and runs a model; see make test-live")
	}
	server, err := startServer(context.Background())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.stop)
	t.Setenv("LLAMACPP_BASE_URL", server.url)

	for _, api := range []string{"chat", "responses", "anthropic"} {
		cfg := &config.Config{Thinking: "off", Providers: map[string]config.Provider{"llamacpp": {API: api, MaxRetries: new(0)}}}
		model, err := llm.Resolve(t.Context(), cfg, "llamacpp")
		if err != nil || model.Name != server.model || model.ContextWindow != contextWindow {
			t.Fatalf("found %+v, %v; want %s with a window of %d", model, err, server.model, contextWindow)
		}
		t.Run(api+"/streaming", func(t *testing.T) { streams(t, model) })
		t.Run(api+"/tool", func(t *testing.T) { callsATool(t, model) })
		t.Run(api+"/length", func(t *testing.T) { stopsAtTheLimit(t, model) })
		t.Run(api+"/overflow", func(t *testing.T) { overflows(t, model) })
	}
}

func question(text string, maxOutput int) llm.Request {
	return llm.Request{System: "You are a helpful assistant.", Messages: []*event.Message{{Role: event.User, Content: text}}, MaxOutput: maxOutput}
}

func ask(t *testing.T, client *llm.Client, request llm.Request, emit func(event.Event)) *event.Message {
	t.Helper()
	reply, err := client.Stream(t.Context(), request, emit)
	if err != nil {
		t.Fatal(err)
	}
	calls, _ := json.Marshal(reply.ToolCalls)
	t.Logf("%s: %q, calls %s, %s, %+v", reply.Model, reply.Content, calls, reply.Stop, *reply.Usage)
	return reply
}

func streams(t *testing.T, model llm.Model) {
	var deltas []string
	reply := ask(t, llm.NewClient(model), question("What is the capital of France? Answer in one sentence.", 200), func(e event.Event) {
		if e.Type == event.TypeTextDelta {
			deltas = append(deltas, e.Text)
		}
	})
	if !strings.Contains(reply.Content, "Paris") || reply.Stop != event.StopDone || reply.Usage.Output == 0 {
		t.Error("want a whole answer that names Paris, and its usage")
	}
	if len(deltas) < 2 || strings.Join(deltas, "") != reply.Content {
		t.Errorf("the deltas %q do not make up the answer", deltas)
	}
}

func callsATool(t *testing.T, model llm.Model) {
	client, request := llm.NewClient(model), question("What is the weather in Oslo?", 200)
	request.Tools, request.ForceTool = []event.ToolSpec{weather}, weather.Name
	reply := ask(t, client, request, nil)
	if len(reply.ToolCalls) == 0 || reply.ToolCalls[0].Name != weather.Name || !strings.Contains(gjson.GetBytes(reply.ToolCalls[0].Arguments, "city").Str, "Oslo") {
		t.Fatal("want a call of weather for Oslo")
	}
	request.ForceTool, request.Messages = "", append(request.Messages, reply)
	for _, call := range reply.ToolCalls {
		request.Messages = append(request.Messages, &event.Message{Role: event.Tool, ToolCallID: call.ID, ToolName: call.Name, Content: "It is 17 degrees and sunny in Oslo."})
	}
	if answer := ask(t, client, request, nil); !strings.Contains(answer.Content, "17") || answer.Usage.CacheRead == 0 {
		t.Error("want an answer that uses the result, from a prompt that was partly cached")
	}
}

func stopsAtTheLimit(t *testing.T, model llm.Model) {
	if reply := ask(t, llm.NewClient(model), question("Tell a long story.", 8), nil); reply.Stop != event.StopLength {
		t.Error("want a reply that is marked as cut short")
	}
}

func overflows(t *testing.T, model llm.Model) {
	_, err := llm.NewClient(model).Stream(t.Context(), question(strings.Repeat("one two ", contextWindow), 8), nil)
	if !errors.Is(err, llm.ErrOverflow) {
		t.Errorf("got %v, want an overflow", err)
	}
}
