package command

import (
	"flag"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"agentutils/lib/fault"
)

// newContext parses ordered flags and arguments for cmd. It returns the first bad value along with the rest.
//
// It stands in for cli.App.Run, whose help templates keep the linker from dropping any
// unused method. That makes every program an eighth larger, in memory too, and slower to start.
func newContext(app *cli.App, cmd *cli.Command, ordered []string) (c *cli.Context, mistake error) {
	set := flag.NewFlagSet(cmd.HelpName, flag.ContinueOnError)
	set.SetOutput(io.Discard)
	for _, f := range cmd.Flags {
		if err := f.Apply(set); err != nil {
			panic(err) // only a flag that reads the environment or a file can fail
		}
	}
	lists := map[string][]string{}
	for ; ordered[0] != "--"; ordered = ordered[1:] {
		name, value, hasValue := strings.Cut(ordered[0][2:], "=")
		text := value
		if _, isList := findFlag(cmd.Flags, name).(*cli.StringSliceFlag); isList {
			// Set would split a plain value, such as re:a{1,2}, at its comma.
			lists[name] = append(lists[name], value)
			text = cli.NewStringSlice(lists[name]...).Serialize()
		} else if !hasValue {
			text = "true"
		}
		if set.Set(name, text) != nil && mistake == nil {
			mistake = fault.New(fault.Usage, "--%s cannot be %q", name, value).Hint("see %s --help", cmd.HelpName)
		}
	}
	_ = set.Parse(ordered) // what follows "--" cannot fail
	c = cli.NewContext(app, set, nil)
	c.Command = cmd
	return c, mistake
}
