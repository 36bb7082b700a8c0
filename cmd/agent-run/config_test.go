package main_test

import (
	"testing"

	"agentutils/lib/clitest"
	"agentutils/lib/llmtest"
)

func TestABadSettingIsNamedWithItsFileAndLine(t *testing.T) {
	t.Parallel()
	const work = "[models.work]\nname = 'x'\nprovider = 'openai'\n"
	for _, test := range []struct{ user, project, says string }{
		{"[models.work]\nname = 'x'\nprovider = 'opnai'", "thinking = 'low'", `/agent/config.toml:3: models.work.provider: unknown provider "opnai"`},
		{work, "[models]\nwork = {name = 'x', provider = 'lab'}", `/.agent/config.toml:2: models.work.provider: unknown provider "lab"`},
		{"\nactive_model = 'play'", work, `/agent/config.toml:2: active_model: unknown model "play"`},
		{"active_model = 'lab/x'\n[providers.lab]\napi = 'chat'", "", `/agent/config.toml:2: providers.lab: provider "lab" has no base_url`},
		{work + "[tools.bsh]\npermission = 'never'", "", "config.toml:4: tools.bsh: names \"bsh\", which is no tool\nhint: did you mean bash?"},
		{work + "[[hooks]]\nevent = 'pre_tool'\ncommand = 'false'\nmatch = 'edit|wirte'", "", `config.toml:7: hooks.0.match: names "wirte"`},
		{"\ndefault_agent = 'zzz'", "", "config.toml:2: default_agent: "},
		{work + "temperature = nan", "", "config.toml:1: models.work: has a number that is negative or not finite"},
		{"[models.gpt-4.1]\nname = 'x'", "", `a name with a dot needs quotes: "gpt-4.1"`},
	} {
		w := clitest.New(t)
		w.Config(test.user)
		w.Write(".agent/config.toml", test.project)
		w.Run("agent-run", "go", "--trust").Exits(1).Says(test.says)
	}
}

func TestABadModelFromElsewhereIsNotBlamedOnTheFile(t *testing.T) {
	w, _ := scripted(t, llmtest.Say("done"))
	w.Config("active_model = 'openai/x'")
	w.Run("agent-run", "go", "--model", "typo").Exits(1).Says(`agent-run: unknown model "typo"`)
	w.Sh("AGENT_MODEL=typo agent-run go").Exits(1).Says(`agent-run: AGENT_MODEL: unknown model "typo"`)
}

func TestAnAgentThatWithholdsAMistypedToolIsRefused(t *testing.T) {
	w, _ := scripted(t, llmtest.Say("done"))
	w.Write(".agent/agents/careful.toml", "disabled_tools = ['bsh']")
	w.Run("agent-run", "go", "--trust", "--agent", "careful").Exits(1).Says("careful.toml:1").Says("did you mean bash?")
}
