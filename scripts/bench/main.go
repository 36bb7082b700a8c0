// Bench measures the built commands, beside other coding agents, and prints the tables of
// docs/performance.md. It runs from the root of the repository, on Linux.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

var (
	peersFlag    = flag.String("peers", "all", "`names` of the peers, with commas, or none")
	rowsFlag     = flag.String("rows", "all", "`names` of the parts and scenarios to run, with commas")
	repeatsFlag  = flag.Int("n", 9, "the most runs behind one figure")
	budgetFlag   = flag.Duration("budget", 4*time.Second, "repeat no further once a figure has taken this long")
	seedFlag     = flag.Uint64("seed", 1, "seed of the generated inputs")
	binFlag      = flag.String("bin", "bin", "`folder` of the built commands; peers are installed below it")
	installsFlag = flag.String("installs", os.Getenv("BENCH_INSTALLS"), "`folder` that already holds peers ($BENCH_INSTALLS)")
	writeFlag    = flag.String("write", "", "replace the measured tables in this Markdown `file`, and the chart beside it")
	keepFlag     = flag.Bool("keep", false, "keep the scratch folder")
)

// A part is one generated section of the page.
type part struct {
	name string
	rows []string // the names that choose it
	run  func(*lab) string
}

func parts() []part {
	var scenarioNames, suiteNames []string
	for _, s := range scenarios {
		scenarioNames = append(scenarioNames, s.name)
	}
	for _, s := range suites {
		suiteNames = append(suiteNames, s.name)
	}
	return []part{
		{"peers", scenarioNames, comparePeers},
		{"grep", nil, compareGrep},
		{"each", nil, measureBatches},
		{"verbs", nil, measureVerbs},
		{"targets", suiteNames, runSuites},
	}
}

func main() {
	log.SetFlags(log.Ltime)
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run() error {
	if err := checkFlags(); err != nil {
		return err
	}
	if !isolated() {
		if err := errors.Join(installPeers(), fetchModules()); err != nil {
			return err
		}
		return isolate()
	}
	l, err := newLab()
	if err != nil {
		return err
	}
	defer l.close()
	for _, p := range parts() {
		if !chosen(*rowsFlag, append(p.rows, p.name)...) {
			continue
		}
		conditions := describeConditions()
		section := p.run(l) + "\n" + conditions + "\n"
		sweep()
		fmt.Printf("## %s\n\n%s\n", p.name, section)
		if *writeFlag == "" {
			continue
		}
		if err := writeSection(*writeFlag, p.name, section); err != nil {
			return err
		}
	}
	return errors.Join(l.failures...)
}

func checkFlags() error {
	if flag.NArg() > 0 || *repeatsFlag < 1 {
		return errors.New("it takes only flags, and -n must be at least 1; see -help")
	}
	rows, names := []string{"all"}, []string{"all", "none"}
	for _, p := range parts() {
		rows = append(append(rows, p.name), p.rows...)
	}
	for _, p := range peers {
		names = append(names, p.name)
	}
	_, err := os.Stat(filepath.Join(*binFlag, "agent-run"))
	if err != nil {
		err = fmt.Errorf("%w; run make build first", err)
	}
	return errors.Join(err, checkNames(*rowsFlag, rows), checkNames(*peersFlag, names))
}

func checkNames(list string, known []string) error {
	for name := range strings.SplitSeq(list, ",") {
		if !slices.Contains(known, name) {
			return fmt.Errorf("%q is not one of %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}

// chosen reports whether a flag's list has "all" or one of names.
func chosen(list string, names ...string) bool {
	return slices.ContainsFunc(strings.Split(list, ","), func(name string) bool { return name == "all" || slices.Contains(names, name) })
}

// must ends the program when the harness itself, and not what it measures, fails.
func must(err error) {
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func absolute(path string) string {
	path, err := filepath.Abs(path)
	must(err)
	return path
}
