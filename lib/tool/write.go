package tool

import (
	"errors"
	"fmt"
	"strings"

	"agentutils/lib/event"
	"agentutils/lib/safefile"
)

type writeArguments struct {
	Path    string `json:"path"`
	Content string `json:"content"`

	// Not offered, but models send them. Passing over them would replace what was to be kept.
	Append bool `json:"append"`
	Mode   any  `json:"mode"`
}

func (w *Workspace) writeTool() Tool {
	return Define("write", event.GroupEdit,
		"Create a file and its folders, or replace one that you have read in full. Prefer edit for changes.",
		`{"type":"object","properties":{"path":{"type":"string"},"content":{"type":"string"}},"required":["path","content"]}`,
		func(args writeArguments) (Plan, error) {
			if args.Path == "" || strings.HasSuffix(args.Path, "/") {
				return Plan{}, errors.New("path must name a file")
			}
			if args.Append || args.Mode == "a" || args.Mode == "append" {
				return Plan{}, errors.New("write cannot append. Use edit on the end of the file")
			}
			return w.planChange(args.Path, func(file target, before safefile.Content, text string, seen bool) (revision, error) {
				if !seen && text != args.Content {
					return revision{}, w.unseen(file, before)
				}
				if text != "" && w.readUnsent(file) {
					return revision{}, fmt.Errorf("you wrote this before you had seen %s. Look at what read returned, then write again", file.name)
				}
				verb, content := "Created", args.Content
				if before.Exists {
					verb, content = "Replaced", inStyleOf(text, content)
				}
				lines := strings.Count(content, "\n")
				if !strings.HasSuffix(content, "\n") && content != "" {
					lines++
				}
				whole := swap{span{0, len(text)}, span{0, len(content)}}
				return revision{text: content, swaps: []swap{whole}, known: true, report: fmt.Sprintf("%s %s (%s).", verb, file.name, count(lines, "line"))}, nil
			})
		})
}

func (w *Workspace) unseen(file target, content safefile.Content) error {
	switch {
	case w.partlySeen(file, content.Digest()):
		return fmt.Errorf("you have read only part of %s. Read the rest before you replace it, or use edit", file.name)
	case w.everSaw(file):
		return fmt.Errorf("%s has changed since you read it. Read it again before you replace it", file.name)
	}
	return fmt.Errorf("%s exists and you have not read it. Read it before you replace it", file.name)
}

// inStyleOf gives content the line endings of the text that it replaces, which the model cannot see.
func inStyleOf(text, content string) string {
	if !strings.Contains(text, "\r\n") || strings.Contains(content, "\r\n") {
		return content
	}
	return rewrite(text, span{0, len(text)}, unixLines(text), content)
}
