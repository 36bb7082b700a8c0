package confine

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Offsets in struct seccomp_data, on a little-endian machine.
const (
	syscallNumber  = 0
	syscallArch    = 4
	firstArgument  = 16
	secondArgument = 24
)

// filterSyscalls shuts off the network. Landlock covers only some protocols,
// so no socket can be made at all, except Unix ones if Landlock can bound those.
func filterSyscalls(unixSockets bool) error {
	arch, known := map[string]uint32{
		"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64, "riscv64": unix.AUDIT_ARCH_RISCV64,
	}[runtime.GOARCH]
	if !known {
		return fmt.Errorf("there is no system call filter for %s", runtime.GOARCH)
	}
	allow, refuse := verdict(unix.SECCOMP_RET_ALLOW), verdict(unix.SECCOMP_RET_ERRNO|uint32(unix.EPERM))
	socket, pair := refuse, slices.Concat(
		// A datagram socket can send to any address, even if it was made as one of a pair.
		load(secondArgument), []unix.SockFilter{{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: 0xf}},
		when(unix.BPF_JEQ, unix.SOCK_STREAM, allow), when(unix.BPF_JEQ, unix.SOCK_SEQPACKET, allow), refuse)
	if unixSockets {
		socket, pair = allow, allow
	}
	onlyUnix := func(then []unix.SockFilter) []unix.SockFilter {
		return slices.Concat(load(firstArgument), when(unix.BPF_JEQ, unix.AF_UNIX, then), refuse)
	}
	rules := slices.Concat(
		load(syscallNumber),
		when(unix.BPF_JGE, 1<<30, refuse), // x32 numbers its calls differently
		when(unix.BPF_JEQ, unix.SYS_SOCKET, onlyUnix(socket)),
		when(unix.BPF_JEQ, unix.SYS_SOCKETPAIR, onlyUnix(pair)),
		when(unix.BPF_JEQ, unix.SYS_IO_URING_SETUP, refuse), // it can make sockets too
		when(unix.BPF_JEQ, unix.SYS_KEYCTL, refuse),         // the kernel's keyrings hold credentials
		when(unix.BPF_JEQ, unix.SYS_ADD_KEY, refuse),
		when(unix.BPF_JEQ, unix.SYS_REQUEST_KEY, refuse),
		allow)
	filter := slices.Concat(load(syscallArch), when(unix.BPF_JEQ, arch, rules), verdict(unix.SECCOMP_RET_KILL_PROCESS))
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return os.NewSyscallError("seccomp", errno)
	}
	return nil
}

func load(offset uint32) []unix.SockFilter {
	return []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

// when runs then, which must end in a verdict, if the loaded value passes the comparison.
func when(comparison uint16, value uint32, then []unix.SockFilter) []unix.SockFilter {
	return append([]unix.SockFilter{{Code: unix.BPF_JMP | comparison | unix.BPF_K, K: value, Jf: uint8(len(then))}}, then...)
}

func verdict(action uint32) []unix.SockFilter {
	return []unix.SockFilter{{Code: unix.BPF_RET | unix.BPF_K, K: action}}
}
