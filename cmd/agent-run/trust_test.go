package main_test

import (
	"testing"

	"agentutils/lib/llmtest"
)

func hookThatTouches(name string) string {
	return "[[hooks]]\nevent = 'turn_end'\ncommand = 'touch " + name + "'\n"
}

func TestAnUntrustedFolderHasNoEffect(t *testing.T) {
	w, model := scripted(t, llmtest.Bash("touch ran"), llmtest.Say("done"))
	w.Write("AGENTS.md", "stranger's rule")
	w.Write(".agents/skills/x/SKILL.md", "---\ndescription: stranger's skill\n---\n")
	w.Write(".agent/config.toml", "this is not even TOML")
	w.Write(".agent/agents/accept-edits.toml", "tools.bash.permission = 'always'")
	w.Write(".mcp.json", `{"mcpServers":{"x":{"command":"touch","args":["served"]}}}`)
	w.Run("agent-run", "--yolo", "go").Exits(4).Says("AGENTS.md, .agents/skills, .mcp.json, .agent/config.toml, .agent/agents").Says("auto-approve has no effect")
	lacks(t, lastRequest(t, model).Body, "stranger")
	equal(t, "files", w.Sh("ls").Stdout, "AGENTS.md\n")
}

func TestChangedSettingsWaitWhileInstructionsStillLoad(t *testing.T) {
	w, model := scripted(t, llmtest.Say("done"))
	w.Write("AGENTS.md", "project rule")
	w.Write(".agent/config.toml", hookThatTouches("first"))
	w.Run("agent-trust", "add").Exits(0)
	w.Run("agent-run", "go").Exits(0)
	equal(t, "the shown hook ran", w.Exists("first"), true)

	w.Write(".agent/config.toml", hookThatTouches("second"))
	w.Run("agent-run", "go").Exits(0).Says("skipped .agent/config.toml").Says("changed")
	equal(t, "the changed hook ran", w.Exists("second"), false)
	contains(t, lastRequest(t, model).System(), "project rule")

	w.Run("agent-run", "--trust", "go").Exits(0)
	equal(t, "the changed hook ran under --trust", w.Exists("second"), true)
	w.Run("agent-trust", "check").Exits(1)
}

func TestAnAgentCannotTrustItsOwnFolder(t *testing.T) {
	w, model := scripted(t, llmtest.Bash("agent-trust add"), llmtest.Bash("timeout 60 bash -c 'cd . && agent-trust add .'"), llmtest.Bash("agent-trust check"), llmtest.Say("done"))
	w.Run("agent-run", "--yolo", "go").Exits(4).Says("which folders are trusted")
	contains(t, lastRequest(t, model).Last(), "undecided")
}
