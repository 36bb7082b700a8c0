package llm

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/llmtest"
)

// startOllama imitates Ollama, which tells a model's real window only once it is loaded.
func startOllama(t *testing.T, installed string) {
	var loaded atomic.Value
	loaded.Store("")
	shown := map[string]string{
		"embed:latest": `{"capabilities":["embedding"]}`,
		"big:cloud":    `{"capabilities":["tools"],"remote_host":"https://model.invalid","model_info":{"big.context_length":200000}}`,
		"coder:latest": `{"capabilities":["completion","tools"],"model_info":{"coder.context_length":131072}}`,
	}
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/v1/") {
			llmtest.Handler(func(llmtest.Request) llmtest.Reply { return llmtest.Say("Hello.") }).ServeHTTP(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body)
		name := gjson.GetBytes(body, "model").Str
		if !strings.Contains(name, ":") {
			name += ":latest"
		}
		answer := map[string]string{"/api/tags": `{"models":[` + installed + `]}`, "/api/ps": `{"models":[` + loaded.Load().(string) + `]}`, "/api/show": shown[name]}[r.URL.Path]
		if r.URL.Path == "/api/generate" {
			loaded.Store(`{"name":"` + name + `","context_length":2048}`)
		} else if answer == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, answer)
	})
	t.Setenv("OLLAMA_HOST", strings.TrimPrefix(url, "http://"))
}

func TestOllama(t *testing.T) {
	startOllama(t, `{"name":"embed:latest"},{"name":"big:cloud"},{"name":"coder:latest"}`)
	model := resolve(t, &config.Config{}, "")
	equal(t, "model", model.Ref, "ollama/coder:latest")
	equal(t, "window", model.ContextWindow, 2048)
	equal(t, "images", model.Images, false)
	equal(t, "cost", *model.Cost(event.Usage{Input: 1000}), 0)

	client := NewClient(model)
	_, events := mustStream(t, client, asking(user("go")))
	contains(t, events.joined(event.TypeNotice), "OLLAMA_CONTEXT_LENGTH")
	_, err := client.Stream(t.Context(), asking(user(strings.Repeat("word", 3000))), nil)
	equal(t, "refused rather than silently cut", errors.Is(err, ErrOverflow), true)

	hopeful := &config.Config{Models: map[string]config.Model{"mine": {Provider: "ollama", Name: "coder", ContextWindow: 99999}}}
	equal(t, "a configured window", resolve(t, hopeful, "").ContextWindow, 2048)
	cloud := resolve(t, &config.Config{}, "ollama/big:cloud")
	equal(t, "a cloud model's window", cloud.ContextWindow, 200000)
	equal(t, "a cloud model's cost", cloud.Cost(event.Usage{}), nil)
	_, err = Resolve(t.Context(), &config.Config{}, "ollama/absent")
	failsWith(t, err, fault.Usage, "ollama pull")
}

func TestOllamaWithoutAUsableModel(t *testing.T) {
	startOllama(t, `{"name":"embed:latest"}`)
	_, err := Resolve(t.Context(), &config.Config{}, "")
	failsWith(t, err, fault.Usage, "none that can call tools")
	equal(t, "is ErrNoModel", errors.Is(err, ErrNoModel), true)
}

func TestOllamaHostForms(t *testing.T) {
	for value, want := range map[string]string{
		"0.0.0.0": "http://127.0.0.1:11434", ":9": "http://127.0.0.1:9", "box:9/": "http://box:9", "[::1]": "http://[::1]:11434", "https://box": "https://box",
	} {
		t.Setenv("OLLAMA_HOST", value)
		equal(t, value, urlFromEnvironment(ollama), want)
	}
}

func TestLlamaCpp(t *testing.T) {
	var asked atomic.Int32
	t.Setenv("LLAMACPP_BASE_URL", serve(t, func(w http.ResponseWriter, r *http.Request) {
		equal(t, "path", r.URL.Path, "/props")
		if asked.Add(1) == 1 {
			http.Error(w, `{"error":{"message":"Loading model"}}`, http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, `{"model_path":"/models/small.gguf","modalities":{"vision":true},"default_generation_settings":{"n_ctx":16384}}`)
	})+"/v1")
	model := resolve(t, &config.Config{}, "")
	equal(t, "model", model.Ref, "llamacpp/small.gguf")
	equal(t, "window", model.ContextWindow, 16384)
	equal(t, "images", model.Images, true)
}

func TestSomethingElseOnALocalServersPort(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>my app</html>") })
	t.Setenv("OLLAMA_HOST", url)
	t.Setenv("LLAMACPP_BASE_URL", url)
	_, err := Resolve(t.Context(), &config.Config{}, "")
	equal(t, "is ErrNoModel", errors.Is(err, ErrNoModel), true)
	_, err = Resolve(t.Context(), &config.Config{}, "ollama")
	failsWith(t, err, fault.Failure, "ollama serve")
}
