package llm

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/fault"
)

const testKey = "sk-test-0123456789abcdef"

var apis = []string{"chat", "responses", "anthropic", "gemini"}

// TestMain keeps the developer's keys, proxies and local servers out of the tests.
func TestMain(m *testing.M) {
	ci := os.Getenv("CI")
	os.Clearenv()
	for name, value := range map[string]string{"CI": ci, "PATH": "/usr/bin:/bin", "OLLAMA_HOST": "off", "LLAMACPP_BASE_URL": "off", "TEST_KEY": testKey} {
		_ = os.Setenv(name, value)
	}
	firstBackoff = time.Millisecond
	os.Exit(m.Run())
}

func configWith(name string, provider config.Provider) *config.Config {
	return &config.Config{Providers: map[string]config.Provider{name: provider}}
}

func resolve(t testing.TB, cfg *config.Config, name string) Model {
	t.Helper()
	model, err := Resolve(t.Context(), cfg, name)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

// modelAt returns a model of an unknown provider that speaks api at url.
func modelAt(t testing.TB, api, url string) Model {
	t.Helper()
	return resolve(t, configWith(api+"-lab", config.Provider{API: api, BaseURL: url, APIKeyEnv: "TEST_KEY"}), api+"-lab/test")
}

func forEachAPI(t *testing.T, test func(t *testing.T, api string)) {
	for _, api := range apis {
		t.Run(api, func(t *testing.T) { test(t, api) })
	}
}

func user(text string) *event.Message { return &event.Message{Role: event.User, Content: text} }

func result(call event.ToolCall, text string) *event.Message {
	return &event.Message{Role: event.Tool, ToolCallID: call.ID, ToolName: call.Name, Content: text}
}

func asking(messages ...*event.Message) Request {
	return Request{System: "Be brief.", Messages: messages, Tools: []event.ToolSpec{
		{Name: "bash", Description: "Runs a command.", Schema: json.RawMessage(`{"type":"object","properties":{"command":{"type":"string"}}}`)},
	}}
}

// heard records what a stream emits.
type heard []event.Event

func (h *heard) emit(e event.Event) { *h = append(*h, e) }

func (h *heard) texts(kind event.Type) (texts []string) {
	for _, e := range *h {
		if e.Type == kind {
			texts = append(texts, e.Text)
		}
	}
	return texts
}

func (h *heard) joined(kind event.Type) string { return strings.Join(h.texts(kind), "") }

func mustStream(t testing.TB, client *Client, request Request) (*event.Message, *heard) {
	t.Helper()
	events := &heard{}
	message, err := client.Stream(t.Context(), request, events.emit)
	if err != nil {
		t.Fatal(err)
	}
	return message, events
}

// sent returns the body that a client would send.
func sent(client *Client, request Request) string {
	var body strings.Builder
	_, _ = new(client.encode(request).pieces).WriteTo(&body)
	return body.String()
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t testing.TB, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("no %q in %.2000s", want, text)
	}
}

// failsWith checks the exit code and some words of the message or hint, and that the error is fit to be shown.
func failsWith(t testing.TB, err error, code fault.Code, words string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want %q", words)
	}
	shown := err.Error() + " | " + fault.HintOf(err)
	equal(t, "exit code of "+shown, fault.CodeOf(err), code)
	contains(t, shown, words)
	if fault.HintOf(err) == "" || strings.ContainsAny(shown, "\n\x1b") || strings.Contains(shown, testKey) {
		t.Errorf("unfit to show: %q", shown)
	}
}
