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
	if err != nil && os.Getenv("CI") != "true" {
		t.Skipf("needs %s: %v", program, err)
	}
	must(t, err)
}
