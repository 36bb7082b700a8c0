package shell

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"agentutils/lib/config"
)

const (
	accessRead = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_EXECUTE
	// accessFile is all that a rule may grant on something that is not a folder.
	accessFile = accessRead | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	// accessOriginal is every right of Landlock's first two versions.
	accessOriginal = unix.LANDLOCK_ACCESS_FS_REFER<<1 - 1
)

// devices are all of /dev that a command gets. The rest holds disks and other people's terminals.
var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

// ruleset is a Landlock ruleset under construction.
type ruleset struct {
	fd      uintptr
	handled uint64
}

// restrictFiles applies Landlock, which also keeps the command from tracing,
// or reading the memory and environment of, any process outside it.
func (p plan) restrictFiles() error {
	rules, err := newRuleset(p.Kernel.Landlock)
	if err != nil {
		return err
	}
	writable := slices.Concat(p.Writable, devices)
	if p.ownSharedMemory() {
		writable = append(writable, sharedMemory)
	}
	failures := []error{rules.allow(unix.AT_FDCWD, "/", unix.LANDLOCK_ACCESS_FS_READ_DIR)}
	for _, path := range writable {
		failures = append(failures, rules.allow(unix.AT_FDCWD, path, rules.handled&^(unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK|unix.LANDLOCK_ACCESS_FS_MAKE_CHAR)))
	}
	hidden := slices.Concat(p.Hidden, []string{"/dev", p.Temp})
	if err := errors.Join(append(failures, rules.allowReading("/", hidden, filepath.Dir(p.Temp)))...); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, rules.fd, 0, 0); errno != 0 {
		return os.NewSyscallError("landlock_restrict_self", errno)
	}
	return nil
}

func newRuleset(version int) (ruleset, error) {
	attributes := unix.LandlockRulesetAttr{Handled_access_fs: accessOriginal}
	if version >= landlockTruncate {
		attributes.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if version >= landlockScopes {
		attributes.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	if version >= landlockSockets {
		attributes.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attributes)), unsafe.Sizeof(attributes), 0)
	if errno != 0 {
		return ruleset{}, os.NewSyscallError("landlock_create_ruleset", errno)
	}
	return ruleset{fd, attributes.Handled_access_fs}, nil
}

// allowReading grants all of dir but what is hidden. Landlock can only allow,
// so each folder on the way to something hidden is granted entry by entry.
func (r ruleset) allowReading(dir string, hidden []string, tempRoot string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return nil // what cannot be listed stays closed
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(-1)
	fd := int(folder.Fd())
	for _, name := range names {
		path := filepath.Join(dir, name)
		session, _ := filepath.Match(tempPattern, name)
		switch {
		case slices.Contains(hidden, path), session && dir == tempRoot:
		case slices.ContainsFunc(hidden, func(h string) bool { return config.Within(path, h) }):
			err = r.allowReading(path, hidden, tempRoot)
		default:
			err = r.allow(fd, name, accessRead)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// allow grants access at and below a path. A link is not followed, so it grants nothing.
func (r ruleset) allow(dir int, path string, access uint64) error {
	fd, err := unix.Openat(dir, path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil // gone, or out of our own reach
	}
	defer unix.Close(fd)
	errno := r.add(fd, access)
	if errno == unix.EINVAL { // not a folder
		errno = r.add(fd, access&accessFile)
	}
	if errno != 0 && errno != unix.EBADFD { // that is for what no rule can name, such as a namespace
		return pathError("landlock_add_rule", path, errno)
	}
	return nil
}

func (r ruleset) add(fd int, access uint64) unix.Errno {
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, r.fd, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	return errno
}
