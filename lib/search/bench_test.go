package search

import (
	"bytes"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"agentutils/lib/clitest"
)

// BenchmarkGrepGoSource finds every match in Go's source tree, in turns with ripgrep.
// It reports our wall and CPU time as multiples of ripgrep's.
func BenchmarkGrepGoSource(b *testing.B) {
	clitest.Need(b, "rg")
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		b.Fatal(err)
	}
	root := strings.TrimSpace(string(goroot)) + "/src"
	for _, c := range []struct{ name, expression string }{
		{"literal", "ErrUnexpectedEOF"},
		{"common-letters", "listener"},
		{"ignore-case", "(?i)deadline exceeded"},
		{"alternation", "TODO|FIXME|XXX|HACK"},
		{"ignore-case-alternation", "(?i)timeout|deadline|cancel"},
		{"regex", `func \(\w+ \*\w+\) Close\(`},
		{"regex-suffix", `\w+Error\(`},
		{"regex-no-literal", `[A-Z]{3}[a-z]{3}[0-9]{2}`},
	} {
		b.Run(c.name, func(b *testing.B) {
			var wall, cpu, peerWall, peerCPU time.Duration
			for b.Loop() {
				start, used := time.Now(), cpuTime()
				matches := countMatches(b, root, c.expression)
				wall, cpu = wall+time.Since(start), cpu+cpuTime()-used

				b.StopTimer()
				peer := exec.Command("rg", "--no-config", "--hidden", "--no-require-git", "--line-number", c.expression, root)
				start = time.Now()
				output, err := peer.Output()
				if want := bytes.Count(output, []byte("\n")); err != nil || matches != want {
					b.Fatalf("found %d lines; ripgrep %d, %v", matches, want, err)
				}
				peerWall, peerCPU = peerWall+time.Since(start), peerCPU+peer.ProcessState.UserTime()+peer.ProcessState.SystemTime()
				b.StartTimer()
			}
			b.ReportMetric(float64(wall)/float64(peerWall), "wall/rg")
			b.ReportMetric(float64(cpu)/float64(peerCPU), "cpu/rg")
		})
	}
}

func countMatches(b *testing.B, root, expression string) (matches int) {
	listing, err := Walk{Regular: true}.List(b.Context(), root)
	if err != nil {
		b.Fatal(err)
	}
	found, err := query(b, expression, 0).Grep(b.Context(), root, listing.Files)
	if err != nil {
		b.Fatal(err)
	}
	for _, file := range found {
		matches += len(file.Lines)
	}
	return matches
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
