package policy

import (
	"path"
	"slices"
	"strings"
)

// likelihood says whether a command matches an entry of a denylist.
type likelihood int

const (
	no likelihood = iota
	maybe
	yes
)

func (w *walker) checkDenylist(args []word) {
	for _, entry := range w.rule.Denylist {
		words := entryWords(entry)
		for i, word := range words { // as bash has done with the arguments
			words[i] = w.places.paths.Expand(strings.Replace(word, "$HOME", "~", 1))
		}
		switch matchDenied(words, args) {
		case yes:
			w.note(forbidden, "tools.%s.denylist has %q", w.action.Call.Name, entry)
		case maybe:
			w.note(evades, "%s could turn out to be %q, which is on the denylist", command{args: args}, entry)
		}
	}
}

// checkWholeLine applies the entries that span several commands, such as "curl * | sh", to the text of a line.
func (w *walker) checkWholeLine(line string) {
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), "") }
	for _, entry := range w.rule.Denylist {
		if strings.ContainsAny(entry, "|;&<>") && wildcardMatch("*"+squeeze(entry)+"*", squeeze(line)) {
			w.note(forbidden, "tools.%s.denylist has %q", w.action.Call.Name, entry)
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
		case globbed || !arg.known && (!arg.single || arg.under != nil || strings.HasPrefix(want, arg.text) || strings.Contains(want, "*")):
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
