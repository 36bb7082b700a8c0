package tool

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"unicode"

	"agentutils/lib/config"
	"agentutils/lib/plaintext"
	"agentutils/lib/safefile"
)

// changing keeps subagents that work on one file from tripping over each other.
var changing sync.Mutex

// revision is the text that a call gives a file.
type revision struct {
	text   string
	swaps  []swap // where it differs from the old text
	report string // for the model
	known  bool   // whether the model then knows all of the file
}

// reviser works out a revision from a file's text. seen is whether the model has seen all of that text.
type reviser func(file target, before safefile.Content, text string, seen bool) (revision, error)

// change is a revision that is ready to be written.
type change struct {
	revision
	before, after safefile.Content
	diff          string
}

// planChange works the change out afresh when it runs, since an approval can take any time.
func (w *Workspace) planChange(path string, revise reviser) (Plan, error) {
	file, err := w.target(path)
	return Plan{
		Action: file.action(),
		Preview: func() (string, error) {
			c, err := w.newChange(file, revise)
			return c.diff, err
		},
		Run: func(ctx context.Context) (Output, error) {
			changing.Lock()
			defer changing.Unlock()
			c, err := w.newChange(file, revise)
			if err != nil {
				return Output{}, err
			}
			if ctx.Err() != nil {
				return Output{}, context.Cause(ctx)
			}
			return w.apply(file, c)
		},
	}, err
}

func (w *Workspace) newChange(file target, revise reviser) (c change, err error) {
	if err := file.check(); err != nil {
		return change{}, err
	}
	// Writing would bring back, nearly empty, a project that someone has removed.
	if _, err := os.Stat(w.Dir); err != nil && config.Within(w.Dir, file.path) {
		return change{}, fmt.Errorf("the working folder is gone: %w", err)
	}
	if c.before, err = safefile.Read(file.real); err != nil {
		return change{}, err
	}
	doc, isText := decodeDocument(c.before.Bytes)
	if !isText {
		return change{}, fmt.Errorf("%s is a binary file; only a command can change it", file.name)
	}
	seen := doc.text == "" || w.saw(file, c.before.Digest())
	if c.revision, err = revise(file, c.before, doc.text, seen); err != nil {
		return change{}, err
	}
	if c.before.Exists {
		if err := checkPlaceholders(doc.text, c.text); err != nil {
			return change{}, err
		}
	}
	content, err := doc.encode(c.text)
	if err != nil {
		return change{}, err
	}
	if len(content) > safefile.MaxBytes {
		return change{}, fmt.Errorf("%s would be larger than the limit of %s", file.name, plaintext.Size(safefile.MaxBytes))
	}
	c.after = safefile.Content{Exists: true, Bytes: content}
	c.diff = diff(file.name, doc.text, c.text, c.swaps)
	return c, nil
}

// checkPlaceholders stops what the model was shown in place of a key, or of
// stray bytes, from being written over the real thing.
func checkPlaceholders(before, after string) error {
	if strings.Count(after, Redacted) > strings.Count(before, Redacted) && !keepsAll(before, after) {
		return fmt.Errorf("%s only stands for a key that you are not shown, and writing it would destroy the key. Use edit on the text around it", Redacted)
	}
	const stray = string(unicode.ReplacementChar)
	if strings.Count(after, stray) > strings.Count(before, stray) && strayBytes(after) < strayBytes(before) {
		return fmt.Errorf("%s only stands for bytes that are not UTF-8, and writing it would destroy them. Use edit on the text around it", stray)
	}
	return nil
}

func strayBytes(text string) int { return len(text) - len(strings.ToValidUTF8(text, "")) }

// keepsAll reports whether every word of before that is long enough to hold a key is still in after.
func keepsAll(before, after string) bool {
	const shortestKey = 8
	words := map[string]bool{}
	for word := range strings.FieldsSeq(after) {
		words[word] = true
	}
	for word := range strings.FieldsSeq(before) {
		if len(word) >= shortestKey && !words[word] {
			return false
		}
	}
	return true
}

func (w *Workspace) apply(file target, c change) (Output, error) {
	output := Output{Text: c.report, Diff: c.diff}
	if c.after.Equal(c.before) {
		output.Text = file.name + " already holds this; nothing changed."
	} else {
		if w.BeforeWrite != nil {
			if err := w.BeforeWrite(file.real, c.before, c.after); err != nil {
				return Output{}, err
			}
		}
		if err := safefile.Replace(file.real, c.before, c.after); err != nil {
			return Output{}, err
		}
	}
	if c.known {
		output.Seen = w.markSeen(file, c.after.Digest())
	}
	return output, nil
}
