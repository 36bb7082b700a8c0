package session

import (
	"context"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"agentutils/lib/agent"
	"agentutils/lib/command"
	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/fault"
)

// Options say which session to open and how it behaves.
type Options struct {
	Dir, Model, Thinking, Agent string
	SystemPromptFile, Team      string
	AutoApprove, Sandbox        bool
	Trust                       bool // for this process only
	EnabledTools, DisabledTools []string

	Name       string // creates or continues the session of that name
	Resume     string // an id, a prefix, a name or "latest"
	PickResume bool   // --resume had no value
	Continue   bool
	WaitIfBusy bool

	UseWorktree bool
	Worktree    string // its name
	Prompt      string // names the worktree if Worktree does not

	MaxTurns int
	Budget   agent.Budget
	// Pause stores a call that needs approval and ends the turn, where it would be denied.
	Pause   bool
	NoPause bool // was asked for, so a run that has paused does not do so again
	Verify  Verifier
	// The caller enforces these. They are stored with a paused call; see Session.Terms.
	Check, Schema string
	TimeLimit     time.Duration

	// Listen gets every event in order, never concurrently. It may block.
	Listen func(event.Event)
	// Approve asks a person, one call at a time. Without it the session is headless.
	Approve func(context.Context, event.Action) (event.Answer, error)
	AskUser func(context.Context, Question) (string, error)
}

// Verifier judges the model's answer. Any feedback goes to the model, which goes on.
type Verifier func(ctx context.Context, s *Session, answer string) (feedback string, err error)

// The headings of flags in --help.
const (
	ModelFlags      = "Model and tools:"
	PermissionFlags = "Permissions:"
	SessionFlags    = "Sessions:"
)

// Flags are the flags that agent-run and agent-chat share.
func Flags() []cli.Flag {
	return []cli.Flag{
		command.Text(ModelFlags, "model", "use `MODEL`, an alias or provider/name", "m"),
		command.Text(ModelFlags, "thinking", "think at `LEVEL`: "+strings.Join(config.ThinkingLevels, ", ")),
		command.Text(ModelFlags, "system-prompt-file", "replace our own instructions with the text of `FILE`"),
		command.Text(ModelFlags, "team-id", "bill the provider's organisation `ID`, and group usage by it"),
		&cli.StringSliceFlag{Category: ModelFlags, Name: "enabled-tools", Usage: "offer only `TOOL`: a name, a glob or re:REGEX"},
		&cli.StringSliceFlag{Category: ModelFlags, Name: "disabled-tools", Usage: "withhold `TOOL`: a name, a glob or re:REGEX"},
		command.Text(PermissionFlags, "agent", "run as `AGENT`: ask, accept-edits, plan, smart-approve, auto-approve or one of yours", "mode"),
		command.Switch(PermissionFlags, "auto-approve", "approve every call that no rule denies", "yolo"),
		command.Switch(PermissionFlags, "sandbox", "run shell commands unasked, confined by the kernel"),
		command.Switch(PermissionFlags, "trust", "trust this folder's instructions and settings"),
		command.Text(SessionFlags, "cwd", "work in `DIR`"),
		command.Switch(SessionFlags, "continue", "continue the last session of this terminal, else of this folder", "c"),
		command.OptionalFlag{StringFlag: command.Text(SessionFlags, "resume", "continue `SESSION`: an id, a prefix, a name or latest")},
		command.Text(SessionFlags, "session", "create or continue the session called `NAME`", "instance-id"),
		command.OptionalFlag{StringFlag: command.Text(SessionFlags, "worktree", "work in a git worktree on the branch `NAME`, by default named after the prompt")},
	}
}

// FromFlags reads Flags.
func FromFlags(c *cli.Context) (Options, error) {
	o := Options{
		Dir: c.String("cwd"), Model: c.String("model"), Thinking: c.String("thinking"), Agent: c.String("agent"),
		SystemPromptFile: c.String("system-prompt-file"), Team: c.String("team-id"),
		AutoApprove: c.Bool("auto-approve"), Sandbox: c.Bool("sandbox"), Trust: c.Bool("trust"),
		EnabledTools: c.StringSlice("enabled-tools"), DisabledTools: c.StringSlice("disabled-tools"),
		Name: c.String("session"), Resume: c.String("resume"), Continue: c.Bool("continue"),
		UseWorktree: command.Given(c, "worktree"), Worktree: c.String("worktree"),
	}
	o.PickResume = command.Given(c, "resume") && o.Resume == ""

	// An empty value is most often an unset variable, and must not mean the default.
	for _, name := range []string{"cwd", "model", "agent", "session", "system-prompt-file"} {
		if command.Given(c, name) && c.String(name) == "" {
			return o, fault.New(fault.Usage, "--%s is empty", name).Hint("give it a value, or leave it out")
		}
	}
	if o.Continue && (command.Given(c, "resume") || o.Name != "") || command.Given(c, "resume") && o.Name != "" {
		return o, fault.New(fault.Usage, "--continue, --resume and --session each choose the session").Hint("use one of them")
	}
	return o, checkThinking(o.Thinking)
}

func checkThinking(level string) error {
	if bad := config.OneOf(level, config.ThinkingLevels); bad != nil {
		return fault.New(fault.Usage, "unknown thinking level %q", level).Hint("%s", bad.Hint)
	}
	return nil
}
