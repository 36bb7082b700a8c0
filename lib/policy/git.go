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
	case verb == "remote" && len(args) > 0 && gitOnlyLists(verb, args):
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
		return len(args) == 1 && first == "list"
	case "submodule":
		return len(args) == 1 && first == "status"
	case "reflog":
		parsed, objection := flags{short: "n:" + digits, long: "oneline all date="}.parse(args, allowance{})
		return objection == "" && len(parsed.operands) == 0
	case "config": // other keys may hold tokens
		if first == "--get" {
			args = args[1:]
		}
		return len(args) == 1 && args[0].known && among("user.name user.email init.defaultBranch", args[0].text)
	}
	return false
}

// gitRead judges a verb that has too many harmless flags to list.
func (in *inspection) gitRead(verb string, args []word) (objection string) {
	var operands []word
	pathsOnly := false
	for i, arg := range args {
		isValue := i > 0 && among(gitValuedFlags, args[i-1].text) && among("log show diff", verb) && standsAlone(args, i-1)
		switch {
		case pathsOnly:
			operands = append(operands, arg)
		case !arg.known:
			return computed
		case arg.text == "--" && standsAlone(args, i):
			pathsOnly = true
		case isUnsafeGitFlag(verb, arg.text) && !in.allowance.names(arg.text):
			return arg.text
		case isUnsafeGitFlag(verb, arg.text):
			objection = notReading
		case strings.HasPrefix(arg.text, "-L") || !isOption(arg.text) && (!isValue || args[i-1].text == "-L") || strings.HasPrefix(arg.text, "+"):
			operands = append(operands, arg)
		}
	}
	how := lists
	if verb == "blame" || gitShowsContent(verb, args) {
		how = reads
	}
	for _, operand := range operands {
		if i := strings.LastIndex(operand.text, ":"); i >= 0 && operand.known { // HEAD:file, or -L 1,9:file
			in.touches = append(in.touches, func() { in.walker.committedFile(in.dir, operand.text[i+1:], how) })
		} else if !strings.HasPrefix(operand.text, "-L") {
			in.touch(how, operand)
		}
	}
	if how == lists && verb == "show" {
		in.touches = append(in.touches, func() { in.walker.checkCommits(in.dir, operands) })
	} else if how == reads && verb != "blame" && objection == "" {
		in.touches = append(in.touches, func() { in.walker.checkPatch(in.dir, verb, args, operands) })
	}
	return objection
}

// standsAlone reports whether an argument is surely not the value of the flag before it.
func standsAlone(args []word, i int) bool {
	if i == 0 {
		return true
	}
	arg := args[i-1].text
	return !isOption(arg) || strings.Contains(arg, "=") || isNumber(strings.TrimPrefix(arg, "-")) ||
		among("--cached --staged --oneline --graph --all --decorate --follow --no-color --no-merges -p -w", arg) || among(gitSummaryFlags, arg)
}

func isUnsafeGitFlag(verb, arg string) bool {
	if name, _, _ := strings.Cut(arg, "="); among("--exclude --ignore-rev --", name) || among("log show diff", verb) && len(arg) > 2 && among("-S -G -L", arg[:2]) {
		return false
	}
	return slices.ContainsFunc(strings.Fields(gitUnsafeFlags), func(flag string) bool { return spells(arg, flag) }) ||
		verb == "blame" && spells(arg, "-S") || verb == "status" && (spells(arg, "-v") || spells(arg, "--verbose")) ||
		containsAny(arg, "%G %(signature") // these run gpg
}

const gitSummaryFlags = "--stat --numstat --shortstat --name-only --name-status --quiet --no-patch -s"

// gitShowsContent reports whether a command may print lines of files.
func gitShowsContent(verb string, args []word) bool {
	shows := among("diff show", verb)
	for i, arg := range args {
		name, _, _ := strings.Cut(arg.text, "=")
		switch {
		case !among("diff show log", verb):
		case verb == "show" && !isOption(arg.text) && strings.Contains(arg.text, ":"):
			return true
		case slices.ContainsFunc(strings.Fields("-p -u -U -c -L -W --patch-with-stat --patch-with-raw --unified --cc --dd --binary --check --word-diff-regex --color-words --function-context"),
			func(flag string) bool { return spells(name, flag) && name != "--color" }):
			return true
		case among(gitSummaryFlags, name) && !slices.Contains(args[:i], known("--")) && standsAlone(args, i):
			shows = false
		}
	}
	return shows
}

func (in *inspection) gitGrep(args []word) string {
	parsed, objection := flags{short: searchShort + "EGILhpW", long: searchLong + "color heading break name-only untracked extended-regexp perl-regexp full-name"}.parse(args, in.allowance)
	needles, paths := searchOperands(parsed)
	// An operand may be a pattern of paths, or a revision, which we take to hold the files that are there now.
	in.searchAll(tree{needles: needles, recursive: true}, []word{known(".")})
	for _, path := range paths {
		if in.touch(reads, path); strings.Contains(path.text, ":") && !strings.HasPrefix(path.text, ":!") {
			return path.text
		}
	}
	return objection
}
