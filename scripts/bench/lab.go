package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"agentutils/lib/plaintext"
)

const (
	isolatedVariable = "BENCH_ISOLATED"
	systemPath       = "/usr/bin:/bin:/usr/local/bin"
	timeLimit        = 5 * time.Minute // of any one process
)

func isolated() bool { return os.Getenv(isolatedVariable) != "" }

// lab is the isolated place where everything is measured.
type lab struct {
	dir      string
	model    *model
	failures []error // ours, not the peers'
}

func newLab() (*lab, error) {
	if err := settle(); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "bench")
	return &lab{dir: dir, model: newModel()}, err
}

func (l *lab) close() {
	if *keepFlag {
		log.Print("kept ", l.dir)
		return
	}
	must(os.RemoveAll(l.dir))
}

func (l *lab) fail(what string, err error) {
	log.Printf("%s FAILED: %v", what, err)
	l.failures = append(l.failures, fmt.Errorf("%s: %w", what, err))
}

// world is a scratch home and git project, set up for one agent.
type world struct {
	agent
	model           *model
	dir, home, work string
	env             []string
}

func (l *lab) newWorld(name string, a agent) *world {
	dir := filepath.Join(l.dir, name)
	w := &world{agent: a, model: l.model, dir: dir, home: dir + "/home", work: dir + "/project"}
	w.env = []string{
		"HOME=" + w.home, "TMPDIR=" + dir + "/tmp", "PATH=" + absolute(*binFlag) + ":" + systemPath,
		"SHELL=/bin/bash", "LANG=C.UTF-8", "TERM=dumb", "DO_NOT_TRACK=1",
	}
	fill := strings.NewReplacer("{url}", l.model.URL, "{home}", w.home).Replace
	for _, variable := range a.env {
		w.env = append(w.env, fill(variable))
	}
	must(os.MkdirAll(dir+"/tmp", 0o700))
	if a.configFile != "" {
		writeFile(filepath.Join(w.home, a.configFile), fill(a.config))
	}
	writeFile(w.home+"/.gitconfig", "[user]\nname = bench\nemail = bench@localhost\n")
	writeFile(w.work+"/notes.txt", newProse().text(4096)+"\n"+endOfNotes+"\n")
	must(w.shell("git init -q && git add . && git commit -qm start"))
	return w
}

func writeFile(path, content string) {
	must(os.MkdirAll(filepath.Dir(path), 0o700))
	must(os.WriteFile(path, []byte(content), 0o600))
}

// execution is one finished process.
type execution struct {
	wall, cpu time.Duration
	stdout    string
}

func (w *world) command(ctx context.Context, argv []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = w.work, slices.Concat(w.env, []string{"PWD=" + w.work})
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// execute runs a program to its end, with the project's file stdin, if any, as its input.
// Output goes to files, so that no reader competes with it and no stray child can hold it up.
func (w *world) execute(stdin string, argv ...string) (execution, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeLimit)
	defer cancel()
	stdout, stderr := w.captureFile(), w.captureFile()
	cmd := w.command(ctx, argv)
	cmd.Stdout, cmd.Stderr = stdout, stderr
	if stdin != "" {
		input, err := os.Open(filepath.Join(w.work, stdin))
		must(err)
		defer input.Close()
		cmd.Stdin = input
	}
	began := time.Now()
	err := cmd.Run()
	e := execution{wall: time.Since(began), stdout: takeFile(stdout)}
	if complaint := takeFile(stderr); err != nil {
		return e, fmt.Errorf("%w: %s", err, excerpt(e.stdout+" "+complaint))
	}
	e.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return e, nil
}

func (w *world) shell(script string) error {
	_, err := w.execute("", "/bin/sh", "-ec", script)
	return err
}

func (w *world) captureFile() *os.File {
	file, err := os.CreateTemp(w.dir, "output")
	must(err)
	return file
}

func takeFile(file *os.File) string {
	defer os.Remove(file.Name())
	defer file.Close()
	return readFile(file.Name())
}

// excerpt is the end of some output, on one line.
func excerpt(output string) string { return plaintext.Line(plaintext.Tail(output, 300), 400) }
