package policy

import (
	"agentutils/lib/config"
	"agentutils/lib/fault"
)

// Bounds are the limits that the administrator and the folder put on what a user may choose.
type Bounds struct {
	Config *config.Config
	Agents []Agent
	// Untrusted means that the folder is denied, or has files that wait for a decision.
	Untrusted bool
}

// RefuseAgent says why an agent cannot be had, or returns nil. The administrator's default_agent is a ceiling.
func (b Bounds) RefuseAgent(wanted Agent) error {
	above, err := b.aboveCeiling(wanted.Mode)
	if above {
		return fault.New(fault.Usage, "the agent %s may do more than %s, which the administrator has set", wanted.Name, b.Config.DefaultAgent).
			Hint("use that agent, or one that may do less")
	}
	return err
}

// Admit returns the wanted agent or, having said why not, the administrator's.
func (b Bounds) Admit(wanted Agent, say func(format string, args ...any)) (Agent, error) {
	refusal := b.RefuseAgent(wanted)
	if refusal == nil {
		return wanted, nil
	}
	ceiling, err := Find(b.Agents, b.Config.DefaultAgent)
	if err == nil {
		say("%v", refusal)
	}
	return ceiling, err
}

// RefuseAutoApprove says why auto-approve cannot be had, or returns nil.
func (b Bounds) RefuseAutoApprove() error {
	const allow = `allow what is needed with an allowlist or permission = "always"`
	above, err := b.aboveCeiling(ModeAutoApprove)
	switch {
	case !config.On(b.Config.EnableAutoApprove, true):
		return fault.New(fault.Usage, "auto-approve has no effect, because enable_auto_approve is false").Hint(allow)
	case above:
		return fault.New(fault.Usage, "auto-approve has no effect, because the administrator has set the agent %s", b.Config.DefaultAgent).Hint(allow)
	case b.Untrusted:
		return fault.New(fault.Usage, "auto-approve has no effect, because this folder is not trusted").
			Hint("review it with `agent-trust show`, then use `agent-trust add` or --trust")
	}
	return err
}

func (b Bounds) aboveCeiling(mode Mode) (bool, error) {
	name := b.Config.Managed.DefaultAgent
	if name == "" {
		return false, nil
	}
	ceiling, err := Find(b.Agents, name)
	return err == nil && mode.Level() > ceiling.Mode.Level(), err
}

// Sandboxed reports whether commands are confined, given whether a flag asks for it.
func (b Bounds) Sandboxed(asked bool) bool {
	return config.On(b.Config.Managed.Sandbox.Enabled, asked || config.On(b.Config.Sandbox.Enabled, false))
}
