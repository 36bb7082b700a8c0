package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentutils/lib/llmtest"
)

// Each has so few matches that the tool must search the whole tree and show them all.
var grepPatterns = []string{
	"ErrWriteAfterClose", "(?i)connection reset by", "ErrBodyReadAfterClose|errNoCookie", `func \(\w+ \*\w+\) CloseWrite\(`,
}

// compareGrep times whole steps of the grep tool, in the built program, in turns with ripgrep.
func compareGrep(l *lab) string {
	const limit = 1.5
	w := l.newWorld("grep", ours)
	w.work = filepath.Join(os.Getenv("GOROOT"), "src")
	t := table{{"Pattern", "`grep` tool", "ripgrep", "Ratio", "At most " + amount(limit, "×")}}
	for _, pattern := range grepPatterns {
		f, err := repeat(func() (figures, error) { return w.raceGrep(pattern) })
		if err != nil {
			l.fail("grep "+pattern, err)
			t = append(t, []string{"`" + pattern + "`", missing, missing, missing, verdict(false)})
			continue
		}
		ratio := f["ours"] / f["rg"]
		t = append(t, []string{"`" + pattern + "`", amount(f["ours"], "ms"), amount(f["rg"], "ms"), amount(ratio, "×"), verdict(ratio <= limit)})
	}
	return t.String()
}

func (w *world) raceGrep(pattern string) (figures, error) {
	program := os.Getenv("BENCH_rg")
	if program == "" {
		return nil, errors.New("ripgrep (rg) is not installed")
	}
	argv := []string{program, "--no-config", "--hidden", "--no-require-git", "--line-number", pattern, "."}
	if _, err := w.execute("", argv...); err != nil { // fills the page cache for both
		return nil, err
	}
	rg, err := w.execute("", argv...)
	if err != nil {
		return nil, err
	}
	var files []string
	for line := range strings.Lines(rg.stdout) {
		file, _, _ := strings.Cut(line, ":")
		files = append(files, filepath.Clean(file))
	}
	search := step{call: llmtest.Call{Name: "grep", Arguments: encode(object{"pattern": pattern})}, want: slices.Compact(files)}
	c := &conversation{steps: []step{search}}
	if _, err := w.converse(c); err != nil {
		return nil, err
	}
	return figures{"ours": c.gaps[0], "rg": milliseconds(rg.wall)}, nil
}
