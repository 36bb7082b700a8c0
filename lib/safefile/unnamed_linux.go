package safefile

import (
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// descriptors is the only way for a process without privileges to name an unnamed file.
const descriptors = "/proc/self/fd/"

func openUnnamed(dir string, mode fs.FileMode) (*os.File, error) {
	if err := unix.Access(descriptors, unix.X_OK); err != nil {
		return nil, err
	}
	return os.OpenFile(dir, os.O_WRONLY|unix.O_TMPFILE, mode)
}

func giveName(file *os.File, path string) error {
	source := descriptors + strconv.Itoa(int(file.Fd()))
	return os.NewSyscallError("link", unix.Linkat(unix.AT_FDCWD, source, unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW))
}
