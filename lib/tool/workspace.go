package tool

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/safefile"
)

// Redacted stands in for a provider's key in all that the model is shown.
const Redacted = "[redacted key]"

// maxResultBytes bounds the text that one call of a file tool returns.
const maxResultBytes = 48 << 10

// Workspace is the folder that one conversation works in, and what its model has seen there.
type Workspace struct {
	Dir string
	// Hidden, if set, names the files that no tool may quote in passing. It is
	// called for every file that grep walks past, from several goroutines.
	Hidden func(path string) bool
	// BeforeWrite, if set, stores a change before it is made. On an error nothing is written.
	BeforeWrite func(path string, before, after safefile.Content) error

	mu    sync.Mutex
	seen  map[string]string    // the digest of each file that was shown whole
	pages map[string]*coverage // the files that are being read piece by piece
	// unsent has the files that were first read since the last request. It is nil until Sent is called.
	unsent map[string]bool
}

// Tools returns the tools that work on files.
func (w *Workspace) Tools() []Tool {
	return []Tool{w.readTool(), w.writeTool(), w.editTool(), w.grepTool(), w.globTool()}
}

// Remember notes the files that the model has seen whole, as in event.Message.Seen.
func (w *Workspace) Remember(seen map[string]string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.seen == nil {
		w.seen = map[string]string{}
	}
	maps.Copy(w.seen, seen)
}

// Forget drops all that the model has seen, as after a rewind or a compaction.
func (w *Workspace) Forget() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.seen, w.pages = nil, nil
}

// Sent says that a request has carried all results so far to the model. Without it, a reply
// that reads a file and then replaces it would pass for having seen what it replaces.
func (w *Workspace) Sent() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unsent = map[string]bool{}
}

func (w *Workspace) readUnsent(file target) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.unsent[file.real]
}

// saw reports whether this version of a file is the last that the model has seen whole.
func (w *Workspace) saw(file target, digest string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.seen[file.real] == digest || w.seen[file.path] == digest
}

func (w *Workspace) everSaw(file target) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.seen[file.real] != "" || w.seen[file.path] != ""
}

// markSeen remembers a file and returns the Seen of the result that shows it.
func (w *Workspace) markSeen(file target, digest string) map[string]string {
	seen := map[string]string{file.real: digest}
	w.Remember(seen)
	return seen
}

func (w *Workspace) hides(file target) bool {
	return w.Hidden != nil && (w.Hidden(file.real) || file.path != file.real && w.Hidden(file.path))
}

// target is a file or folder that a call names.
type target struct {
	name string // for people and the model: relative if it is in the workspace
	path string // absolute and clean, as the call is judged
	real string // where path led when the call was prepared
}

// target reads "a/../b" as "b" even if a is a link, so the path that is judged is the path that is used.
func (w *Workspace) target(path string) (target, error) {
	const maxPathBytes = 4096
	if strings.ContainsRune(path, 0) || len(path) > maxPathBytes {
		return target{}, errors.New("that is not a possible path")
	}
	path = config.Paths{Home: os.Getenv("HOME")}.Expand(path)
	if !filepath.IsAbs(path) {
		path = filepath.Join(w.Dir, path)
	}
	path = filepath.Clean(path)
	file := target{name: path, path: path}
	if config.Within(w.Dir, path) {
		file.name, _ = filepath.Rel(w.Dir, path)
	}
	file.real, _ = safefile.Resolve(path) // check reports a failure, once the call is approved
	return file, nil
}

func (t target) action() event.Action {
	return event.Action{Summary: t.name, Paths: []string{t.path}}
}

// check fails if a link was changed while the call waited for approval.
func (t target) check() error {
	real, err := safefile.Resolve(t.path)
	if err == nil && real != t.real {
		return fmt.Errorf("%s now leads to another place than when you asked. Call again", t.name)
	}
	return err
}
