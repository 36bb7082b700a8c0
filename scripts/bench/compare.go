package main

import (
	"cmp"
	"fmt"
	"log"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const chartFile = "performance.svg"

// A row compares one figure of one scenario. Lower is better.
type row struct {
	title, unit      string
	scenario, figure string
	divisor          float64 // the target is the best peer's figure over this, or if it is 0,
	limit            float64 // at most this
}

var rows = []row{
	{"One answer, wall time", "ms", "answer", "wall", 10, 0},
	{"One answer, peak memory", "MB", "memory", "peak", 3, 0},
	{"One tool step", "ms", "steps", "step", 4, 0},
	{"Step 300 of a long run", "ms", "long", "step", 5, 0},
	{"CPU for 20,000 deltas", "ms", "deltas", "cpu", 5, 0},
	{"16 runs at once, wall time", "ms", "parallel", "wall", 4, 0},
	{"16 runs at once, memory", "MB", "parallel", "memory", 3, 0},
	{"First request", "KB", "answer", "request", 0, 8},
	{"Prefix breaks in 300 steps", "", "long", "breaks", 0, 0},
}

// entrant is one agent's results by scenario. A scenario that it failed has none.
type entrant struct {
	title, version string
	results        map[string]figures
}

func (e entrant) value(r row) (float64, bool) {
	value, ok := e.results[r.scenario][r.figure]
	return value, ok
}

// comparison holds our results first, then the peers'.
type comparison struct {
	rows     []row
	entrants []entrant
	notes    []string
}

func comparePeers(l *lab) string {
	c := comparison{rows: slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !chosen(*rowsFlag, "peers", r.scenario) })}
	var worlds []*world
	for _, a := range append([]agent{ours}, chosenPeers()...) {
		w := l.newWorld(a.name, a)
		worlds, c.entrants = append(worlds, w), append(c.entrants, entrant{a.title, w.reportedVersion(), map[string]figures{}})
		// The first run in a home sets it up. If that fails, so will the runs that count.
		_, _ = w.converse(&conversation{steps: echoes(1)})
		sweep()
	}
	for _, s := range chosenScenarios() {
		for i, w := range worlds {
			measured, err := repeat(func() (figures, error) { defer sweep(); return s.play(w) })
			log.Println(s.name, w.name, cmp.Or[any](err, encode(measured)))
			c.entrants[i].results[s.name] = measured
			if err == nil {
				continue
			}
			// What follows a colon is the agent's own output, which only the log gets.
			cause, _, _ := strings.Cut(err.Error(), ":")
			c.notes = append(c.notes, fmt.Sprintf("- %s has no figure for `%s`: %s.\n", w.title, s.name, cause))
			if w.name == ours.name {
				l.fail(s.name, err)
			}
		}
	}
	if *writeFlag == "" {
		return c.markdown()
	}
	writeFile(filepath.Join(filepath.Dir(*writeFlag), chartFile), c.chart())
	return fmt.Sprintf("![Bar charts of the table below](%s)\n\n%s", chartFile, c.markdown())
}

// reportedVersion asks the program, since an existing install need not be the pinned one.
func (w *world) reportedVersion() string {
	e, _ := w.execute("", slices.Concat([]string{"/bin/sh", "-c", `"$@" --version 2>&1`, "sh"}, w.launcher())...)
	return regexp.MustCompile(`\d+\.\d+\.\d+`).FindString(e.stdout)
}

// bestPeer returns the lowest figure of any peer that did the work.
func (c comparison) bestPeer(r row) (best float64, found bool) {
	for _, peer := range c.entrants[1:] {
		if value, ok := peer.value(r); ok && (!found || value < best) {
			best, found = value, true
		}
	}
	return best, found
}

// judge returns our figure as a share of the best peer's, the target, and whether it is met.
func (c comparison) judge(r row) (ratio, target, met string) {
	value, measured := c.entrants[0].value(r)
	best, compared := c.bestPeer(r)
	ratio = missing
	if measured && compared && value > 0 && best > 0 {
		if ratio = "1/" + number(best/value); value > best {
			ratio = number(value/best) + "×"
		}
	}
	switch {
	case r.divisor == 0:
		return ratio, amount(r.limit, r.unit), verdict(measured && value <= r.limit)
	case !compared:
		return ratio, "1/" + number(r.divisor), missing
	}
	return ratio, "1/" + number(r.divisor), verdict(measured && value <= best/r.divisor)
}

func (c comparison) markdown() string {
	header := []string{"Work"}
	for _, e := range c.entrants {
		header = append(header, e.title+" "+e.version)
	}
	t := table{append(header, "Ours to best peer", "Target", "Met")}
	for _, r := range c.rows {
		cells := []string{r.title}
		for _, e := range c.entrants {
			cell := missing
			if value, ok := e.value(r); ok {
				cell = amount(value, r.unit)
			}
			cells = append(cells, cell)
		}
		ratio, target, met := c.judge(r)
		t = append(t, append(cells, ratio, target, met))
	}
	if len(c.notes) == 0 {
		return t.String()
	}
	return t.String() + "\n" + strings.Join(c.notes, "")
}
