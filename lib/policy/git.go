package policy

import (
	"slices"
	"strings"
)

const (
	gitReadingVerbs = "status diff log show blame shortlog describe ls-files ls-tree rev-parse rev-list merge-base name-rev show-ref for-each-ref " +
		"check-ignore count-objects cherry version"
	// gitUnsafeFlags make a reading verb write, run a program or read a file that no operand names.
	gitUnsafeFlags = "--output --ext-diff --show-signature --help --contents --ignore-revs-file --exclude-from --exclude-per-directory --stdin " +
		"--resolve-git-dir --remerge-diff --diff-merges --submodule --recurse-submodules --alternate-refs -O -X"
	gitValuedFlags = "-n -S -G -L --grep --author --committer --since --until --after --before --max-count --skip"
)

// gitVerbIndex skips git's own options.
func gitVerbIndex(args []word) int {
	i := 1
	for i < len(args) && args[i].known && isOption(args[i].text) {
		if among("-C -c --git-dir --work-tree --namespace --config-env --super-prefix --attr-source", args[i].text) && i+1 < len(args) && (args[i+1].known || args[i+1].single) {
			i++
		}
		i++
	}
	return min(i, len(args))
}

// gitRiskyFlags are those that let a verb which the user allowed run a program of the caller's choice.
func gitRiskyFlags(c command) string {
	const always = "--upload-pack --receive-pack --exec --extcmd --template --output --open-files-in-pager --ext-diff "
	verb := c.args[min(gitVerbIndex(c.args), len(c.args)-1)].text
	return always + map[string]string{"rebase": "-x", "difftool": "-x", "clone": "-u -c --config", "grep": "-O"}[verb]
}

func git(in *inspection) string {
	at := gitVerbIndex(in.args)
	objection := in.gitOptions(in.args[1:at])
	if at == len(in.args) {
		return objection
	}
	verb, args := in.args[at].text, in.args[at+1:]
	if !in.args[at].known {
		return computed
	}
	in.touch(lists, known("."))
	in.touches = append(in.touches, func() { in.walker.checkRepository(in.dir) })
	var verbObjection string
	switch {
	case among(gitReadingVerbs, verb):
		verbObjection = in.gitRead(verb, args)
	case verb == "grep":
		verbObjection = in.gitGrep(args)
	case verb == "remote" && len(args) > 0 && gitOnlyLists(verb, args), verb == "config" && gitConfigKey(args) == "remote.origin.url":
		in.touches = append(in.touches, func() { in.walker.checkRemotes(in.dir) })
	case !gitOnlyLists(verb, args):
		verbObjection = notReading
		in.touches = in.touches[:len(in.touches)-1]
		if verb == "config" {
			in.touch(writes, known(".git/config"))
		}
		if runs := among("submodule bisect", verb) && slices.ContainsFunc(args, func(a word) bool { return among("foreach run", a.text) }) ||
			among("filter-branch difftool mergetool for-each-repo", verb); runs && in.allowance.covered <= at {
			verbObjection = verb
		}
	}
	if objection == "" || objection == notReading && verbObjection != "" {
		return verbObjection
	}
	return objection
}

// gitOptions follows -C, and objects to the options that choose other settings or programs.
func (in *inspection) gitOptions(options []word) (objection string) {
	for i := 0; i < len(options); i++ {
		switch option := options[i].text; {
		case option == "-C" && i+1 < len(options):
			i++
			if target := options[i]; target.known && target.pattern == "" && (in.dir != "" || strings.HasPrefix(target.text, "/")) {
				in.dir = resolve("/", from(in.dir, target.text))
			} else {
				in.dir = ""
			}
		case option == "-c" && i+1 < len(options) && options[i+1].known && isQuietGitSetting(options[i+1].text):
			i++
		case among("--no-pager -P --no-optional-locks --literal-pathspecs --version", option):
		default:
			if setting := options[min(i+1, len(options)-1)]; containsAny(strings.ToLower(option+setting.text), "alias. include autocorrect") || !setting.known {
				in.touches = append(in.touches, func() { in.walker.opaque("it gives git an alias") })
			}
			if objection == "" || objection == notReading {
				if objection = option; in.allowance.covered > i+1 {
					objection = notReading
				}
			}
		}
	}
	return objection
}

func isQuietGitSetting(setting string) bool {
	key, value, _ := strings.Cut(strings.ToLower(setting), "=")
	return strings.HasPrefix(key, "color.") || among("core.quotepath user.name user.email", key) || key == "core.pager" && value == "cat"
}

// gitOnlyLists knows the forms in which verbs that can change things only list them.
func gitOnlyLists(verb string, args []word) bool {
	first := ""
	if len(args) > 0 && args[0].known {
		first = args[0].text
	}
	const filters = "list contains= no-contains= merged no-merged points-at= sort= format= color no-color column "
	switch verb {
	case "branch", "tag":
		spec := flags{short: "ln" + digits, long: filters}
		if verb == "branch" {
			spec = flags{short: "arvl", long: filters + "all remotes verbose show-current"}
		}
		parsed, objection := spec.parse(args, allowance{})
		return objection == "" && (len(parsed.operands) == 0 || parsed.has("-l --list --merged --no-merged --contains"))
	case "remote":
		return len(args) == 0 || len(args) == 1 && first == "-v" || len(args) == 2 && first == "get-url"
	case "stash", "worktree":
		return first == "list" && (len(args) == 1 || len(args) == 2 && args[1] == known("--porcelain"))
	case "submodule":
		return len(args) == 1 && first == "status"
	case "reflog":
		parsed, objection := flags{short: "n:" + digits, long: "oneline all date="}.parse(args, allowance{})
		return objection == "" && (len(parsed.operands) == 0 || first == "show" && !slices.ContainsFunc(args, func(a word) bool { return !a.known || a.text == "--" }))
	case "config": // other keys may hold tokens
		return among("user.name user.email init.defaultBranch core.autocrlf core.hooksPath pull.rebase", gitConfigKey(args))
	case "symbolic-ref":
		parsed, objection := flags{short: "q", long: "short quiet"}.parse(args, allowance{})
		return objection == "" && len(parsed.operands) == 1 && parsed.operands[0].known
	}
	return false
}

// gitConfigKey returns the one key that git config is asked for, or "".
func gitConfigKey(args []word) string {
	if len(args) == 2 && args[0] == known("--get") {
		args = args[1:]
	}
	if len(args) != 1 || !args[0].known {
		return ""
	}
	return args[0].text
}
