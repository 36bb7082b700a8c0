package shell

import (
	"bytes"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// The mark is the soft limit on file locks, which Linux passes on but has not
// enforced since 2.4. Unlike a variable it survives env -i, and servers that
// overwrite their environment to set a title.

// marksAreVisible is false under a hard limit, which keeps commands from taking their mark.
func marksAreVisible() bool {
	var limit unix.Rlimit
	return unix.Getrlimit(unix.RLIMIT_LOCKS, &limit) == nil && limit.Max == unix.RLIM_INFINITY
}

// statement is the bash that takes the mark.
func (m mark) statement() string { return fmt.Sprintf("ulimit -Sx %d 2>&-; ", m) }

func (m mark) variables() []string { return nil }

// unmark clears the mark that a running process has inherited.
func unmark(pid int) {
	var limit unix.Rlimit
	if unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) == nil {
		limit.Cur = limit.Max
		_ = unix.Prlimit(pid, unix.RLIMIT_LOCKS, &limit, nil)
	}
}

// processes lists the living processes that have one of the marks.
func (r marks) processes() []int {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer proc.Close()
	names, _ := proc.Readdirnames(-1)
	var pids []int
	for _, name := range names {
		var limit unix.Rlimit
		pid, err := strconv.Atoi(name)
		if err == nil && unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) == nil && r.contain(mark(limit.Cur)) && !dead(pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// dead is also true of a zombie.
func dead(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err != nil || bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" Z"))
}

// ownProgram returns a path by which a child can run this program even after
// an upgrade has replaced it, given the files as its descriptors from 3 on.
func ownProgram() (path string, files []*os.File, err error) {
	program, err := os.Open("/proc/self/exe")
	return "/proc/self/fd/3", []*os.File{program}, err
}
