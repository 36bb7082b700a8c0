package shell

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"agentutils/lib/plaintext"
)

// A shell has its line in a variable and not in its arguments, so that `pkill -f server; ./server` does not kill itself.
const (
	lineVariable = "AGENT_LINE"
	lineStart    = "unset " + lineVariable + "; "
	runLine      = `eval "` + lineStart + `$` + lineVariable + `"`
	// maxLine is a little under Linux's limit for one variable.
	maxLine = 120 << 10
)

// unattended keeps programs from waiting for a person. Commands also have no
// terminal and no input. GIT_EDITOR accepts the message that git proposes.
var unattended = []string{
	"TERM=dumb", "PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat", "EDITOR=false", "VISUAL=false",
	"GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true", "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never",
	"SSH_ASKPASS_REQUIRE=never", "DEBIAN_FRONTEND=noninteractive",
}

// changesBash reports whether a variable would make a line mean something other than what was approved.
func changesBash(entry string) bool {
	name, _, _ := strings.Cut(entry, "=")
	return strings.HasPrefix(name, "BASH_FUNC_") || slices.Contains([]string{"BASH_ENV", "CDPATH", "GLOBIGNORE", "SHELLOPTS", "BASHOPTS", "TMOUT"}, name)
}

var findBash = sync.OnceValues(func() (string, error) {
	path, err := exec.LookPath("bash")
	if err != nil {
		return exec.LookPath("/bin/bash")
	}
	return path, nil
})

func (r *Runner) start(command Command) (*job, error) {
	if len(command.Line) > maxLine {
		return nil, fmt.Errorf("the command is longer than %s; put it in a file and run that", plaintext.Size(maxLine))
	}
	if strings.ContainsRune(command.Line, 0) {
		return nil, errors.New(`the command holds a NUL character; write it as \0 for printf`)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.prepare(); err != nil {
		return nil, err
	}
	dir, err := os.Stat(r.dir) // the kernel's error would blame bash
	j := r.useSpare(command, dir)
	if j == nil && err == nil {
		var stdin io.Reader
		if command.Stdin != "" {
			stdin = strings.NewReader(command.Stdin)
		}
		j, err = r.spawn(runLine, stdin, command)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot start bash in %s: %w", r.dir, err)
	}
	r.alive[j] = struct{}{}
	watchdog.add(j.group) // not before: a spare ends by itself if we die, and this replaces a killed watchdog
	if command.Timeout > 0 {
		j.timer = time.AfterFunc(command.Timeout, func() {
			j.timedOut.Store(true)
			j.stop()
		})
	}
	return j, nil
}

// spawn starts a shell on a script that ends in runLine. The caller holds r.mu.
func (r *Runner) spawn(script string, stdin io.Reader, command Command) (*job, error) {
	path, err := findBash()
	if err != nil {
		return nil, err
	}
	r.started++
	j := &job{
		mark: r.owner.command(r.started), confined: r.sandbox != nil && !command.Unconfined,
		exited: make(chan struct{}), ended: make(chan struct{}), abandoned: make(chan struct{}),
	}
	cmd := &exec.Cmd{
		Path: path,
		// Without --norc, bash reads ~/.bashrc when it thinks that sshd started it.
		Args: []string{"bash", "--norc", "-c", j.mark.prelude() + script},
		Dir:  r.dir, Stdin: stdin, WaitDelay: stragglerGrace,
		Env: slices.Concat(r.env, unattended, j.mark.variables(),
			[]string{"PWD=" + r.dir, TempVariable + "=" + r.temp, lineVariable + "=" + command.Line}),
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := watchdog.tether(cmd); err != nil {
		return nil, err
	}
	defer closeExtraFiles(cmd)
	if j.confined {
		cmd.Env = append(cmd.Env, "TMPDIR="+r.temp)
		if err := r.sandbox.plan().apply(cmd); err != nil {
			return nil, err
		}
	}
	if err := j.launch(cmd, command.SplitStderr, r.newSpill); err != nil {
		return nil, err
	}
	go r.follow(j, cmd)
	return j, nil
}

func closeExtraFiles(cmd *exec.Cmd) {
	for _, file := range cmd.ExtraFiles {
		file.Close()
	}
}

// launch connects cmd to pipes of our own, so that waiting for it never means waiting for its children.
func (j *job) launch(cmd *exec.Cmd, splitStderr bool, newSpill func() (*os.File, error)) (err error) {
	var childEnds []*os.File
	defer func() {
		for i, end := range childEnds {
			end.Close()
			if err != nil {
				j.streams[i].pipe.Close()
			}
		}
	}()
	for len(childEnds) == 0 || splitStderr && len(childEnds) == 1 {
		ours, theirs, err := os.Pipe()
		if err != nil {
			return err
		}
		j.streams, childEnds = append(j.streams, newStream(ours, newSpill)), append(childEnds, theirs)
	}
	cmd.Stdout, cmd.Stderr = childEnds[0], childEnds[len(childEnds)-1]
	if err := cmd.Start(); err != nil {
		return err
	}
	j.group = cmd.Process.Pid
	for _, s := range j.streams {
		go s.copy()
	}
	return nil
}
