package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// descendants returns the ids of all processes below this one.
func descendants() []int {
	family := []int{os.Getpid()}
	for i := 0; i < len(family); i++ {
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", family[i]))
		for _, list := range lists {
			for word := range strings.FieldsSeq(readFile(list)) {
				pid, _ := strconv.Atoi(word)
				family = append(family, pid)
			}
		}
	}
	return family[1:]
}

// sweep ends and reaps what a finished run has left, so that it neither slows the next one nor escapes the count of CPU time.
func sweep() {
	for {
		for _, pid := range descendants() {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if err == syscall.ECHILD {
			return
		}
		if pid == 0 {
			time.Sleep(time.Millisecond)
		}
	}
}

// childrenCPU is the user and system time of every process reaped so far.
func childrenCPU() time.Duration {
	var usage syscall.Rusage
	must(syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// megabytes reads a field such as "VmRSS: 12 kB".
func megabytes(text, field string) float64 {
	_, rest, _ := strings.Cut(text, "\n"+field+":")
	var kilobytes float64
	_, _ = fmt.Sscan(rest, &kilobytes) // a process that has just ended has none
	return kilobytes / 1024
}

// sharedMemory sums the proportional set sizes of all descendants, which counts a shared page once.
func sharedMemory() (total float64) {
	for _, pid := range descendants() {
		total += megabytes(readFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid)), "Pss")
	}
	return total
}

// residentMemory is the larger of the descendants' summed resident size and any one's own peak.
// The peak that wait4 reports is of no use, because a child inherits its parent's.
func residentMemory() float64 {
	var sum, peak float64
	for _, pid := range descendants() {
		if borrowsMemory(pid) {
			continue
		}
		status := readFile(fmt.Sprintf("/proc/%d/status", pid))
		sum, peak = sum+megabytes(status, "VmRSS"), max(peak, megabytes(status, "VmHWM"))
	}
	return max(sum, peak)
}

// borrowsMemory reports whether a process is between fork and exec, where it shows its parent's memory.
func borrowsMemory(pid int) bool {
	const flagsField, forkedWithoutExec = 6, 0x40
	stat := readFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) <= flagsField {
		return true
	}
	flags, _ := strconv.Atoi(fields[flagsField])
	return flags&forkedWithoutExec != 0
}

// peakMemory returns the most resident memory seen while work runs.
func peakMemory(every time.Duration, work func()) (peak float64) {
	done := make(chan struct{})
	var sampler sync.WaitGroup
	sampler.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(every):
				peak = max(peak, residentMemory())
			}
		}
	})
	work()
	close(done)
	sampler.Wait()
	return peak
}

// readFile returns "" for a file that is gone.
func readFile(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}
