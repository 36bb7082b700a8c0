package shell

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// baseProfile denies whatever it does not name, such as the network, the
// keychain and the services that would start a program for us. The last matching rule wins.
const baseProfile = `(version 1)
(deny default)
(allow process-exec process-fork sysctl-read ipc-posix-sem file-read*)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow system-socket (socket-domain AF_UNIX))
(deny file-read-data (regex #"^/dev/(tty.|r?disk)") (regex #"/agent-[0-9a-f]+-[a-z2-7]+/"))
(allow file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
`

// kernel has nothing to say on macOS, where Seatbelt does everything or nothing.
type kernel struct{}

var thisKernel = sync.OnceValues(func() (kernel, error) {
	if output, err := exec.Command(sandboxExec, "-p", baseProfile, "/usr/bin/true").CombinedOutput(); err != nil {
		return kernel{}, fmt.Errorf("%s failed: %w: %s", sandboxExec, err, output)
	}
	return kernel{}, nil
})

func (kernel) canProtect() bool { return true }
func (kernel) warning() string  { return "" }

// apply puts cmd under sandbox-exec. Paths are parameters, so none is ever read as part of the profile.
func (p plan) apply(cmd *exec.Cmd) error {
	var profile strings.Builder
	var parameters []string
	rule := func(format string, paths ...string) {
		for _, path := range paths {
			name := fmt.Sprint("P", len(parameters))
			parameters = append(parameters, "-D", name+"="+path)
			fmt.Fprintf(&profile, format+"\n", fmt.Sprintf("(param %q)", name))
		}
	}
	const hide = "(deny file-read-data file-write* (subpath %s))"
	rule(hide, p.hidden...)
	rule("(allow file-read-data file-write* network-bind network-outbound (subpath %s))", p.writable...)
	rule(hide, p.covered()...)
	rule("(deny file-write* (subpath %s))", p.protected...)
	rule("(deny file-write-unlink (literal %s))", p.anchors()...)
	cmd.Env = append(cmd.Environ(), confinedMark)
	cmd.Path, cmd.Args = sandboxExec, slices.Concat([]string{sandboxExec, "-p", baseProfile + profile.String()}, parameters, []string{cmd.Path}, cmd.Args[1:])
	return nil
}
