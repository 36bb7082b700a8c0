package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentutils/lib/event"
	"agentutils/lib/plaintext"
	"agentutils/lib/shell"
)

const (
	defaultCommandTimeout = 2 * time.Minute
	maxCommandTimeout     = time.Hour

	bashDescription = "Run a bash command in the workspace. Each call is a new shell, with no terminal or input. " +
		"Start servers with background; then pass job instead of command to read new output."
	bashProperties = `"command":{"type":"string"},` +
		`"timeout":{"type":"number","description":"Seconds, default 120. With job: how long to wait for its end"},` +
		`"background":{"type":"boolean"},"job":{"type":"integer"},"stop":{"type":"boolean","description":"End the job"}`
	unconfinedProperty = `,"unconfined":{"type":"boolean","description":"Ask to run outside the sandbox, if it blocked the command"}`

	sandboxAdvice = "the sandbox may be the cause: it allows writes only in the workspace and $TMPDIR (not to git's hooks and config), " +
		"no network or outside sockets, no signals to other commands, and no reading of keys. " +
		"If the command needs more, call it again with unconfined: true, which asks for approval"
	hiddenFromGitAdvice = "git met a secret file that the sandbox hides. Leave that file out, as in git diff -- ':!.env', or name the files that you mean"
)

type bashArguments struct {
	Command    string  `json:"command"`
	Timeout    float64 `json:"timeout"`
	Background bool    `json:"background"`
	Job        int     `json:"job"`
	Stop       bool    `json:"stop"`
	Unconfined bool    `json:"unconfined"`

	// Not offered, but models send them. Passing over them would run a command in the wrong folder.
	Workdir string `json:"workdir"`
	Cwd     string `json:"cwd"`
}

// Bash returns the tool that runs commands and looks after background jobs.
func Bash(runner *shell.Runner) Tool {
	properties := bashProperties
	if runner.Sandboxed() {
		properties += unconfinedProperty
	}
	schema := `{"type":"object","properties":{` + properties + `}}`
	return Define("bash", event.GroupExecute, bashDescription, schema, func(args bashArguments) (Plan, error) {
		hasCommand := strings.TrimSpace(args.Command) != ""
		switch {
		case args.Timeout < 0:
			return Plan{}, errors.New("timeout cannot be negative; give it in seconds")
		case hasCommand && filepath.Clean(cmp.Or(args.Workdir, args.Cwd)) != ".":
			return Plan{}, errors.New("there is no workdir or cwd argument. Commands start in the workspace; begin with cd to run one elsewhere")
		case hasCommand && args.Job != 0:
			return Plan{}, errors.New("give command to run something or job to read or stop one, not both")
		case hasCommand:
			return planCommand(runner, args), nil
		case args.Job != 0:
			return planJob(runner, args), nil
		}
		return Plan{}, errors.New("the argument command is missing. Give command, or job to read or stop a background job")
	})
}

func (a bashArguments) timeout() time.Duration {
	seconds := a.Timeout
	if seconds >= 10000 && math.Mod(seconds, 1000) == 0 { // milliseconds, by habit: a hang must not last an hour
		seconds /= 1000
	}
	return time.Duration(min(seconds, maxCommandTimeout.Seconds()) * float64(time.Second))
}

func planCommand(runner *shell.Runner, args bashArguments) Plan {
	command := shell.Command{Line: args.Command, Timeout: args.timeout(), Unconfined: args.Unconfined && runner.Sandboxed()}
	run := runner.Run
	if args.Background {
		// Models give a timeout by habit, and it would end their server.
		run, command.Timeout = runner.Start, 0
	} else if command.Timeout == 0 {
		command.Timeout = defaultCommandTimeout
	}
	return Plan{
		Action: event.Action{Summary: args.Command, Command: args.Command, Unconfined: command.Unconfined},
		Run: func(ctx context.Context) (Output, error) {
			result, err := run(ctx, command)
			switch {
			case err != nil && ctx.Err() != nil:
				return noted(result, true, "interrupted; it may have done part of its work"), nil
			case err != nil:
				return Output{}, err
			case result.TimedOut:
				return noted(result, true, fmt.Sprintf("stopped after %v; give a longer timeout or use background", command.Timeout)), nil
			}
			return commandOutput(result), nil
		},
	}
}

// planJob needs no approval: the job had it when it started.
func planJob(runner *shell.Runner, args bashArguments) Plan {
	verb := "read"
	if args.Stop {
		verb = "stop"
	}
	return Plan{
		Action: event.Action{Group: event.GroupNone, Summary: fmt.Sprintf("%s job %d", verb, args.Job)},
		Run: func(ctx context.Context) (Output, error) {
			var result shell.Result
			var err error
			if args.Stop {
				result, err = runner.Stop(args.Job)
			} else {
				result, err = runner.Read(ctx, args.Job, args.timeout())
			}
			switch {
			case err != nil:
				return Output{}, err
			case args.Stop:
				return noted(result, false, fmt.Sprintf("job %d is stopped", args.Job)), nil
			case result.Job == 0 && result.ExitCode == 0:
				return noted(result, false, fmt.Sprintf("job %d has finished", args.Job)), nil
			}
			return commandOutput(result), nil
		},
	}
}

func commandOutput(result shell.Result) Output {
	var notes []string
	if result.ExitCode != 0 {
		notes = append(notes, fmt.Sprintf("exit code %d", result.ExitCode))
	}
	switch {
	case result.Running:
		notes = append(notes, fmt.Sprintf("running as job %d", result.Job))
	case result.Job != 0:
		notes = append(notes, fmt.Sprintf("what it started is still running as job %d", result.Job))
	case result.Output == "" && result.ExitCode == 0:
		notes = append(notes, "no output")
	}
	switch {
	case !result.Confined:
	case reports(result, ": can only add regular files", ": unsupported file type\nfatal: "):
		notes = append(notes, hiddenFromGitAdvice)
	case looksBlocked(result):
		notes = append(notes, sandboxAdvice)
	}
	return noted(result, result.ExitCode != 0, notes...)
}

func noted(result shell.Result, failed bool, notes ...string) Output {
	text := result.Output
	for _, note := range notes {
		if text != "" && !strings.HasSuffix(text, "\n") {
			text += "\n"
		}
		text += "[" + note + "]"
	}
	return Output{Text: text, Failed: failed}
}

// looksBlocked goes by what programs print, since the kernel does not tell us what it refused.
func looksBlocked(result shell.Result) bool {
	return reports(result,
		"Permission denied", "permission denied", "not permitted", "-only file system", "resource busy",
		"EACCES", "EPERM", "EROFS", "EAI_AGAIN", "ENOTFOUND",
		"not resolve", "name resolution", "to connect", "is unreachable")
}

// reports says whether a command printed one of the signs of a failure.
func reports(result shell.Result, signs ...string) bool {
	output := result.Output
	if result.ExitCode == 0 { // a pipeline into tail hides a failure, but leaves it near the end
		output = plaintext.Tail(output, 1<<10)
	}
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(output, sign) })
}
