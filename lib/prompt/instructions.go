package prompt

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"agentutils/lib/config"
)

const maxImports = 50 // per instruction file

// instructions reads the folder's AGENTS.md, or else its CLAUDE.md, and then
// the Markdown files that it imports with "@path".
func (s source) instructions(paths config.Paths) ([]document, error) {
	first, err := s.read("AGENTS.md")
	if absent(err) {
		first, err = s.read("CLAUDE.md")
	}
	if err != nil || strings.TrimSpace(first.text) == "" {
		return nil, err
	}
	documents, tried := []document{first}, []string{first.path}
	var problems []error
	for i := 0; i < len(documents); i++ {
		for _, path := range imports(documents[i], paths) {
			if slices.Contains(tried, path) || len(tried) > maxImports {
				continue
			}
			tried = append(tried, path)
			name, _ := filepath.Rel(s.dir, path) // both are absolute
			if imported, err := s.read(name); err == nil {
				documents = append(documents, imported)
			} else if !absent(err) {
				problems = append(problems, err)
			}
		}
	}
	return documents, errors.Join(problems...)
}

func imports(d document, paths config.Paths) (files []string) {
	for line := range proseLines(d.text) {
		for word := range strings.FieldsSeq(line) {
			if name, ok := strings.CutPrefix(strings.TrimRight(word, closers+".:"), "@"); ok && isProse(name) {
				files = append(files, absolute(filepath.Dir(d.path), paths.Expand(name)))
			}
		}
	}
	return files
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func (d document) element() string {
	return element("instructions", fmt.Sprintf("file=%q", d.path), strings.TrimSpace(d.text))
}

// Deeper returns the instruction files between the workspace and path that
// the model has not been sent, and their digests for event.Message.Seen.
func (l *Library) Deeper(path string, sent func(file string) bool) (text string, seen map[string]string) {
	workspace := l.project.Workspace
	path = absolute(workspace, path)
	if !slices.Contains(l.project.Dirs, workspace) || !config.Within(workspace, path) {
		return "", nil
	}
	var parts []string
	from := l.projectSource(workspace)
	for name := range strings.SplitSeq(strings.TrimPrefix(filepath.Dir(path), workspace), "/") {
		if name == "" || path == workspace {
			continue
		}
		dir, _, err := from.resolve(name)
		if err != nil || name == "node_modules" { // a dependency does not instruct its users
			break
		}
		from.dir = dir
		documents, _ := from.instructions(l.project.Paths)
		for _, d := range documents {
			if d.path == path || seen[d.path] != "" || sent(d.path) {
				continue
			}
			if seen == nil {
				seen = map[string]string{}
			}
			seen[d.path] = d.digest
			parts = append(parts, d.element())
		}
	}
	return strings.Join(parts, "\n\n"), seen
}
