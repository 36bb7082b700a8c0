// Package config finds the user's folders and reads the layers of TOML in them.
package config

// Config is the settings in force, or one file's share of them.
type Config struct {
	ActiveModel  string `toml:"active_model" json:"activeModel,omitempty"`
	VisionModel  string `toml:"vision_model" json:"visionModel,omitempty"`
	JudgeModel   string `toml:"judge_model" json:"judgeModel,omitempty"` // decides for smart-approve
	Thinking     string `toml:"thinking" json:"thinking,omitempty"`
	DefaultAgent string `toml:"default_agent" json:"defaultAgent,omitempty"`
	Theme        string `toml:"theme" json:"theme,omitempty"`

	Mouse             Switch `toml:"mouse" json:"mouse,omitzero"`
	EnableAutoApprove Switch `toml:"enable_auto_approve" json:"enableAutoApprove,omitzero"`

	Providers      map[string]Provider  `toml:"providers" json:"providers,omitempty"`
	Models         map[string]Model     `toml:"models" json:"models,omitempty"`
	Tools          Rules                `toml:"tools" json:"tools,omitempty"`
	MCPServers     map[string]MCPServer `toml:"mcp_servers" json:"mcpServers,omitempty"`
	Hooks          []Hook               `toml:"hooks" json:"hooks,omitempty"`
	Remotes        map[string]Remote    `toml:"remotes" json:"remotes,omitempty"`
	Sandbox        Sandbox              `toml:"sandbox" json:"sandbox,omitzero"`
	SessionLogging SessionLogging       `toml:"session_logging" json:"sessionLogging,omitzero"`

	Paths Paths `toml:"-" json:"-"`
	// Managed is the administrator's layer alone. It is already merged in; it
	// is kept because it also beats flags and agents.
	Managed *Config `toml:"-" json:"-"`

	files []string // of the layers, weakest first
}

// Switch is a setting that is on, off or left to a lower layer.
type Switch = *bool

// On reports whether a switch is on, given its default.
func On(s Switch, byDefault bool) bool {
	if s == nil {
		return byDefault
	}
	return *s
}

// ThinkingLevels are the values of thinking. "" leaves it to the model.
var ThinkingLevels = []string{"off", "low", "medium", "high", "max"}

// Provider is a model service. For a built-in one, empty fields keep their defaults.
type Provider struct {
	API           string            `toml:"api" json:"api,omitempty"`
	BaseURL       string            `toml:"base_url" json:"baseUrl,omitempty"`
	APIKeyEnv     string            `toml:"api_key_env" json:"apiKeyEnv,omitempty"`
	APIKeyFile    string            `toml:"api_key_file" json:"apiKeyFile,omitempty"`
	APIKeyCommand string            `toml:"api_key_command" json:"-"`
	Headers       map[string]string `toml:"headers" json:"-"`
	StallTimeout  int               `toml:"stall_timeout" json:"stallTimeout,omitempty"` // seconds of silence before a retry
	MaxRetries    *int              `toml:"max_retries" json:"maxRetries,omitempty"`
}

// Model is an alias. Prices are dollars per million tokens.
type Model struct {
	Provider        string   `toml:"provider" json:"provider"`
	Name            string   `toml:"name" json:"name"`
	ContextWindow   int      `toml:"context_window" json:"contextWindow,omitempty"`
	MaxOutput       int      `toml:"max_output" json:"maxOutput,omitempty"`
	InputPrice      *float64 `toml:"input_price" json:"inputPrice,omitempty"`
	OutputPrice     *float64 `toml:"output_price" json:"outputPrice,omitempty"`
	CacheReadPrice  *float64 `toml:"cache_read_price" json:"cacheReadPrice,omitempty"`
	CacheWritePrice *float64 `toml:"cache_write_price" json:"cacheWritePrice,omitempty"`
	Temperature     *float64 `toml:"temperature" json:"temperature,omitempty"`
	Thinking        string   `toml:"thinking" json:"thinking,omitempty"`
	Images          Switch   `toml:"images" json:"images,omitempty"`
}

// Permission is a tool's standing answer.
type Permission string

// The permissions. "" leaves it to the agent.
const (
	Always Permission = "always"
	Ask    Permission = "ask"
	Never  Permission = "never"
)

// Rule says which calls of a tool may run.
type Rule struct {
	Permission Permission `toml:"permission" json:"permission,omitempty"`
	Allowlist  []string   `toml:"allowlist" json:"allowlist,omitempty"`
	Denylist   []string   `toml:"denylist" json:"denylist,omitempty"`
}

// Rules holds a Rule per tool name.
type Rules map[string]Rule

// MCPServer is a command to start or a URL to reach. Fields that often hold secrets stay out of JSON.
type MCPServer struct {
	Command        string            `toml:"command" json:"command,omitempty"`
	Args           []string          `toml:"args" json:"-"`
	Env            map[string]string `toml:"env" json:"-"`
	URL            string            `toml:"url" json:"-"`
	Headers        map[string]string `toml:"headers" json:"-"`
	StartupTimeout int               `toml:"startup_timeout" json:"startupTimeout,omitempty"` // seconds
	Timeout        int               `toml:"timeout" json:"timeout,omitempty"`                // seconds a call
	Disabled       bool              `toml:"disabled" json:"disabled,omitempty"`
}

// Hook is a user's command that runs on an event.
type Hook struct {
	Event   string `toml:"event" json:"event"`
	Match   string `toml:"match" json:"match,omitempty"` // tool names, as a Pattern
	Command string `toml:"command" json:"-"`
	Timeout int    `toml:"timeout" json:"timeout,omitempty"` // seconds
}

// Remote is another machine that has our commands.
type Remote struct {
	SSH  string   `toml:"ssh" json:"ssh,omitempty"`
	Exec []string `toml:"exec" json:"-"`
}

// Sandbox confines shell commands.
type Sandbox struct {
	Enabled  Switch   `toml:"enabled" json:"enabled,omitempty"`
	Writable []string `toml:"writable" json:"writable,omitempty"` // beyond the workspace
}

// SessionLogging decides whether conversation text is stored.
type SessionLogging struct {
	Enabled Switch `toml:"enabled" json:"enabled,omitempty"`
}
