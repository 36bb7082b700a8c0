// Package search lists a folder's files as git would, and finds lines in them.
package search

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// Files returns the files below root that git would not ignore: relative, sorted,
// and at most limit of them (0 for all), in which case the deepest are left out.
func Files(ctx context.Context, root string, limit int) ([]string, error) {
	listing, err := Walk{Limit: limit}.List(ctx, root)
	return listing.Files, err
}

// Walk says which files to list. It never follows a link below the root or enters .git.
type Walk struct {
	Ignored  bool                   // list what git ignores too
	MaxDepth int                    // 1 for the root's own files; 0 for any depth
	Limit    int                    // 0 for none
	Regular  bool                   // leave out links
	Keep     func(path string) bool // a filter on relative paths, called from several goroutines
}

// Listing is what a Walk found.
type Listing struct {
	Files      []string // relative and sorted
	Cut        bool     // there are more than the limit
	Unreadable int      // folders that could not be listed
}

// folder is one step of a walk.
type folder struct {
	path    string // absolute, with a final slash
	ignores *ignores

	files      []string
	subfolders []folder
	err        error
}

// List walks one level at a time, so a limit always cuts at the same place.
func (w Walk) List(ctx context.Context, root string) (Listing, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return Listing{}, err
	}
	level := []folder{{path: withSlash(root)}}
	if !w.Ignored {
		level[0].ignores = inheritedIgnores(root)
	}
	rootLength := len(level[0].path)
	var listing Listing
	for depth := 1; len(level) > 0 && !listing.Cut && (w.MaxDepth == 0 || depth <= w.MaxDepth); depth++ {
		var found atomic.Int64
		inOrder(ctx, len(level), func(_, i int) bool {
			w.read(&level[i], rootLength)
			total := len(listing.Files) + int(found.Add(int64(len(level[i].files))))
			return w.Limit == 0 || total <= w.Limit
		})
		if ctx.Err() != nil {
			return Listing{}, context.Cause(ctx)
		}
		if depth == 1 && level[0].err != nil {
			return Listing{}, level[0].err
		}
		level = listing.take(level)
		if w.Limit > 0 && len(listing.Files) > w.Limit {
			listing.Files, listing.Cut = listing.Files[:w.Limit], true
		}
	}
	slices.Sort(listing.Files)
	return listing, nil
}

// take adds what one level holds and returns the next.
func (l *Listing) take(level []folder) (next []folder) {
	for _, f := range level {
		l.Files = append(l.Files, f.files...)
		next = append(next, f.subfolders...)
		if f.err != nil {
			l.Unreadable++
		}
	}
	return next
}

func (w Walk) read(f *folder, rootLength int) {
	var entries []fs.DirEntry
	entries, f.err = os.ReadDir(f.path)
	if !w.Ignored {
		for _, entry := range entries { // in order, so .git comes first
			switch entry.Name() {
			case ".git":
				f.ignores = repositoryIgnores(f.path)
			case ".gitignore":
				f.ignores = f.ignores.withGitignore(f.path)
			}
		}
	}
	for _, entry := range entries {
		path := f.path + entry.Name()
		switch {
		case entry.Name() == ".git" || f.ignores.match(path, entry.IsDir()):
		case entry.IsDir():
			f.subfolders = append(f.subfolders, folder{path: path + "/", ignores: f.ignores})
		case entry.Type().IsRegular() || entry.Type() == fs.ModeSymlink && !w.Regular:
			if w.Keep == nil || w.Keep(path[rootLength:]) {
				f.files = append(f.files, path[rootLength:])
			}
		}
	}
}

// maxWorkers is where more goroutines begin to queue in the kernel.
const maxWorkers = 12

// inOrder hands the numbers below count to workers until one returns false.
// Whatever was handed out is finished, so the work that is done has no gaps.
func inOrder(ctx context.Context, count int, work func(worker, i int) bool) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for worker := range min(count, runtime.GOMAXPROCS(0), maxWorkers) {
		workers.Go(func() {
			for ctx.Err() == nil {
				i := int(next.Add(1)) - 1
				if i >= count {
					return
				}
				if !work(worker, i) {
					next.Store(int64(count))
				}
			}
		})
	}
	workers.Wait()
}
