package policy

import (
	"slices"
	"strings"
)

const (
	shells = "bash sh dash zsh ksh mksh ash fish csh tcsh"
	// launchers run a command that stands somewhere among their arguments.
	launchers = "sudo doas su runuser pkexec nohup setsid time exec command builtin env nice ionice chrt taskset timeout stdbuf xargs parallel flock " +
		"watch strace ltrace valgrind chroot unshare nsenter setpriv prlimit script busybox toybox fakeroot caffeinate arch chronic unbuffer systemd-run"
	// runners do so after one of these verbs.
	runners     = "uv poetry pipenv pdm hatch pixi conda micromamba bundle npm pnpm yarn direnv mise asdf nix"
	runnerVerbs = "run exec x dlx develop"
)

// wrapperFlags are those that change nothing but how the inner command is scheduled or fed.
func wrapperFlags(name string) (spec flags, operands int, ok bool) {
	switch name {
	case "env":
		return flags{}, 0, true
	case "nice":
		return flags{short: "n:", long: "adjustment="}, 0, true
	case "timeout":
		return flags{short: "k:s:v", long: "kill-after= signal= preserve-status foreground verbose"}, 1, true
	case "stdbuf":
		return flags{short: "i:o:e:"}, 0, true
	case "xargs":
		return flags{short: "0rtn:P:L:d:I:", long: "null no-run-if-empty max-args= max-procs= delimiter="}, 0, true
	}
	return flags{}, 0, false
}

// unwrap judges what a command would run in its turn. It reports whether nothing is left to judge.
func (w *walker) unwrap(c command, genuine bool) bool {
	name := c.name()
	switch {
	case isLookup(c):
		return false
	case strings.HasPrefix(name, "agent-"):
		return w.ownCommand(c) && genuine
	case among(shells, name):
		return w.shell(c) && genuine
	case among("source .", name):
		if len(c.args) > 1 && !isScriptFile(c.args[1]) {
			w.opaque("it runs a script that is computed")
		}
		return false
	}
	if inner, ok := wrapped(c); ok {
		w.run(inner)
		return genuine
	}
	if among(launchers, name) {
		w.guess(func() { w.launch(c, 1) })
		if c.allowance.covered == 1 { // to allow sudo is not to allow all that it can run
			w.note(unlisted, "%s runs another program, which the allowlist does not name", name)
		}
	} else if among("npx bunx uvx ssh", name) {
		w.guess(func() { w.launch(c, 1) })
	} else if among(runners, name) && len(c.args) > 1 && among(runnerVerbs, c.args[1].text) {
		w.guess(func() { w.launch(c, 2) })
	}
	return false
}

// isLookup finds command -v, which runs nothing.
func isLookup(c command) bool {
	return c.args[0].text == "command" && len(c.args) > 1 && c.args[1].known && among("-v -V", c.args[1].text)
}

// wrapped returns the command inside a wrapper whose arguments are all understood.
func wrapped(c command) (command, bool) {
	spec, operands, ok := wrapperFlags(c.name())
	if !ok {
		return c, false
	}
	spec.stopAtOperand = true
	parsed, objection := spec.parse(c.args[1:], allowance{})
	start := len(c.args) - len(parsed.operands) + operands
	for c.name() == "env" && start < len(c.args) && c.args[start].known && strings.Contains(c.args[start].text, "=") {
		name, value, _ := strings.Cut(c.args[start].text, "=")
		c.settings = append(slices.Clip(c.settings), setting{name, known(value)})
		start++
	}
	if objection != "" || start >= len(c.args) || c.args[start].text == "-" || slices.ContainsFunc(c.args[:start], func(a word) bool { return !a.known }) {
		return c, false
	}
	inner := c.inner(start)
	if c.name() != "xargs" {
		return inner, true
	}
	files := c.input
	if parsed.has("-d --delimiter -I") {
		files = word{}
	}
	inner.args, inner.input = append(slices.Clone(inner.args), files), word{}
	for _, placeholder := range parsed.values("-I") {
		for i, arg := range inner.args {
			if before, _, found := strings.Cut(arg.text, placeholder.text); found {
				inner.args[i] = word{text: before, single: true}
			}
		}
	}
	return inner, true
}

// launch judges a launcher whose flags we do not know: any argument that
// is not surely a later one may be the program, or a whole line for a shell.
func (w *walker) launch(c command, start int) {
	if among("xargs parallel", c.name()) {
		c.args = append(slices.Clip(c.args), word{})
	}
	if c.name() == "env" {
		c.settings = append(slices.Clip(c.settings), setting{name: "its environment"})
	}
	operands := 0
	if among("timeout flock chroot taskset chrt ssh su runuser script direnv", c.name()) {
		operands = -1
	}
	for i := start; i < len(c.args) && operands < 1; i++ {
		arg := c.args[i]
		name, value, assigns := strings.Cut(arg.text, "=")
		switch {
		case assigns && isName(name) && (arg.known || arg.single):
			w.checkSettings([]setting{{name, word{text: value, known: arg.known}}}, nil)
			continue
		case arg.known && isOption(arg.text) && strings.Contains(arg.text, " "): // as in env -S'git push'
			w.opaque("it gives " + c.name() + " a line inside a flag")
			continue
		case arg.known && isOption(arg.text):
			continue
		case arg.known && strings.ContainsAny(arg.text, " \t\n;|&$`\\'\""):
			w.scriptOf(c, c.args[i:])
		default:
			w.run(c.inner(i))
		}
		if !isOption(c.args[i-1].text) || c.args[i-1].text == "--" {
			operands++
		}
	}
}

// shell judges bash and its like. Only bash -c can be understood in full.
func (w *walker) shell(c command) bool {
	inline, stdin, plain, i := false, false, c.name() == "bash", 1
	for ; i < len(c.args) && c.args[i].known && isOption(c.args[i].text); i++ {
		flag := c.args[i].text
		inline, stdin = inline || spells(flag, "-c"), stdin || spells(flag, "-s")
		plain = plain && flag[0] == '-' && strings.Trim(flag[1:], "ceux") == ""
		if among("--rcfile --init-file", flag) || flag[1] != '-' && strings.ContainsAny(flag, "oO") {
			i++
		}
	}
	switch {
	case i == 2 && len(c.args) == 2 && among("--version --help", c.args[1].text):
	case i >= len(c.args) || stdin && !inline || !inline && !isScriptFile(c.args[i]):
		w.opaque("it gives " + c.name() + " commands that are not on the line")
	case inline && c.allowance.covered > i:
		w.guess(func() { w.scriptOf(c, c.args[i:i+1]) })
	case inline:
		w.scriptOf(c, c.args[i:i+1])
		w.checkSettings(c.settings, nil)
		if !plain {
			w.note(unlisted, "no rule allows %s", c)
		}
		return true
	}
	return false
}

func isScriptFile(arg word) bool {
	return arg.known && arg.text != "-" && !strings.HasPrefix(arg.text, "/dev/") && !strings.HasPrefix(arg.text, "/proc/")
}

// scriptOf judges arguments that another shell reads as one line.
func (w *walker) scriptOf(c command, args []word) {
	var texts []string
	for _, arg := range args {
		if !arg.known {
			w.opaque("it gives " + c.name() + " a line that is computed")
			return
		}
		texts = append(texts, arg.text)
	}
	w.subshell(func() { w.script(strings.Join(texts, " "), scope{dirs: []string{c.dir}}) })
}

// guess keeps only the grave findings of a walk, for a command that is allowed or not as a whole.
func (w *walker) guess(walk func()) {
	before := len(w.findings)
	walk()
	grave := slices.DeleteFunc(w.findings[before:], func(f finding) bool { return f.concern < sensitive })
	w.findings = w.findings[:before+len(grave)]
}
