// Package safefile reads files without hanging and replaces them without damage.
package safefile

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"agentutils/lib/plaintext"
)

// MaxBytes is the size of the largest file that Read takes.
const MaxBytes = 32 << 20

var (
	// ErrNotRegular is the error for a folder, pipe, socket or device.
	ErrNotRegular = errors.New("not a regular file")
	// ErrTooLarge is the error for a file beyond MaxBytes.
	ErrTooLarge = errors.New("larger than the limit")
)

// Digest identifies a file's content.
func Digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:16])
}

// Open opens a regular file for reading. It leaves anything else unopened,
// because opening a pipe or a device can block or have effects.
func Open(path string) (*os.File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is %s, %w", path, kind(info.Mode()), ErrNotRegular)
	}
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// ReadText returns the decoded text of a regular file of at most limit bytes. It never waits on a pipe.
func ReadText(path string, limit int) (string, error) {
	file, err := Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return plaintext.Read(file, limit)
}

func kind(mode fs.FileMode) string {
	switch mode.Type() {
	case fs.ModeDir:
		return "a folder"
	case fs.ModeNamedPipe:
		return "a pipe"
	case fs.ModeSocket:
		return "a socket"
	}
	return "a device"
}

// Content is what a path holds. The zero value stands for no file.
type Content struct {
	Exists bool
	Bytes  []byte
}

// Equal reports whether two contents are the same.
func (c Content) Equal(other Content) bool {
	return c.Exists == other.Exists && bytes.Equal(c.Bytes, other.Bytes)
}

// Digest is the digest of the bytes, or "" for no file.
func (c Content) Digest() string {
	if !c.Exists {
		return ""
	}
	return Digest(c.Bytes)
}

// Read returns what a path holds. A missing file is no error.
func Read(path string) (Content, error) {
	file, err := Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Content{}, nil
	}
	if err != nil {
		return Content{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return Content{}, err
	}
	var content bytes.Buffer
	if info.Size() <= MaxBytes {
		content.Grow(int(info.Size()) + bytes.MinRead)
		if _, err := content.ReadFrom(io.LimitReader(file, MaxBytes+1)); err != nil {
			return Content{}, err
		}
	}
	if max(info.Size(), int64(content.Len())) > MaxBytes {
		return Content{}, fmt.Errorf("%s is %w of %s", path, ErrTooLarge, plaintext.Size(MaxBytes))
	}
	return Content{Exists: true, Bytes: content.Bytes()}, nil
}

// Resolve returns the file that writing to an absolute path would reach. Unlike
// filepath.EvalSymlinks it takes missing files, and follows links that lead to them.
func Resolve(path string) (string, error) {
	const maxLinks = 40
	resolved, links := "/", 0
	for rest := path; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(resolved, name)
		target, err := os.Readlink(next)
		if err != nil {
			resolved = next
			continue
		}
		if links++; links > maxLinks {
			return "", &fs.PathError{Op: "resolve", Path: path, Err: syscall.ELOOP}
		}
		if filepath.IsAbs(target) {
			resolved = "/"
		}
		rest = target + "/" + rest
	}
	return resolved, nil
}
