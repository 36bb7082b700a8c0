package command

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// TerminalKey names the terminal that --continue follows, or is "" for none.
func TerminalKey() string {
	if key, set := os.LookupEnv("AGENT_TERMINAL_KEY"); set {
		return key
	}
	for _, file := range []*os.File{os.Stderr, os.Stdout, os.Stdin} {
		var stat unix.Stat_t
		if IsTerminal(file) && unix.Fstat(int(file.Fd()), &stat) == nil {
			leader, _ := unix.Getsid(0) // a device's number is soon used again
			return fmt.Sprintf("tty:%d:%d", stat.Rdev, leader)
		}
	}
	return ""
}
