package store

import "golang.org/x/sys/unix"

// Locks that belong to an open file, not to the process: F_OFD_SETLK and F_OFD_GETLK.
const (
	setLock = 90
	getLock = 92
)

// networkFileSystem names dir's file system if other machines may share it.
func networkFileSystem(dir string) string {
	var system unix.Statfs_t
	if unix.Statfs(dir, &system) != nil || system.Flags&unix.MNT_LOCAL != 0 {
		return ""
	}
	return unix.ByteSliceToString(system.Fstypename[:])
}
