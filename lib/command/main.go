// Package command is what the five programs share: flags, errors, exit codes and listings.
package command

import (
	"context"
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
	app.HideVersion, app.HideHelpCommand, app.DisableSliceFlagSeparator = true, true, true
	app.ExitErrHandler = func(*cli.Context, error) {}
	onMistake := app.OnUsageError
	if onMistake == nil {
		onMistake = func(_ *cli.Context, mistake error, _ bool) error { return mistake }
	}
	app.OnUsageError = usageError
	app.Flags = append(app.Flags, commonFlags()...)
	for _, verb := range app.Commands {
		verb.HideHelpCommand, verb.OnUsageError = true, usageError
		verb.Flags, verb.Action = append(verb.Flags, commonFlags()...), withCommonFlags(verb.Action, onMistake)
	}
	if app.Action == nil {
		app.Action = func(*cli.Context) error {
			return fault.New(fault.Usage, "no verb given").Hint("use one of %s; --help explains them", strings.Join(verbNames(app), ", "))
		}
	}
	app.Action = withCommonFlags(app.Action, onMistake)

	if len(args) > 0 && args[0] == completeArgument {
		return printCompletions(app, args[1:])
	}
	if slices.Equal(args, []string{manualArgument}) {
		_, err := fmt.Print(manual(app))
		return err
	}
	ordered, mistake := order(app, args)
	if mistake != nil {
		if len(app.Commands) > 0 || slices.Contains(ordered, "--help") {
			return mistake
		}
		app.Action = func(c *cli.Context) error { return onMistake(c, mistake, false) }
	}
	return app.RunContext(context.Background(), slices.Concat([]string{app.Name}, ordered))
}

func commonFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "log-level", Value: "warn", Usage: "log to stderr at `LEVEL`: error, warn, info, debug or trace"},
		&cli.BoolFlag{Name: "version", Usage: "print the version", DisableDefaultText: true},
		&cli.BoolFlag{Name: "show-license", Usage: "print the licence and third-party notices", DisableDefaultText: true},
	}
}

func withCommonFlags(action cli.ActionFunc, onMistake cli.OnUsageErrorFunc) cli.ActionFunc {
	return func(c *cli.Context) error {
		level, known := logLevels[c.String("log-level")]
		switch {
		case !known:
			return onMistake(c, fault.New(fault.Usage, "unknown log level %q", c.String("log-level")).Hint("use error, warn, info, debug or trace"), false)
		case c.Bool("version"):
			_, err := fmt.Println(c.App.Name, Version)
			return err
		case c.Bool("show-license"):
			_, err := fmt.Print(licenses)
			return err
		}
		slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level})))
		return action(c)
	}
}

func usageError(c *cli.Context, err error, _ bool) error {
	cause := strings.NewReplacer("for flag -", "for --", ": parse error", "").Replace(err.Error())
	return fault.New(fault.Usage, "%s", cause).Hint("see %s --help", c.Command.HelpName)
}
