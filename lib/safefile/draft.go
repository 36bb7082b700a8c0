package safefile

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// draft is the next content of a file, written in the same folder. Where the
// system allows, it has no name until it is complete, so a crash rarely leaves it behind.
type draft struct {
	*os.File
	target string
	path   string
	shown  bool // whether it exists under path
}

// draftPath follows from the change alone, so that whoever has a record of that can find the draft.
func draftPath(target, digest string) string {
	return filepath.Join(filepath.Dir(target), ".agent-"+Digest([]byte(filepath.Base(target) + digest))[:12]+".tmp")
}

// Tidy removes the draft that a killed process may have left as it gave path the content with that digest.
func Tidy(path, digest string) { _ = os.Remove(draftPath(path, digest)) }

func newDraft(target string, content Content, mode fs.FileMode) (*draft, error) {
	d := &draft{target: target, path: draftPath(target, content.Digest())}
	_ = os.Remove(d.path) // from an attempt that was killed
	var err error
	if d.File, err = openUnnamed(filepath.Dir(target), mode); err != nil {
		d.File, err = os.OpenFile(d.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		d.shown = true
	}
	return d, d.explain(err)
}

// explain names the file that the user knows.
func (d *draft) explain(err error) error {
	if failure, ok := err.(*fs.PathError); ok {
		failure.Path = d.target
	}
	return err
}

func (d *draft) fill(content []byte) error {
	if _, err := d.Write(content); err != nil {
		return d.explain(err)
	}
	return d.explain(d.Sync())
}

func (d *draft) show() error {
	if d.shown {
		return nil
	}
	err := giveName(d.File, d.path)
	d.shown = err == nil
	return err
}

func (d *draft) rename(target string) error {
	if err := d.show(); err != nil {
		return err
	}
	err := os.Rename(d.path, target)
	d.shown = err != nil
	return err
}

// preserve shows the draft under a name that Tidy leaves alone.
func (d *draft) preserve() error {
	name := strings.TrimSuffix(d.path, ".tmp") + ".new"
	err := d.rename(name)
	if err == nil {
		d.path, d.shown = name, true
	}
	return err
}

func (d *draft) discard() {
	d.Close()
	if d.shown {
		os.Remove(d.path)
	}
}
