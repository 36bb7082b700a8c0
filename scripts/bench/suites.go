package main

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A suite is one run of a package's Go benchmarks.
type suite struct {
	name, pkg, benchmarks string
	flags                 []string
	targets               []target
}

// A target bounds a figure that is worked out from a suite's results.
type target struct {
	title  string
	figure func(results) (float64, bool)
	unit   string
	limit  float64
}

var suites = []suite{
	{"policy", "./lib/policy", "Decide", nil, []target{
		{"A permission decision, slowest kind but the next two", slowest("Decide/(edit|pipeline|allowlist|denied|glob)"), "ms", 0.2},
		{"One that looks through a folder for secrets (`grep -r`)", slowest("Decide/tree"), "ms", 0.2},
		{"One that looks through git's history (`git show`)", slowest("Decide/history"), "ms", 0.2},
	}},
	{"sandbox", "./cmd/agent-run", "SandboxStep", nil, []target{
		{"What the sandbox adds to a command", excess(highest("SandboxStep/sandbox", "ms/step"), highest("SandboxStep/auto-approve", "ms/step")), "ms", 5},
	}},
	// With -count=2 the later figure is kept. The first pays for a checkpoint here, and for a cold page cache in search.
	{"store", "./lib/store", "Big|ShortRun", []string{"-count=2", "-sessions=10000", "-messages=1000000"}, []target{
		{"`ls` in a million messages", slowest("Big/ls"), "ms", 10},
		{"`search` in them, slowest query", slowest("Big/search"), "ms", 50},
		{"`usage` of them, slowest grouping", slowest("Big/usage"), "ms", 100},
		{"Loading 5,000 of them to resume", slowest("Big/resume"), "ms", 50},
		{"What they add to a short run", excess(slowest("Big/short-run"), slowest("ShortRun")), "ms", 0.5},
	}},
	{"skills", "./lib/prompt", "Load", nil, []target{
		{"What 200 skills add to the start", excess(slowest("Load/200-"), slowest("Load/0-")), "ms", 10},
	}},
	{"chat", "./cmd/agent-chat", "Launch|Idle|Keystroke|Complete", nil, []target{
		{"Chat: launch to a usable prompt", slowest("Launch"), "ms", 35},
		{"Chat: memory when idle", highest("Idle", "MB"), "MB", 40},
		{"Chat: wake-ups in an idle second", highest("Idle", "wakeups/s"), "", 0},
		{"Chat: a key's echo while streaming", slowest("KeystrokeWhile"), "ms", 1000.0 / 60},
		{"Chat: a key's echo after 5,000 messages", slowest("KeystrokeAfter"), "ms", 1000.0 / 60},
		{"Chat: a key of `@` completion in 100,000 files", slowest("Complete"), "ms", 50},
	}},
	{"markdown", "./lib/tui/markdown", "LongAnswer", nil, []target{
		{"Chat: time per byte of a 256 KB answer over a 16 KB one, worst shape", renderingGrowth, "×", 1.5},
	}},
	{"live", "./lib/host", "SendToRequest|Ps", nil, []target{
		{"From starting `agent-send` to the receiver's request", slowest("SendToRequest"), "ms", 20},
		{"`ps` with 100 live sessions", slowest("Ps"), "ms", 30},
	}},
	{"search", "./lib/search", "GrepGoSource", []string{"-count=2"}, []target{
		{"Every match in Go's source, over ripgrep's time, worst of 8 patterns", highest("GrepGoSource/", "wall/rg"), "×", 1.5},
	}},
}

func chosenSuites() []suite {
	return slices.DeleteFunc(slices.Clone(suites), func(s suite) bool { return !chosen(*rowsFlag, "targets", s.name) })
}

// fetchModules downloads what the benchmarks import, while there still is a network.
func fetchModules() error {
	for _, s := range chosenSuites() {
		if output, err := exec.Command("go", "list", "-deps", "-test", s.pkg, "./cmd/...").CombinedOutput(); err != nil {
			return fmt.Errorf("go list: %s", excerpt(string(output)))
		}
	}
	return nil
}

func runSuites(l *lab) string {
	w := l.newWorld("go", agent{env: []string{
		"PATH=" + os.Getenv("GOROOT") + "/bin:" + systemPath + ":" + filepath.Dir(os.Getenv("BENCH_rg")), "GOPROXY=off", "GOTOOLCHAIN=local",
		"GOCACHE=" + os.Getenv("GOCACHE"), "GOMODCACHE=" + os.Getenv("GOMODCACHE"), "GOFLAGS=" + os.Getenv("GOFLAGS"), "CC=" + os.Getenv("CC"), "TMPDIR=" + l.dir,
	}})
	w.work = absolute(".")
	t := table{{"Work", "Measured", "At most", "Met"}}
	for _, s := range chosenSuites() {
		log.Print("Go benchmarks of ", s.pkg)
		e, err := w.execute("", append([]string{os.Getenv("GOROOT") + "/bin/go", "test", s.pkg,
			"-vet=off", "-run=^$", "-bench=^Benchmark(" + s.benchmarks + ")", "-benchtime=" + (*budgetFlag / 8).String()}, s.flags...)...)
		fmt.Fprint(os.Stderr, e.stdout)
		measured := parseBenchmarks(e.stdout)
		for _, target := range s.targets {
			value, found := target.figure(measured)
			cell := amount(value, target.unit)
			if found = found && err == nil; !found {
				cell = missing
				l.fail(target.title, cmp.Or(err, errors.New("its benchmark gave no figure")))
			}
			t = append(t, []string{target.title, cell, amount(target.limit, target.unit), verdict(found && value <= target.limit)})
		}
	}
	return t.String()
}

// results holds each benchmark's figures by unit. Names lack "Benchmark" and the number of cores.
type results map[string]figures

func parseBenchmarks(output string) results {
	parsed := results{}
	for _, line := range regexp.MustCompile(`(?m)^Benchmark(\S+?)(?:-\d+)?[ \t]+\d+\t(.*)$`).FindAllStringSubmatch(output, -1) {
		parsed[line[1]] = figures{}
		for pair := range strings.SplitSeq(line[2], "\t") {
			text, unit, _ := strings.Cut(strings.TrimSpace(pair), " ")
			if value, err := strconv.ParseFloat(text, 64); err == nil {
				parsed[line[1]][unit] = value
			}
		}
	}
	return parsed
}

// highest is the largest figure in a unit among the benchmarks whose names start with a match of the pattern prefix.
func highest(prefix, unit string) func(results) (float64, bool) {
	return func(r results) (worst float64, found bool) {
		for name, f := range r {
			if value, ok := f[unit]; ok && regexp.MustCompile("^"+prefix).MatchString(name) {
				worst, found = max(worst, value), true
			}
		}
		return worst, found
	}
}

// slowest is in milliseconds.
func slowest(prefix string) func(results) (float64, bool) {
	return func(r results) (float64, bool) {
		nanoseconds, found := highest(prefix, "ns/op")(r)
		return nanoseconds / 1e6, found
	}
}

func excess(with, without func(results) (float64, bool)) func(results) (float64, bool) {
	return func(r results) (float64, bool) {
		more, foundMore := with(r)
		less, foundLess := without(r)
		return more - less, foundMore && foundLess
	}
}

func renderingGrowth(r results) (worst float64, found bool) {
	for name, short := range r {
		if shape, ok := strings.CutSuffix(name, "/16KB"); ok && r[shape+"/256KB"] != nil {
			worst, found = max(worst, short["MB/s"]/r[shape+"/256KB"]["MB/s"]), true
		}
	}
	return worst, found
}
