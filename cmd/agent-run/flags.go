package main

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"agentutils/lib/agent"
	"agentutils/lib/command"
	"agentutils/lib/fault"
	"agentutils/lib/headless"
	"agentutils/lib/remote"
	"agentutils/lib/session"
)

const maxJobs = 256

func flags() []cli.Flag {
	const (
		input  = "Input:"
		limits = "Limits:"
		output = "Output:"
	)
	return []cli.Flag{
		command.OptionalFlag{StringFlag: command.Text(input, "prompt", "the task as `TEXT`; without it, read the task from stdin", "p")},
		command.Text(input, "prompt-file", "read the task from `FILE`"),
		command.Switch(input, "no-stdin", "do not read stdin", "n"),
		command.Switch(input, "each", "run once per line of stdin; {{path}} in the prompt is a field, {{.}} the line"),
		command.Text(input, "jobs", "with --each, run `N` at once (default: 1)", "j"),
		command.Text(limits, "max-turns", "stop after `N` replies of the model"),
		command.Text(limits, "max-tokens", "stop at `N` tokens, read and written, in all"),
		command.Text(limits, "max-cost", "stop at `DOLLARS` in all"),
		command.Text(limits, "daily-cost", "stop when this --session has cost `DOLLARS` today"),
		command.Text(limits, "time-limit", "stop after `SECONDS`, or a time such as 10m"),
		command.Text(output, "output", "print `FORMAT`: text (default), json or streaming"),
		command.Text(output, "output-dir", "write export.json and a copy of the session to `DIR`"),
		command.Text(output, "schema", "answer with one JSON value that meets the schema in `FILE`"),
		command.Text(output, "check", "go on until `COMMAND` succeeds"),
		command.Text(session.PermissionFlags, "on-approval", "when a call needs approval, `ACTION`: deny (default, exit 4), ignore (deny, exit 0) or pause"),
		command.Text(session.SessionFlags, "if-busy", "when the session is in use, `ACTION`: fail (default), wait or skip"),
		command.Text(session.SessionFlags, "remote", "start the run on the machine `NAME` instead, and print its link"),
	}
}

// reader reads flags and keeps the first error, so that all the good ones still apply to reporting it.
type reader struct {
	*cli.Context
	err error
}

func readFlags(c *cli.Context) (headless.Options, error) {
	shared, err := session.FromFlags(c)
	r := &reader{c, cmp.Or(err, restoreCarried(c))}
	o := headless.Options{
		Session: shared, Source: r.source(), Each: c.Bool("each"), Jobs: cmp.Or(r.count("jobs"), 1), TimeLimit: r.duration("time-limit"),
		Format:    headless.Format(r.choice("output", "text", "json", "streaming")),
		OutputDir: r.text("output-dir"), SchemaFile: r.text("schema"), Check: r.text("check"),
	}
	o.Session.MaxTurns = r.count("max-turns")
	o.Session.Budget = agent.Budget{Tokens: r.count("max-tokens"), CostUSD: r.dollars("max-cost"), DailyUSD: r.dollars("daily-cost")}
	onApproval, ifBusy := r.choice("on-approval", "deny", "ignore", "pause"), r.choice("if-busy", "fail", "wait", "skip")
	o.Session.Pause, o.IgnoreDenied = onApproval == "pause", onApproval == "ignore"
	o.Session.NoPause = command.Given(c, "on-approval") && !o.Session.Pause
	o.Session.WaitIfBusy, o.SkipIfBusy = ifBusy == "wait", ifBusy == "skip"

	r.refuse(shared.PickResume, "--resume needs a session", "give an id from `agent-session ls`, or latest")
	r.refuse(command.Given(c, "daily-cost") && shared.Name == "", "--daily-cost caps a named job", "name it with --session NAME")
	r.refuse(command.Given(c, "jobs") && !o.Each, "--jobs needs --each", "add --each, and give one item per line on stdin")
	r.refuse(o.Jobs > maxJobs, "--jobs is above the limit of "+strconv.Itoa(maxJobs), "use fewer jobs")
	r.refuse(o.Each && (shared.Continue || shared.Resume != ""), "--each starts a new conversation for each line", "use --session NAME to skip what an earlier run finished")
	r.refuse(o.Source.NoStdin && (o.Each || o.Source.DemandStdin), "-n rules out the stdin that this run needs", "leave out -n")
	r.refuse(remote.IsLink(shared.Resume), "--resume takes a session of this machine, not a link", "write to it with agent-send --wake, or bring it here with agent-session pull")
	if o.Remote = r.text("remote"); o.Remote != "" {
		o.RemoteFlags = r.remoteFlags()
	}
	return o, r.err
}

// restoreCarried holds a session from another machine to the flags that it came with, when it goes on without a prompt.
func restoreCarried(c *cli.Context) error {
	if c.NArg() > 0 || command.Given(c, "prompt") || command.Given(c, "prompt-file") {
		return nil
	}
	carried, err := remote.CarriedFlags(c.String("resume"))
	for _, flag := range carried {
		// The session remembers its model, which may have changed since.
		if name, value, _ := strings.Cut(strings.TrimPrefix(flag, "--"), "="); name != "model" && !command.Given(c, name) {
			err = cmp.Or(err, c.Set(name, value))
		}
	}
	return err
}

// remoteFlags returns the flags that mean the same on a remote, and refuses those that mean nothing there.
func (r *reader) remoteFlags() (carried []string) {
	const named = "a remote session is a new copy, known by its link; choose what to copy with --continue or --resume"
	for _, refused := range [][2]string{
		{"each", "spread a batch over machines with GNU parallel's --sshlogin"},
		{"worktree", "leave it out: a remote session always gets a worktree"},
		{"output-dir", "bring the results back with agent-session pull"},
		{"daily-cost", "use --max-cost"}, {"session", named}, {"if-busy", named},
	} {
		r.refuse(command.Given(r.Context, refused[0]), "--"+refused[0]+" does not work with --remote", refused[1])
	}
	for _, name := range []string{"model", "max-turns", "max-tokens", "max-cost", "time-limit", "check", "on-approval"} {
		if command.Given(r.Context, name) {
			carried = append(carried, "--"+name+"="+r.String(name))
		}
	}
	return carried
}

func (r *reader) refuse(bad bool, cause, hint string) {
	if bad && r.err == nil {
		r.err = fault.New(fault.Usage, "%s", cause).Hint("%s", hint)
	}
}

func (r *reader) source() headless.Source {
	words := slices.DeleteFunc(r.Args().Slice(), func(arg string) bool { return arg == "-" })
	s := headless.Source{Prompt: strings.Join(words, " "), File: r.text("prompt-file"), NoStdin: r.Bool("no-stdin"), DemandStdin: len(words) < r.NArg()}
	flagged := r.String("prompt")
	if flagged == "-" || s.File == "-" || command.Given(r.Context, "prompt") && flagged == "" && s.Prompt == "" && s.File == "" {
		flagged, s.File, s.DemandStdin = strings.TrimPrefix(flagged, "-"), strings.TrimPrefix(s.File, "-"), true
	}
	r.refuse(flagged != "" && s.Prompt != "" || s.File != "" && flagged+s.Prompt != "",
		"there is more than one prompt", "give one of PROMPT, --prompt and --prompt-file, and put quotes around its words")
	s.Prompt += flagged
	return s
}

// text refuses an empty value, which is most often an unset variable.
func (r *reader) text(name string) string {
	value := r.String(name)
	r.refuse(command.Given(r.Context, name) && strings.TrimSpace(value) == "", "--"+name+" is empty", "give it a value, or leave it out")
	return value
}

// choice returns one of the allowed words, by default the first.
func (r *reader) choice(name string, allowed ...string) string {
	if slices.Contains(allowed, r.String(name)) {
		return r.String(name)
	}
	r.refuseValue(name, "use one of "+strings.Join(allowed, ", "))
	return allowed[0]
}

func (r *reader) count(name string) int {
	n, err := strconv.Atoi(r.String(name))
	if err != nil || n < 1 {
		r.refuseValue(name, "give a whole number above 0")
		return 0
	}
	return n
}

func (r *reader) dollars(name string) float64 {
	amount, err := strconv.ParseFloat(strings.TrimPrefix(r.String(name), "$"), 64)
	if err != nil || !(amount > 0) || math.IsInf(amount, 0) {
		r.refuseValue(name, "give an amount above 0, such as 2.50")
		return 0
	}
	return amount
}

func (r *reader) duration(name string) time.Duration {
	limit, err := command.ParseDuration(r.String(name))
	if err != nil || limit <= 0 {
		r.refuseValue(name, "give seconds above 0, or a time such as 10m")
		return 0
	}
	return limit
}

func (r *reader) refuseValue(name, hint string) {
	r.refuse(command.Given(r.Context, name), "--"+name+" cannot be "+strconv.Quote(r.String(name)), hint)
}
