package store

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Locks that belong to an open file, not to the process.
const (
	setLock = unix.F_OFD_SETLK
	getLock = unix.F_OFD_GETLK
)

// networkFileSystem names dir's file system if other machines may share it.
func networkFileSystem(dir string) string {
	var system unix.Statfs_t
	if unix.Statfs(dir, &system) != nil {
		return ""
	}
	if uint32(system.Type) != unix.FUSE_SUPER_MAGIC {
		return networkKind(uint32(system.Type))
	}
	var stat unix.Stat_t
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil || unix.Stat(dir, &stat) != nil {
		return ""
	}
	return networkFUSEKind(string(mounts), fmt.Sprintf("%d:%d", unix.Major(stat.Dev), unix.Minor(stat.Dev)))
}

// networkKind leaves out 9p, which is also how sandboxes such as gVisor present a local disk.
func networkKind(magic uint32) string {
	switch magic {
	case unix.NFS_SUPER_MAGIC:
		return "NFS"
	case unix.SMB_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC:
		return "SMB"
	case unix.AFS_SUPER_MAGIC, unix.AFS_FS_MAGIC:
		return "AFS"
	case unix.CEPH_SUPER_MAGIC:
		return "Ceph"
	case unix.OCFS2_SUPER_MAGIC:
		return "OCFS2"
	case 0x01161970:
		return "GFS2"
	case 0x0bd00bd0:
		return "Lustre"
	case 0x47504653:
		return "GPFS"
	case 0x19830326:
		return "BeeGFS"
	}
	return ""
}

// networkFUSEKind looks a device up in the text of /proc/self/mountinfo.
func networkFUSEKind(mounts, device string) string {
	remote := []string{"sshfs", "rclone", "s3fs", "gcsfuse", "glusterfs", "ceph-fuse", "juicefs", "gvfsd-fuse"}
	for line := range strings.Lines(mounts) {
		mount, system, _ := strings.Cut(line, " - fuse.")
		kind, _, _ := strings.Cut(system, " ")
		if fields := strings.Fields(mount); len(fields) > 2 && fields[2] == device && slices.Contains(remote, kind) {
			return kind
		}
	}
	return ""
}
