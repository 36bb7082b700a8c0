package prompt

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentutils/lib/config"
	"agentutils/lib/picture"
	"agentutils/lib/plaintext"
	"agentutils/lib/safefile"
)

const (
	maxFileBytes     = 100 << 10
	maxAttachedBytes = 500 << 10
	maxListed        = 50
	maxImages        = 20
)

// note tells the user and the model what became of a mention.
func (m *message) note(name, format string, args ...any) {
	text := name + ": " + fmt.Sprintf(format, args...)
	m.Notes = append(m.Notes, text)
	m.parts = append(m.parts, "["+text+"]")
}

// permitted checks the path as written and the one that its links lead to.
func (m *message) permitted(path, within string) bool {
	target, err := filepath.EvalSymlinks(path)
	return err == nil && (within == "" || config.Within(within, target)) && (m.allowed == nil || m.allowed(path) && m.allowed(target))
}

func (m *message) attachPath(file mention, within string) {
	if !m.first(fmt.Sprint(file.path, file.lines)) {
		return
	}
	var err error
	switch {
	case !m.permitted(file.path, within):
		err = errors.New("reading it is not allowed")
	case file.info.IsDir():
		err = m.attachFolder(file)
	case !file.info.Mode().IsRegular():
		err = errors.New("it is not a regular file")
	default:
		if err = m.attachImage(file); errors.Is(err, picture.ErrNotImage) {
			err = m.attachFile(file)
		}
	}
	if err != nil {
		m.note("@"+file.name, "not attached: %v", err)
	}
}

// attachPasted attaches a path without an @, if it is an image.
func (m *message) attachPasted(file mention, within string) {
	if !file.info.Mode().IsRegular() || file.info.Size() == 0 || !m.permitted(file.path, within) {
		return
	}
	if err := m.attachImage(file); err != nil && !errors.Is(err, picture.ErrNotImage) && !errors.Is(err, fs.ErrPermission) {
		m.note(file.name, "not attached: %v", err)
	}
}

func (m *message) attachImage(file mention) error {
	if m.attached["image "+file.path] {
		return nil
	}
	image, err := picture.Load(file.path)
	if err != nil {
		return err
	}
	m.attached["image "+file.path] = true
	if len(m.Images) >= maxImages {
		return fmt.Errorf("a message takes at most %d images", maxImages)
	}
	m.Images = append(m.Images, image)
	return nil
}

func (m *message) attachFolder(folder mention) error {
	entries, err := os.ReadDir(folder.path)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".git" })
	var list strings.Builder
	for _, entry := range entries[:min(len(entries), maxListed)] {
		list.WriteString(entry.Name())
		if entry.IsDir() {
			list.WriteByte('/')
		}
		list.WriteByte('\n')
	}
	if m.attach("@"+folder.name, "folder", fmt.Sprintf("path=%q", folder.name), list.String()) && len(entries) > maxListed {
		m.note("@"+folder.name, "only the first %d of %d entries are listed", maxListed, len(entries))
	}
	return nil
}

func (m *message) attachFile(file mention) error {
	opened, err := os.Open(file.path)
	if err != nil {
		return err
	}
	defer opened.Close()
	// The digest must be of the very bytes that the model is shown.
	var raw bytes.Buffer
	content, attributes := io.TeeReader(opened, &raw), fmt.Sprintf("path=%q", file.name)
	lines, whole := file.lines, file.lines == lineRange{}
	if !whole {
		content = opened
	}
	text, last, err := readLines(content, lines)
	switch {
	case err != nil:
		return err
	case strings.Contains(text, "\x00"):
		return errors.New("it is neither text nor an image")
	case !whole && last < lines.first:
		return fmt.Errorf("it has only %d lines", last)
	case !whole:
		attributes += fmt.Sprintf(` lines="%d-%d"`, lines.first, last)
	}
	if m.Seen == nil {
		m.Seen = map[string]string{}
	}
	digest := m.Seen[file.path]
	if m.attach("@"+file.name, "file", attributes, text) && whole {
		digest = safefile.Digest(raw.Bytes())
	}
	m.Seen[file.path] = digest
	return nil
}

// readLines returns the wanted lines and the number of the last one read. It
// stops soon after maxFileBytes, and holds no more however long a line is.
func readLines(content io.Reader, lines lineRange) (text string, last int, err error) {
	reader := bufio.NewReader(plaintext.NewExactReader(content))
	var kept []byte
	for line := 1; len(kept) <= maxFileBytes && (lines.last == 0 || line <= lines.last); {
		piece, err := reader.ReadSlice('\n')
		if len(piece) > 0 {
			last = line
		}
		if line >= lines.first {
			kept = append(kept, piece...)
			if rest, windows := bytes.CutSuffix(kept, []byte("\r\n")); windows {
				kept = append(rest, '\n')
			}
		}
		if err == nil {
			line++
		} else if err == io.EOF {
			break
		} else if err != bufio.ErrBufferFull {
			return "", 0, err
		}
	}
	if !plaintext.MostlyUTF8(kept) { // as the read tool shows it, so that an edit can quote it
		return plaintext.Legacy(kept), last, nil
	}
	return strings.ToValidUTF8(string(kept), "\uFFFD"), last, nil
}

func (m *message) attachResource(ctx context.Context, server, name string) error {
	label := "@" + server + ":" + name
	if !m.first(label) {
		return nil
	}
	text, images, err := m.resources.ReadResource(ctx, server, name)
	if err != nil {
		return err
	}
	m.Images = append(m.Images, images...)
	m.attach(label, "resource", fmt.Sprintf("server=%q name=%q", server, name), text)
	return nil
}

// attach adds as much of text as the limits let it, and reports whether that was all.
func (m *message) attach(label, tag, attributes, text string) bool {
	kept := plaintext.Head(text, min(maxFileBytes, m.room))
	limit := "the limit for one mention is " + plaintext.Size(maxFileBytes)
	if m.room < maxFileBytes {
		limit = "the limit for all mentions together is " + plaintext.Size(maxAttachedBytes)
	}
	if kept == "" && text != "" {
		m.note(label, "not attached: %s", limit)
		return false
	}
	m.room -= min(len(text), maxFileBytes, m.room)
	m.parts = append(m.parts, element(tag, attributes, kept))
	if len(kept) < len(text) {
		m.note(label, "cut after %d lines: %s", strings.Count(kept, "\n"), limit)
	}
	return len(kept) == len(text)
}
