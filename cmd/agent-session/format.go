package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"agentutils/lib/config"
)

const day = 24 * time.Hour

// ago says how long before now a time in Unix milliseconds was.
func ago(unixMS int64) string {
	then := time.UnixMilli(unixMS)
	switch age := time.Since(then); {
	case age < time.Minute:
		return "just now"
	case age < time.Hour:
		return fmt.Sprintf("%d min ago", age/time.Minute)
	case age < 2*day:
		return fmt.Sprintf("%d h ago", age/time.Hour)
	case age < 30*day:
		return fmt.Sprintf("%d days ago", age/day)
	}
	return then.Format(time.DateOnly)
}

// homely writes the home folder in a path as ~.
func homely(path string) string {
	if home := filepath.Clean(os.Getenv("HOME")); len(home) > 1 && config.Within(home, path) {
		return "~" + strings.TrimPrefix(path, home)
	}
	return path
}

// dollars keeps small amounts from showing as nothing. An unknown cost is "?".
func dollars(cost *float64) string {
	switch {
	case cost == nil:
		return "?"
	case *cost > 0 && *cost < 0.1:
		return fmt.Sprintf("$%.4f", *cost)
	}
	return fmt.Sprintf("$%.2f", *cost)
}

func tokens(count int) string {
	switch {
	case count >= 999_950_000:
		return fmt.Sprintf("%.1fG", float64(count)/1e9)
	case count >= 999_950:
		return fmt.Sprintf("%.1fM", float64(count)/1e6)
	case count >= 10_000:
		return fmt.Sprintf("%.1fk", float64(count)/1e3)
	}
	return fmt.Sprint(count)
}

func counted(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
