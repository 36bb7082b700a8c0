package main_test

import (
	"testing"

	"agentutils/lib/llmtest"
)

func TestAPriceMeetsAStepOfOneCent(t *testing.T) {
	w, _ := scripted(t, llmtest.Say("19.995"), llmtest.Say("19.99"))
	w.Write("cents", `{"multipleOf":0.01}`)
	equal(t, "stdout", w.Run("agent-run", "go", "--schema", "cents").Exits(0).Stdout, "19.99\n")
}

func TestDraft7NeedsNoFinalHash(t *testing.T) {
	w, _ := scripted(t, llmtest.Say("[1]"), llmtest.Say(`["a"]`))
	w.Write("schema", `{"$schema":"http://json-schema.org/draft-07/schema","items":[{"type":"string"}]}`)
	w.Run("agent-run", "go", "--schema", "schema").Exits(0).Prints(`["a"]`)
}
