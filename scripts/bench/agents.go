package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// agent says how to install and run one coding agent. In env and config,
// {url} is the model server and {home} the scratch home.
type agent struct {
	name, title, version string
	install              string // a shell line, run in an empty folder with $VERSION set
	program              string // below that folder
	needsNode            bool
	args                 []string // the prompt follows
	env                  []string
	configFile, config   string // below the home
}

var ours = agent{
	name: "ours", title: "agentutils",
	args: []string{"--trust", "--auto-approve", "-p"},
	env: []string{"AGENT_HOME={home}/agent", "AGENT_MODEL=openai/test-model", "OPENAI_BASE_URL={url}/v1",
		"OPENAI_API_KEY=bench-key-0123456789", "OLLAMA_HOST=off", "LLAMACPP_BASE_URL=off"},
}

const (
	npmInstall   = "npm install --prefix . --ignore-scripts --no-audit --no-fund --save-exact "
	condaInstall = "micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "
)

var npmPlatform = "linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)

// Like ours, each peer stores its sessions, prints text, and runs commands unasked and unconfined.
// Telemetry, updates and catalogue downloads are off. Where npm wraps a native program, the wrapper is skipped.
var peers = []agent{{
	name: "claude", title: "Claude Code", version: "2.1.361",
	install: npmInstall + "@anthropic-ai/claude-code@$VERSION",
	program: "node_modules/@anthropic-ai/claude-code-" + npmPlatform + "/claude",
	args:    []string{"--permission-mode=dontAsk", "--allowedTools=Bash", "-p"},
	env: []string{"ANTHROPIC_BASE_URL={url}", "ANTHROPIC_API_KEY=bench-key", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"DISABLE_AUTOUPDATER=1", "DISABLE_ERROR_REPORTING=1", "DISABLE_TELEMETRY=1"},
}, {
	name: "codex", title: "Codex", version: "0.182.0",
	install:    npmInstall + "@openai/codex@$VERSION",
	program:    "node_modules/@openai/codex-" + npmPlatform + "/vendor/*/bin/codex",
	args:       []string{"exec"},
	env:        []string{"BENCH_KEY=bench-key"},
	configFile: ".codex/config.toml",
	config: `model = "test-model"
model_provider = "bench"
model_providers.bench = {name = "bench", wire_api = "responses", base_url = "{url}/v1", env_key = "BENCH_KEY"}
sandbox_mode = "danger-full-access"
approval_policy = "never"
check_for_update_on_startup = false
features = {apps = false, plugins = false, remote_plugin = false, daemon_updates = false, api_key_model_discovery = false}
analytics = {enabled = false}
feedback = {enabled = false}
otel = {metrics_exporter = "none"}
`,
}, {
	name: "pi", title: "pi", version: "0.73.1",
	install: npmInstall + "@mariozechner/pi-coding-agent@$VERSION",
	program: "node_modules/@mariozechner/pi-coding-agent/dist/cli.js", needsNode: true,
	args:       []string{"--model", "bench/test-model", "-p"},
	env:        []string{"PI_OFFLINE=1", "PI_TELEMETRY=0"},
	configFile: ".pi/agent/models.json",
	config: `{"providers": {"bench": {"api": "openai-completions", "baseUrl": "{url}/v1", "apiKey": "bench-key",
		"models": [{"id": "test-model", "contextWindow": 1000000}]}}}`,
}, {
	name: "crush", title: "Crush", version: "0.46.1",
	install:    condaInstall + `"$PWD/crush" crush=$VERSION`,
	program:    "crush/bin/crush",
	args:       []string{"run", "--quiet"},
	configFile: ".config/crush/crush.json",
	config: `{"providers": {"bench": {"type": "openai-compat", "base_url": "{url}/v1", "api_key": "bench-key",
			"models": [{"id": "test-model", "name": "test-model", "context_window": 1000000, "default_max_tokens": 32000}]}},
		"models": {"large": {"provider": "bench", "model": "test-model"}, "small": {"provider": "bench", "model": "test-model"}},
		"options": {"disable_default_providers": true, "disable_provider_auto_update": true, "disable_metrics": true}}`,
	env: []string{"CRUSH_DISABLE_METRICS=1", "CRUSH_DISABLE_PROVIDER_AUTO_UPDATE=1"},
}, {
	name: "opencode", title: "opencode", version: "1.19.6",
	install: npmInstall + "opencode-ai@$VERSION",
	program: "node_modules/opencode-" + npmPlatform + "/bin/opencode",
	args:    []string{"run", "--auto"},
	env: []string{"OPENCODE_PURE=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
		"OPENCODE_DISABLE_LSP_DOWNLOAD=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "npm_config_offline=true"},
	configFile: ".config/opencode/opencode.json",
	config: `{"provider": {"bench": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "{url}/v1", "apiKey": "bench-key"},
			"models": {"test-model": {"limit": {"context": 1000000, "output": 32000}}}}},
		"enabled_providers": ["bench"], "model": "bench/test-model", "share": "disabled", "autoupdate": false}`,
}, {
	name: "vibe", title: "Mistral Vibe", version: "3.0.2",
	install:    condaInstall + `"$PWD/vibe" python=3.12 pip && vibe/bin/python -m pip install --quiet mistral-vibe==$VERSION`,
	program:    "vibe/bin/vibe",
	args:       []string{"--trust", "--auto-approve", "-p"},
	env:        []string{"BENCH_KEY=bench-key"},
	configFile: ".vibe/config.toml",
	config: `active_model = "test-model"
providers = [{name = "bench", api_base = "{url}/v1", api_key_env_var = "BENCH_KEY"}]
models = [{name = "test-model", provider = "bench", auto_compact_threshold = 1000000}]
enable_telemetry = false
enable_update_checks = false
enable_auto_update = false
enable_connectors = false
experiments = {enable = false}
`,
}}

func chosenPeers() []agent {
	return slices.DeleteFunc(slices.Clone(peers), func(a agent) bool { return !chosen(*peersFlag, a.name) })
}

func ourProgram(name string) string { return filepath.Join(absolute(*binFlag), name) }

func (a agent) folder() string {
	return filepath.Join(absolute(*binFlag), "bench", a.name+"-"+a.version)
}

// launcher returns the words that start the agent, or nil if it is not installed.
func (a agent) launcher() []string {
	if a.name == ours.name {
		return []string{ourProgram("agent-run")}
	}
	folders := []string{a.folder()}
	if *installsFlag != "" {
		folders = append(folders, absolute(*installsFlag))
	}
	for _, folder := range folders {
		found, _ := filepath.Glob(filepath.Join(folder, a.program))
		switch {
		case len(found) == 0:
		case a.needsNode:
			return []string{os.Getenv("BENCH_node"), found[0]}
		default:
			return found[:1]
		}
	}
	return nil
}

// installPeers fetches the missing peers. It runs none of them.
func installPeers() error {
	for _, a := range chosenPeers() {
		if len(chosenScenarios()) == 0 || a.launcher() != nil {
			continue
		}
		log.Printf("installing %s %s", a.title, a.version)
		must(os.MkdirAll(a.folder(), 0o755))
		cmd := exec.Command("sh", "-ec", a.install)
		cmd.Dir = a.folder()
		cmd.Env = append(cmd.Environ(), "VERSION="+a.version)
		if output, err := cmd.CombinedOutput(); err != nil || a.launcher() == nil {
			must(os.RemoveAll(a.folder()))
			return fmt.Errorf("cannot install %s; leave it out with -peers: %s", a.title, excerpt(string(output)))
		}
	}
	return nil
}
