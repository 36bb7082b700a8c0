package tool

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agentutils/lib/event"
	"agentutils/lib/search"
)

type globArguments struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path"` // not offered, but many models send it
	Ignored bool   `json:"ignored"`
	Offset  int    `json:"offset"`
}

func (w *Workspace) globTool() Tool {
	return Define("glob", event.GroupRead,
		"List files by name, as in src/**/*.ts. A pattern with no slash matches at any depth.",
		`{"type":"object","properties":{"pattern":{"type":"string"},"ignored":{"type":"boolean"},"offset":{"type":"integer"}},"required":["pattern"]}`,
		w.planGlob)
}

func (w *Workspace) planGlob(args globArguments) (Plan, error) {
	// The fixed start of the pattern is the folder that is judged, and the walk never leaves it.
	base, rest := doublestar.SplitPattern(args.Pattern)
	if rest == "" {
		rest = "**"
	}
	if strings.Contains(args.Pattern, "/") {
		rest = "./" + rest
	}
	if args.Path != "" && !filepath.IsAbs(base) && !strings.HasPrefix(base, "~") {
		base = args.Path + "/" + base
	}
	root, err := w.target(base)
	if err != nil {
		return Plan{}, err
	}
	walk, err := globWalk(rest)
	if err != nil {
		return Plan{}, err
	}
	walk.Ignored = args.Ignored
	action := root.action()
	action.Summary = args.Pattern
	return Plan{Action: action, Run: func(ctx context.Context) (Output, error) {
		ctx, cancel := context.WithTimeoutCause(ctx, searchTimeLimit, errSearchTime)
		defer cancel()
		if _, err := root.stat(); err != nil {
			return Output{}, err
		}
		listing, err := walk.List(ctx, root.real)
		if err != nil {
			return Output{}, err
		}
		if len(listing.Files) == 0 {
			text := "No files match." + ignoredHint(args.Ignored) + "\n"
			if strings.Contains(args.Pattern, "/[") {
				text += `Brackets are a set of characters. For a name such as [id], write \[id\].` + "\n"
			}
			return Output{Text: text + listingNotes(listing)}, nil
		}
		for i, file := range listing.Files {
			listing.Files[i] = filepath.Join(root.name, file)
		}
		return Output{Text: listPage(listing.Files, args.Offset, 0, "files") + listingNotes(listing)}, nil
	}}, nil
}

// globWalk returns a walk of the files that match a relative pattern, or of all for "". A leading ! inverts it.
func globWalk(pattern string) (search.Walk, error) {
	const maxBraces = 8 // matching takes twice as long with each
	walk := search.Walk{Limit: maxWalkedFiles}
	pattern, inverted := strings.CutPrefix(pattern, "!")
	anchored := strings.Contains(pattern, "/")
	pattern = strings.TrimPrefix(pattern, "./")
	switch {
	case !doublestar.ValidatePattern(pattern) || strings.Count(pattern, "{") > maxBraces:
		return walk, fmt.Errorf("%q is not a valid glob. Use *, **, ?, [a-z] and {a,b}, and a backslash to escape them", pattern)
	case filepath.IsAbs(pattern) || slices.Contains(strings.Split(pattern, "/"), ".."):
		return walk, errors.New("a glob cannot leave the folder that it starts in. Name that folder first")
	case anchored && !inverted && !strings.Contains(pattern, "**"):
		walk.MaxDepth = strings.Count(pattern, "/") + 1
	}
	walk.Keep = func(file string) bool {
		if !anchored {
			file = file[strings.LastIndexByte(file, os.PathSeparator)+1:]
		}
		return pattern == "" || doublestar.MatchUnvalidated(pattern, file) != inverted
	}
	return walk, nil
}

func ignoredHint(included bool) string {
	if included {
		return ""
	}
	return " Set ignored to include what git ignores."
}

func listingNotes(listing search.Listing) (notes string) {
	if listing.Cut {
		notes += fmt.Sprintf("[Stopped after %d files. Name a smaller folder.]\n", maxWalkedFiles)
	}
	if listing.Unreadable > 0 {
		notes += fmt.Sprintf("[%s could not be read.]\n", count(listing.Unreadable, "folder"))
	}
	return notes
}
