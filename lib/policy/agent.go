package policy

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentutils/lib/config"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
)

// Mode says what an agent may do where no rule speaks.
type Mode string

// The modes, from the least privileged.
const (
	ModePlan         Mode = "plan"
	ModeAsk          Mode = "ask"
	ModeAcceptEdits  Mode = "accept-edits"
	ModeSmartApprove Mode = "smart-approve"
	ModeAutoApprove  Mode = "auto-approve"
)

var modes = []string{string(ModePlan), string(ModeAsk), string(ModeAcceptEdits), string(ModeSmartApprove), string(ModeAutoApprove)}

// Level orders modes by privilege, from 0 for plan.
func (m Mode) Level() int { return slices.Index(modes, string(cmp.Or(m, ModeAcceptEdits))) }

// Agent is a built-in mode, or a user's agents/NAME.toml.
type Agent struct {
	Name          string       `toml:"-"`
	Description   string       `toml:"description"`
	Instructions  string       `toml:"instructions"`
	Model         string       `toml:"model"`
	Mode          Mode         `toml:"mode"`
	Subagent      bool         `toml:"subagent"` // only the task tool starts it
	EnabledTools  []string     `toml:"enabled_tools"`
	DisabledTools []string     `toml:"disabled_tools"`
	Tools         config.Rules `toml:"tools"`
}

// Check implements config.File.
func (a *Agent) Check() *config.BadValue {
	return cmp.Or(
		config.OneOf(string(a.Mode), modes, "mode"),
		config.CheckPatterns(a.EnabledTools, "enabled_tools"),
		config.CheckPatterns(a.DisabledTools, "disabled_tools"),
		a.Tools.Check(),
	)
}

func builtinAgents() []Agent {
	return []Agent{
		{Name: "ask", Mode: ModeAsk, Description: "Asks before each change"},
		{Name: "accept-edits", Mode: ModeAcceptEdits, Description: "Edits the workspace; asks before commands that do more than read"},
		{Name: "plan", Mode: ModePlan, Description: "Only reads",
			Instructions: "Investigate, then answer or propose a plan: the files to change, the steps, and how to check the result."},
		{Name: "smart-approve", Mode: ModeSmartApprove, Description: "A small model approves what the rules leave open"},
		{Name: "auto-approve", Mode: ModeAutoApprove, Description: "Runs all that no rule denies"},
		{Name: "explore", Mode: ModePlan, Subagent: true, Description: "Searches and reads, and reports what it found",
			Instructions: "Find what you were asked for and report it briefly, with paths and line numbers."},
	}
}

// Agents returns the built-in agents in the order that the chat cycles through
// them, then the user's and those of the trusted folders. Of two files with one
// name the later wins.
func Agents(cfg *config.Config, trustedDirs []string) ([]Agent, error) {
	folders := []string{filepath.Join(cfg.Paths.Config, "agents")}
	for _, dir := range trustedDirs {
		folders = append(folders, filepath.Join(dir, config.ProjectFolder, "agents"))
	}
	agents := builtinAgents()
	for _, folder := range folders {
		files, err := AgentFiles(folder)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			agent, err := LoadAgent(file)
			if err != nil {
				return nil, err
			}
			if i := indexOf(agents, agent.Name); i >= 0 {
				agents[i] = agent
			} else {
				agents = append(agents, agent)
			}
		}
	}
	return agents, nil
}

// AgentFiles lists the definitions in a folder, which need not exist.
func AgentFiles(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.Usage, "cannot read the agents: %w", err).Hint("make it a readable folder, or remove it")
	}
	var files []string
	for _, entry := range entries {
		if name := entry.Name(); strings.EqualFold(filepath.Ext(name), ".toml") && name[0] != '.' {
			files = append(files, filepath.Join(folder, name))
		}
	}
	return files, nil
}

// LoadAgent reads one definition. A file named after a built-in agent adds to
// it but keeps its mode, so that "plan" always means what it says.
func LoadAgent(file string) (Agent, error) {
	name := strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
	agent, builtins := Agent{Name: name, Mode: ModeAcceptEdits}, builtinAgents()
	builtin := indexOf(builtins, name)
	if builtin >= 0 {
		agent = builtins[builtin]
	}
	if err := config.Decode(file, &agent); err != nil {
		return Agent{}, err
	}
	if builtin >= 0 && agent.Mode != builtins[builtin].Mode {
		return Agent{}, fault.New(fault.Usage, "%s: the built-in agent %s cannot change its mode", file, name).Hint("give the file another name")
	}
	return agent, nil
}

func indexOf(agents []Agent, name string) int {
	return slices.IndexFunc(agents, func(a Agent) bool { return strings.EqualFold(a.Name, name) })
}

// Find returns the agent of that name. Both "" and "agent" mean accept-edits.
func Find(agents []Agent, name string) (Agent, error) {
	i := indexOf(agents, name)
	if i < 0 && (name == "" || name == "agent") {
		i = indexOf(agents, string(ModeAcceptEdits))
	}
	if i >= 0 {
		return agents[i], nil
	}
	var names []string
	for _, agent := range agents {
		names = append(names, agent.Name)
	}
	err := fault.New(fault.Usage, "unknown agent %s", name)
	if near := plaintext.Closest(name, names); near != "" {
		return Agent{}, err.Hint("did you mean %s?", near)
	}
	return Agent{}, err.Hint("use one of %s", strings.Join(names, ", "))
}
