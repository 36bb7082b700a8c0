package shell

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// TempVariable names the Runner's private folder to every command.
const TempVariable = "AGENT_TEMP"

// tempPattern matches the name of any session's private folder.
const tempPattern = "agent-?????????-????????"

// tempPrefix starts the path of every private folder of this process.
func tempPrefix() string {
	dir, _ := filepath.Abs(os.TempDir())
	return filepath.Join(dir, fmt.Sprintf("agent-%x-", uint64(processMark()>>processShift)))
}

func newTempPath() string { return tempPrefix() + strings.ToLower(rand.Text()[:8]) }

// TempDir names the private folder that holds spill files and is a confined
// command's TMPDIR. It exists from the first command until Close or our death.
func (r *Runner) TempDir() string { return r.temp }

func (r *Runner) makeTemp() error {
	if err := os.Mkdir(r.temp, 0o700); err != nil {
		return fmt.Errorf("cannot make a temp folder; check TMPDIR: %w", err)
	}
	if r.tempMade == nil {
		return nil
	}
	err := r.tempMade(r.temp)
	if err != nil {
		_ = removeTree(r.temp)
	}
	return err
}

// newSpill creates a file for long output, and removes the oldest if there are too many.
func (r *Runner) newSpill() (*os.File, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, os.ErrClosed
	}
	// CreateTemp follows no link that a confined command may have left there.
	file, err := os.CreateTemp(r.temp, "output-*.txt")
	if err != nil {
		return nil, err
	}
	if r.spills = append(r.spills, file.Name()); len(r.spills) > maxSpills {
		_ = os.Remove(r.spills[0])
		r.spills = slices.Delete(r.spills, 0, 1)
	}
	return file, nil
}

// removeTree also removes read-only folders, such as those of Go's module cache.
func removeTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
