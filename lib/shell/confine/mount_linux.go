package confine

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// SharedMemory is the folder that Python's locks, for one, need to write.
const SharedMemory = "/dev/shm"

// Mounts do, in the command's own mount namespace, what Landlock cannot: they stop
// chmod and the like outside the writable paths, and make exceptions within them.
type Mounts struct {
	Writable  []string
	Anchors   []string // folders that cannot be renamed, outermost first
	Protected []string // read-only
	Covered   []string // unreadable
	// SharedMemoryAccess, unless 0, are the Landlock rights on an empty SharedMemory of the command's own.
	SharedMemoryAccess uint64
}

func (m *Mounts) mount() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return os.NewSyscallError("mount", err)
	}
	trees := map[string]int{}
	for _, path := range m.Writable {
		tree, err := copyTree(path)
		if err == nil {
			trees[path] = tree
		} else if !absent(err) {
			return err
		}
	}
	// A mount point cannot be renamed, even if the mount is out of sight. In
	// sight, it would keep files from being moved or linked in and out of the folder.
	for _, dir := range m.Anchors {
		if err := bind(dir, dir); err != nil && !absent(err) {
			return err
		}
	}
	if err := makeReadOnly("/"); err != nil {
		return err
	}
	for path, tree := range trees {
		if err := attach(tree, path); err != nil {
			return err
		}
	}
	return errors.Join(m.mountExceptions(), m.mountSharedMemory())
}

func (m *Mounts) mountSharedMemory() error {
	if m.SharedMemoryAccess == 0 {
		return nil
	}
	if err := unix.Mount("tmpfs", SharedMemory, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, ""); err != nil {
		return pathError("mount", SharedMemory, err)
	}
	fd, err := unix.Open(SharedMemory, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err == nil {
		err = ll.LandlockAddPathBeneathRule(rulesetFD, &ll.PathBeneathAttr{AllowedAccess: m.SharedMemoryAccess, ParentFd: fd}, 0)
	}
	return pathError("allow", SharedMemory, err)
}

func (m *Mounts) mountExceptions() error {
	var failures []error
	for _, path := range m.Protected {
		failures = append(failures, bind(path, path), makeReadOnly(path))
	}
	for _, path := range m.Covered {
		failures = append(failures, cover(path))
	}
	return errors.Join(slices.DeleteFunc(failures, absent)...)
}

func absent(err error) bool { return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) }

// cover puts something that cannot be opened in place of a file or folder.
func cover(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return pathError("mount", path, unix.Mount("tmpfs", path, "tmpfs", unix.MS_RDONLY, "mode=000"))
	}
	if err := bind(os.DevNull, path); err != nil {
		return err
	}
	return setAttributes(path, unix.MOUNT_ATTR_RDONLY|unix.MOUNT_ATTR_NODEV)
}

func bind(from, to string) error {
	return pathError("mount", to, unix.Mount(from, to, "", unix.MS_BIND|unix.MS_REC, ""))
}

func copyTree(path string) (int, error) {
	tree, err := unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	return tree, pathError("open_tree", path, err)
}

func attach(tree int, path string) error {
	return pathError("move_mount", path, unix.MoveMount(tree, "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH))
}

func makeReadOnly(path string) error { return setAttributes(path, unix.MOUNT_ATTR_RDONLY) }

func setAttributes(path string, attributes uint64) error {
	return pathError("mount_setattr", path, unix.MountSetattr(unix.AT_FDCWD, path, unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes}))
}

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}
