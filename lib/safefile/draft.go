package safefile

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
)

// draft is the next content of a file, written in the same folder. Where the
// system allows, it has no name until it is complete, so a crash leaves no litter.
type draft struct {
	*os.File
	path  string
	shown bool // whether it exists under path
}

func newDraft(target string, mode fs.FileMode) (*draft, error) {
	dir := filepath.Dir(target)
	d := &draft{path: filepath.Join(dir, ".agent-"+rand.Text()[:10]+".tmp")}
	var err error
	if d.File, err = openUnnamed(dir, mode); err != nil {
		d.File, err = os.OpenFile(d.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		d.shown = true
	}
	if failure, ok := err.(*fs.PathError); ok {
		failure.Path = target
	}
	return d, err
}

func (d *draft) fill(content []byte) error {
	if _, err := d.Write(content); err != nil {
		return err
	}
	return d.Sync()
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

func (d *draft) discard() {
	d.Close()
	if d.shown {
		os.Remove(d.path)
	}
}
