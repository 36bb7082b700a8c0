package mail

import (
	"os"

	"golang.org/x/sys/unix"
)

func openExit(pid int) (*os.File, error) {
	fd, err := unix.Kqueue()
	if err != nil {
		return nil, err
	}
	exit := unix.Kevent_t{Ident: uint64(pid), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT}
	if _, err := unix.Kevent(fd, []unix.Kevent_t{exit}, nil, nil); err != nil {
		unix.Close(fd)
		return nil, err
	}
	_ = unix.SetNonblock(fd, true)
	return os.NewFile(uintptr(fd), "kqueue"), nil
}

func readable(fd uintptr) bool {
	n, _ := unix.Kevent(int(fd), nil, make([]unix.Kevent_t, 1), &unix.Timespec{})
	return n > 0
}
