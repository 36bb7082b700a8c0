package safefile

import (
	"io/fs"
	"os"
	"path/filepath"
)

// draft is the next content of a file, written in the same folder. Where the
// system allows, it has no name until it is complete, so a crash rarely leaves it behind.
type draft struct {
	*os.File
	target string
	path   string
	shown  bool // whether it exists under path
}

// The endings of the names of a file's next content, and of the copy of its old one.
const draftSuffix, oldSuffix = ".tmp", ".old"

// draftPath follows from the change alone, so that whoever has a record of that can find the draft.
func draftPath(target, digest, suffix string) string {
	return filepath.Join(filepath.Dir(target), ".agent-"+Digest([]byte(filepath.Base(target) + digest))[:12]+suffix)
}

func newDraft(target, digest, suffix string, mode fs.FileMode) (*draft, error) {
	d := &draft{target: target, path: draftPath(target, digest, suffix)}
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

// keep makes discard leave the draft on the disk.
func (d *draft) keep() { d.shown = false }

func (d *draft) discard() {
	d.Close()
	if d.shown {
		os.Remove(d.path)
	}
}
