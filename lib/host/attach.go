package host

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/kballard/go-shellquote"

	"agentutils/lib/command"
	"agentutils/lib/config"
	"agentutils/lib/fault"
	"agentutils/lib/store"
)

// Open asks for a hosted session to be put in front of the user.
type Open struct {
	Session string // "" is the caller's own
	Locate  bool   // only find it
}

func (t tmux) attach(host string) []string { return t.command("attach-session", "-t", "="+host) }

// AttachCommand returns the command that shows a hosted session in a terminal, and that session's id.
func AttachCommand(ctx context.Context, ref string) (words []string, id string, err error) {
	paths, err := config.UserPaths()
	if err != nil {
		return nil, "", err
	}
	found, err := Do(ctx, Request{Open: &Open{Session: ref, Locate: true}})
	if err != nil {
		return nil, "", err
	}
	return tmux{paths.State}.attach(found.Sessions[0].Tmux), found.Sessions[0].ID, nil
}

// Join replaces this process with a tmux client on a hosted session, after sending it the prompt, if there is one.
func Join(ref, prompt string) error {
	ctx := context.Background()
	words, id, err := AttachCommand(ctx, ref)
	if err != nil {
		return err
	}
	path, err := findTmux()
	if err != nil {
		return err
	}
	if !command.IsTerminal(os.Stdin) {
		return fault.New(fault.Usage, "attaching needs a terminal").Hint("agent-session attach --print shows the command, and agent-session open finds a window")
	}
	if prompt != "" {
		if _, err := Do(ctx, Request{Send: &Send{To: id, Body: prompt}}); err != nil {
			return err
		}
	}
	// tmux guards against a client inside its own server, but refuses one inside the user's too.
	if inside, _, _ := strings.Cut(os.Getenv("TMUX"), ","); inside == words[2] {
		words[3] = "switch-client"
		return syscall.Exec(path, words, os.Environ())
	}
	return syscall.Exec(path, words, without(os.Environ(), "TMUX"))
}

func (d Desk) open(q Open, r *Response) error {
	s, err := d.find(q.Session, r)
	if err == nil {
		err = d.report(s, r)
	}
	switch {
	case err != nil:
		return err
	case r.Sessions[0].Status != store.Active:
		return fault.New(fault.Usage, "%s is not running", called(s)).Hint("start it with agent-session resume %s", store.ShortID(s.ID))
	case !r.Sessions[0].Hosted:
		return fault.New(fault.Busy, "%s runs outside our tmux server, as process %d", called(s), s.PID).
			Hint("write to it with agent-send, follow it with agent-session tail -f, or stop it and resume it")
	case q.Locate:
		return nil
	}
	attach := d.tmux().attach(s.Host)
	if d.switchClient(s.Host) || openWindow(attach) == nil {
		return nil
	}
	return fault.New(fault.Failure, "found no tmux client to switch and no terminal program to open").
		Hint("set TERMINAL, or run this in a terminal: %s", shellquote.Join(attach...))
}

// switchClient turns the client of our server that was used last to a session.
func (d Desk) switchClient(host string) bool {
	output, _ := d.tmux().run("list-clients", "-F", "#{client_activity} #{client_name}")
	_, client, found := strings.Cut(slices.Max(strings.Split(output, "\n")), " ")
	if !found {
		return false
	}
	_, err := d.tmux().run("switch-client", "-c", client, "-t", "="+host)
	return err == nil
}

// openWindow runs a command in a new window of the user's own tmux, or else of their terminal program.
func openWindow(words []string) error {
	words = append([]string{"env", "-u", "TMUX"}, words...)
	if inside, _, _ := strings.Cut(os.Getenv("TMUX"), ","); inside != "" && !slices.Contains(words, inside) {
		if exec.Command("tmux", append([]string{"new-window", "--"}, words...)...).Run() == nil {
			return nil
		}
	}
	var terminals [][]string
	if own, _ := shellquote.Split(os.Getenv("TERMINAL")); len(own) > 0 {
		terminals = append(terminals, slices.Concat(own, []string{"-e"}, words))
	}
	if runtime.GOOS == "darwin" {
		terminals = append(terminals, []string{"osascript", "-e", "on run argv", "-e", `tell application "Terminal" to do script (item 1 of argv)`,
			"-e", `tell application "Terminal" to activate`, "-e", "end run", shellquote.Join(words...)})
	} else if cmp.Or(os.Getenv("DISPLAY"), os.Getenv("WAYLAND_DISPLAY")) != "" {
		for _, start := range []string{"xdg-terminal-exec", "x-terminal-emulator -e", "gnome-terminal --", "konsole -e", "xterm -e"} {
			terminals = append(terminals, append(strings.Fields(start), words...))
		}
	}
	err := errors.ErrUnsupported
	for _, terminal := range terminals {
		window := exec.Command(terminal[0], terminal[1:]...)
		window.Env, window.SysProcAttr = environ(Terms{}), &syscall.SysProcAttr{Setsid: true}
		if err = window.Start(); err == nil {
			go func() { _ = window.Wait() }()
			break
		}
	}
	return err
}
