package policy

import (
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
