package shell

import (
	"os/exec"
	"slices"
	"sync"
	"syscall"
)

// Guard starts cmd, without a terminal, so that neither it nor what it starts
// can outlive us. stop ends them all; the caller still calls cmd.Wait.
// A program that cannot be run exits with 126 or 127, as in a shell.
func Guard(cmd *exec.Cmd) (stop func(), err error) {
	if err := watchdog.hold(); err != nil {
		return nil, err
	}
	owner := newOwner()
	if err := startMarked(cmd, owner); err != nil {
		watchdog.release()
		return nil, err
	}
	group := cmd.Process.Pid
	watchdog.add(group)
	return sync.OnceFunc(func() {
		terminate([]int{group}, owner.commands())
		watchdog.remove(group)
		watchdog.release()
	}), nil
}

// startMarked goes through bash, because a mark that we set afterwards could come too late.
func startMarked(cmd *exec.Cmd, m mark) error {
	bash, err := findBash()
	if err != nil {
		return err
	}
	// With -p, bash acts on nothing in the environment.
	cmd.Path, cmd.Args = bash, slices.Concat([]string{"bash", "--norc", "-p", "-c", m.prelude() + `exec -- "$@"`, "bash", cmd.Path}, cmd.Args[1:])
	cmd.Env, cmd.SysProcAttr = append(cmd.Environ(), m.variables()...), &syscall.SysProcAttr{Setsid: true}
	if err := watchdog.tether(cmd); err != nil {
		return err
	}
	defer closeExtraFiles(cmd)
	return cmd.Start()
}
