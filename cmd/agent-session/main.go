// Agent-session lists, reads, changes and steers the conversations of the agent commands.
package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"agentutils/lib/command"
)

func main() {
	command.Main(&cli.App{
		Name:      "agent-session",
		Usage:     "list, read, search, change and steer conversations",
		UsageText: "agent-session VERB [SESSION...] [options]",
		Description: `A SESSION is an id, the start of one, a name or "latest".
"-" reads ids, or the records of any agent command, from stdin.
tail, show, export, attach, wait, stop, approve and reject also take the link of a remote session.

Examples:
  agent-session ls
  agent-session search flaky | agent-session export - > flaky.md
  agent-session rewind --files
  agent-session usage --since 7d --by model`,
		Commands: withRemotes(slices.Concat(
			[]*cli.Command{lsVerb(), showVerb(), tailVerb(), exportVerb(), searchVerb(), usageVerb()},
			[]*cli.Command{forkVerb(), rewindVerb(), renameVerb(), rmVerb(), pruneVerb(), approveVerb(), rejectVerb()},
			liveVerbs(),
		)),
	})
}
