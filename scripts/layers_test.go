// Package scripts holds the checks that span the whole repository.
package scripts

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func goList(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.Command("go", append([]string{"list"}, args...)...)
	cmd.Dir, cmd.Stderr = "..", os.Stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

func readPage(t *testing.T, path string) string {
	t.Helper()
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

// libraryOf returns the package of lib that an import path belongs to, or "".
func libraryOf(path string) string {
	rest, ok := strings.CutPrefix(path, "agentutils/lib/")
	if !ok {
		return ""
	}
	name, _, _ := strings.Cut(rest, "/")
	return name
}

func TestImportsPointDownTheDocumentedLayers(t *testing.T) {
	layers := map[string]string{} // as text, "test" sorts above the digits
	for _, row := range regexp.MustCompile(`(?m)^\| (\d|test) \| (.*?) \|`).FindAllStringSubmatch(readPage(t, "../docs/architecture.md"), -1) {
		for name := range strings.SplitSeq(row[2], ", ") {
			layers[strings.Trim(name, "`")] = row[1]
		}
	}
	for line := range strings.Lines(goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./lib/...")) {
		paths := strings.Fields(line)
		from := libraryOf(paths[0])
		if layers[from] == "" {
			t.Errorf("%s is in no layer", from)
		}
		for _, path := range paths[1:] {
			if to := libraryOf(path); to != "" && to != from && layers[to] >= layers[from] {
				t.Errorf("%s (layer %s) imports %s (layer %s)", from, layers[from], to, layers[to])
			}
		}
	}
}

func TestOnlyTheChatLinksCharmAndNoCommandLinksTestCode(t *testing.T) {
	for line := range strings.Lines(goList(t, "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./cmd/...")) {
		name, deps, _ := strings.Cut(line, " ")
		if charm := strings.Contains(deps, "charmbracelet"); charm != strings.HasSuffix(name, "agent-chat") {
			t.Errorf("%s links Charm: %v", name, charm)
		}
		if strings.Contains(deps, "lib/llmtest") || strings.Contains(deps, "lib/clitest") {
			t.Errorf("%s links test code", name)
		}
	}
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob("../docs/*.md")
	for _, page := range append(pages, "../README.md") {
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+\.(?:md|png|svg))[#)]`).FindAllStringSubmatch(readPage(t, page), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}
