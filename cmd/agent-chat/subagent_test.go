package main

import (
	"testing"

	"agentutils/lib/llmtest"
)

func TestOneAnswerCoversSubagentsThatWaitToAsk(t *testing.T) {
	term := newTerminal(t)
	term.UseModel(llmtest.NewFunc(t, func(r llmtest.Request) llmtest.Reply {
		switch last := r.Last(); last {
		case "go":
			return llmtest.Reply{Calls: []llmtest.Call{{Name: "task", Arguments: `{"prompt":"left"}`}, {Name: "task", Arguments: `{"prompt":"right"}`}}}
		case "left", "right":
			return llmtest.Bash("touch " + last)
		case "report":
			return say("the end")
		}
		return say("report")
	}).URL)
	term.Config("[[hooks]]\nevent = 'pre_tool'\nmatch = 'bash'\ncommand = 'echo judged >>log'")
	term.start("go").sees("for the subagent on")
	term.Until("both calls are judged", func() bool { return term.Read("log") == "judged\njudged\n" })
	if term.answer("2").sees("the end"); !term.Exists("left") || !term.Exists("right") {
		t.Errorf("the files are %s", term.Sh("ls").Stdout)
	}
}
