package command

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
)

// OptionalFlag is a string flag whose value may be left out. It is then set, to "".
type OptionalFlag struct{ *cli.StringFlag }

// order rewrites args as the verb, the flags as --name=value, "--" and the
// arguments, because cli stops reading flags at the first argument.
// It leaves out bad flags, and returns the first mistake along with the rest.
func order(app *cli.App, args []string) (ordered []string, mistake error) {
	var verb, flags, arguments []string
	known, program := app.Flags, app.Name
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		switch {
		case arg == "--":
			arguments, args = append(arguments, args...), nil
		case looksLikeFlag(arg):
			flag, rest, err := takeFlag(known, program, arg, args)
			if mistake = cmp.Or(mistake, err); err == nil {
				flags, args = append(flags, flag), rest
			}
		case len(app.Commands) > 0 && verb == nil:
			if arg == "help" {
				flags = append(flags, "--help")
				continue
			}
			found := app.Command(arg)
			if found == nil {
				return nil, cmp.Or(mistake, unknown("verb", arg, verbNames(app), program))
			}
			verb, known, program = []string{arg}, found.Flags, program+" "+arg
		default:
			arguments = append(arguments, arg)
		}
	}
	if slices.Contains(flags, "--help") {
		return append(verb, "--help"), mistake
	}
	return slices.Concat(verb, flags, []string{"--"}, arguments), mistake
}

// looksLikeFlag is false for "-" and for prose such as "- fix this".
func looksLikeFlag(arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return len(name) > 1 && name[0] == '-' && !strings.ContainsAny(name, " \t\n")
}

// takeFlag returns arg under its long name, with its value if that is the first of rest.
func takeFlag(known []cli.Flag, program, arg string, rest []string) (string, []string, error) {
	name, value, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	flag := findFlag(known, name)
	if short := findFlag(known, arg[1:2]); flag == nil && takesValue(short) && strings.Trim(arg[2:], "0123456789") == "" {
		flag, value, hasValue = short, arg[2:], true // -j4
	}
	if flag == nil {
		typed, _, _ := strings.Cut(arg, "=")
		return "", nil, unknown("flag", typed, flagNames(known), program)
	}
	long := "--" + flag.Names()[0]
	_, optional := flag.(OptionalFlag)
	switch {
	case hasValue && !takesValue(flag) && !isBool(value):
		return "", nil, fault.New(fault.Usage, "%s takes no value", long).Hint("see %s --help", program)
	case hasValue:
		return long + "=" + value, rest, nil
	case !takesValue(flag):
		return long, rest, nil
	case len(rest) > 0 && !(looksLikeFlag(rest[0]) && (optional || strings.HasPrefix(rest[0], "--"))):
		return long + "=" + rest[0], rest[1:], nil
	case optional:
		return long + "=", rest, nil
	}
	return "", nil, fault.New(fault.Usage, "%s needs a value", arg).Hint("see %s --help", program)
}

func isBool(text string) bool {
	_, err := strconv.ParseBool(text)
	return err == nil
}

func findFlag(known []cli.Flag, name string) cli.Flag {
	for _, flag := range known {
		if slices.Contains(flag.Names(), name) {
			return flag
		}
	}
	return nil
}

func takesValue(flag cli.Flag) bool {
	documented, ok := flag.(cli.DocGenerationFlag)
	return ok && documented.TakesValue()
}

func verbNames(app *cli.App) []string {
	var names []string
	for _, verb := range app.VisibleCommands() {
		names = append(names, verb.Name)
	}
	return names
}

func unknown(kind, typed string, known []string, program string) error {
	err := fault.New(fault.Usage, "unknown %s %s", kind, typed)
	if near := plaintext.Closest(typed, known); near != "" {
		return err.Hint("did you mean %s?", near)
	}
	return err.Hint("see %s --help", program)
}
