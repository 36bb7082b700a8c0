package main_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"agentutils/lib/clitest"
	"agentutils/lib/llmtest"
)

func TestACutCallNeverRunsAndTheRetryIsReported(t *testing.T) {
	cut := llmtest.Bash("touch ran")
	cut.Text, cut.Cut = "Half", true
	w, _ := scripted(t, cut, llmtest.Say("Whole."))
	out := w.Run("agent-run", "--auto-approve", "go").Exits(0).Says("the reply was cut off; retry 1 of 5")
	equal(t, "stdout", out.Stdout, "Whole.\n")
	equal(t, "the call ran", w.Exists("ran"), false)
}

func TestAKeyFromACommandAndTheTeamReachOnlyTheProvider(t *testing.T) {
	const key = "from-a-command-0123456789"
	w, model := scripted(t, llmtest.Bash("cat ~/key"), llmtest.Reply{Status: 401, Body: "no such key: " + key})
	w.Write("~/key", key+"\n")
	w.Config("[providers.openai]\napi_key_command = 'cat ~/key'\n")
	out := w.Run("agent-run", "--auto-approve", "--team-id", "team-7", "--log-level", "trace", "--output", "json", "go").Exits(1).Says("refused the key")
	request := lastRequest(t, model)
	equal(t, "key", request.Header.Get("Authorization"), "Bearer "+key)
	equal(t, "team", request.Header.Get("OpenAI-Organization"), "team-7")
	lacks(t, out.Stdout+out.Stderr+request.Body, key)
}

func TestWithNoKeyALocalServerIsFoundAndCostsNothing(t *testing.T) {
	w := clitest.New(t)
	w.Run("agent-run", "go").Exits(1).Says("no model is set up").Says("OPENAI_API_KEY")

	routes := http.NewServeMux()
	routes.Handle("/v1/", llmtest.Handler(func(r llmtest.Request) llmtest.Reply { return llmtest.Say(r.Get("model").Str) }))
	routes.HandleFunc("/props", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"model_alias":"small","default_generation_settings":{"n_ctx":32768}}`)
	})
	server := httptest.NewServer(routes)
	defer server.Close()
	w.Env = append(w.Env, "LLAMACPP_BASE_URL="+server.URL)
	result := resultOf(t, w.Run("agent-run", "--output", "streaming", "--max-cost", "1", "go").Exits(0))
	equal(t, "model and cost", result.Get("[text,costUsd]").Raw, `["small",0]`)
}
