package command

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"
)

// help is the text of --help for a program, or for one of its verbs.
func help(cmd *cli.Command) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s\n\nUsage: %s\n", cmd.HelpName, cmd.Usage, synopsis(cmd))
	if cmd.Description != "" {
		fmt.Fprintf(&text, "\n%s\n", strings.TrimSpace(cmd.Description))
	}
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	if len(cmd.Subcommands) > 0 {
		fmt.Fprint(table, "\nVerbs, each with its own --help:\n")
	}
	for _, verb := range cmd.VisibleCommands() {
		fmt.Fprintf(table, "  %s\t%s\n", strings.Join(verb.Names(), ", "), verb.Usage)
	}
	var headings []string
	rows := map[string]string{}
	for _, flag := range cmd.VisibleFlags() {
		heading := "Flags:"
		if categorised, ok := flag.(cli.CategorizableFlag); ok {
			heading = cmp.Or(categorised.GetCategory(), heading)
		}
		if rows[heading] == "" {
			headings = append(headings, heading)
		}
		names, usage := describeFlag(flag)
		rows[heading] += fmt.Sprintf("  %s\t%s\n", names, usage)
	}
	for _, heading := range headings {
		fmt.Fprintf(table, "\n%s\n%s", heading, rows[heading])
	}
	table.Flush()
	return text.String()
}

func synopsis(cmd *cli.Command) string {
	return cmp.Or(cmd.UsageText, strings.TrimSpace(cmd.HelpName+" [FLAGS] "+cmd.ArgsUsage))
}

func describeFlag(flag cli.Flag) (names, usage string) {
	names, usage, _ = strings.Cut(flag.String(), "\t")
	names, _, repeats := strings.Cut(names, " [ ")
	if repeats {
		usage += "; may be repeated"
	}
	if _, optional := flag.(OptionalFlag); optional {
		spellings := strings.Split(names, ", ")
		for i, spelling := range spellings {
			spellings[i] = strings.Replace(spelling, " ", " [", 1) + "]"
		}
		names = strings.Join(spellings, ", ")
	}
	return names, usage
}
