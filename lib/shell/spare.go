package shell

import (
	"os"
	"strings"
)

// spare is a shell that starts while the model thinks, and waits for its line.
// Starting one takes as long as all the rest of a step.
type spare struct {
	*job
	input *os.File
	dir   os.FileInfo // the folder that it started in
}

const (
	// awaitLine ends the shell if we go without sending a whole line.
	awaitLine = `IFS= read -r -d '' ` + lineVariable + ` || exit; exec </dev/null; SECONDS=0; `
	// maxSpareLine is where a new shell is quicker, since bash reads a pipe a byte at a time.
	maxSpareLine = 1 << 10
)

// suitsSpare is false under a sandbox, which is laid out for the files as they are when a command begins.
// It is false too for characters that bash's read may change, depending on its version and locale.
func (r *Runner) suitsSpare(command Command) bool {
	return r.sandbox == nil && command.Stdin == "" && !command.SplitStderr && len(command.Line) <= maxSpareLine &&
		!strings.ContainsFunc(command.Line, func(c rune) bool { return c < '\t' || c > '~' })
}

// keepSpare starts a shell for the next command, if one would have suited the last.
// It passes over errors, which that command then meets and reports.
func (r *Runner) keepSpare(last Command) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed || r.spare != nil || !r.suitsSpare(last) {
		return
	}
	stdin, input, err := os.Pipe()
	if err != nil {
		return
	}
	defer stdin.Close()
	dir, _ := os.Stat(r.dir)
	j, err := r.spawn(awaitLine+runLine, stdin, Command{})
	if err != nil {
		input.Close()
		return
	}
	r.spare = &spare{j, input, dir}
}

// useSpare has the waiting shell run command, if it can do so in dir, and else returns nil. The caller holds r.mu.
func (r *Runner) useSpare(command Command, dir os.FileInfo) *job {
	s := r.spare
	if s == nil || !r.suitsSpare(command) {
		return nil
	}
	r.spare = nil
	defer s.input.Close()
	if s.reaped || !os.SameFile(s.dir, dir) {
		return nil
	}
	if _, err := s.input.WriteString(command.Line + "\x00"); err != nil {
		return nil
	}
	return s.job
}

// dismiss ends the shell sooner than a signal and a search for its processes would.
func (s *spare) dismiss() {
	s.input.Close()
	s.abandon()
}
