package editor

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// maxHistoryBytes is the size at which the file loses its older half.
const maxHistoryBytes = 4 << 20

// History is what was written in one folder. The file is shared by all chats,
// and read only when someone looks back.
type History struct {
	Path string // "" keeps it in memory
	Dir  string

	entries []string // newest first
	loaded  bool
	back    int // how many entries back Step has gone
	draft   string
}

type historyLine struct {
	Dir  string `json:"dir"`
	Text string `json:"text"`
}

// Add remembers text, and ends a walk with Step.
func (h *History) Add(text string) error {
	h.back = 0
	h.entries = slices.Insert(slices.DeleteFunc(h.entries, func(old string) bool { return old == text }), 0, text)
	if h.Path == "" {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(h.Path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(h.Path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	return errors.Join(trim(file), json.NewEncoder(file).Encode(historyLine{h.Dir, text}))
}

func trim(file *os.File) error {
	if info, err := file.Stat(); err != nil || info.Size() < maxHistoryBytes {
		return err
	}
	content, err := os.ReadFile(file.Name())
	if err != nil {
		return err
	}
	_, newer, _ := bytes.Cut(content[max(0, len(content)-maxHistoryBytes/2):], []byte("\n"))
	if err := file.Truncate(0); err != nil {
		return err
	}
	_, err = file.Write(newer)
	return err
}

// Entries returns each text once, newest first.
func (h *History) Entries() []string {
	if h.loaded {
		return h.entries
	}
	h.loaded = true
	seen := map[string]bool{}
	for _, text := range h.entries {
		seen[text] = true
	}
	content, _ := os.ReadFile(h.Path) // no file is no history
	for _, data := range slices.Backward(bytes.Split(content, []byte("\n"))) {
		var line historyLine
		if json.Unmarshal(data, &line) == nil && line.Dir == h.Dir && !seen[line.Text] {
			h.entries, seen[line.Text] = append(h.entries, line.Text), true
		}
	}
	return h.entries
}

// Step puts an older entry in the editor, or a newer one for a negative count.
// Beyond the newest is the draft that the walk began with.
func (h *History) Step(e *Editor, count int) {
	to := h.back + count
	if to < 0 || to > len(h.Entries()) {
		return
	}
	if h.back == 0 {
		h.draft = e.Text()
	}
	if h.back = to; to == 0 {
		e.Set(h.draft)
	} else {
		e.Set(h.entries[to-1])
	}
}
