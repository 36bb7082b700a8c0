package llm

import (
	"cmp"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"agentutils/lib/config"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
)

// Builtin is a hosted provider that needs nothing but its key.
type Builtin struct {
	Name, KeyVariable, DefaultModel string

	smallModel, api, baseURL string
}

// hosted is in the order in which a key in the environment is preferred.
// A default must work on a new account: Gemini's Pro models have no free quota.
var hosted = []Builtin{
	{"anthropic", "ANTHROPIC_API_KEY", "claude-sonnet-5", "claude-haiku-4-5", "anthropic", "https://api.anthropic.com/v1"},
	{"openai", "OPENAI_API_KEY", "gpt-5.6-sol", "gpt-5.6-luna", "responses", "https://api.openai.com/v1"},
	{"mistral", "MISTRAL_API_KEY", "mistral-medium-latest", "mistral-small-latest", "chat", "https://api.mistral.ai/v1"},
	{"gemini", "GEMINI_API_KEY", "gemini-3.8-flash", "gemini-3.5-flash-lite", "gemini", "https://generativelanguage.googleapis.com/v1beta"},
	{"openrouter", "OPENROUTER_API_KEY", "anthropic/claude-sonnet-5", "anthropic/claude-haiku-4.5", "chat", "https://openrouter.ai/api/v1"},
	{"deepseek", "DEEPSEEK_API_KEY", "deepseek-v4-pro", "deepseek-flash", "chat", "https://api.deepseek.com"},
	{"groq", "GROQ_API_KEY", "openai/gpt-oss-120b", "openai/gpt-oss-20b", "chat", "https://api.groq.com/openai/v1"},
	{"xai", "XAI_API_KEY", "grok-4.5", "grok-4.5", "chat", "https://api.x.ai/v1"},
}

var localServers = []Builtin{
	{Name: ollama, api: "chat", baseURL: "http://127.0.0.1:11434/v1"},
	{Name: llamaCpp, api: "chat", baseURL: "http://127.0.0.1:8080/v1"},
}

// Builtins lists the hosted providers.
func Builtins() []Builtin { return slices.Clone(hosted) }

func builtinWhere(matches func(Builtin) bool) Builtin {
	for _, builtin := range slices.Concat(hosted, localServers) {
		if matches(builtin) {
			return builtin
		}
	}
	return Builtin{}
}

func builtinNamed(name string) Builtin {
	return builtinWhere(func(b Builtin) bool { return b.Name == name })
}

func providerNames(cfg *config.Config) []string {
	names := slices.Sorted(maps.Keys(cfg.Providers))
	for _, builtin := range slices.Concat(hosted, localServers) {
		if !slices.Contains(names, builtin.Name) {
			names = append(names, builtin.Name)
		}
	}
	return names
}

// A service is a provider with its settings worked out. All copies of a Model share one.
type service struct {
	config.Provider
	name   string
	vendor Builtin // whose habits and catalog apply; empty for an unknown server
	base   *url.URL
	stall  time.Duration

	key      keyHolder
	answered atomic.Bool // it has been reached at least once
	gate     gate
}

const (
	hostedStall = 5 * time.Minute
	localStall  = 30 * time.Minute // a processor can take that long over a large prompt
)

func newService(cfg *config.Config, name string) (*service, error) {
	s := &service{name: name, Provider: settingsOf(cfg, name), vendor: builtinNamed(name)}
	if s.BaseURL == "" {
		missing := fault.New(fault.Usage, "provider %q has no base_url", name).Hint(`add a line such as base_url = "http://127.0.0.1:8080/v1"`)
		return nil, cfg.Blame(missing, "providers", name)
	}
	var err error
	if s.base, err = url.Parse(s.BaseURL); err != nil || s.base.Host == "" || s.base.Scheme != "http" && s.base.Scheme != "https" {
		return nil, fault.New(fault.Usage, "%s is not an http or https URL", urlVariable(name)).Hint("write it like %s", s.vendor.baseURL)
	}
	if s.vendor.Name == "" {
		s.vendor = builtinWhere(func(b Builtin) bool { return b.KeyVariable != "" && s.isAt(b) })
	}
	if s.API == "" && (name != "openai" || s.official()) {
		s.API = builtinNamed(name).api
	}
	s.API = cmp.Or(s.API, "chat")
	s.stall = hostedStall
	if s.runsModelsLocally() || isNearby(s.base.Hostname()) {
		s.stall = localStall
	}
	s.stall = cmp.Or(time.Duration(s.StallTimeout)*time.Second, s.stall)
	return s, nil
}

// settingsOf fills a provider's entry in from the environment and the built-in defaults.
func settingsOf(cfg *config.Config, name string) config.Provider {
	settings, builtin := cfg.Providers[name], builtinNamed(name)
	ownKey := cmp.Or(settings.APIKeyEnv, settings.APIKeyFile, settings.APIKeyCommand) != ""
	// A key that is configured for one URL must not follow a variable to another.
	pinned := ownKey && settings.BaseURL != "" || cfg.Managed != nil && cfg.Managed.Providers[name].BaseURL != ""
	if builtin.Name != "" && !pinned {
		settings.BaseURL = cmp.Or(urlFromEnvironment(name), settings.BaseURL, builtin.baseURL)
	}
	if !ownKey {
		settings.APIKeyEnv = builtin.KeyVariable
	}
	if settings.APIKeyFile != "" {
		settings.APIKeyFile = keyPath(cfg.Paths, settings.APIKeyFile)
	}
	return settings
}

func urlVariable(provider string) string {
	if provider == ollama && os.Getenv("OLLAMA_BASE_URL") == "" {
		return "OLLAMA_HOST"
	}
	return strings.ToUpper(provider) + "_BASE_URL"
}

func urlFromEnvironment(provider string) string {
	variable := urlVariable(provider)
	value := strings.TrimSpace(os.Getenv(variable))
	if variable != "OLLAMA_HOST" || value == "" || value == switchedOff || strings.Contains(value, "://") {
		return value
	}
	// Ollama's own variable may be a bare host, a bare port, or the address that it listens on.
	host, port, err := net.SplitHostPort(strings.TrimSuffix(value, "/"))
	if err != nil {
		host, port = strings.Trim(value, "[]/"), "11434"
	}
	if host == "" || host == "0.0.0.0" || host == "::" {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, port)
}

func (s *service) isAt(b Builtin) bool {
	return strings.HasPrefix(b.baseURL+"/", "https://"+s.base.Host+"/")
}

// official reports whether this is a vendor's own service, not a proxy or a look-alike.
func (s *service) official() bool { return s.isAt(s.vendor) }

func (s *service) runsModelsLocally() bool { return s.name == ollama || s.name == llamaCpp }

func isNearby(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || strings.HasSuffix(host, ".local") || err == nil && (address.IsLoopback() || address.IsPrivate())
}

// endpoint appends a path to the base URL. The vendors' own clients disagree on
// whether that URL ends in the API's version, so both forms work.
func (s *service) endpoint(path string) string {
	target := *s.base
	root := strings.TrimSuffix(strings.TrimSuffix(target.Path, "/"), path)
	switch {
	case s.API == "gemini":
		if !strings.Contains(root, "/v1") {
			root += "/v1beta"
		}
		target.RawQuery = strings.TrimPrefix(target.RawQuery+"&alt=sse", "&")
	case root == "" && s.vendor.Name != "deepseek", s.API == "anthropic" && !strings.HasSuffix(root, "/v1"):
		root += "/v1"
	}
	target.Path = root + path
	return target.String()
}

func didYouMean(word string, candidates []string) string {
	if near := plaintext.Closest(word, candidates); near != "" && near != word {
		return "did you mean " + near + "? otherwise "
	}
	return ""
}
