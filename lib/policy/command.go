package policy

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
	"mvdan.cc/sh/v3/syntax"

	"agentutils/lib/config"
	"agentutils/lib/plaintext"
)

// command is one program about to run.
type command struct {
	args     []word // the first is the program
	dir      string // "" if unknown
	settings []setting
	// input stands for the words on its standard input.
	input word
	// allowance is the allowlist entry that matched it, or a wrapper around it.
	allowance allowance
}

// name is the program without its folder, in lower case since some file systems ignore case.
func (c command) name() string { return programName(c.args[0].text) }

func programName(text string) string { return strings.ToLower(path.Base(text)) }

func (c command) String() string {
	var parts []string
	for _, arg := range c.args[:min(len(c.args), 8)] {
		if !arg.known {
			arg.text += "…"
		}
		parts = append(parts, arg.text)
	}
	return plaintext.Line(strings.Join(parts, " "), 60)
}

// inner returns the command that starts at the given argument.
func (c command) inner(start int) command {
	c.args, c.allowance.covered = c.args[start:], c.allowance.covered-start
	return c
}

func (w *walker) call(call *syntax.CallExpr, s scope) outcome {
	c := command{args: w.expandAll(call.Args, s), dir: s.dirs[0], input: w.inputs[call]}
	if len(c.args) == 0 {
		for _, a := range call.Assigns {
			s = w.set(a.Name.Value, w.assigned(a, s), s)
		}
		return either(s)
	}
	assigning := s
	for _, a := range call.Assigns {
		set := setting{a.Name.Value, w.assigned(a, assigning)}
		c.settings, assigning = append(c.settings, set), assigning.with(set.name, set.value)
	}
	for c.args[0].known && among("command builtin", c.args[0].text) && len(c.args) > 1 && !strings.HasPrefix(c.args[1].text, "-") {
		w.checkDenylist(c.args[:1])
		c = c.inner(1)
	}
	if result, isBuiltin := w.builtin(c, s); isBuiltin {
		w.checkDenylist(c.args)
		w.checkSettings(c.settings, nil)
		return result
	}
	w.run(c)
	return either(s)
}

// builtin judges the commands that change the shell itself.
func (w *walker) builtin(c command, s scope) (outcome, bool) {
	if !c.args[0].known {
		w.unsure = true
		return outcome{}, false
	}
	switch name := c.args[0].text; {
	case name == "cd":
		return w.changeDir(c, s), true
	case name == "set" && len(c.args) > 1 && !slices.ContainsFunc(c.args[1:], func(a word) bool {
		return !a.known || !among("pipefail errexit nounset xtrace", a.text) && (len(a.text) < 2 || strings.Trim(a.text[1:], "euxo") != "" || !among("- +", a.text[:1]))
	}):
		return either(s), true
	case name == "eval" || name == "trap" && len(c.args) > 2:
		w.note(unlisted, "no rule allows %s", name)
		w.unsure = true
		w.scriptOf(c, slices.DeleteFunc(slices.Clone(c.args[1:]), func(a word) bool { return a.text == "--" }))
		return either(s), true
	case among("alias hash enable fc compgen complete bind mapfile readarray let", name):
		w.opaque("it uses " + name)
		w.unsure = true
	case among("read unset getopts printf wait test [ export declare typeset local readonly", name):
		return w.namesVariables(c, s)
	case among("source . pushd popd set shopt command builtin", name) && !isLookup(c):
		w.unsure = true
	}
	return outcome{}, false
}

// namesVariables judges builtins that take the name of a variable, where a[$(…)] runs a command.
func (w *walker) namesVariables(c command, s scope) (outcome, bool) {
	if check, isReader := readers()[c.args[0].text]; isReader && check(&inspection{command: c}) == "" {
		return outcome{}, false
	}
	for _, arg := range c.args[1:] {
		if (!arg.known && !arg.number || strings.Contains(arg.text, "[") || among(evaluatedVariables, arg.text)) && !(c.name() == "printf" && len(c.args) == 2 && arg.single) {
			w.opaque("it gives " + c.name() + " a name that is computed")
		}
	}
	w.unsure = true
	return outcome{}, false
}

func (w *walker) changeDir(c command, s scope) outcome {
	w.moves++
	target := w.variable("HOME", s)
	if len(c.args) > 1 {
		target = c.args[len(c.args)-1]
	}
	w.path(c.dir, target, lists)
	if len(c.args) > 2 || len(c.settings) > 0 || !target.known || strings.HasPrefix(target.text, "-") || c.dir == "" && !path.IsAbs(target.text) {
		return either(s.in(""))
	}
	// Bash resolves .. by the names that led here, and tries the real path if that fails.
	logical := filepath.Clean(from(c.dir, target.text))
	if strings.Contains(target.text, "..") && (resolve("/", logical) != resolve("/", from(c.dir, target.text))) {
		return either(s.in(""))
	}
	if unix.Access(from(c.dir, target.text)+"/.", unix.X_OK) == nil && target.pattern == "" {
		return outcome{ok: s.in(logical)}
	}
	return outcome{s.in(logical), s}
}

// run judges a command that is not one of the shell's own.
func (w *walker) run(c command) {
	if !w.descend() {
		return
	}
	defer func() { w.depth-- }()
	if !c.args[0].known || c.args[0].pattern != "" {
		w.opaque("the name of a program is computed")
		return
	}
	w.checkDenylist(c.args)
	if allowance := findAllowance(w.rule.Allowlist, c); allowance.covered > max(0, c.allowance.covered) {
		c.allowance = allowance
	}
	genuine := w.isGenuine(c)
	if w.unwrap(c, genuine) {
		return
	}
	w.checkSettings(c.settings, c.allowance.words)
	objection := ""
	if check, isReader := readers()[c.name()]; isReader {
		in := &inspection{command: c, walker: w}
		if objection = check(in); objection == "" && genuine {
			in.apply()
			return
		}
		w.guess(in.apply)
	}
	w.other(c, objection)
}

// isGenuine reports whether a program is the system's, and not a file of the same name that the project brings.
func (w *walker) isGenuine(c command) bool {
	program := c.args[0].text
	if dir, name := path.Split(program); dir != "" || name != c.name() {
		return among("/bin/ /usr/bin/", dir) && name == c.name()
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if (!path.IsAbs(dir) || config.Within(w.places.workspace, dir) && w.places.workspace != "/") && unix.Access(filepath.Clean(from(c.dir, dir))+"/"+program, unix.X_OK) == nil {
			return false
		}
	}
	return true
}

// other judges a command that may change things. objection is the argument, if any, that makes a reader one.
func (w *walker) other(c command, objection string) {
	w.checkMentions(c.args[1:])
	w.handledPaths(c)
	if objection == "" || objection == notReading {
		objection = riskyFlag(c)
	}
	dynamic := slices.ContainsFunc(c.args, func(a word) bool { return !a.known })
	switch {
	case c.allowance.covered <= 0 && objection != "" && !dynamic:
		w.note(unlisted, "no rule allows %s with %s", c.name(), plaintext.Line(objection, 60))
	case c.allowance.covered <= 0:
		w.note(unlisted, "no rule allows %s", c)
	case dynamic:
		w.note(unlisted, "an argument of %s is computed, so it cannot be judged", c)
	case objection != "":
		w.note(unlisted, "%s makes %s write or run something, and the allowlist does not name it", plaintext.Line(objection, 60), c.name())
	default:
		w.note(listed, "tools.%s.allowlist has %q", w.action.Call.Name, strings.Join(c.allowance.words, " "))
	}
}
