package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// isolate replaces this process with a copy that has a network and a process table of its
// own, and no environment but the places of Go and of the few programs that are needed.
func isolate() error {
	unshare, err := exec.LookPath("unshare")
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	places, err := exec.Command("go", "env", "GOROOT", "GOCACHE", "GOMODCACHE", "GOFLAGS", "CC").Output()
	if err != nil {
		return err
	}
	place := strings.Split(string(places), "\n")
	compiler := strings.Fields(place[4]) // the system's own may be too old
	if compiler[0], err = exec.LookPath(compiler[0]); err != nil {
		return err
	}
	env := []string{
		isolatedVariable + "=1", "PATH=" + systemPath, "TMPDIR=" + os.TempDir(), "BENCH_INSTALLS=" + *installsFlag,
		"GOROOT=" + place[0], "GOCACHE=" + place[1], "GOMODCACHE=" + place[2], "GOFLAGS=" + place[3], "CC=" + strings.Join(compiler, " "),
	}
	for _, name := range []string{"node", "rg"} {
		path, _ := exec.LookPath(name) // what needs a missing one reports it
		env = append(env, "BENCH_"+name+"="+path)
	}
	argv := []string{"unshare", "--net", "--pid", "--mount-proc", "--fork", "--kill-child"}
	if os.Getuid() != 0 {
		argv = append(argv, "--map-root-user")
	}
	// A shell stays as process 1: a program whose parent is 1 may take itself for an orphan.
	argv = append(argv, "sh", "-c", `"$@"; exit`, "sh", self)
	return syscall.Exec(unshare, append(argv, os.Args[1:]...), env)
}

// settle makes sure of the isolation, brings loopback up, and has orphans become our children.
func settle() error {
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		return fmt.Errorf("this kernel does not list a process's children: %w", err)
	}
	links, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, link := range links {
		if link.Flags&net.FlagUp != 0 {
			return fmt.Errorf("not in a new network namespace: %s is up", link.Name)
		}
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	loopback, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	loopback.SetUint16(unix.IFF_UP)
	return errors.Join(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback), unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}
