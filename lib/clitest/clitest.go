// Package clitest runs the real commands in tests, with a scratch home and an empty environment.
package clitest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// patience bounds every wait. It is generous because tests never measure speed.
const patience = 2 * time.Minute

// World is one user's machine.
type World struct {
	T    testing.TB
	Home string   // HOME; AGENT_HOME is its folder "agent"
	Work string   // the project folder, where commands start
	Env  []string // the whole environment; later entries win
}

// New makes an empty World, building the commands if need be.
func New(t testing.TB) *World {
	t.Helper()
	// Not t.TempDir: its names are too long for the path of a socket.
	root, err := os.MkdirTemp("", "au")
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	w := &World{T: t, Home: root + "/home", Work: root + "/work"}
	for _, dir := range []string{w.Home + "/agent", w.Work, root + "/tmp"} {
		must(t, os.MkdirAll(dir, 0o700))
	}
	w.Env = []string{
		"HOME=" + w.Home, "AGENT_HOME=" + w.Home + "/agent", "TMPDIR=" + root + "/tmp", "LANG=C.UTF-8",
		"OLLAMA_HOST=off", "LLAMACPP_BASE_URL=off", // no test may find a server that it did not start
		"GORACE=halt_on_error=1 atexit_sleep_ms=0",
		"PATH=" + Bin(t) + ":/usr/bin:/bin:/usr/local/bin:/opt/homebrew/bin",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@localhost", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@localhost",
	}
	return w
}

// UseModel points the commands at a Chat Completions server.
func (w *World) UseModel(serverURL string) {
	w.Env = append(w.Env, "OPENAI_BASE_URL="+serverURL+"/v1", "OPENAI_API_KEY=test-key-0123456789abcdef", "AGENT_MODEL=openai/test-model")
}

// Path resolves a name against the project folder, or against Home if it starts with "~/".
func (w *World) Path(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(w.Home, rest)
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.Work, name)
}

// Write creates a file and its folders.
func (w *World) Write(name, content string) {
	w.T.Helper()
	must(w.T, os.MkdirAll(filepath.Dir(w.Path(name)), 0o755))
	must(w.T, os.WriteFile(w.Path(name), []byte(content), 0o644))
}

// Config writes the user's config.toml.
func (w *World) Config(content string) { w.Write("~/agent/config.toml", content) }

// Read returns a file's content, or "" if there is none.
func (w *World) Read(name string) string {
	content, _ := os.ReadFile(w.Path(name))
	return string(content)
}

// Exists reports whether there is a file or folder of that name.
func (w *World) Exists(name string) bool {
	_, err := os.Lstat(w.Path(name))
	return err == nil
}

// Command prepares one of our commands, or any other program. It is killed when the test ends.
func (w *World) Command(name string, args ...string) *exec.Cmd {
	if strings.HasPrefix(name, "agent-") {
		name = filepath.Join(Bin(w.T), name)
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	w.T.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = w.Work, w.Env, 5*time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // away from the developer's terminal
	return cmd
}

// Process is a command that has been started.
type Process struct {
	*exec.Cmd
	t              testing.TB
	stdout, stderr bytes.Buffer
}

// Start starts a command in the background.
func (w *World) Start(name string, args ...string) *Process {
	w.T.Helper()
	return w.StartCommand(w.Command(name, args...))
}

// StartCommand starts a prepared command and collects its output.
func (w *World) StartCommand(cmd *exec.Cmd) *Process {
	w.T.Helper()
	p := &Process{Cmd: cmd, t: w.T}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	must(w.T, cmd.Start())
	return p
}

// Finish waits for the process to end.
func (p *Process) Finish() Output {
	p.t.Helper()
	if err := p.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		p.t.Fatalf("%v: %v", p.Args, err)
	}
	return Output{p.t, p.Args, p.stdout.String(), p.stderr.String(), p.ProcessState.ExitCode()}
}

// Run runs a command to its end, with no input.
func (w *World) Run(name string, args ...string) Output {
	w.T.Helper()
	return w.Start(name, args...).Finish()
}

// Pipe runs a command to its end with the given input.
func (w *World) Pipe(stdin, name string, args ...string) Output {
	w.T.Helper()
	cmd := w.Command(name, args...)
	cmd.Stdin = strings.NewReader(stdin)
	return w.StartCommand(cmd).Finish()
}

// Sh runs a line of bash, with our commands on the PATH.
func (w *World) Sh(script string) Output {
	w.T.Helper()
	return w.Run("bash", "-o", "pipefail", "-c", script)
}

// Until waits for a condition.
func (w *World) Until(what string, holds func() bool) {
	w.T.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.T.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Output is what a command left behind. Its checks end the test if they fail.
type Output struct {
	t              testing.TB
	args           []string
	Stdout, Stderr string
	Code           int
}

// Exits checks the exit code.
func (o Output) Exits(code int) Output {
	o.t.Helper()
	return o.check(o.Code == code, fmt.Sprintf("exit %d", code))
}

// Prints checks that stdout contains text.
func (o Output) Prints(text string) Output {
	o.t.Helper()
	return o.check(strings.Contains(o.Stdout, text), fmt.Sprintf("%q on stdout", text))
}

// Says checks that stderr contains text.
func (o Output) Says(text string) Output {
	o.t.Helper()
	return o.check(strings.Contains(o.Stderr, text), fmt.Sprintf("%q on stderr", text))
}

// Records parses stdout as NDJSON.
func (o Output) Records() []gjson.Result {
	o.t.Helper()
	var records []gjson.Result
	for line := range strings.Lines(o.Stdout) {
		o.check(gjson.Valid(line), "NDJSON on stdout")
		records = append(records, gjson.Parse(line))
	}
	return records
}

func (o Output) check(ok bool, want string) Output {
	o.t.Helper()
	if !ok {
		o.t.Fatalf("%.200q: want %s, got exit %d\nstdout: %.4000s\nstderr: %.4000s", o.args, want, o.Code, o.Stdout, o.Stderr)
	}
	return o
}

// Bin returns the folder of the built commands.
func Bin(t testing.TB) string {
	t.Helper()
	dir, err := build()
	must(t, err)
	return dir
}

// build compiles into one folder for all packages, so that the go tool links each command once.
var build = sync.OnceValues(func() (string, error) {
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "agentutils").Output()
	if err != nil {
		return "", fmt.Errorf("finding the module: %w", err)
	}
	module := strings.TrimSpace(string(root))
	dir := filepath.Join(module, "bin", "test")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", dir+"/", "./cmd/...")
	cmd.Dir = module
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the commands: %w\n%s", err, output)
	}
	return dir, nil
})

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
