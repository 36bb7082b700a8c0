package shell

import (
	"bytes"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// The mark is a variable, since macOS does not show another process's limits.
const markVariable = "AGENT_MARK="

const zombie = 5 // SZOMB in sys/proc.h

// marksAreVisible is false because macOS hides the environment of its own programs.
func marksAreVisible() bool { return false }

func (m mark) statement() string { return "" }

func (m mark) variables() []string { return []string{fmt.Sprint(markVariable, uint64(m))} }

// unmark has nothing to do for a process that starts with an empty environment.
func unmark(int) {}

// processes lists the living processes that have one of the marks.
func (r marks) processes() []int {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	var pids []int
	for _, process := range all {
		pid := int(process.Proc.P_pid)
		arguments, _ := unix.SysctlRaw("kern.procargs2", pid)
		_, rest, _ := bytes.Cut(arguments, []byte("\x00"+markVariable))
		value, _, _ := bytes.Cut(rest, []byte{0})
		if m, err := strconv.ParseUint(string(value), 10, 64); err == nil && r.contain(mark(m)) && process.Proc.P_stat != zombie {
			pids = append(pids, pid)
		}
	}
	return pids
}

func ownProgram() (path string, files []*os.File, err error) {
	path, err = os.Executable()
	return path, nil, err
}
