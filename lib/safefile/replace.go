package safefile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// ErrChanged means that a file no longer holds what the caller read from it.
var ErrChanged = errors.New("changed by someone else meanwhile")

// Replace takes the file at a resolved path from one content to another, which may
// create or remove it. Mode, owner, extended attributes and hard links stay.
func Replace(path string, from, to Content) error {
	if !to.Exists {
		if err := expect(path, from); err != nil {
			return err
		}
		return os.Remove(path)
	}
	if !from.Exists {
		return create(path, to)
	}
	// A rename would go through even if the file is read-only.
	file, err := openToWrite(path)
	if err != nil {
		return err
	}
	defer file.Close()
	digest := to.Digest()
	draft, err := newDraft(path, digest, draftSuffix, 0o600)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		_, err := overwrite(file, from, to.Bytes)
		return err
	}
	if err != nil {
		return err
	}
	defer draft.discard()
	if err := draft.fill(to.Bytes); err != nil {
		return err
	}
	if standsIn(draft.File, file) {
		if err := expect(path, from); err != nil {
			return err
		}
		// A file that is mounted by itself, as in containers, cannot be renamed over.
		if err := draft.rename(path); !errors.Is(err, syscall.EBUSY) {
			return err
		}
	}
	return replaceInPlace(file, draft, from, to.Bytes, digest)
}

// expect compares piece by piece, so that a large file is not in memory once more.
func expect(path string, want Content) error {
	changed := fmt.Errorf("%s was %w", path, ErrChanged)
	file, err := Open(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && want.Exists:
		return changed
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	}
	defer file.Close()
	rest, piece := want.Bytes, make([]byte, min(len(want.Bytes)+1, 256<<10))
	for same := want.Exists; same; {
		size, err := file.Read(piece)
		if err == io.EOF && len(rest) == 0 {
			return nil
		}
		if err != nil && err != io.EOF {
			return err
		}
		rest, same = bytes.CutPrefix(rest, piece[:size])
		same = same && size > 0
	}
	return changed
}

func create(path string, content Content) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	draft, err := newDraft(path, content.Digest(), draftSuffix, 0o666)
	if err != nil {
		return err
	}
	defer draft.discard()
	if err := draft.fill(content.Bytes); err != nil {
		return err
	}
	// Where it works, this takes one step and replaces nothing.
	if !draft.shown && giveName(draft.File, path) == nil {
		return nil
	}
	if err := expect(path, Content{}); err != nil {
		return err
	}
	return draft.rename(path)
}

// standsIn gives a draft all that the original has besides content, and reports whether that was possible.
func standsIn(draft, original *os.File) bool {
	info, err := original.Stat()
	if err != nil {
		return false
	}
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Nlink == 1 && draft.Chown(int(stat.Uid), int(stat.Gid)) == nil &&
		copyAttributes(int(draft.Fd()), int(original.Fd())) == nil && draft.Chmod(info.Mode()) == nil
}

// copyAttributes copies extended attributes, which on Linux include access control lists.
func copyAttributes(to, from int) error {
	size, err := unix.Flistxattr(from, nil)
	if size == 0 || errors.Is(err, unix.ENOTSUP) {
		return nil
	}
	buffer := make([]byte, 64<<10)
	if size, err = unix.Flistxattr(from, buffer); err != nil {
		return err
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(string(buffer[:size]), "\x00"), "\x00") {
		size, err := unix.Fgetxattr(from, name, buffer)
		if err == nil {
			err = unix.Fsetxattr(to, name, buffer[:size], 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
