package tool

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"agentutils/lib/event"
	"agentutils/lib/picture"
	"agentutils/lib/plaintext"
	"agentutils/lib/safefile"
)

type readArguments struct {
	Path string `json:"path"`
	window
}

func (w *Workspace) readTool() Tool {
	return Define("read", event.GroupRead,
		"Read a text file (lines are numbered; the numbers are not in the file), an image or a folder.",
		`{"type":"object","properties":{"path":{"type":"string"},"offset":{"type":"integer","description":"first line"},`+
			`"limit":{"type":"integer"},"column":{"type":"integer"}},"required":["path"]}`,
		func(args readArguments) (Plan, error) {
			file, err := w.target(args.Path)
			if args.Offset < 0 || args.Limit < 0 || args.Column < 0 {
				err = errors.New("offset, limit and column count from 1")
			}
			return Plan{Action: file.action(), Run: func(ctx context.Context) (Output, error) {
				return w.read(ctx, file, args.window)
			}}, err
		})
}

func (w *Workspace) read(ctx context.Context, file target, view window) (Output, error) {
	info, err := file.stat()
	if err != nil {
		return Output{}, err
	}
	if info.IsDir() {
		return readFolder(file, view)
	}
	image, imageErr := picture.Load(file.real)
	if imageErr == nil {
		image.Path = file.path
		return Output{Text: fmt.Sprintf("%s is an image of %s.", file.name, plaintext.Size(info.Size())), Images: []event.Image{image}}, nil
	}
	content, err := safefile.Read(file.real)
	var output Output
	switch {
	case errors.Is(err, safefile.ErrTooLarge):
		output, err = readHuge(ctx, file, view)
	case err == nil:
		output, err = w.readText(ctx, file, content, view)
	}
	if !errors.Is(err, errBinary) {
		return output, err
	}
	if !errors.Is(imageErr, picture.ErrNotImage) {
		return Output{}, imageErr
	}
	return Output{}, fmt.Errorf("%s is a binary file of %s. Inspect it with a command such as file, xxd or pdftotext", file.name, plaintext.Size(info.Size()))
}

func (w *Workspace) readText(ctx context.Context, file target, content safefile.Content, view window) (Output, error) {
	doc, isText := decodeDocument(content.Bytes)
	if !isText {
		return Output{}, errBinary
	}
	lines := strings.Count(strings.TrimSuffix(doc.text, "\n"), "\n") + 1
	p, err := view.show(ctx, strings.NewReader(doc.text), fmt.Sprintf("%d lines", lines))
	if err != nil {
		return Output{}, err
	}
	if doc.legacy {
		p.text += "[The file is " + legacyNote + ". Edits keep its encoding.]\n"
	}
	return Output{Text: p.text, Seen: w.markShown(file, content.Digest(), p.shown, len(doc.text))}, nil
}

// readHuge streams a file that is too large to edit.
func readHuge(ctx context.Context, file target, view window) (Output, error) {
	stream, err := safefile.Open(file.real)
	if err != nil {
		return Output{}, err
	}
	defer stream.Close()
	p, err := view.show(ctx, plaintext.NewReader(stream), "more than "+plaintext.Size(safefile.MaxBytes))
	return Output{Text: p.text}, err
}

func readFolder(folder target, view window) (Output, error) {
	entries, err := os.ReadDir(folder.real)
	if err != nil {
		return Output{}, err
	}
	if len(entries) == 0 {
		return Output{Text: "[The folder is empty.]"}, nil
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
		if entry.IsDir() {
			names[i] += "/"
		}
	}
	return Output{Text: listPage(names, view.Offset, view.Limit, "entries")}, nil
}

// stat describes the file, or suggests a name if there is none.
func (t target) stat() (fs.FileInfo, error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	info, err := os.Stat(t.real)
	if !errors.Is(err, fs.ErrNotExist) {
		return info, err
	}
	entries, _ := os.ReadDir(filepath.Dir(t.path))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	if near := plaintext.Closest(filepath.Base(t.path), names); near != "" && near != filepath.Base(t.path) {
		return nil, fmt.Errorf("%s does not exist. Did you mean %s?", t.name, filepath.Join(filepath.Dir(t.name), near))
	}
	return nil, fmt.Errorf("%s does not exist. Use glob to find files", t.name)
}
