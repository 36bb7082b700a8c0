package main

import (
	"bufio"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"agentutils/lib/command"
	"agentutils/lib/config"
	"agentutils/lib/fault"
	"agentutils/lib/store"
)

// withStore gives a verb the user's store.
func withStore(verb func(*cli.Context, *store.Store) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		return store.With(func(st *store.Store, _ config.Paths) error {
			store.DeferSuspension()
			return verb(c, st)
		})
	}
}

func misuse(c *cli.Context, format string, args ...any) error {
	return fault.New(fault.Usage, format, args...).Hint("see agent-session %s --help", c.Command.Name)
}

func toggle(name, usage string, aliases ...string) cli.Flag {
	return &cli.BoolFlag{Name: name, Aliases: aliases, Usage: usage, DisableDefaultText: true}
}

// findSession also knows "latest", the newest session of this folder.
func findSession(st *store.Store, ref string) (store.Session, error) {
	if ref == "latest" {
		return latestHere(st, "")
	}
	return st.Find(ref)
}

func latestHere(st *store.Store, terminal string) (store.Session, error) {
	workspace, err := config.Workspace("")
	if err != nil {
		return store.Session{}, err
	}
	return st.Latest(workspace, terminal)
}

// findSessions returns the sessions that args name, each once. One unknown name fails them all.
func findSessions(st *store.Store, args []string) ([]store.Session, error) {
	if slices.Contains(args, "") {
		return nil, fault.New(fault.Usage, "an empty argument names no session").Hint("is a variable unset?")
	}
	refs, err := command.SessionRefs(args)
	if err != nil {
		return nil, err
	}
	var sessions []store.Session
	seen := map[string]bool{}
	for _, ref := range refs {
		session, err := findSession(st, ref)
		if err != nil {
			return nil, err
		}
		if !seen[session.ID] {
			sessions, seen[session.ID] = append(sessions, session), true
		}
	}
	return sessions, nil
}

// namedSessions returns the sessions of a verb that must be told which. Empty input gives none.
func namedSessions(c *cli.Context, st *store.Store) ([]store.Session, error) {
	if !c.Args().Present() {
		return nil, misuse(c, "%s needs a session", c.Command.Name)
	}
	return findSessions(st, c.Args().Slice())
}

// sessionsOrCurrent is namedSessions for a verb that defaults to the session that --continue would take.
func sessionsOrCurrent(c *cli.Context, st *store.Store) ([]store.Session, error) {
	if c.Args().Present() {
		return namedSessions(c, st)
	}
	current, err := latestHere(st, command.TerminalKey())
	return []store.Session{current}, err
}

// oneOrCurrent is oneSession with that default.
func oneOrCurrent(c *cli.Context, st *store.Store) (store.Session, error) {
	if c.Args().Present() {
		return oneSession(c, st)
	}
	return latestHere(st, command.TerminalKey())
}

// oneSession returns the session of a verb that must be told exactly one.
func oneSession(c *cli.Context, st *store.Store) (store.Session, error) {
	return onlySession(c, st, c.Args().Slice())
}

func onlySession(c *cli.Context, st *store.Store, args []string) (store.Session, error) {
	sessions, err := findSessions(st, args)
	if err != nil {
		return store.Session{}, err
	}
	if len(sessions) != 1 {
		return store.Session{}, misuse(c, "%s needs one session, and got %d", c.Command.Name, len(sessions))
	}
	return sessions[0], nil
}

// workspaceIf returns the current workspace, or else "", which stands for all.
func workspaceIf(here bool) (string, error) {
	if !here {
		return "", nil
	}
	return config.Workspace("")
}

// parseLimit reads a count of records. "all" gives 0.
func parseLimit(text string) (int, error) {
	if text == "all" {
		return 0, nil
	}
	limit, err := strconv.Atoi(text)
	if err != nil || limit < 1 {
		return 0, fault.New(fault.Usage, "%q is not a number of results", text).Hint(`give a whole number from 1, or "all"`)
	}
	return min(limit, math.MaxInt32), nil
}

// parsePast reads a flag that names a moment: an age, a date or "today".
func parsePast(c *cli.Context, flag string) (time.Time, error) {
	const day = 24 * time.Hour
	text, now := c.String(flag), time.Now()
	if text == "today" {
		text = now.Format(time.DateOnly)
	}
	if date, err := time.ParseInLocation(time.DateOnly, text, time.Local); err == nil {
		return date, nil
	}
	for suffix, unit := range map[string]time.Duration{"s": time.Second, "h": time.Hour, "d": day, "w": 7 * day, "y": 365 * day, "min": time.Minute} {
		if digits, ok := strings.CutSuffix(text, suffix); ok {
			if count, err := strconv.ParseFloat(digits, 64); err == nil && count >= 0 {
				return now.Add(-time.Duration(min(count*float64(unit), float64(100*365*day)))), nil
			}
		}
	}
	// A bare "m" is refused: reading six months as six minutes would prune everything.
	return now, fault.New(fault.Usage, "--%s %q is neither an age nor a date", flag, c.String(flag)).
		Hint("write it like 30min, 12h, 7d, 2w, 1y, today or %s", now.Format(time.DateOnly))
}

var yesFlag = toggle("yes", "do not ask, even on a terminal", "y")

// confirm asks a person, if there is one. A script is never asked.
func confirm(c *cli.Context, question string) error {
	if c.Bool("yes") || !command.IsTerminal(os.Stdin) || !command.IsTerminal(os.Stderr) {
		return nil
	}
	fmt.Fprintf(os.Stderr, "%s [y/N] ", question)
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer == "y" || answer == "yes" {
		return nil
	}
	return fault.New(fault.Stopped, "not confirmed, so nothing was changed")
}
