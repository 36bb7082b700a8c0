// Command agent-run runs the agent on one task, with nobody to ask.
package main

import (
	"github.com/urfave/cli/v2"

	"agentutils/lib/command"
	"agentutils/lib/headless"
	"agentutils/lib/session"
)

const description = `Runs the agent on one task and prints its answer. Piped input is attached to the prompt.

Examples:
  agent-run "fix the failing test" --auto-approve
  git diff | agent-run "review this change"
  agent-run "make the tests pass" --sandbox --check 'go test ./...'
  agent-run -c "now update the changelog"
  agent-run --each -j 8 --schema label.json "label the issue: {{title}}" < issues.ndjson

Exit codes:
  0 finished    1 usage or configuration    2 the provider or machine failed
  3 stopped by a limit, a refusal or a signal    4 a call was not approved
  5 the task failed    6 the session is in use`

func main() {
	command.Main(&cli.App{
		Name:        "agent-run",
		Usage:       "run a coding agent, headless",
		UsageText:   "agent-run [FLAGS] [PROMPT]",
		Description: description,
		Flags:       append(session.Flags(), flags()...),
		Action:      func(c *cli.Context) error { return headless.Run(readFlags(c)) },
		OnUsageError: func(c *cli.Context, mistake error, _ bool) error {
			options, _ := readFlags(c) // they say how to report it
			return headless.Run(options, mistake)
		},
	})
}
