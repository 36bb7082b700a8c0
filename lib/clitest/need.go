package clitest

import (
	"os"
	"os/exec"
	"testing"
)

// Need skips a test whose outside program is missing. In CI that is a failure.
func Need(t testing.TB, program string) {
	t.Helper()
	_, err := exec.LookPath(program)
	NeedPart(t, program, err)
}

// NeedPart is Need for any outside part, given the error of looking for it.
func NeedPart(t testing.TB, part string, err error) {
	t.Helper()
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("needs %s: %v", part, err)
	} else if err != nil {
		t.Skipf("needs %s: %v", part, err)
	}
}
