package main_test

import (
	"fmt"
	"testing"

	"agentutils/lib/llmtest"
)

const countSchema = `{"type":"object","properties":{"count":{"type":"integer"}},"required":["count"],"additionalProperties":false}`

func TestSchemaOnEveryWireWithTools(t *testing.T) {
	for _, api := range []string{"chat", "responses", "anthropic", "gemini"} {
		t.Run(api, func(t *testing.T) {
			w, model := scripted(t, llmtest.Use("glob", `{"pattern":"*"}`), llmtest.Say(`{"count":"one"}`), llmtest.Say("Here:\n```json\n{\n \"count\": 1\n}\n```"))
			w.Config(fmt.Sprintf("[providers.lab]\napi = %q\nbase_url = '%s/v1'\n", api, model.URL))
			w.Write("schema.json", "\ufeff"+countSchema+"\r\n")
			equal(t, "stdout", w.Run("agent-run", "count", "--schema", "schema.json", "--model", "lab/m").Exits(0).Stdout, "{\"count\":1}\n")
			contains(t, model.Requests()[0].Last(), countSchema)
			contains(t, lastRequest(t, model).Last(), "integer")
		})
	}
}

func TestAnUnmetSchemaPrintsNothing(t *testing.T) {
	w, model := scripted(t, llmtest.Say(`{"count":1} {"count":2}`))
	w.Write("schema.json", countSchema)
	equal(t, "stdout", w.Run("agent-run", "count", "--schema", "schema.json").Exits(5).Says("did not meet the schema").Stdout, "")
	equal(t, "tries", len(model.Requests()), 3)
}

func TestABadSchemaIsRefusedBeforeAnyRequest(t *testing.T) {
	w, model := scripted(t)
	for schema, want := range map[string]string{
		"{\n\"type\": \"object\",\n}":          "schema.json:3",
		`{"$ref":"other.json"}`:                "schema.json",
		`{"name":"an example, not a schema"}`:  "no JSON Schema keyword",
		`{"$schema":"https://example.com/v1"}`: "not supported",
		`{"type":"strnig"}`:                    "strnig",
	} {
		w.Write("schema.json", schema)
		w.Run("agent-run", "go", "--schema", "schema.json").Exits(1).Says(want)
	}
	equal(t, "requests", len(model.Requests()), 0)
}

func TestCheckSendsTheAgentBackUntilItPasses(t *testing.T) {
	w, model := scripted(t, llmtest.Say("done, I think"), llmtest.Use("write", `{"path":"proof","content":"x"}`), llmtest.Say("really done"))
	equal(t, "stdout", w.Run("agent-run", "go", "--check", "ls proof").Exits(0).Stdout, "really done\n")
	contains(t, model.Requests()[1].Last(), "ls proof", "No such file")
}

func TestACheckThatKeepsFailingFailsTheRun(t *testing.T) {
	w, model := scripted(t)
	w.Run("agent-run", "go", "--check", "echo two tests fail; exit 7").Exits(5).Says("exit 7").Says("two tests fail")
	equal(t, "rounds", len(model.Requests()), 5)
	w.Run("agent-run", "go", "--check", "false", "--max-turns", "2").Exits(3)
	w.Run("agent-run", "go", "--check", "sleep 600", "--time-limit", "0.5").Exits(3)
}

func TestAResumeWithoutAPromptTakesUpAnAnswerThatWasNotAccepted(t *testing.T) {
	w, model := scripted(t, llmtest.Say(`{"count":1}`))
	w.Write("schema.json", countSchema)
	w.Run("agent-run", "go", "--check", "test -e proof").Exits(5).Says("the same --check")
	w.Run("agent-run", "-c", "--check", "test -e proof").Exits(5)
	w.Write("proof", "")
	w.Run("agent-run", "-c", "--check", "test -e proof", "--schema", "schema.json").Exits(0).Prints(`{"count":1}`)
	contains(t, lastRequest(t, model).Last(), countSchema)
	w.Run("agent-run", "-c", "--check", "true").Exits(1).Says("nothing unfinished")
}
