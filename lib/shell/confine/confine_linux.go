// Package confine is the helper that a sandboxed command starts as: this
// program again, which confines itself and then becomes the command.
//
// It takes over during initialisation. Keep its imports few, since Go
// initialises packages as their imports become ready, and each command waits for those before it.
package confine

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"syscall"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

const (
	argument = "--internal-confine"
	// rulesetFD is where the helper finds its Landlock ruleset. Descriptor 3 is passed on to the command.
	rulesetFD = 4
	// deferred starts the name of each of the command's variables. The helper
	// is not confined yet, so it must not act on the likes of LD_LIBRARY_PATH.
	deferred = "_"
)

func init() {
	if len(os.Args) > 4 && os.Args[1] == argument {
		fmt.Fprintln(os.Stderr, "cannot enter the sandbox:", enter(os.Args[2], os.Args[3], os.Args[4:]))
		os.Exit(126)
	}
}

// Steps are what the helper does besides applying its ruleset.
type Steps struct {
	Dir         string
	Mounts      *Mounts // nil without a mount namespace
	UnixSockets bool    // the ruleset bounds them, so they may be made
}

// Command turns a program, its arguments and its environment into the helper's.
// The helper's descriptor 4 has to be a Landlock ruleset.
func (s Steps) Command(path string, args, env []string) (helperPath string, helperArgs, helperEnv []string) {
	encoded, _ := json.Marshal(s)        // only strings and numbers
	helperEnv = []string{"GOMAXPROCS=1"} // fewer threads to start and end
	for _, entry := range env {
		helperEnv = append(helperEnv, deferred+entry)
	}
	return "/proc/self/exe", slices.Concat([]string{"sandbox", argument, string(encoded), path}, args), helperEnv
}

// enter returns only if it fails. Its steps bind just the calling thread;
// during initialisation Go keeps us on one, and exec ends the others.
func enter(encodedSteps, path string, args []string) error {
	var steps Steps
	if err := json.Unmarshal([]byte(encodedSteps), &steps); err != nil {
		return err
	}
	if steps.Mounts != nil {
		if err := steps.Mounts.mount(); err != nil {
			return err
		}
	}
	if err := errors.Join(
		os.Chdir(steps.Dir), // we may be on a mount that is now covered
		os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)),
		dropCapabilities(),
		os.NewSyscallError("landlock_restrict_self", ll.LandlockRestrictSelf(rulesetFD, 0)),
		filterSyscalls(steps.UnixSockets),
		// A file that our own caller left open would be a way out.
		os.NewSyscallError("close_range", unix.CloseRange(rulesetFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)),
	); err != nil {
		return err
	}
	var env []string
	for _, entry := range os.Environ() {
		if entry, ok := strings.CutPrefix(entry, deferred); ok {
			env = append(env, entry)
		}
	}
	return syscall.Exec(path, args, env)
}

// dropCapabilities leaves root only its power over files, which Landlock
// bounds. In a container it often works on a project that another user owns.
func dropCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return os.NewSyscallError("capget", err)
	}
	var kept uint32
	if os.Geteuid() == 0 {
		kept = sets[0].Permitted & (1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER)
	}
	sets = [2]unix.CapUserData{{Effective: kept, Permitted: kept}}
	return os.NewSyscallError("capset", unix.Capset(&header, &sets[0]))
}
