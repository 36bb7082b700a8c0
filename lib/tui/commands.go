package tui

import (
	"slices"
	"strings"
	"unicode"

	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
	"agentutils/lib/tui/dialog"
	"agentutils/lib/tui/style"
)

// slashCommand is a built-in command.
type slashCommand struct {
	name, alias, argument, summary string
	atOnce                         bool // it need not wait for the agent to be idle
	run                            func(c *chat, argument string) error
}

func slashCommands() []slashCommand {
	return []slashCommand{
		{"help", "", "", "list the keys and commands", true, (*chat).help},
		{"model", "", "[NAME]", "choose the model", false, (*chat).chooseModel},
		{"thinking", "", "[LEVEL]", "choose how hard it thinks", true, (*chat).chooseThinking},
		{"mode", "agent", "[AGENT]", "choose what it may do unasked", true, (*chat).chooseAgent},
		{"clear", "new", "", "start a new conversation", false, (*chat).clear},
		{"resume", "continue", "[ID]", "go to an earlier conversation", false, (*chat).resume},
		{"rewind", "", "", "go back to an earlier message", false, (*chat).rewind},
		{"compact", "", "[FOCUS]", "summarise the conversation to free context", false, (*chat).compact},
		{"branch", "fork", "[NAME]", "save a copy of the conversation", false, (*chat).branch},
		{"rename", "", "NAME", "name the conversation", true, (*chat).rename},
		{"diff", "", "", "show what is not committed", true, (*chat).diff},
		{"copy", "", "", "copy the last answer", true, (*chat).copyAnswer},
		{"export", "", "[FILE]", "write the conversation to a file", true, (*chat).export},
		{"paste-image", "", "", "attach the image in the clipboard", true, (*chat).pasteImage},
		{"status", "cost", "", "show the session, tokens and cost", true, (*chat).status},
		{"context", "", "", "show what fills the context", true, (*chat).contextParts},
		{"skills", "", "", "list the skills", true, (*chat).skills},
		{"mcp", "", "", "list the MCP servers", true, (*chat).mcpServers},
		{"init", "", "[FOCUS]", "write an AGENTS.md for this project", false, (*chat).initProject},
		{"config", "", "", "change settings", false, (*chat).configure},
		{"theme", "", "[NAME]", "choose the colours", true, (*chat).chooseTheme},
		{"exit", "quit", "", "leave", true, func(c *chat, _ string) error { c.quit(); return nil }},
	}
}

// commandName returns the name after a leading slash, or "" for a message, which may start with a path.
func commandName(text string) string {
	name, slashed := strings.CutPrefix(text, "/")
	if end := strings.IndexFunc(name, unicode.IsSpace); end >= 0 {
		name = name[:end]
	}
	if !slashed || strings.Contains(name, "/") {
		return ""
	}
	return name
}

func findCommand(text string) (found slashCommand, argument string, builtIn bool) {
	if name := commandName(text); name != "" {
		for _, candidate := range slashCommands() {
			if name == candidate.name || name == candidate.alias {
				return candidate, strings.TrimSpace(text[1+len(name):]), true
			}
		}
	}
	return slashCommand{}, "", false
}

// runCommand gives the line back if it may be a message, such as "/clear is broken".
func (c *chat) runCommand(line string) error {
	found, argument, _ := findCommand(line)
	if argument == "" || found.argument != "" {
		return found.run(c, argument)
	}
	if c.draft.Empty() {
		c.draft.Set(line)
	}
	return fault.New(fault.Usage, "/%s takes no argument", commandName(line)).Hint("to send it as text, put a word before it")
}

// commandItems lists what may follow a slash, apart from the prompts of MCP servers.
func (c *chat) commandItems() (items []dialog.Item) {
	var aliases []dialog.Item
	for _, builtIn := range slashCommands() {
		items = append(items, dialog.Item{Label: "/" + builtIn.name, Detail: builtIn.summary})
		if builtIn.alias != "" {
			aliases = append(aliases, dialog.Item{Label: "/" + builtIn.alias, Detail: "the same as /" + builtIn.name})
		}
	}
	for _, custom := range c.session.Library().Commands {
		items = append(items, dialog.Item{Label: "/" + custom.Name, Detail: custom.Description})
	}
	return slices.Concat(items, c.skillItems("/"), aliases)
}

func (c *chat) skillItems(sign string) (items []dialog.Item) {
	for _, skill := range c.session.Library().Skills {
		items = append(items, dialog.Item{Label: sign + skill.Name, Detail: skill.Description})
	}
	return items
}

// nearCommand returns the command that a mistyped one most likely meant, or "".
func (c *chat) nearCommand(text string) string {
	var known []string
	for _, item := range c.commandItems() {
		known = append(known, item.Label[1:])
	}
	if name := commandName(text); name != "" && !slices.Contains(known, name) {
		return plaintext.Closest(name, known)
	}
	return ""
}

func (c *chat) help(string) error {
	var commands [][2]string
	for _, builtIn := range slashCommands() {
		commands = append(commands, [2]string{strings.TrimSpace("/" + builtIn.name + " " + builtIn.argument), builtIn.summary})
	}
	for _, custom := range c.session.Library().Commands {
		commands = append(commands, [2]string{"/" + custom.Name, custom.Description})
	}
	c.printFacts("Commands", commands...)
	c.printFacts("Keys",
		[2]string{"@  $  !  &", "attach a file, use a skill, run a command, work on a remote"},
		[2]string{"enter", "send; while it works, queue, and again to hand over at once"},
		[2]string{"tab", "queue for a turn of its own"},
		[2]string{"ctrl+j, alt+enter", "new line"},
		[2]string{"↑, ctrl+r", "the queue or the history; search the history"},
		[2]string{"esc", "interrupt; twice to rewind"},
		[2]string{"shift+tab", "next agent"},
		[2]string{autoApproveKey(), "auto-approve on or off"},
		[2]string{"ctrl+o", "show all output and reasoning, or fold it"},
		[2]string{"ctrl+g", "write in $EDITOR"},
		[2]string{"ctrl+v", "paste an image"},
		[2]string{"ctrl+d", "leave"},
	)
	return nil
}

func (c *chat) printFacts(title string, pairs ...[2]string) {
	lines := style.Hang("  ", "  ", facts(c.transcript.width()-2, pairs...))
	c.transcript.print(paragraph, append([]string{style.Bold.Paint(title)}, lines...)...)
}
