package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"agentutils/lib/event"
	"agentutils/lib/plaintext"
	"agentutils/lib/safefile"
	"agentutils/lib/search"
)

const (
	maxMatches      = 200
	maxContextLines = 20
	maxGrepOffset   = 100_000
	maxWalkedFiles  = 1_000_000
	searchTimeLimit = time.Minute
)

var errSearchTime = errors.New("the search took more than a minute. Name a smaller folder")

type grepArguments struct {
	Pattern   string `json:"pattern"`
	Path      string `json:"path"`
	Glob      string `json:"glob"`
	Context   int    `json:"context"`
	FilesOnly bool   `json:"files_only"`
	Ignored   bool   `json:"ignored"`
	Offset    int    `json:"offset"`

	// Not offered, but models send them by habit, and passing over them would give a wrong result.
	Include    string `json:"include"`
	IgnoreCase bool   `json:"-i"`
}

func (w *Workspace) grepTool() Tool {
	return Define("grep", event.GroupRead,
		"Find lines by RE2 regex, in a file or below a folder. Start it with (?i) to ignore case.",
		`{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string"},"glob":{"type":"string","description":"as in *.{c,h}"},`+
			`"context":{"type":"integer"},"files_only":{"type":"boolean"},"ignored":{"type":"boolean","description":"include what git ignores"},`+
			`"offset":{"type":"integer"}},"required":["pattern"]}`,
		w.planGrep)
}

func (w *Workspace) planGrep(args grepArguments) (Plan, error) {
	if args.Glob = cmp.Or(args.Glob, args.Include); args.IgnoreCase {
		args.Pattern = "(?i)" + args.Pattern
	}
	pattern, err := search.Compile(args.Pattern)
	if err != nil {
		return Plan{}, fmt.Errorf("%w. Lines are matched one at a time, with no look-around. For plain text use %s", err, plaintext.Line(regexp.QuoteMeta(args.Pattern), 200))
	}
	if args.Offset = max(1, args.Offset); args.Offset > maxGrepOffset {
		return Plan{}, fmt.Errorf("offset is at most %d. Narrow the search", maxGrepOffset)
	}
	root, err := w.target(args.Path)
	if err != nil {
		return Plan{}, err
	}
	// A model often gives the glob from the workspace, though it also names the path.
	walk, err := globWalk(strings.TrimPrefix(args.Glob, root.name+"/"))
	if err != nil {
		return Plan{}, err
	}
	walk.Ignored, walk.Regular = args.Ignored, true
	query := search.Query{Pattern: pattern, FirstOnly: args.FilesOnly, Limit: args.Offset - 1 + maxMatches}
	if !args.FilesOnly {
		query.Context = min(max(0, args.Context), maxContextLines)
	}
	action := root.action()
	action.Summary = args.Pattern + " in " + root.name
	return Plan{Action: action, Run: func(ctx context.Context) (Output, error) {
		ctx, cancel := context.WithTimeoutCause(ctx, searchTimeLimit, errSearchTime)
		defer cancel()
		folder, files, notes, err := w.filesToSearch(ctx, root, walk)
		if err != nil {
			return Output{}, err
		}
		found, err := query.Grep(ctx, folder.real, files)
		if err != nil {
			return Output{}, err
		}
		name := func(file string) string { return filepath.Join(root.name, file) }
		if folder != root {
			name = func(string) string { return root.name }
		}
		text := args.format(found, name)
		if text == "" {
			text = "No matches in " + count(len(files), "file") + "." + ignoredHint(args.Ignored || folder != root) + "\n"
			if strings.Contains(args.Pattern, `\|`) {
				text += `\| is a plain bar here, unlike in the grep command. For "or", write a|b.` + "\n"
			}
		}
		return Output{Text: text + failures(found, name) + notes}, nil
	}}, nil
}

// filesToSearch returns a folder and the files in it, with notes on what is left out.
func (w *Workspace) filesToSearch(ctx context.Context, root target, walk search.Walk) (folder target, files []string, notes string, err error) {
	info, err := root.stat()
	if err != nil {
		return target{}, nil, "", err
	}
	if info.Mode().IsRegular() {
		return target{real: filepath.Dir(root.real)}, []string{filepath.Base(root.real)}, "", nil
	}
	if !info.IsDir() {
		return target{}, nil, "", fmt.Errorf("%s is %w", root.name, safefile.ErrNotRegular)
	}
	// Hidden files are never opened, so their number says nothing of their content.
	var hidden atomic.Int64
	named, path, real := walk.Keep, strings.TrimSuffix(root.path, "/")+"/", strings.TrimSuffix(root.real, "/")+"/"
	walk.Keep = func(file string) bool {
		if !named(file) {
			return false
		}
		if w.hides(target{path: path + file, real: real + file}) {
			hidden.Add(1)
			return false
		}
		return true
	}
	listing, err := walk.List(ctx, root.real)
	if notes = listingNotes(listing); hidden.Load() > 0 {
		notes += fmt.Sprintf("[Left out: %s that may hold secrets or that a rule denies.]\n", count(int(hidden.Load()), "file"))
	}
	return root, listing.Files, notes, err
}
