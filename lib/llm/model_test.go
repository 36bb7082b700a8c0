package llm

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentutils/lib/catalog"
	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/llmtest"
)

func TestAKeyInTheEnvironmentIsEnough(t *testing.T) {
	for _, builtin := range Builtins() {
		t.Run(builtin.Name, func(t *testing.T) {
			t.Setenv(builtin.KeyVariable, " "+testKey+"\r\n")
			model := resolve(t, &config.Config{}, "")
			equal(t, "model", model.Ref, builtin.Name+"/"+builtin.DefaultModel)
			equal(t, "key", model.Key(), testKey)
			equal(t, "by provider alone", resolve(t, &config.Config{}, builtin.Name).Ref, model.Ref)
			equal(t, "choices", len(Choices(&config.Config{})), len(catalog.Models(builtin.Name)))
			for _, m := range []Model{model, model.Small()} {
				if m.ContextWindow == 0 || m.MaxOutput == 0 || m.Cost(event.Usage{}) == nil {
					t.Errorf("%s is not in the catalog", m.Ref)
				}
			}
		})
	}
}

func TestBadNames(t *testing.T) {
	cfg := &config.Config{
		Providers: map[string]config.Provider{"lab": {}, "pasted": {BaseURL: "http://model.invalid", APIKeyEnv: testKey}},
		Models:    map[string]config.Model{"work": {Provider: "openai", Name: "x"}, "play": {Provider: "nowhere", Name: "x"}},
	}
	t.Setenv("GROQ_BASE_URL", "model.invalid:80")
	for name, words := range map[string]string{
		"workk": "did you mean work?", "gpt-5.5": "did you mean openai/gpt-5.5?", "opnai/x": "did you mean openai?", "openai/": "unknown model",
		"play": `unknown provider "nowhere"`, "/x": "unknown provider", "lab/x": "has no base_url", "work": "OPENAI_API_KEY is not set",
		"groq/x": "GROQ_BASE_URL is not an http", "pasted/x": "the variable that api_key_env names", "": "set active_model",
	} {
		_, err := Resolve(t.Context(), cfg, name)
		failsWith(t, err, fault.Usage, words)
	}
	_, err := Resolve(t.Context(), &config.Config{}, "")
	failsWith(t, err, fault.Usage, "ANTHROPIC_API_KEY")
	equal(t, "is ErrNoModel", errors.Is(err, ErrNoModel), true)
}

func TestEndpoints(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", testKey)
	t.Setenv("DEEPSEEK_API_KEY", testKey)
	for _, test := range [][3]string{
		{"openai", "", "https://api.openai.com/v1/responses"},
		{"openai", "https://api.openai.com/v1/", "https://api.openai.com/v1/responses"},
		{"openai", "http://model.invalid", "http://model.invalid/v1/chat/completions"},
		{"openai", "http://model.invalid/x/chat/completions?api-version=1", "http://model.invalid/x/chat/completions?api-version=1"},
		{"deepseek", "", "https://api.deepseek.com/chat/completions"},
		{"anthropic", "http://model.invalid/anthropic", "http://model.invalid/anthropic/v1/messages"},
		{"anthropic", "http://model.invalid/v1", "http://model.invalid/v1/messages"},
		{"gemini", "http://model.invalid", "http://model.invalid/v1beta/models/a%3Fb:streamGenerateContent?alt=sse"},
	} {
		t.Setenv(urlVariable(test[0]), test[1])
		model := resolve(t, &config.Config{}, test[0]+"/a?b")
		equal(t, test[1], model.service.endpoint(wireFor(model.service.API).path(model)), test[2])
	}
}

func TestWhichURLGetsWhichKey(t *testing.T) {
	t.Setenv("OPENAI_BASE_URL", "http://environment.invalid")
	t.Setenv("OPENAI_API_KEY", "personal")
	plain, own := config.Provider{BaseURL: "http://file.invalid"}, config.Provider{BaseURL: "http://file.invalid", APIKeyEnv: "TEST_KEY"}
	managed := configWith("openai", plain)
	managed.Managed = managed
	for cfg, want := range map[*config.Config]string{
		configWith("openai", plain): "environment.invalid personal", configWith("openai", own): "file.invalid " + testKey, managed: "file.invalid personal",
	} {
		model := resolve(t, cfg, "openai/x")
		equal(t, "host and key", model.service.base.Host+" "+model.Key(), want)
		equal(t, "the small model of a look-alike", model.Small().Ref, "openai/x")
	}
	equal(t, "another provider's key", resolve(t, configWith("lab", plain), "lab/x").Key(), "")
}

func TestCost(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", testKey)
	cfg := configWith("lab", config.Provider{API: "anthropic", BaseURL: "http://127.0.0.1:1"})
	cfg.Models = map[string]config.Model{
		"priced": {Provider: "lab", Name: "x", InputPrice: new(1.0), OutputPrice: new(2.0)},
		"half":   {Provider: "lab", Name: "x", InputPrice: new(1.0)},
		"deal":   {Provider: "anthropic", Name: "claude-haiku-4-5", OutputPrice: new(0.0)},
	}
	usage := event.Usage{Input: 3e6, Output: 1e6, CacheRead: 1e6, CacheWrite: 1e6}
	for name, want := range map[string]float64{"anthropic/claude-haiku-4-5": 1 + 5 + 0.1 + 1.25, "priced": 5, "deal": 2.35} {
		model := resolve(t, cfg, name)
		equal(t, "selector", model.Selector(), name)
		if got := model.Cost(usage); got == nil || math.Abs(*got-want) > 1e-9 {
			t.Errorf("%s: want %v, got %s", name, want, marshal(got))
		}
	}
	for _, name := range []string{"half", "lab/claude-haiku-4-5", "anthropic/unheard-of"} {
		equal(t, name, resolve(t, cfg, name).Cost(usage), nil)
	}
	equal(t, "a gateway's window", resolve(t, cfg, "lab/claude-haiku-4-5").ContextWindow, 200000)
}

func keyFileConfig(t *testing.T, url, content string) *config.Config {
	cfg := configWith("lab", config.Provider{BaseURL: url, APIKeyFile: "key"})
	cfg.Paths.Config = t.TempDir()
	writeKey(t, cfg, content)
	return cfg
}

func writeKey(t *testing.T, cfg *config.Config, content string) {
	if err := os.WriteFile(filepath.Join(cfg.Paths.Config, "key"), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestKeyFiles(t *testing.T) {
	utf16 := "\xff\xfe" + strings.Join(strings.Split(testKey+"\r\n", ""), "\x00") + "\x00"
	for _, content := range []string{testKey, "\ufeff" + testKey + "\r\n", "\n \"" + testKey + "\"\n\n", utf16} {
		cfg := keyFileConfig(t, "http://model.invalid", content)
		equal(t, "key", resolve(t, cfg, "lab/x").Key(), testKey)
		equal(t, "among the secrets", slices.Contains(Keys(cfg), testKey), true)
	}
	for content, words := range map[string]string{
		"\n": "is empty", "LAB_KEY=" + testKey: "more than a key", "# mine\n" + testKey: "more than a key", strings.Repeat("k", 1<<20): "larger than",
	} {
		_, err := Resolve(t.Context(), keyFileConfig(t, "http://model.invalid", content), "lab/x")
		failsWith(t, err, fault.Usage, words)
	}
}

func TestKeyCommands(t *testing.T) {
	running := func(command string) *config.Config {
		return configWith("lab", config.Provider{BaseURL: "http://model.invalid", APIKeyCommand: command})
	}
	equal(t, "key", resolve(t, running("echo $TEST_KEY; echo login: me"), "lab/x").Key(), testKey)
	for command, words := range map[string]string{
		"echo $TEST_KEY; echo locked $TEST_KEY >&2; exit 1": "locked [key]", "exit 3": "exit status 3", "true": "is empty", "yes": "failed",
	} {
		_, err := Resolve(t.Context(), running(command), "lab/x")
		failsWith(t, err, fault.Usage, words)
	}
}

func TestAnExpiredKeyIsFetchedAgainOnce(t *testing.T) {
	server := llmtest.New(t, llmtest.Say("One."), llmtest.Reply{Status: 401}, llmtest.Say("Two."), llmtest.Reply{Status: 401})
	cfg := keyFileConfig(t, server.URL, "old")
	client := NewClient(resolve(t, cfg, "lab/x"))
	mustStream(t, client, asking(user("go")))
	writeKey(t, cfg, "new")
	mustStream(t, client, asking(user("go")))
	equal(t, "key", server.Requests()[2].Header.Get("Authorization"), "Bearer new")
	_, err := client.Stream(t.Context(), asking(user("go")), nil)
	failsWith(t, err, fault.Usage, "refused the key")
	equal(t, "requests", len(server.Requests()), 4)
}

func TestKeysAndTheirVariables(t *testing.T) {
	t.Setenv("XAI_API_KEY", "xai-key")
	cfg := configWith("lab", config.Provider{APIKeyEnv: "TEST_KEY", Headers: map[string]string{"Authorization": "Bearer in-header", "Accept": "plain"}})
	equal(t, "keys", strings.Join(Keys(cfg), " "), "in-header "+testKey+" xai-key")
	equal(t, "variables", len(KeyVariables(cfg)), len(hosted)+1)
}
