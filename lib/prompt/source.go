package prompt

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"agentutils/lib/config"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
	"agentutils/lib/safefile"
)

const (
	maxDocumentBytes = 512 << 10
	usualHeaderBytes = 1 << 10
)

// source is a folder that instructions, skills or commands are read from.
type source struct {
	dir string
	// project is the folder that no link may lead out of. It is "" for the
	// user's own files, which may be links to anywhere.
	project string
}

// document is a file that the model is shown whole.
type document struct {
	path, text, digest string
	flaw               error // says where it has bytes that are not UTF-8, which text has as \xNN
}

// resolve follows the links in a relative name. It looks only at the name's
// own parts until it meets a link, which keeps hundreds of skills cheap.
func (s source) resolve(name string) (path string, info fs.FileInfo, err error) {
	path = s.dir
	for part := range strings.SplitSeq(name, "/") {
		path = filepath.Join(path, part)
		if info, err = os.Lstat(path); err != nil {
			return "", nil, err
		}
		if info.Mode()&fs.ModeSymlink != 0 || part == ".." {
			return s.follow(filepath.Join(s.dir, name))
		}
	}
	return path, info, nil
}

func (s source) follow(link string) (string, fs.FileInfo, error) {
	target, err := filepath.EvalSymlinks(link)
	if err != nil {
		return "", nil, &fs.PathError{Op: "follow", Path: link, Err: err}
	}
	info, err := os.Stat(target)
	switch {
	case err != nil || s.project == "":
		return target, info, err
	case !config.Within(s.project, target):
		return "", nil, fault.New(fault.Usage, "%s leads out of the project, so it is not read", link).
			Hint("copy it into the project, or link it from your own configuration folder")
	case !info.IsDir() && !isProse(target):
		return "", nil, fault.New(fault.Usage, "%s leads to a file that is not Markdown, so it is not read", link).
			Hint("link to a .md file")
	}
	return target, info, nil
}

// isProse tells the files that hold instructions from those that may hold secrets, such as .env.
func isProse(path string) bool {
	return slices.Contains([]string{".md", ".mdc", ".markdown", ".cursorrules", ".clinerules", ".windsurfrules", ".rules"},
		strings.ToLower(filepath.Ext(path)))
}

// open refuses pipes and devices, on which a read may never end.
func (s source) open(name string) (*os.File, error) {
	path, info, err := s.resolve(name)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fault.New(fault.Usage, "%s is not a regular file", path).Hint("make it a Markdown file, or remove it")
	case info.Size() > maxDocumentBytes:
		return nil, fault.New(fault.Usage, "%s is larger than the limit of %s", path, plaintext.Size(maxDocumentBytes)).
			Hint("move the details into files that the model can read when it needs them")
	}
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0) // in case it has changed since
}

func (s source) read(name string) (document, error) {
	file, err := s.open(name)
	if err != nil {
		return document{}, err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, maxDocumentBytes))
	if err != nil {
		return document{}, err
	}
	path := filepath.Join(s.dir, name)
	text := plaintext.Decode(raw)
	d := document{path: path, text: text, digest: safefile.Digest(raw)}
	if line, problem := plaintext.Check(text); problem != nil {
		if d.flaw = broken(path, line, problem.Error()); strings.Contains(text, "\x00") {
			return document{}, d.flaw
		}
		d.text, _ = plaintext.Escape(text)
	}
	return d, nil
}

// header reads only the start of a file, unless its header is long or broken.
func (s source) header(name string) (header, error) {
	file, err := s.open(name)
	if err != nil {
		return header{}, err
	}
	defer file.Close()
	var start [usualHeaderBytes]byte
	size, _ := file.Read(start[:]) // a failure comes again below
	text := plaintext.Decode(start[:size])
	text = text[:strings.LastIndexByte(text, '\n')+1]
	_, problem := plaintext.Check(text)
	if head, err := readHeader(name, text); cmp.Or(problem, err) == nil && (head.lines > 0 || head.title != "") {
		return head, nil
	}
	whole, err := s.read(name)
	if err := cmp.Or(err, whole.flaw); err != nil {
		return header{}, err
	}
	return readHeader(whole.path, whole.text)
}

func broken(path string, line int, problem string) *fault.Error {
	return fault.New(fault.Usage, "%s:%d: %s", path, line, problem)
}
