package clitest

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// NodeProgram returns node and the script of an npm package, which it looks
// for in $AGENT_TEST_NODE_MODULES or else bin/node/node_modules. If either is
// missing, the test is skipped, or fails in CI.
func NodeProgram(t testing.TB, name string) (node, script string) {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	modules := cmp.Or(os.Getenv("AGENT_TEST_NODE_MODULES"), filepath.Join(filepath.Dir(here), "../../bin/node/node_modules"))
	script = filepath.Join(modules, name, "dist/index.js")
	node, err := exec.LookPath("node")
	if err == nil {
		_, err = os.Stat(script)
	}
	NeedPart(t, "node and "+name+", which make test-tools installs", err)
	return node, script
}
