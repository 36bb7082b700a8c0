// Command agent-trust decides which folders' files may take effect, and explains the rules for commands.
package main

import (
	"github.com/urfave/cli/v2"

	"agentutils/lib/command"
)

func main() {
	command.Main(&cli.App{
		Name:      "agent-trust",
		Usage:     "decide which folders may configure the agent, and see what the rules allow",
		UsageText: "agent-trust VERB [options] [DIR]",
		Description: `A folder's instructions, skills and settings load only once it is trusted. The
nearest decided folder above it counts, and a git worktree follows its repository.
Settings that run something wait for a new decision whenever they change.

Examples:
   agent-trust show                    what this folder would load and run
   agent-trust add                     trust it as it is now
   agent-trust deny ~/Downloads
   agent-trust check || echo "not trusted"
   agent-trust explain -- 'git status && git diff | head'`,
		Commands: []*cli.Command{addVerb(), denyVerb(), removeVerb(), listVerb(), checkVerb(), showVerb(), explainVerb()},
	})
}
