// Command notices prints our licence and those of everything in the five commands.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

func main() {
	text, err := notices(".")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(text)
}

// component is something that the commands hold, and the folder with its licence.
type component struct{ name, dir string }

func notices(root string) (string, error) {
	components, err := list(root)
	if err != nil {
		return "", err
	}
	var texts []string
	users := map[string][]string{}
	for _, c := range components {
		text, err := licence(c.dir)
		if err != nil {
			return "", fmt.Errorf("%s: %w", c.name, err)
		}
		if users[text] == nil {
			texts = append(texts, text)
		}
		users[text] = append(users[text], c.name)
	}
	own, err := licence(root)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	out.WriteString(own + "\nThird-party notices\n\nThe commands include SQLite, which is in the public domain, and the following.\n")
	for _, text := range texts {
		fmt.Fprintf(&out, "\n%s\n%s\n\n%s", strings.Repeat("=", 78), strings.Join(users[text], "\n"), text)
	}
	return out.String(), nil
}

func list(root string) ([]component, error) {
	goroot, err := goTool(root, "linux", "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	// The table of models is generated from catwalk's data.
	catwalk, err := goTool(filepath.Join(root, "scripts"), "linux", "list", "-f", "{{.Module.Dir}}", "charm.land/catwalk/pkg/catwalk")
	if err != nil {
		return nil, err
	}
	var lines []string
	for _, system := range []string{"linux", "darwin"} {
		out, err := goTool(root, system, "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}", "./cmd/...")
		if err != nil {
			return nil, err
		}
		lines = append(lines, strings.Split(out, "\n")...)
	}
	slices.Sort(lines)
	components := []component{{"The Go runtime and standard library", goroot}, {"charm.land/catwalk (facts about models)", catwalk}}
	for _, line := range slices.Compact(lines) {
		name, dir, _ := strings.Cut(line, " ")
		components = append(components, component{name, dir})
	}
	return components, nil
}

func goTool(dir, system string, args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Stderr, cmd.Env = dir, os.Stderr, append(os.Environ(), "GOOS="+system, "CGO_ENABLED=1")
	out, err := cmd.Output()
	return strings.TrimSpace(string(out)), err
}

var licenceName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice)([-_]\w+)?(\.(md|txt))?$`)

// licence joins the licence and notice files in dir.
func licence(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	var parts []string
	for _, entry := range entries {
		if entry.IsDir() || !licenceName.MatchString(entry.Name()) {
			continue
		}
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return "", err
		}
		parts = append(parts, strings.TrimRight(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n ")+"\n")
	}
	if parts == nil {
		return "", fmt.Errorf("no licence file in %s", dir)
	}
	return strings.Join(parts, "\n"), nil
}
