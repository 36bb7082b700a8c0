package safefile

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"syscall"
)

// replaceInPlace is for a file that must keep its inode. While it is written,
// both contents are beside it, so that Tidy can mend what a kill leaves.
func replaceInPlace(file *os.File, next *draft, from Content, to []byte, digest string) error {
	old, err := newDraft(file.Name(), digest, oldSuffix, 0o600)
	if err != nil {
		return err
	}
	defer old.discard()
	if err := old.fill(from.Bytes); err != nil {
		return err
	}
	if err := errors.Join(next.show(), old.show()); err != nil {
		return err
	}
	whole, err := overwrite(file, from, to)
	if !whole {
		old.keep()
		return fmt.Errorf("%w; the file is part-written, and its old content is in %s", err, old.path)
	}
	return err
}

// overwrite changes a file in place with a single write, and undoes that if it fails.
func overwrite(file *os.File, from Content, to []byte) (whole bool, err error) {
	if err := expect(file.Name(), from); err != nil {
		return true, err
	}
	same := SharedStart(from.Bytes, to)
	if err := put(file, to, same); err != nil {
		undoErr := put(file, from.Bytes, same)
		return undoErr == nil, err
	}
	return true, nil
}

// put gives a file that has content's first bytes the rest of it.
func put(file *os.File, content []byte, has int) error {
	if _, err := file.WriteAt(content[has:], int64(has)); err != nil {
		return err
	}
	if err := file.Truncate(int64(len(content))); err != nil {
		return err
	}
	return file.Sync()
}

// SharedStart returns how many bytes at the start of a and b are the same.
func SharedStart(a, b []byte) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}

func openToWrite(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDWR|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
}

// Tidy clears up after a process that was killed as it gave path the content with that digest.
// A file that it left part-written gets its old content back. If someone has changed
// that file since, it stays as it is, and so does the copy of its old content.
func Tidy(path, digest string) {
	nextPath, oldPath := draftPath(path, digest, draftSuffix), draftPath(path, digest, oldSuffix)
	if old, _ := Read(oldPath); old.Exists && mend(path, old, nextPath, digest) {
		_ = os.Remove(oldPath)
	}
	_ = os.Remove(nextPath)
}

// mend reports whether path has, or has got, the old or the new content.
func mend(path string, old Content, nextPath, digest string) bool {
	now, err := Read(path)
	if err != nil || now.Equal(old) || now.Digest() == digest {
		return err == nil
	}
	// A cut-off write leaves the start of the new content over the old.
	next, _ := Read(nextPath)
	written := SharedStart(now.Bytes, next.Bytes)
	if next.Digest() != digest || !bytes.Equal(now.Bytes[written:], old.Bytes[min(written, len(old.Bytes)):]) {
		return false
	}
	file, err := openToWrite(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return put(file, old.Bytes, SharedStart(now.Bytes, old.Bytes)) == nil
}
