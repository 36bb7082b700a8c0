package host

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
)

const maxSocketPath = 100

// tmux is our private tmux server. It starts with its first session and ends with its last.
type tmux struct{ stateDir string }

// command returns the words that address the server.
func (t tmux) command(args ...string) []string {
	socket := []string{"-S", filepath.Join(t.stateDir, "tmux.sock")}
	if len(socket[1]) > maxSocketPath {
		socket = []string{"-L", fmt.Sprintf("agentutils-%.6x", sha256.Sum256([]byte(t.stateDir)))}
	}
	return slices.Concat([]string{"tmux"}, socket, args)
}

func findTmux() (string, error) {
	path, err := exec.LookPath("tmux")
	if err != nil {
		return "", fault.New(fault.Usage, "background sessions need tmux, which is not installed").
			Hint("install it with apt install tmux, dnf install tmux or brew install tmux")
	}
	return path, nil
}

func (t tmux) run(args ...string) (string, error) { return t.feed("", args...) }

// feed runs a tmux command with input. A server keeps the environment of the
// command that starts it, so the command gets one that holds no secrets.
func (t tmux) feed(input string, args ...string) (string, error) {
	path, err := findTmux()
	if err != nil {
		return "", err
	}
	cmd := exec.Command(path, append([]string{"-u", "-f", os.DevNull}, t.command(args...)[1:]...)...)
	cmd.Env = []string{"SHELL=/bin/sh"}
	for _, name := range []string{"HOME", "PATH", "LANG", "LC_ALL", "LC_CTYPE", "TMUX_TMPDIR"} {
		if value, set := os.LookupEnv(name); set {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stdin, cmd.Stderr = "/", strings.NewReader(input), &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("tmux %s: %s (%w)", args[0], plaintext.Line(stderr.String(), 300), err)
	}
	return string(output), nil
}

// pane names the pane of a hosted session exactly, where tmux would accept a prefix.
func pane(host string) string { return "=" + host + ":" }

// start runs a program in a new detached session and returns its process id.
// The pane outlives the program until it is released, so that a failure can be read.
func (t tmux) start(host, label string, program ...string) (int, error) {
	// tmux expands # in a label, and takes a word that ends in ; as the end of a command.
	label = strings.ReplaceAll(plaintext.Line(label, 40), "#", "##") + " "
	args := slices.Concat(
		[]string{"new-session", "-d", "-s", host, "-x", "160", "-y", "48", "-P", "-F", "#{pane_pid}", "--"}, program,
		[]string{";", "set-option", "-w", "-t", pane(host), "remain-on-exit", "on",
			";", "set-option", "-t", pane(host), "status-right", " " + label + "| Ctrl-b d leaves it running ",
			";", "set-option", "-g", "status-right-length", "80",
			";", "set-option", "-s", "escape-time", "10"})
	output, err := t.run(args...)
	if err != nil { // the server may just have been leaving with its last session
		output, err = t.run(args...)
	}
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(output))
}

// release lets a pane close with its program.
func (t tmux) release(host string) {
	dead, _ := t.run("set-option", "-w", "-t", pane(host), "remain-on-exit", "off",
		";", "display-message", "-p", "-t", pane(host), "#{pane_dead}")
	if strings.TrimSpace(dead) == "1" {
		t.kill(host)
	}
}

// kill closes a session, if it is still there.
func (t tmux) kill(host string) { _, _ = t.run("kill-session", "-t", "="+host) }

// screen returns a pane's title, and below it the lines that are not blank.
func (t tmux) screen(host string, options ...string) (string, error) {
	output, err := t.run(append([]string{"display-message", "-p", "-t", pane(host), "#{pane_title}",
		";", "capture-pane", "-p", "-t", pane(host)}, options...)...)
	screen, rest, _ := strings.Cut(output, "\n")
	for line := range strings.Lines(rest) {
		if line = strings.TrimRight(line, " \n"); line != "" {
			screen += "\n" + line
		}
	}
	return screen, err
}

// paste puts text into a pane as one bracketed paste. Nothing in it can end the paste early.
func (t tmux) paste(host, text string) error {
	_, err := t.feed(plaintext.Safe(text), "load-buffer", "-b", host, "-", ";", "paste-buffer", "-p", "-d", "-b", host, "-t", pane(host))
	return err
}
