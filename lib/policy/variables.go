package policy

import (
	"maps"
	"os"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// quietVariables change how a program prints or what it builds for, but not what it runs.
	quietVariables = "LANG LC_ALL LC_COLLATE LC_CTYPE LC_NUMERIC LC_TIME TZ TERM COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR CI " +
		"CGO_ENABLED GOOS GOARCH NODE_ENV RUST_BACKTRACE RUST_LOG PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE GIT_OPTIONAL_LOCKS"
	// plainVariables hold no secret.
	plainVariables = "PATH USER LOGNAME SHELL HOSTNAME OSTYPE TMPDIR OLDPWD RANDOM UID EUID GOPATH GOROOT VIRTUAL_ENV AGENT_SESSION 0"
	// bashVariables steer bash itself even when they are not exported, as do all that start with BASH.
	bashVariables = "PATH IFS HOME PWD OLDPWD CDPATH GLOBIGNORE GLOBSORT EXECIGNORE POSIXLY_CORRECT TMPDIR SHELLOPTS DIRSTACK FUNCNEST " +
		"TEXTDOMAIN TEXTDOMAINDIR HISTFILE LINENO UID EUID PPID GROUPS EPOCHSECONDS EPOCHREALTIME PIPESTATUS FUNCNAME _"
	// evaluatedVariables can run their value as a command.
	evaluatedVariables = "BASH_ENV ENV PS4 PROMPT_COMMAND RANDOM SRANDOM SECONDS OPTIND HISTCMD BASHPID BASH_CMDS BASH_ALIASES"
)

func isName(text string) bool { return syntax.ValidName(text) }

func (s scope) with(name string, value word) scope {
	s = s.without(name)
	s.vars[name] = word{text: value.text, known: value.known, number: value.number}
	return s
}

func (s scope) without(name string) scope {
	vars := make(map[string]word, len(s.vars)+1)
	maps.Copy(vars, s.vars)
	delete(vars, name)
	return scope{s.dirs, vars}
}

// forgetValues keeps only that the line set each variable, and that it is a number if the line gives it nothing else.
func (w *walker) forgetValues(s scope) scope {
	vars := map[string]word{}
	for name, value := range s.vars {
		vars[name] = word{number: value.isNumber() && !w.textual[name]}
	}
	return scope{s.dirs, vars}
}

// variable returns the value of $name.
func (w *walker) variable(name string, s scope) word {
	value, set := s.vars[name]
	switch {
	case set:
		return value
	case name == "HOME" && w.places.paths.Home != "" && !w.unsure:
		return known(w.places.paths.Home)
	case name == "PWD" && len(s.dirs) == 1 && s.dirs[0] != "":
		return known(s.dirs[0])
	case !among("HOME PWD", name) && !among(plainVariables, name) && !among(quietVariables, name):
		w.note(unlisted, "it reads $%s, which may hold a secret", name)
	}
	return word{}
}

// checkVariable judges setting a variable without exporting it.
func (w *walker) checkVariable(name string) {
	_, exported := os.LookupEnv(name)
	switch {
	case among(evaluatedVariables, name):
		w.opaque("it sets " + name)
	case among(bashVariables, name) || strings.HasPrefix(name, "BASH"):
		w.note(unlisted, "it sets %s", name)
		w.unsure = w.unsure || name != "PATH" && name != "TMPDIR"
	case (exported || strings.HasPrefix(name, "AGENT_") || strings.HasPrefix(name, "GIT_") || strings.HasSuffix(name, "PAGER")) && !among(quietVariables, name):
		w.note(unlisted, "it sets %s", name)
	}
}

// assigned returns the value of name=value.
func (w *walker) assigned(a *syntax.Assign, s scope) word {
	switch {
	case a.Index != nil || a.Array != nil && strings.Contains(w.text(a), "["):
		w.unknownSyntax(a, s)
		return word{}
	case a.Array != nil:
		for _, element := range a.Array.Elems {
			w.value(element.Value, s)
		}
		return word{}
	case a.Value == nil && !a.Append:
		return known("")
	case a.Value == nil:
		return word{}
	}
	value := w.value(a.Value, s)
	if a.Append || strings.Contains(w.text(a.Value), ":~") {
		return word{}
	}
	return value
}

// set judges an assignment and returns the scope after it.
func (w *walker) set(name string, value word, s scope) scope {
	w.checkVariable(name)
	w.assignments++
	if !value.isNumber() {
		w.textual[name] = true
	}
	return s.with(name, value)
}

// setting is a variable that a command is given.
type setting struct {
	name  string
	value word
}

func (s setting) quiet() bool {
	text := s.value.text
	return s.value.known && (among(quietVariables, s.name) && !strings.Contains(text, "..") && !strings.HasPrefix(strings.TrimPrefix(text, ":"), "/") ||
		among("PAGER GIT_PAGER", s.name) && (text == "cat" || text == ""))
}

// declare judges export, local, declare and their like.
func (w *walker) declare(c *syntax.DeclClause, s scope) scope {
	variant, before := c.Variant.Value, s
	w.checkDenylist([]word{known(variant)})
	if len(c.Args) == 0 {
		w.note(unlisted, "%s prints variables, which may hold secrets", variant)
	}
	// An argument without a name is a flag such as -i or -n, or is computed. A variable before the command may or may not last.
	if len(c.Assigns) > 0 || slices.ContainsFunc(c.Args, func(a *syntax.Assign) bool { return a.Name == nil }) {
		w.unsure = true
		w.unknownSyntax(c, s)
		return s
	}
	for _, a := range c.Args {
		set := setting{name: a.Name.Value}
		if !a.Naked || a.Index != nil {
			set.value = w.assigned(a, before)
		}
		w.checkSettings([]setting{set}, nil)
		if variant != "export" {
			w.note(unlisted, "no rule allows %s", variant)
			w.unsure = true // a later assignment may fail, or be evaluated
		}
		s = w.set(set.name, set.value, s)
	}
	return s
}

// checkSettings judges the variables that a program gets. Those that an allowlist entry spells out are allowed.
func (w *walker) checkSettings(settings []setting, allowed []string) {
	for _, set := range settings {
		spelled := func(entry string) bool { return set.value.known && entry == set.name+"="+set.value.text }
		switch {
		case set.quiet() || slices.ContainsFunc(allowed, spelled):
		case among(evaluatedVariables, set.name) && set.name != "ENV" || strings.HasPrefix(set.name, "GIT_CONFIG_") || strings.HasPrefix(set.name, "BASH_FUNC_"):
			w.opaque("it sets " + set.name)
		default:
			w.note(unlisted, "%s could change what the command runs", set.name)
			w.checkMentions([]word{known(set.value.text + " ")})
		}
	}
}
