package command

import (
	"slices"
	"strconv"
	"time"

	"github.com/urfave/cli/v2"
)

// Switch returns a flag without a value. Its category is its heading in --help, or "".
func Switch(category, name, usage string, aliases ...string) *cli.BoolFlag {
	return &cli.BoolFlag{Category: category, Name: name, Aliases: aliases, Usage: usage, DisableDefaultText: true}
}

// Text returns a flag with a value.
func Text(category, name, usage string, aliases ...string) *cli.StringFlag {
	return &cli.StringFlag{Category: category, Name: name, Aliases: aliases, Usage: usage}
}

// ParseDuration reads a number of seconds, or a time such as 10m.
func ParseDuration(text string) (time.Duration, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	return time.ParseDuration(text)
}

// Given reports whether a flag was typed. For one that was not, cli's IsSet runs a
// regular expression on the name of every flag, which adds up to a twentieth of a short run.
func Given(c *cli.Context, name string) bool { return slices.Contains(c.LocalFlagNames(), name) }
