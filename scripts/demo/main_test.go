package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentutils/lib/clitest"
	"agentutils/lib/llmtest"
)

func TestTheDemoTakesTheUsersModelAndTellsTheTruth(t *testing.T) {
	w := clitest.New(t)
	model := llmtest.New(t, llmtest.Bash("sh test.sh"), llmtest.Use("read", `{"path":"greet.sh"}`),
		llmtest.Use("edit", `{"path":"greet.sh","old_string":"Helo","new_string":"Hello"}`), llmtest.Say("Fixed."))
	w.UseModel(model.URL)
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		t.Setenv(name, "")
	}
	for _, entry := range w.Env {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
	agentRun := filepath.Join(clitest.Bin(t), "agent-run")
	if err := demo(t.Context(), agentRun); err != nil {
		t.Fatal(err)
	}
	if got := model.Requests()[1].Last(); !strings.Contains(got, "FAIL: got 'Helo, Ada'") {
		t.Errorf("the model ran the test and got %q", got)
	}
	if demo(t.Context(), agentRun) == nil { // now the model only claims to have fixed it
		t.Error("a failing test passed for success")
	}
}
