package config

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"agentutils/lib/fault"
)

// ModelVariable names the model of a new session.
const ModelVariable = "AGENT_MODEL"

// Load merges, from weakest to strongest, the user's file, the files of the
// given trusted folders, the environment and the administrator's file.
func Load(paths Paths, trustedDirs []string) (*Config, error) {
	files := []string{paths.File()}
	for _, dir := range trustedDirs {
		if file := filepath.Join(dir, ProjectFolder, "config.toml"); file != paths.File() {
			files = append(files, file)
		}
	}
	merged := &Config{Paths: paths, files: append(slices.Clip(files), ManagedFile)}
	for _, file := range files {
		layer, err := LoadFile(file)
		if err != nil {
			return nil, err
		}
		merged.merge(layer)
	}
	merged.merge(&Config{ActiveModel: os.Getenv(ModelVariable)})

	managed, err := LoadFile(ManagedFile)
	if err != nil {
		return nil, err
	}
	merged.merge(managed)
	merged.Managed = managed
	merged.Tools = merged.RulesWith(nil)
	return merged, nil
}

// LoadFile reads one layer. A missing file is an empty layer; an unreadable one is an error.
func LoadFile(path string) (*Config, error) {
	layer := &Config{}
	err := Decode(path, layer)
	if !errors.Is(err, fs.ErrNotExist) {
		return layer, err
	}
	// Going on without a file that was meant to be there would drop its denials.
	if target, err := os.Readlink(path); err == nil {
		return nil, fault.New(fault.Usage, "cannot read the configuration: %s is a link to %s, which is missing", path, target).Hint("mend the link, or remove it")
	}
	return layer, nil
}

func (c *Config) merge(top *Config) {
	c.ActiveModel = cmp.Or(top.ActiveModel, c.ActiveModel)
	c.VisionModel = cmp.Or(top.VisionModel, c.VisionModel)
	c.JudgeModel = cmp.Or(top.JudgeModel, c.JudgeModel)
	c.Thinking = cmp.Or(top.Thinking, c.Thinking)
	c.DefaultAgent = cmp.Or(top.DefaultAgent, c.DefaultAgent)
	c.Theme = cmp.Or(top.Theme, c.Theme)
	c.Mouse = cmp.Or(top.Mouse, c.Mouse)
	c.EnableAutoApprove = cmp.Or(top.EnableAutoApprove, c.EnableAutoApprove)
	c.Sandbox.Enabled = cmp.Or(top.Sandbox.Enabled, c.Sandbox.Enabled)
	c.Sandbox.Writable = append(c.Sandbox.Writable, top.Sandbox.Writable...)
	c.SessionLogging.Enabled = cmp.Or(top.SessionLogging.Enabled, c.SessionLogging.Enabled)
	c.Hooks = append(c.Hooks, top.Hooks...)
	c.Tools = c.Tools.with(top.Tools)
	// An entry is replaced whole, so that one layer's key never goes to another layer's URL.
	c.Providers = overlay(c.Providers, top.Providers)
	c.Models = overlay(c.Models, top.Models)
	c.MCPServers = overlay(c.MCPServers, top.MCPServers)
	c.Remotes = overlay(c.Remotes, top.Remotes)
}

func overlay[V any](base, top map[string]V) map[string]V {
	if base == nil {
		return maps.Clone(top)
	}
	maps.Copy(base, top)
	return base
}

// with lays top over r. Lists add up, and no layer lifts another's "never".
func (r Rules) with(top Rules) Rules {
	merged := overlay(Rules{}, r)
	for tool, rule := range top {
		base := merged[tool]
		if base.Permission != Never {
			base.Permission = cmp.Or(rule.Permission, base.Permission)
		}
		merged[tool] = Rule{base.Permission, slices.Concat(base.Allowlist, rule.Allowlist), slices.Concat(base.Denylist, rule.Denylist)}
	}
	return merged
}

// RulesWith returns the rules in force for an agent that has rules of its own.
// Where the administrator sets a tool's permission or allowlist, only the
// administrator's allowlist counts.
func (c *Config) RulesWith(agent Rules) Rules {
	rules := c.Tools.with(agent)
	if c.Managed == nil {
		return rules
	}
	for tool, managed := range c.Managed.Tools {
		rule := rules[tool]
		if managed.Permission != "" || managed.Allowlist != nil {
			rule.Allowlist = managed.Allowlist
			if rule.Permission != Never {
				rule.Permission = managed.Permission
			}
		}
		rules[tool] = rule
	}
	return rules
}
