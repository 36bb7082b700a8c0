// Demo has agent-run fix a failing test in a scratch project, on a real model:
// the user's own, or else a small one that it downloads and runs with llama.cpp.
//
//	go run ./scripts/demo bin/agent-run
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/kballard/go-shellquote"

	"agentutils/lib/config"
	"agentutils/lib/fault"
	"agentutils/lib/llm"
	"agentutils/lib/plaintext"
)

const (
	brokenScript = "echo \"Helo, $1\"\n"
	task         = "sh test.sh fails. Fix greet.sh so that it passes."

	// SmolLM2 cannot find a fault, or choose among tools.
	simpleTask         = `Edit the file with path "greet.sh": replace "Helo" with "Hello".`
	simpleInstructions = "You are a coding agent. Always act by calling a tool.\n"
)

var project = map[string]string{
	"greet.sh": brokenScript,
	"test.sh":  "got=$(sh greet.sh Ada)\n[ \"$got\" = 'Hello, Ada' ] || { echo \"FAIL: got '$got', want 'Hello, Ada'\"; exit 1; }\necho PASS\n",

	".agent/config.toml": "[tools.bash]\nallowlist = [\"sh test.sh\"]\n",
	".agent/simple.md":   simpleInstructions,
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("demo: ")
	if len(os.Args) != 2 {
		log.Fatal("usage: demo PATH-OF-AGENT-RUN")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := demo(ctx, os.Args[1])
	stop()
	if err != nil {
		log.Print(err)
		if hint := fault.HintOf(err); hint != "" {
			fmt.Fprintln(os.Stderr, "hint:", hint)
		}
		os.Exit(int(fault.CodeOf(err)))
	}
}

func demo(ctx context.Context, agentRun string) error {
	agentRun, err := filepath.Abs(agentRun)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "agentutils-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	dir := filepath.Join(scratch, "project")
	if err := writeProject(dir); err != nil {
		return err
	}

	cmd := exec.CommandContext(ctx, agentRun, task)
	model, err := ownModel(ctx)
	if errors.Is(err, llm.ErrNoModel) {
		log.Print("no model is set up, so a small one will run on this machine")
		server, err := startServer(ctx)
		if err != nil {
			return err
		}
		defer server.stop()
		model = "llamacpp/" + server.model
		cmd.Env = append(os.Environ(), "AGENT_HOME="+filepath.Join(scratch, "home"), "LLAMACPP_BASE_URL="+server.url)
		if server.isWeak() {
			log.Print("this model is too weak to find the fault, so it is told which edit to make")
			cmd.Args = []string{agentRun, simpleTask, "--enabled-tools", "edit", "--system-prompt-file", ".agent/simple.md"}
		}
		cmd.Args = append(cmd.Args, "--thinking", "off")
	} else if err != nil {
		return err
	}
	cmd.Args = append(cmd.Args, "--model", model, "--check", "sh test.sh", "--max-turns", "12", "--trust", "--on-approval", "ignore")
	return show(cmd, dir)
}

func ownModel(ctx context.Context) (string, error) {
	paths, err := config.UserPaths()
	if err != nil {
		return "", err
	}
	cfg, err := config.Load(paths, nil)
	if err != nil {
		return "", err
	}
	model, err := llm.Resolve(ctx, cfg, "")
	return model.Selector(), err
}

func writeProject(dir string) error {
	err := os.MkdirAll(filepath.Join(dir, config.ProjectFolder), 0o755)
	for name, content := range project {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return err
}

// show runs the agent in the project, and prints the file before and after.
func show(cmd *exec.Cmd, dir string) error {
	fmt.Printf("\n$ cat greet.sh\n%s\n$ agent-run %s\n", brokenScript, shellquote.Join(cmd.Args[1:]...))
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	runErr := cmd.Run()
	fixed, err := os.ReadFile(filepath.Join(dir, "greet.sh"))
	fmt.Printf("\n$ cat greet.sh\n%s\n\n", plaintext.Safe(strings.TrimSpace(string(fixed))))
	if err := errors.Join(runErr, err); err != nil {
		return fmt.Errorf("the task was not finished: %w", err)
	}
	log.Print("agent-run exited 0, so the test passes")
	return nil
}
