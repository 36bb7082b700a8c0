// Package command is what the five programs share: flags, errors, exit codes and listings.
package command

import (
	"cmp"
	_ "embed" // for the version and the licence texts
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
)

//go:embed version.txt
var versionFile string

// Version is that of all five programs.
var Version = strings.TrimSpace(versionFile)

//go:embed licenses.txt
var licenses string

// LevelTrace is the log level below debug.
const LevelTrace = slog.LevelDebug - 4

var logLevels = map[string]slog.Level{
	"error": slog.LevelError, "warn": slog.LevelWarn, "info": slog.LevelInfo, "debug": slog.LevelDebug, "trace": LevelTrace,
}

// Main runs app on the process's arguments and exits. If an app without verbs has an OnUsageError,
// that gets a mistake in the flags in place of the action, and can read the good ones.
func Main(app *cli.App) {
	err := run(app, os.Args[1:])
	Report(err)
	os.Exit(int(fault.CodeOf(err)))
}

// Silently ends the program with a code, when all has been said already.
func Silently(code fault.Code) error { return fault.New(code, "%w", errSilent) }

var errSilent = errors.New("already reported")

// Report prints an error as one line, and its hint as another.
func Report(err error) {
	if err == nil || errors.Is(err, errSilent) {
		return
	}
	Say("%s", plaintext.Line(err.Error(), 2000))
	if hint := fault.HintOf(err); hint != "" {
		fmt.Fprintln(os.Stderr, "hint:", plaintext.Safe(hint))
	}
}

// Say prints a line on stderr after the program's name.
func Say(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%s: %s\n", filepath.Base(os.Args[0]), plaintext.Safe(fmt.Sprintf(format, args...)))
}

func run(app *cli.App, args []string) error {
	app.Flags = append(app.Flags, commonFlags()...)
	for _, verb := range app.Commands {
		verb.HelpName, verb.Flags = app.Name+" "+verb.Name, append(verb.Flags, commonFlags()...)
	}
	if len(args) > 0 && args[0] == completeArgument {
		return printCompletions(app, args[1:])
	}
	if slices.Equal(args, []string{manualArgument}) {
		return printText(manual(app))
	}

	ordered, mistake := order(app, args)
	if mistake != nil && (len(app.Commands) > 0 || slices.Contains(ordered, "--help")) {
		return mistake
	}
	cmd := &cli.Command{
		Name: app.Name, HelpName: app.Name, Usage: app.Usage, UsageText: app.UsageText, Description: app.Description,
		Flags: app.Flags, Subcommands: app.Commands, Action: app.Action,
	}
	if verb := app.Command(ordered[0]); verb != nil {
		cmd, ordered = verb, ordered[1:]
	}
	if ordered[0] == "--help" {
		return printText(help(cmd))
	}

	c, badValue := newContext(app, cmd, ordered)
	level, badLevel := logLevel(c)
	switch mistake = cmp.Or(mistake, badValue, badLevel); {
	case mistake != nil && app.OnUsageError != nil:
		return app.OnUsageError(c, mistake, false)
	case mistake != nil:
		return mistake
	case c.Bool("version"):
		return printText(app.Name + " " + Version + "\n")
	case c.Bool("show-license"):
		return printText(licenses)
	case cmd.Action == nil:
		return fault.New(fault.Usage, "no verb given").Hint("use one of %s; --help explains them", strings.Join(verbNames(app), ", "))
	}
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level})))
	return cmd.Action(c)
}

func printText(text string) error {
	_, err := os.Stdout.WriteString(text)
	return err
}

func commonFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "log-level", Value: "warn", Usage: "log to stderr at `LEVEL`: error, warn, info, debug or trace"},
		&cli.BoolFlag{Name: "version", Usage: "print the version", DisableDefaultText: true},
		&cli.BoolFlag{Name: "show-license", Usage: "print the licence and third-party notices", DisableDefaultText: true},
		Switch("", "help", "print this help", "h"),
	}
}

func logLevel(c *cli.Context) (slog.Level, error) {
	level, known := logLevels[c.String("log-level")]
	if !known {
		return 0, fault.New(fault.Usage, "unknown log level %q", c.String("log-level")).Hint("use error, warn, info, debug or trace")
	}
	return level, nil
}
