package llm

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/llmtest"
)

// cannedClient talks to a server that does next to no work: it repeats one stream.
func cannedClient(b *testing.B, api string, reply llmtest.Reply) *Client {
	recorder := httptest.NewRecorder()
	llmtest.Handler(func(llmtest.Request) llmtest.Reply { return reply }).
		ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, wireFor(api).path(Model{}), nil))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = w.Write(recorder.Body.Bytes())
	}))
	b.Cleanup(server.Close)
	return NewClient(modelAt(b, api, server.URL))
}

func benchmarkStream(b *testing.B, reply llmtest.Reply, request Request) {
	for _, api := range apis {
		b.Run(api, func(b *testing.B) {
			client := cannedClient(b, api, reply)
			mustStream(b, client, request)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := client.Stream(b.Context(), request, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkLateStep is one request with 300 steps, or 1.3 MB, behind it.
func BenchmarkLateStep(b *testing.B) {
	request := asking(user("go"))
	for i := range 300 {
		call := event.ToolCall{ID: fmt.Sprint("call_", i), Name: "bash", Arguments: json.RawMessage(`{"command":"cat blob"}`)}
		request.Messages = append(request.Messages, &event.Message{Role: event.Assistant, ToolCalls: []event.ToolCall{call}}, result(call, strings.Repeat("some output of a command\n", 160)))
	}
	benchmarkStream(b, llmtest.Bash("true"), request)
}

// BenchmarkDeltas is one answer in 20,000 pieces.
func BenchmarkDeltas(b *testing.B) {
	benchmarkStream(b, llmtest.Say(strings.Repeat("word ", 20000)), asking(user("go")))
}

func BenchmarkResolve(b *testing.B) {
	cfg := configWith("openai", config.Provider{APIKeyEnv: "TEST_KEY"})
	for b.Loop() {
		resolve(b, cfg, "openai/not-in-the-catalog")
	}
}
