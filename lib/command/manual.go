package command

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

// manualArgument makes a program print its man page, which so never differs from --help.
const manualArgument = "--print-manual"

func manual(app *cli.App) string {
	var page strings.Builder
	fmt.Fprintf(&page, ".TH %s 1 \"\" \"agentutils %s\"\n.SH NAME\n%s \\- %s\n", roff(strings.ToUpper(app.Name)), Version, roff(app.Name), roff(app.Usage))
	fmt.Fprintf(&page, ".SH SYNOPSIS\n%s\n.SH DESCRIPTION\n", roff(cmp.Or(app.UsageText, app.Name+" VERB [FLAGS]")))
	writeDescription(&page, app.Description)
	page.WriteString(".SH OPTIONS\n")
	writeFlags(&page, app.VisibleFlags())
	if len(app.Commands) > 0 {
		page.WriteString(".SH VERBS\n")
	}
	for _, verb := range app.VisibleCommands() {
		fmt.Fprintf(&page, ".SS %s\n%s.\n", roff(verb.Name+" "+verb.ArgsUsage), roff(strings.ToUpper(verb.Usage[:1])+verb.Usage[1:]))
		writeDescription(&page, verb.Description)
		own := verb.VisibleFlags()
		writeFlags(&page, own[:len(own)-len(commonFlags())])
	}
	page.WriteString(".SH SEE ALSO\n" + roff("agent-run(1), agent-chat(1), agent-session(1), agent-send(1), agent-trust(1), and the pages in share/doc/agentutils.") + "\n")
	return page.String()
}

// writeDescription keeps the layout of paragraphs that have indented lines, such as examples.
func writeDescription(page *strings.Builder, description string) {
	for paragraph := range strings.SplitSeq(strings.TrimSpace(description), "\n\n") {
		if strings.Contains(paragraph, "\n ") {
			fmt.Fprintf(page, ".PP\n.nf\n%s\n.fi\n", roff(paragraph))
		} else if paragraph != "" {
			fmt.Fprintf(page, ".PP\n%s\n", roff(paragraph))
		}
	}
}

func writeFlags(page *strings.Builder, flags []cli.Flag) {
	for _, flag := range flags {
		names, usage := describeFlag(flag)
		fmt.Fprintf(page, ".TP\n\\fB%s\\fR\n%s\n", roff(names), roff(usage))
	}
}

// roff keeps text from being read as requests, and keeps examples fit to paste.
func roff(text string) string {
	var escaped strings.Builder
	for _, r := range strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, `"`, `\(dq`, "\n.", "\n\\&.").Replace("\n" + text)[1:] {
		if r > '~' {
			fmt.Fprintf(&escaped, `\[u%04X]`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}
