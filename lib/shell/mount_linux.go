package shell

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"agentutils/lib/config"
)

const sharedMemory = "/dev/shm"

// mount does, in the command's own mount namespace, what Landlock cannot: it
// stops chmod and the like outside the writable paths, and makes exceptions within them.
func (p plan) mount() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return os.NewSyscallError("mount", err)
	}
	trees := map[string]int{}
	for _, path := range p.Writable {
		tree, err := copyTree(path)
		if err == nil {
			trees[path] = tree
		} else if !absent(err) {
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
	if err := p.mountExceptions(); err != nil {
		return err
	}
	if p.ownSharedMemory() {
		if err := unix.Mount("tmpfs", sharedMemory, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, ""); err != nil {
			return pathError("mount", sharedMemory, err)
		}
	}
	return os.Chdir(p.Dir) // we are still on the mount that is now covered
}

// ownSharedMemory reports whether the command gets an empty /dev/shm, which Python's locks, for one, need.
func (p plan) ownSharedMemory() bool {
	info, err := os.Lstat(sharedMemory)
	return p.Kernel.Mounts && err == nil && info.IsDir() &&
		!slices.ContainsFunc(p.Writable, func(path string) bool { return config.Within(sharedMemory, path) })
}

func (p plan) mountExceptions() error {
	var failures []error
	for _, dir := range p.anchors() {
		failures = append(failures, bind(dir, dir)) // a mount point cannot be renamed
	}
	for _, path := range p.Protected {
		failures = append(failures, bind(path, path), makeReadOnly(path))
	}
	for _, path := range p.Hidden {
		if withinAny(p.Writable, path) {
			failures = append(failures, cover(path))
		}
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
