package policy

import (
	"slices"
	"strings"
)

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
