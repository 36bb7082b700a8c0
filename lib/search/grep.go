package search

import (
	"context"
	"sync/atomic"
)

// Query says what to look for in a list of files.
type Query struct {
	Pattern   *Pattern
	Context   int  // lines to show on each side of a match
	FirstOnly bool // one match a file is enough
	// Limit ends the search once more matches than this are found.
	Limit int
}

// Line is a line that matched, or one beside it.
type Line struct {
	Number  int
	Text    string // of a long line, the part around the match
	Matches bool
}

// Found is what one file holds.
type Found struct {
	File   string
	Lines  []Line
	Binary bool  // it is not text, and was searched only as far as it seemed to be
	Err    error // it could not be read to its end
}

// Grep searches files, named relative to root. It returns in order those that
// match or fail, and the matches up to the limit do not depend on timing.
func (q Query) Grep(ctx context.Context, root string, files []string) ([]Found, error) {
	root = withSlash(root)
	results := make([]*Found, len(files))
	var scanners [maxWorkers]*scanner
	var matches atomic.Int64
	inOrder(ctx, len(files), func(worker, i int) bool {
		if scanners[worker] == nil {
			scanners[worker] = newScanner(q)
		}
		s := scanners[worker]
		err := s.scanFile(ctx, root+files[i])
		if s.matches > 0 || err != nil || s.binary && len(files) == 1 {
			results[i] = &Found{File: files[i], Lines: s.lines, Binary: s.binary, Err: err}
		}
		return matches.Add(int64(s.matches)) <= int64(q.Limit)
	})
	var found []Found
	for _, result := range results {
		if result != nil {
			found = append(found, *result)
		}
	}
	return found, context.Cause(ctx)
}
