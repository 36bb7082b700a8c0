package command

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"agentutils/lib/plaintext"
)

// completeArgument comes before the words of a command line, the last one
// unfinished. The scripts for each shell call it, and offer files if it prints nothing.
const completeArgument = "--complete"

func printCompletions(app *cli.App, words []string) error {
	if len(words) == 0 {
		words = []string{""}
	}
	var out strings.Builder
	for _, candidate := range candidates(app, words) {
		if candidate != "" && strings.HasPrefix(candidate, words[len(words)-1]) {
			fmt.Fprintln(&out, plaintext.Safe(candidate))
		}
	}
	return printText(out.String())
}

func candidates(app *cli.App, words []string) []string {
	before, current := words[:len(words)-1], words[len(words)-1]
	flags, usage, needsVerb := app.Flags, app.UsageText, len(app.Commands) > 0
	if i := slices.IndexFunc(before, func(word string) bool { return app.Command(word) != nil }); i >= 0 {
		verb := app.Command(before[i])
		flags, usage, needsVerb = verb.Flags, verb.ArgsUsage+verb.UsageText, false
	}
	var previous cli.Flag
	if len(before) > 0 && looksLikeFlag(before[len(before)-1]) {
		previous = findFlag(flags, strings.TrimLeft(before[len(before)-1], "-"))
	}
	switch {
	case strings.HasPrefix(current, "-"):
		return flagNames(flags)
	case takesValue(previous) && slices.Contains([]string{"resume", "session"}, previous.Names()[0]):
		return sessionNames()
	case takesValue(previous):
		return nil
	case needsVerb:
		return verbNames(app)
	case strings.Contains(usage, "SESSION") || strings.Contains(usage, "TARGET"):
		return sessionNames()
	}
	return nil
}

// flagNames returns the long forms of the flags that --help shows.
func flagNames(flags []cli.Flag) []string {
	var names []string
	for _, flag := range flags {
		for _, name := range flag.Names() {
			if visible, ok := flag.(cli.VisibleFlag); ok && visible.IsVisible() && len(name) > 1 {
				names = append(names, "--"+name)
			}
		}
	}
	return names
}

// sessionNames asks agent-session, since this package lies below the store.
func sessionNames() []string {
	self, err := os.Executable()
	if err != nil {
		return nil
	}
	out, _ := exec.Command(filepath.Join(filepath.Dir(self), "agent-session"), "ls", "1000", "-A", "--get", "name").Output()
	return strings.Split(string(out), "\n")
}
