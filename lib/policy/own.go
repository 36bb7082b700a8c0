package policy

import (
	"cmp"
	"slices"
	"strings"

	"agentutils/lib/config"
)

// ownCommand judges our own programs, through which an agent could otherwise
// give itself more. It reports whether nothing is left to judge.
func (w *walker) ownCommand(c command) bool {
	name, verb := c.name(), ""
	if len(c.args) > 1 && c.args[1].known {
		verb = c.args[1].text
	}
	// The session that a command belongs to bounds it, and the environment says which that is.
	disguised := w.unsure && strings.Contains(w.action.Command, "AGENT_") || strings.Contains(w.action.Command, "AGENT_SESSION=") ||
		slices.ContainsFunc(c.settings, func(s setting) bool { return !isName(s.name) || strings.HasPrefix(s.name, "AGENT_") })
	plain := !slices.ContainsFunc(c.settings, func(s setting) bool { return !s.quiet() })
	mentions := func(verbs string) bool {
		return slices.ContainsFunc(c.args[1:], func(a word) bool { return !a.known || among(verbs, a.text) })
	}
	switch {
	case !among("agent-trust agent-session agent-send agent-run agent-chat", name):
	case len(c.args) == 2 && among("--help -h --version", verb),
		name == "agent-trust" && among("ls check show explain", verb),
		name == "agent-session" && among("ls list ps show tail search usage wait export", verb) && len(flagValues(c, "remote")) == 0:
		return plain
	case name == "agent-trust" && verb != "deny":
		w.note(escalates, "%s changes which folders are trusted", c)
	case name == "agent-session" && (among("approve pane", verb) || !isName(verb) && mentions("approve pane")):
		w.note(escalates, "%s could act on the user's behalf", c)
	case name == "agent-trust":
	case disguised && w.policy.Level() < ModeAutoApprove.Level():
		w.note(escalates, "%s would run as if no agent had started it", name)
	case name == "agent-send":
		return plain && w.relayed("send", harmless)
	case name != "agent-session":
		w.checkNewAgent(c, false)
	case among("stop move open", verb):
		return plain && w.relayed("send", listed)
	case among("new resume", verb):
		w.checkNewAgent(c, true)
		if len(flagValues(c, "mkdir")) > 0 {
			w.note(edits, "it makes a folder")
		}
		return plain && !hidesFlag(c) && w.relayed("task", listed)
	}
	return false
}

// relayed notes a command that its session carries out within its own limits, unless the tool that does the same is restricted.
func (w *walker) relayed(tool string, c concern) bool {
	rule := w.role.rule(tool)
	switch {
	case rule.Permission == config.Never:
		w.note(forbidden, `tools.%s.permission is "never"`, tool)
	case len(rule.Denylist) > 0:
		w.note(evades, "it cannot be checked against tools.%s.denylist", tool)
	case rule.Permission == config.Ask:
		w.note(consults, `tools.%s.permission is "ask"`, tool)
	default:
		w.note(c, "it acts on another session, within the limits of this one")
	}
	return true
}

// flagValues returns what follows each of the named flags of ours, which take one dash or two.
func flagValues(c command, names string) []word {
	var values []word
	for i, arg := range c.args {
		name, value, attached := strings.Cut(strings.TrimLeft(arg.text, "-"), "=")
		switch {
		case !isOption(arg.text) || !among(names, name):
		case attached || i+1 == len(c.args):
			values = append(values, word{text: value, known: arg.known})
		default:
			values = append(values, c.args[i+1])
		}
	}
	return values
}

// hidesFlag reports whether an argument that is not known yet could be a flag.
func hidesFlag(c command) bool {
	for i, arg := range c.args[1:] {
		if arg.mayBeFlag() && !(arg.single && among("-p --prompt --name", c.args[i].text)) {
			return true
		}
	}
	return false
}

// checkNewAgent compares the agent that a command starts with this one. A
// bounded one is held to this session's terms unless its flags ask for others.
func (w *walker) checkNewAgent(c command, bounded bool) {
	level, agents := 0, flagValues(c, "agent mode")
	if len(agents) == 0 && !bounded {
		agents = []word{known(cmp.Or(w.policy.options.Config.DefaultAgent, "agent"))}
	}
	for _, name := range agents {
		if agent, err := Find(builtinAgents(), name.text); err == nil && name.known {
			level = max(level, agent.Mode.Level())
		} else { // a user's agent may allow anything
			level = ModeAutoApprove.Level()
		}
	}
	// A resumed session keeps the agent that it had.
	if len(flagValues(c, "auto-approve yolo resume continue c session instance-id")) > 0 || !bounded && hidesFlag(c) {
		level = ModeAutoApprove.Level()
	}
	switch {
	case len(flagValues(c, "trust")) > 0 || len(flagValues(c, "worktree")) > 0 && w.policy.Level() < ModeAutoApprove.Level():
		w.note(escalates, "%s would trust a folder", c)
	case level > w.policy.Level():
		w.note(escalates, "%s may start an agent with more permission than this one", c)
	}
}
