package shell

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"agentutils/lib/config"
	"agentutils/lib/shell/confine"
)

// The versions of Landlock that brought what we use.
const (
	landlockRename   = 2
	landlockTruncate = 3
	landlockScopes   = 6
	landlockSockets  = 9
)

// kernel is what this machine can enforce.
type kernel struct {
	landlock int  // its version
	mounts   bool // commands can have a mount namespace
	userNS   bool // which takes a user namespace too
}

var thisKernel = sync.OnceValues(func() (kernel, error) {
	version, err := ll.LandlockGetABIVersion()
	if err != nil {
		return kernel{}, fmt.Errorf("this kernel has no Landlock: %w", err)
	}
	return strongestKernel(version)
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
		if landlock < landlockRename || landlock < landlockTruncate && !k.mounts {
			continue
		}
		cmd := exec.Command("/bin/sh", "-c", ":")
		cmd.Env, cmd.ExtraFiles = []string{}, []*os.File{nil}
		if err := (plan{dir: "/", temp: "/dev/none", kernel: k}).apply(cmd); err != nil {
			return kernel{}, err
		}
		output, err := cmd.CombinedOutput()
		closeExtraFiles(cmd)
		if err == nil {
			return k, nil
		}
		failure = fmt.Errorf("a trial failed: %w: %s", err, output)
	}
	return kernel{}, failure
}

func (k kernel) canProtect() bool { return k.mounts }

func (k kernel) warning() string {
	switch {
	case !k.mounts && k.landlock < landlockScopes:
		return "on this machine the sandbox cannot protect git's hooks and config, hide files such as .env, or stop signals to your other processes"
	case !k.mounts:
		return "this machine allows no user namespaces, so the sandbox cannot protect git's hooks and config, or hide files such as .env"
	case k.landlock < landlockScopes:
		return "before Linux 6.12 the sandbox cannot stop signals to your other processes"
	}
	return ""
}

// apply makes cmd, which has one extra file, start confined. The caller closes cmd.ExtraFiles.
func (p plan) apply(cmd *exec.Cmd) error {
	ruleset, err := p.rulesetFile()
	if err != nil {
		return err
	}
	steps := confine.Steps{Dir: p.dir, UnixSockets: p.kernel.landlock >= landlockSockets}
	if p.kernel.mounts {
		steps.Mounts = &confine.Mounts{Writable: p.writable, Anchors: p.anchors(), Protected: p.protected, Covered: p.covered()}
		if info, err := os.Lstat(confine.SharedMemory); err == nil && info.IsDir() &&
			!slices.ContainsFunc(p.writable, func(path string) bool { return config.Within(confine.SharedMemory, path) }) {
			steps.Mounts.SharedMemoryAccess = uint64(p.kernel.writeAccess())
		}
	}
	cmd.Path, cmd.Args, cmd.Env = steps.Command(cmd.Path, cmd.Args, append(cmd.Environ(), confinedMark))
	cmd.ExtraFiles = append(cmd.ExtraFiles, ruleset)

	attributes := &syscall.SysProcAttr{Setsid: true}
	if p.kernel.mounts {
		attributes.Cloneflags = unix.CLONE_NEWNS
	}
	if p.kernel.userNS {
		attributes.Cloneflags |= unix.CLONE_NEWUSER
		attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
		attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
	}
	cmd.SysProcAttr = attributes
	return nil
}
