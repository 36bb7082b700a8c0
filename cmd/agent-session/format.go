package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"agentutils/lib/config"
	"agentutils/lib/plaintext"
)

// homely writes the home folder in a path as ~.
func homely(path string) string {
	if home := filepath.Clean(os.Getenv("HOME")); len(home) > 1 && config.Within(home, path) {
		return "~" + strings.TrimPrefix(path, home)
	}
	return path
}

// dollars writes a cost that may be unknown.
func dollars(cost *float64) string {
	if cost == nil {
		return "?"
	}
	return plaintext.Dollars(*cost)
}

func counted(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
