package shell

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// The versions of Landlock that brought what we use.
const (
	landlockRename   = 2
	landlockTruncate = 3
	landlockScopes   = 6
	landlockSockets  = 9
)

// deferred starts the name of each variable that the helper only passes on.
const deferred = "_"

// kernel is what this machine can enforce.
type kernel struct {
	Landlock int  // its version
	Mounts   bool // commands can have a mount namespace
	UserNS   bool // which takes a user namespace too
}

var thisKernel = sync.OnceValues(func() (kernel, error) {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return kernel{}, fmt.Errorf("this kernel has no Landlock: %w", errno)
	}
	return strongestKernel(int(version))
})

// strongestKernel tries the sandbox out, because containers and security
// modules refuse namespaces in more ways than can be asked about.
func strongestKernel(landlock int) (kernel, error) {
	candidates := []kernel{{landlock, true, false}, {landlock, true, true}, {landlock, false, false}}
	if os.Geteuid() != 0 {
		candidates = candidates[1:]
	}
	failure := errors.New("this kernel's Landlock is too old")
	for _, k := range candidates {
		// Read-only mounts can stand in for the rule against truncating.
		if landlock < landlockRename || landlock < landlockTruncate && !k.Mounts {
			continue
		}
		cmd := exec.Command("/bin/sh", "-c", ":")
		cmd.Env = []string{}
		if err := (plan{Dir: "/", Temp: "/dev/none", Kernel: k}).apply(cmd); err != nil {
			return kernel{}, err
		}
		output, err := cmd.CombinedOutput()
		if err == nil {
			return k, nil
		}
		failure = fmt.Errorf("a trial failed: %w: %s", err, output)
	}
	return kernel{}, failure
}

func (k kernel) canProtect() bool { return k.Mounts }

func (k kernel) warning() string {
	switch {
	case !k.Mounts && k.Landlock < landlockScopes:
		return "on this machine the sandbox cannot protect git's hooks and config, or stop signals to your other processes"
	case !k.Mounts:
		return "this machine allows no user namespaces, so the sandbox cannot protect git's hooks and config"
	case k.Landlock < landlockScopes:
		return "before Linux 6.12 the sandbox cannot stop signals to your other processes"
	}
	return ""
}

// apply makes cmd start as this program, which confines itself and then becomes the command.
func (p plan) apply(cmd *exec.Cmd) error {
	encoded, err := json.Marshal(p)
	if err != nil {
		return err
	}
	cmd.Path, cmd.Args = "/proc/self/exe", slices.Concat([]string{"sandbox", confineArgument, string(encoded), cmd.Path}, cmd.Args)
	// The helper is not confined yet, so it must not act on the likes of LD_LIBRARY_PATH.
	cmd.Env = cmd.Environ()
	for i, entry := range cmd.Env {
		cmd.Env[i] = deferred + entry
	}
	attributes := &syscall.SysProcAttr{Setsid: true}
	if p.Kernel.Mounts {
		attributes.Cloneflags = unix.CLONE_NEWNS
	}
	if p.Kernel.UserNS {
		attributes.Cloneflags |= unix.CLONE_NEWUSER
		attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
		attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
	}
	cmd.SysProcAttr = attributes
	return nil
}

// enterSandbox returns only if it fails. Its steps bind just the calling
// thread; during package initialisation Go keeps us on one, and exec ends the others.
func enterSandbox(encodedPlan string, command []string) error {
	var p plan
	if err := json.Unmarshal([]byte(encodedPlan), &p); err != nil {
		return err
	}
	if p.Kernel.Mounts {
		if err := p.mount(); err != nil {
			return err
		}
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	if err := errors.Join(dropCapabilities(), p.restrictFiles(), filterSyscalls(p.Kernel.Landlock >= landlockSockets)); err != nil {
		return err
	}
	// A file that our own caller left open would be a way out.
	if err := unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return os.NewSyscallError("close_range", err)
	}
	env := os.Environ()
	for i, entry := range env {
		env[i] = strings.TrimPrefix(entry, deferred)
	}
	return syscall.Exec(command[0], command[1:], env)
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
