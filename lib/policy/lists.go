package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

// entryWords splits an entry of a list of commands. A final * says nothing, since more arguments always match.
func entryWords(entry string) []string {
	words := strings.Fields(entry)
	if strings.ContainsAny(entry, `'"\`) {
		if unquoted, err := shellquote.Split(entry); err == nil {
			words = unquoted
		}
	}
	if len(words) > 1 && words[len(words)-1] == "*" {
		return words[:len(words)-1]
	}
	return words
}

// allowance is an allowlist entry that matches a command.
type allowance struct {
	words   []string
	covered int // how many of the command's arguments it spells out
}

// findAllowance returns the longest entry that the command starts with.
func findAllowance(list []string, c command) allowance {
	var best allowance
	for _, entry := range list {
		all := entryWords(entry)
		words := all
		for len(words) > 1 && strings.Contains(words[0], "=") {
			words = words[1:]
		}
		matches := len(words) <= len(c.args) && slices.EqualFunc(words, c.args[:min(len(words), len(c.args))], func(want string, arg word) bool {
			// A wildcard matches neither a flag nor a way out of a folder.
			return arg.known && (want == arg.text || wildcardMatch(want, arg.text) && !strings.HasPrefix(arg.text, "-") && !strings.Contains(arg.text, "../"))
		})
		named := func(set setting) bool { return slices.Contains(all, set.name+"="+set.value.text) }
		if matches && (len(words) > best.covered || len(words) == best.covered && slices.ContainsFunc(c.settings, named)) {
			best = allowance{all, len(words)}
		}
	}
	return best
}

// names reports whether the entry spells out an argument, which is then the user's own choice.
func (a allowance) names(arg string) bool { return a.covered > 0 && slices.Contains(a.words, arg) }

// likelihood says whether a command matches an entry of a denylist.
type likelihood int

const (
	no likelihood = iota
	maybe
	yes
)

func (w *walker) checkDenylist(args []word) {
	for _, entry := range w.rule.Denylist {
		switch matchDenied(entryWords(entry), args) {
		case yes:
			w.note(forbidden, "tools.%s.denylist has %q", w.action.Call.Name, entry)
		case maybe:
			w.note(evades, "%s could turn out to be %q, which is on the denylist", command{args: args}, entry)
		}
	}
}

// matchDenied is as generous as findAllowance is strict. The program counts by
// its name alone, flags count anywhere and in any spelling, and other words
// count in order, whatever lies between them.
func matchDenied(entry []string, args []word) likelihood {
	name := programName(args[0].text)
	if verb, ok := strings.CutPrefix(name, "git-"); ok && len(entry) > 0 && entry[0] == "git" {
		name, args = "git", slices.Concat([]word{known("git"), known(verb)}, args[1:])
	}
	if len(entry) == 0 || !wildcardMatch(programName(entry[0]), name) {
		return no
	}
	result, rest := yes, args[1:]
	if name == "git" {
		rest = args[gitVerbIndex(args):]
	}
	first := true
	for _, want := range entry[1:] {
		if len(want) > 1 && want[0] == '-' {
			result = min(result, hasFlag(name, args[1:], want))
			continue
		}
		var found likelihood
		found, rest = findOperand(rest, want, first && isName(strings.ReplaceAll(want, "-", "_")) && !among("rm cp mv chmod chown kill pkill killall", name))
		result, first = min(result, found), false
	}
	return result
}

// findOperand looks for a word and returns what follows it. A verb can only come after flags and their values.
func findOperand(args []word, want string, isVerb bool) (likelihood, []word) {
	for i, arg := range args {
		globbed, _ := path.Match(arg.pattern, want)
		switch {
		case arg.known && (wildcardMatch(want, arg.text) || arg.text != "" && path.Clean(want) == path.Clean(arg.text)) || arg.pattern == want:
			return yes, args[i+1:]
		case globbed || !arg.known && (!arg.single || strings.HasPrefix(want, arg.text) || strings.Contains(want, "*")):
			if found, rest := findOperand(args[i+1:], want, false); found == yes && !isVerb {
				return yes, rest
			}
			return maybe, args[i:]
		case isVerb && !isOption(arg.text) && (i == 0 || !isOption(args[i-1].text)):
			return no, nil
		}
	}
	return no, nil
}

func isOption(text string) bool { return len(text) > 1 && (text[0] == '-' || text[0] == '+') }

// synonyms are the other spellings of flags that denylists often name.
func synonyms(program, flag string) string {
	for _, group := range []string{"-f --force", "-r -R --recursive"} {
		if among(group, flag) && among("rm cp git chmod chown", program) {
			return group
		}
	}
	return flag
}

func hasFlag(program string, args []word, want string) likelihood {
	if want[1] != '-' && len(want) > 2 && !slices.Contains(args, known(want)) { // -rf is -r and -f
		result := yes
		for _, letter := range want[1:] {
			result = min(result, hasFlag(program, args, "-"+string(letter)))
		}
		return result
	}
	result := no
	for i, arg := range args {
		if arg.mayBeFlag() && (i == 0 || !arg.single || !isMessageFlag(args[i-1].text)) {
			result = maybe
		}
		for spelling := range strings.FieldsSeq(synonyms(program, want)) {
			if arg.known && (wildcardMatch(spelling, arg.text) || spells(arg.text, spelling)) {
				return yes
			}
		}
	}
	return result
}

// spells reports whether an argument may mean a flag: with a value, abbreviated, or in a bundle.
func spells(arg, flag string) bool {
	name, _, _ := strings.Cut(arg, "=")
	switch {
	case len(name) < 2 || name[0] != '-':
		return false
	case strings.HasPrefix(flag, "--"):
		return len(name) > 2 && strings.HasPrefix(flag, name)
	case len(flag) > 2: // Go's -exec, which takes two dashes as well
		return name == flag || name[1:] == flag
	}
	bundle := name[1:]
	if end := strings.IndexAny(bundle, "/. ,:"); end >= 0 {
		bundle = bundle[:end]
	}
	return name[1] != '-' && strings.Contains(bundle, flag[1:])
}

func isMessageFlag(arg string) bool { return among("-m -am --message --title --body --prompt", arg) }

// checkMentions looks for a denied command among the arguments of a program
// that might run it, as python -c or git rebase --exec would.
func (w *walker) checkMentions(args []word) {
	if len(w.rule.Denylist) == 0 {
		return
	}
	var tokens []word
	var inText []bool
	for i, arg := range args {
		if i > 0 && isMessageFlag(args[i-1].text) {
			continue
		}
		for _, token := range strings.FieldsFunc(arg.text, func(c rune) bool { return strings.ContainsRune(" \t\n=;|&()[],'\"`!", c) }) {
			tokens, inText = append(tokens, known(token)), append(inText, strings.ContainsAny(arg.text, " \n("))
		}
	}
	for _, entry := range w.rule.Denylist {
		words := entryWords(entry)
		for i := range tokens {
			// One word among arguments, as in "apt install curl", is too weak a sign.
			if (inText[i] || len(words) > 1) && matchDenied(words, tokens[i:min(len(tokens), i+64)]) == yes {
				w.note(evades, "an argument mentions %q, which is on the denylist", entry)
				break
			}
		}
	}
}

// riskyFlags make a program that users often allow run another, or write where it normally does not.
func riskyFlags(c command) string {
	switch c.name() {
	case "go":
		return "-exec -toolexec -vettool -fixtool -ldflags -gccgoflags -compiler -overlay -o -w -coverprofile -cpuprofile -memprofile -blockprofile -mutexprofile -trace -outputdir"
	case "git":
		return gitRiskyFlags(c)
	case "make", "gmake":
		return "-E --eval -f --file --makefile"
	case "cargo":
		return "--config -Z"
	case "npm", "pnpm", "yarn", "npx":
		return "--script-shell --node-options --shell --call --userconfig"
	case "tar":
		return "-I -F --to-command --use-compress-program --checkpoint-action --info-script --new-volume-script --rsh-command --rmt-command"
	case "rsync":
		return "-e --rsh --rsync-path"
	case "curl":
		return "-o -O -K -T -D -c --output --remote-name --config --upload-file --dump-header --cookie-jar --trace"
	}
	return ""
}

// riskyFlag returns the first such argument that the allowlist entry does not name.
func riskyFlag(c command) string {
	for _, arg := range c.args[1:] {
		for flag := range strings.FieldsSeq(riskyFlags(c)) {
			name, _, _ := strings.Cut(arg.text, "=")
			risky := spells(arg.text, flag)
			if c.name() == "go" { // it neither bundles nor abbreviates
				risky = name == flag || name == "-"+flag
			}
			if risky && !c.allowance.names(arg.text) && !c.allowance.names(flag) {
				return arg.text
			}
		}
		// A variable of make replaces a part of the recipes.
		if name, _, assigns := strings.Cut(arg.text, "="); assigns && among("make gmake", c.name()) && !isOption(name) && !c.allowance.names(arg.text) {
			return arg.text
		}
	}
	return ""
}
