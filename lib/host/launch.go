package host

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"agentutils/lib/config"
	"agentutils/lib/fault"
	"agentutils/lib/mail"
	"agentutils/lib/policy"
	"agentutils/lib/relay"
	"agentutils/lib/store"
)

// PaneVerb is the hidden verb of agent-session that runs Pane.
const PaneVerb = "pane"

const (
	startPatience = 2 * time.Minute
	starting      = "starting" // the Detail of another vendor's agent until it shows a screen
)

// hostVariable holds the process id of a pane's first program, and the tmux id; in a woken run, "none".
const hostVariable = "AGENT_PANE"

const terminalVariable = "AGENT_TERMINAL_KEY"

// Launched reports whether a Desk started this process, or one above it.
func Launched() bool { return os.Getenv(hostVariable) != "" }

// OwnPane returns the tmux id if this process is the one that a pane of ours runs, or else "".
func OwnPane() string {
	if host, ours := strings.CutPrefix(os.Getenv(hostVariable), fmt.Sprintf("%d:", os.Getpid())); ours {
		return host
	}
	return ""
}

// paneVariables describe the terminal, so a session takes them from its pane and not from its starter.
var paneVariables = []string{"TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TMUX", "TMUX_PANE", "COLUMNS", "LINES"}

// launch is how to run a stored session.
type launch struct {
	terms  Terms
	prompt string
	attach bool
	isNew  bool // it has never run
}

// handover is what a pane is told. It goes through a FIFO, because the environment holds keys.
type handover struct {
	Session, Host, Tool, Dir string
	Terms                    Terms
	Env                      []string
}

// environ returns this process's environment, less what ties it to its own session and terminal.
func environ(terms Terms) []string {
	return append(without(os.Environ(), append(paneVariables, config.SessionVariable, relay.Variable, limitsVariable, hostVariable,
		terminalVariable, "PWD", "OLDPWD")...), terms.Limits.Env()...)
}

func without(env []string, names ...string) []string {
	return slices.DeleteFunc(env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}

// childEnv is environ with a state folder that does not depend on the current one.
func (d Desk) childEnv(terms Terms) []string {
	if os.Getenv("AGENT_HOME") == "" {
		return environ(terms)
	}
	return append(without(environ(terms), "AGENT_HOME"), "AGENT_HOME="+d.Paths.State)
}

func (d Desk) checkTool(s store.Session, asked Terms) error {
	tool := s.Tool
	if tool == store.OwnTool {
		return nil
	}
	v, err := loadVendor(d.Paths, tool)
	if err != nil {
		return err
	}
	if flags := asked.flags(); len(flags) > 0 {
		return fault.New(fault.Usage, "%s applies only to our own agent, not to %s", flags[0], tool).Hint("set that in %s's own settings", tool)
	}
	if s.ID != "" && len(v.Resume) == 0 {
		return v.cannot("resumed or forked")
	}
	if _, err := exec.LookPath(v.Command); err != nil {
		return fault.New(fault.Usage, "%s is not installed, or not on the PATH", v.Command).
			Hint("install it, or set command in %s/tools/%s.toml", d.Paths.Config, tool)
	}
	return nil
}

// lockStarts makes starts take turns, so that none slips past a limit or runs a session twice.
func (d Desk) lockStarts() (io.Closer, error) {
	lock, err := os.OpenFile(filepath.Join(d.Paths.State, "start.lock"), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		lock.Close()
		return nil, err
	}
	return lock, nil
}

// launch runs a stored session in tmux, and returns once it is up.
func (d Desk) launch(ctx context.Context, s store.Session, how launch) error {
	lock, err := d.lockStarts()
	if err != nil {
		return err
	}
	defer lock.Close()
	if d.Store.Live(s.ID) {
		return fault.New(fault.Busy, "session %s is %w", s.ID, store.ErrBusy).Hint("write to it with agent-send")
	}
	s.Host = store.ShortID(store.NewID())
	if err := d.prepare(s, how); err != nil {
		return err
	}
	prompt := mail.New(d.Caller.Session, s.ID, "", how.prompt)
	if how.prompt != "" {
		if prompt.Chain, err = d.nextHop(); err != nil {
			return err
		}
		if err := d.Store.Post(prompt); err != nil {
			return err
		}
	}
	if err := d.runInPane(ctx, s, how.terms, lock); err != nil {
		return cmp.Or(d.Store.Withdraw(prompt.ID), err) // or a second try would send it twice
	}
	return d.watch(s)
}

// runInPane gives up the lock on starts as soon as the session has an owner.
func (d Desk) runInPane(ctx context.Context, s store.Session, terms Terms, lock io.Closer) error {
	env := d.childEnv(terms)
	if s.Terminal != "" { // --continue still finds it from there
		env = append(env, terminalVariable+"="+s.Terminal)
	}
	fifo := filepath.Join(d.Paths.State, "start-"+s.Host)
	pipe, err := relay.Listen(fifo)
	if err != nil {
		return err
	}
	defer pipe.Close()
	defer os.Remove(fifo)
	go func() { // it may be more than the FIFO holds
		_ = json.NewEncoder(pipe).Encode(handover{s.ID, s.Host, s.Tool, s.Workspace, terms, env})
	}()

	pid, err := d.tmux().start(s.Host, cmp.Or(s.Name, s.Tool), Program("agent-session"), PaneVerb, fifo)
	if err != nil {
		return err
	}
	// A start is seen through even if its caller leaves, so that no pane is left half made.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), startPatience)
	defer cancel()
	up := func(s store.Session) bool { return s.PID == pid && s.Activity != store.Ended }
	if err := d.untilUp(ctx, s, pid, up); err == nil {
		lock.Close() // another vendor's agent may take seconds more
		err = d.untilUp(ctx, s, pid, func(s store.Session) bool { return up(s) && s.Detail != starting })
		if err == nil {
			d.tmux().release(s.Host)
			return nil
		}
	}
	screen, _ := d.tmux().screen(s.Host, "-J", "-S", "-50")
	d.tmux().kill(s.Host)
	_, output, _ := strings.Cut(screen, "\n")
	output, _, _ = strings.Cut(output, "\nPane is dead")
	return failedStart(s, output)
}

func (d Desk) prepare(s store.Session, how launch) error {
	if err := d.checkRoom(); err != nil {
		return err
	}
	if err := d.adopt(s.ID, how); err != nil {
		return err
	}
	return d.Store.Update(s.ID, func(stored *store.Session) {
		stored.Host, stored.Hidden, stored.Activity, stored.Detail, stored.PID = s.Host, false, store.Ended, "", 0
		if s.Tool != store.OwnTool { // what it may ask of others
			stored.Level, stored.Sandbox = policy.ModeSmartApprove.Level(), how.terms.Sandbox
			if !d.Caller.isUser() {
				stored.Level = min(stored.Level, d.Caller.Session.Level)
			}
		}
	})
}

func (d Desk) untilUp(ctx context.Context, s store.Session, pid int, up func(store.Session) bool) error {
	return d.until(ctx, s.ID, func() (bool, []int, error) {
		now, err := d.refresh(s)
		if err == nil && !mail.Running(pid) {
			err = os.ErrProcessDone
		}
		return up(now), []int{pid}, err
	})
}

// failedStart gives the last thing that a program said as the cause.
func failedStart(s store.Session, output string) error {
	cause, hint, _ := strings.Cut(strings.TrimSpace(output), "\nhint: ")
	lines := strings.Split(cause, "\n")
	if s.Tool == store.OwnTool {
		lines = lines[len(lines)-1:]
	}
	cause = strings.Join(lines[max(0, len(lines)-4):], " ")
	return fault.New(fault.Usage, "%s did not start: %s", s.Tool, cmp.Or(cause, "it said nothing")).
		Hint("%s", cmp.Or(hint, "run it by hand in "+s.Workspace+" to see more"))
}

// Pane is the first program of every pane. It becomes our chat, or the keeper of another vendor's agent.
func Pane(ctx context.Context, fifo string) error {
	file, err := os.OpenFile(fifo, os.O_RDONLY|syscall.O_NONBLOCK, 0) // the starter may have been killed
	if err == nil {
		err = syscall.SetNonblock(int(file.Fd()), false)
	}
	if err != nil {
		return err
	}
	var h handover
	if err := cmp.Or(json.NewDecoder(file).Decode(&h), file.Close()); err != nil {
		return err
	}
	for _, name := range paneVariables {
		if value, set := os.LookupEnv(name); set {
			h.Env = append(h.Env, name+"="+value)
		}
	}
	if err := cmp.Or(os.Chdir(h.Dir), CheckFolder(h.Dir)); err != nil {
		return err
	}
	if h.Tool == store.OwnTool {
		chat := Program("agent-chat")
		h.Env = append(h.Env, fmt.Sprintf("%s=%d:%s", hostVariable, os.Getpid(), h.Host))
		return &os.PathError{Op: "run", Path: chat, Err: syscall.Exec(chat, append([]string{chat, "--hosted", "--resume=" + h.Session}, h.Terms.flags()...), h.Env)}
	}
	os.Clearenv()
	for _, entry := range h.Env {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value) // fails only for a name that no program could read
	}
	return keep(ctx, h)
}
