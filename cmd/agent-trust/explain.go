package main

import (
	"cmp"
	"os"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/urfave/cli/v2"

	"agentutils/lib/command"
	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/policy"
	"agentutils/lib/shell"
	"agentutils/lib/trust"
)

func explainVerb() *cli.Command {
	return &cli.Command{
		Name: "explain", Usage: "say whether a command would run, ask or be denied, and why", ArgsUsage: "-- COMMAND",
		Description: `One argument is a shell line; several are the words of one command. It is not run,
and smart-approve's judge is not consulted.

Examples:
   agent-trust explain -- git push --force
   agent-trust explain --agent plan --get decision -- 'sort notes.txt > sorted.txt'`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "agent", Aliases: []string{"mode"}, Usage: "judge as the agent `NAME`"},
			&cli.BoolFlag{Name: "auto-approve", Aliases: []string{"yolo"}, Usage: "judge as under auto-approve", DisableDefaultText: true},
			&cli.BoolFlag{Name: "sandbox", Usage: "judge as under the sandbox", DisableDefaultText: true},
			&cli.BoolFlag{Name: "trust", Usage: "use the folder's rules even if it is not trusted", DisableDefaultText: true},
			&cli.StringFlag{Name: "cwd", Usage: "judge as in `DIR`"},
			&cli.StringFlag{Name: "get", Usage: "print only the gjson `PATH` of the record"},
			&cli.BoolFlag{Name: "json", Usage: "print JSON (the default)", DisableDefaultText: true},
		},
		Action: withStore(explain),
	}
}

func explain(in invocation) error {
	line := in.Args().First()
	if in.NArg() > 1 {
		line = shellquote.Join(in.Args().Slice()...)
	}
	if strings.TrimSpace(line) == "" {
		return fault.New(fault.Usage, "no command given").Hint("write it after --, as in agent-trust explain -- git push")
	}
	options, err := policyOptions(in)
	if err != nil {
		return err
	}
	if options.Sandbox && shell.CanHideSecrets() {
		secrets, _ := policy.New(options).SecretFiles() // a run would hide just these too
		options.Covered = func() []string { return secrets }
	}
	action := event.Action{Call: event.ToolCall{Name: "bash"}, Group: event.GroupExecute, Command: line}
	return command.WriteRecord(os.Stdout, policy.New(options).Decide(in.Context.Context, action, ""), in.String("get"))
}

func policyOptions(in invocation) (policy.Options, error) {
	workspace, err := config.Workspace(in.String("cwd"))
	if err != nil {
		return policy.Options{}, err
	}
	folder, err := trust.Load(in.store, in.paths, workspace, in.Bool("trust"))
	if err != nil {
		return policy.Options{}, err
	}
	if warning := folder.Warning(); warning != "" {
		command.Say("%s", warning)
	}
	cfg, err := config.Load(in.paths, folder.SettingDirs)
	if err != nil {
		return policy.Options{}, err
	}
	agents, err := policy.Agents(cfg, folder.SettingDirs)
	if err != nil {
		return policy.Options{}, err
	}
	agent, err := policy.Find(agents, cmp.Or(in.String("agent"), cfg.DefaultAgent))
	if err != nil {
		return policy.Options{}, err
	}
	bounds := policy.Bounds{Config: cfg, Agents: agents, Untrusted: !folder.AllowsAutoApprove()}
	agent, err = bounds.Admit(agent, command.Say)
	refusal := bounds.RefuseAutoApprove()
	if refusal != nil && (in.Bool("auto-approve") || agent.Mode == policy.ModeAutoApprove) {
		command.Say("%v", refusal)
	}
	return policy.Options{
		Config: cfg, Agent: agent, Workspace: workspace, Sandbox: bounds.Sandboxed(in.Bool("sandbox")),
		AutoApprove: in.Bool("auto-approve"), NoAutoApprove: refusal != nil,
	}, err
}
