package shell

import (
	"errors"
	"os/exec"
)

// Sandbox says what confined commands may touch.
type Sandbox struct{ Writable, Hidden []string }

const confineArgument = "--internal-confine"

type confinement struct{}

var errNoSandbox = errors.New("the sandbox is not built yet")

func newConfinement(Sandbox, string, string) (*confinement, error) { return nil, errNoSandbox }
func (*confinement) confine(*exec.Cmd) error                       { return errNoSandbox }
func enterSandbox(string, []string) error                          { return errNoSandbox }

// Sandboxed reports whether commands are confined unless they ask not to be.
func (r *Runner) Sandboxed() bool { return r.sandbox != nil }
