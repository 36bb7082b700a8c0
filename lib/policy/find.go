package policy

import (
	"slices"
	"strings"
)

const (
	findSwitches = "-print -print0 -ls -prune -quit -empty -readable -writable -executable -true -false -depth -xdev -mount -daystart -a -and ( )"
	findValued   = "-name -iname -path -ipath -wholename -regex -iregex -regextype -lname -type -xtype -maxdepth -mindepth -size -perm -user -group " +
		"-mtime -mmin -atime -amin -ctime -cmin -newermt -links -printf"
	findBranches = "-o -or -not ! ,"
)

// find judges the command of an -exec as if it ran on every file below the roots.
func find(in *inspection) (objection string) {
	args := in.args[1:]
	start := slices.IndexFunc(args, func(a word) bool { return strings.HasPrefix(a.text, "-") || among("( ! ,", a.text) })
	if start < 0 {
		start = len(args)
	}
	roots := orHere(args[:start])
	in.touch(lists, roots...)
	var names []string // a glob that every file must match, as long as the tests only narrow
	narrowing := true
	object := func(arg string) {
		if !in.allowance.names(arg) && (objection == "" || objection == notReading) {
			objection = arg
		} else if objection == "" {
			objection = notReading
		}
	}
	for i := start; i < len(args); i++ {
		switch arg := args[i].text; {
		case among(findSwitches, arg):
		case among(findBranches, arg):
			names, narrowing = nil, false
		case among(findValued, arg) && i+1 < len(args):
			if i++; arg == "-name" && narrowing && !strings.Contains(args[i].text, "{") {
				names = plainGlobs(args[i : i+1])
			}
		case arg == "-newer" && i+1 < len(args):
			i++
			in.touch(lists, args[i])
		case among("-exec -execdir -ok -okdir", arg):
			length := execLength(args[i+1:])
			in.exec(args[i+1:i+1+length], roots, names, arg == "-exec")
			i += length + 1
		default:
			object(arg)
		}
	}
	for i, arg := range args {
		if !arg.known && !(arg.single && i > 0 && among(findValued, args[i-1].text)) {
			in.touches = append(in.touches, func() { in.walker.opaque("an argument of find is computed") })
			return computed
		}
	}
	if slices.ContainsFunc(args, func(a word) bool { return !a.known }) {
		return computed
	}
	if at := slices.IndexFunc(args, func(a word) bool { return among("-print -print0", a.text) }); at >= 0 && at < len(args)-1 {
		names = nil // it prints before the tests that follow
	}
	for _, root := range roots {
		in.found = append(in.found, tree{root: root, include: names})
	}
	return objection
}

// execLength counts the words of a command up to the ; or {} + that ends it.
func execLength(args []word) int {
	for i, arg := range args {
		if arg.text == ";" || arg.text == "+" && i > 0 && args[i-1].text == "{}" {
			return i
		}
	}
	return len(args)
}

func (in *inspection) exec(args, roots []word, names []string, inPlace bool) {
	for _, root := range roots {
		inner := command{args: slices.Clone(args), settings: in.settings}
		if inPlace {
			inner.dir = in.dir
		}
		for i, arg := range args {
			if before, _, found := strings.Cut(arg.text, "{}"); found {
				inner.args[i] = word{text: before, single: true}
			}
			// Only as the last word: with +, it may be many, and they must all be files.
			if arg.text == "{}" && inPlace && i == len(args)-1 && root.text != "" {
				inner.args[i] = word{text: root.text, single: true, under: &tree{dir: in.dir, root: root, include: names, opensLinks: true}}
			}
		}
		if len(args) > 0 {
			in.touches = append(in.touches, func() { in.walker.run(inner) })
		}
	}
}
