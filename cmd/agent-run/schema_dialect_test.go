package main_test

import (
	"testing"

	"agentutils/lib/llmtest"
)

func TestAStepThatWouldRefuseRightAnswersIsRefused(t *testing.T) {
	w, _ := scripted(t, llmtest.Say("19.75"))
	w.Write("cents", `{"multipleOf":0.01}`)
	w.Run("agent-run", "go", "--schema", "cents").Exits(1).Says("multipleOf 0.01")
	w.Write("quarters", `{"multipleOf":0.25}`)
	w.Run("agent-run", "go", "--schema", "quarters").Exits(0).Prints("19.75")
}

func TestDraft7NeedsNoFinalHash(t *testing.T) {
	w, _ := scripted(t, llmtest.Say("[1]"), llmtest.Say(`["a"]`))
	w.Write("schema", `{"$schema":"http://json-schema.org/draft-07/schema","items":[{"type":"string"}]}`)
	w.Run("agent-run", "go", "--schema", "schema").Exits(0).Prints(`["a"]`)
}
