package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

const missing = "–"

// table is a Markdown table. Its first row is the header.
type table [][]string

func (t table) String() string {
	var text strings.Builder
	for i, cells := range t {
		for _, cell := range cells {
			text.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
		}
		text.WriteString("|\n")
		if i == 0 {
			text.WriteString("| --- |" + strings.Repeat(" ---: |", len(cells)-1) + "\n")
		}
	}
	return text.String()
}

// number keeps three digits, or all those before the point.
func number(value float64) string {
	if value >= 100 {
		return message.NewPrinter(language.English).Sprintf("%.0f", value)
	}
	return fmt.Sprintf("%.3g", value)
}

// amount joins a number and its unit with a space that does not break.
func amount(value float64, unit string) string {
	if unit == "" || unit == "×" {
		return number(value) + unit
	}
	return number(value) + "\u00a0" + unit
}

func verdict(met bool) string {
	if met {
		return "yes"
	}
	return "**no**"
}

// describeConditions says when and on what a section is about to be measured.
func describeConditions() string {
	processor := runtime.GOARCH
	if _, rest, found := strings.Cut(readFile("/proc/cpuinfo"), "model name\t: "); found {
		processor, _, _ = strings.Cut(rest, "\n")
	}
	kernel, _, _ := strings.Cut(strings.TrimSpace(readFile("/proc/sys/kernel/osrelease")), "-")
	load, _, _ := strings.Cut(readFile("/proc/loadavg"), " ")
	return fmt.Sprintf("Measured on %s: %d cores of %s, %.0f GB, Linux %s, %s; load %s at the start, `-n %d -seed %d`.",
		time.Now().Format(time.DateOnly), runtime.NumCPU(), processor, megabytes("\n"+readFile("/proc/meminfo"), "MemTotal")/1024,
		kernel, runtime.Version(), load, *repeatsFlag, *seedFlag)
}

// writeSection replaces what lies between a section's two markers, and keeps the rest of the page.
func writeSection(path, name, section string) error {
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	begin, end := "<!-- bench "+name+" -->\n", "<!-- end "+name+" -->\n"
	before, rest, _ := strings.Cut(string(page), begin)
	_, after, found := strings.Cut(rest, end)
	if !found {
		return fmt.Errorf("%s lacks the lines %q and %q", path, begin, end)
	}
	return os.WriteFile(path, []byte(before+begin+section+end+after), 0o644)
}
