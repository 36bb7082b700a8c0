package shell

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// watchScript keeps the last list of process groups that it was sent. When its
// input ends we have died, and it becomes this program again, to clean up.
// Until then it is only a shell, which takes a tenth of the memory.
const watchScript = `while read -r line; do groups=$line; done; exec "$0" ` + sweepArgument + ` "$1" "$2" $groups`

const sweepArgument = "--internal-sweep"

// Any program that links this package can be the watchdog's second half, without its main knowing.
func init() {
	if len(os.Args) >= 4 && os.Args[1] == sweepArgument {
		sweep(os.Args[2], os.Args[3], os.Args[4:])
		os.Exit(0)
	}
}

// watchdog is shared by all of this process's Runners and guarded children.
var watchdog watcher

// watcher is a process that ends our commands if we die without doing so.
type watcher struct {
	mu      sync.Mutex
	holders int
	cmd     *exec.Cmd
	input   *os.File
	groups  []int
}

// hold keeps the watchdog running until release.
func (w *watcher) hold() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.holders == 0 {
		if err := w.start(); err != nil {
			return fmt.Errorf("cannot start the process that cleans up after commands: %w", err)
		}
	}
	w.holders++
	return nil
}

func (w *watcher) start() error {
	program, files, err := ownProgram()
	if err != nil {
		return err
	}
	cmd := exec.Command("/bin/sh", "-c", watchScript, program, fmt.Sprint(uint64(processMark())), tempPrefix())
	cmd.Dir, cmd.Env, cmd.ExtraFiles = "/", []string{}, files
	defer closeExtraFiles(cmd)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // a signal to our group must miss it
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirs.Close()
	cmd.Stdin = theirs
	if err := cmd.Start(); err != nil {
		ours.Close()
		return err
	}
	// If we are another agent's command, that agent must not kill our watchdog along with us.
	unmark(cmd.Process.Pid)
	w.cmd, w.input = cmd, ours
	return nil
}

func (w *watcher) release() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.holders--; w.holders == 0 {
		w.end()
	}
}

func (w *watcher) end() {
	_ = w.cmd.Process.Kill()
	_ = w.cmd.Wait()
	w.input.Close()
}

// tether gives cmd a copy of the watchdog's input as descriptor 3, which the
// prelude closes. Should we die before the command has its mark, the watchdog waits for that.
func (w *watcher) tether(cmd *exec.Cmd) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	fd, err := unix.FcntlInt(w.input.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("dup", err)
	}
	cmd.ExtraFiles = []*os.File{os.NewFile(uintptr(fd), "watchdog")}
	return nil
}

func (w *watcher) add(group int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.groups = append(w.groups, group)
	w.send()
}

func (w *watcher) remove(group int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.groups = slices.DeleteFunc(w.groups, func(g int) bool { return g == group })
	w.send()
}

func (w *watcher) send() {
	var line []byte
	for _, group := range w.groups {
		line = append(strconv.AppendInt(line, int64(group), 10), ' ')
	}
	line = append(line, '\n')
	if _, err := w.input.Write(line); err != nil && w.holders > 0 {
		w.end() // someone has killed it
		if w.start() == nil {
			_, _ = w.input.Write(line)
		}
	}
}

// sweep cleans up after a process that has died.
func sweep(process, tempPrefix string, groupNames []string) {
	number, err := strconv.ParseUint(process, 10, 64)
	dir, prefix := filepath.Split(tempPrefix)
	if err != nil || number>>62 != 1 || !strings.HasPrefix(prefix, "agent-") {
		return
	}
	var groups []int
	for _, name := range groupNames {
		if group, _ := strconv.Atoi(name); group > 1 {
			groups = append(groups, group)
		}
	}
	terminate(groups, mark(number).everything())
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			_ = removeTree(filepath.Join(dir, entry.Name()))
		}
	}
}
