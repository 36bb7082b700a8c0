package prompt

import (
	"context"
	"fmt"
	"io/fs"
	"iter"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxPathBytes = 1024
	maxPathEnds  = 16    // spaces and punctuation marks in an unquoted path
	maxLookups   = 20000 // keeps a pasted log from costing more than a moment

	openers = `([{<"',;*`
	closers = `,;!?)]}>"'*`
)

// proseLines yields each line outside fenced code, with the text that follows it.
func proseLines(text string) iter.Seq2[string, string] {
	return func(yield func(line, after string) bool) {
		fenced, after := false, text
		for line := range strings.Lines(text) {
			after = after[len(line):]
			line = strings.TrimSpace(line)
			if strings.HasPrefix(line, "```") && strings.Count(line[3:], "```") == 0 {
				fenced = !fenced
			} else if !fenced && !yield(line, after) {
				return
			}
		}
	}
}

// attachAll attaches what text refers to. If within is set, files outside it are left out.
func (m *message) attachAll(ctx context.Context, text, within string) error {
	for line, after := range proseLines(text) {
		if isDecorator(line, after) {
			continue
		}
		for i := 0; i < len(line); {
			previous, _ := utf8.DecodeLastRuneInString(line[:i])
			taken, err := m.attachAt(ctx, line[i:], previous, within)
			if err != nil {
				return err
			}
			_, size := utf8.DecodeRuneInString(line[i:])
			i += max(taken, size)
		}
	}
	return nil
}

func isDecorator(line, after string) bool {
	after = strings.TrimLeft(after[:min(len(after), 100)], " \t")
	return strings.HasPrefix(line, "@") && !strings.Contains(line, " ") &&
		slices.ContainsFunc([]string{"def ", "async def ", "class "}, func(keyword string) bool { return strings.HasPrefix(after, keyword) })
}

// attachAt attaches what rest starts with, if anything, and returns how many bytes named it.
func (m *message) attachAt(ctx context.Context, rest string, previous rune, within string) (int, error) {
	// In the middle of a word, @ belongs to an address and / to a longer path.
	midWord := previous < utf8.RuneSelf && !unicode.IsSpace(previous) && !strings.ContainsRune(openers, previous)
	if midWord {
		return 0, nil
	}
	rest = rest[:min(len(rest), maxPathBytes)]
	switch {
	case rest[0] == '$':
		name := strings.TrimRight(rest[1:len(rest)-len(strings.TrimLeftFunc(rest[1:], isNameRune))], ".:")
		if skill, found := find(m.library.Skills, name); found {
			return len(name), m.attachSkill(skill, "")
		}
	case rest[0] == '@':
		if !m.mayLookUp(2*maxLookups, "mentions") { // they outlast the search for images
			break
		}
		return m.attachMention(ctx, rest[1:], within)
	case (previous < utf8.RuneSelf || !unicode.IsLetter(previous) || rest[0] == '/') && mayBeImagePath(rest) && m.mayLookUp(maxLookups, "images"):
		if found, length := m.lookUp(rest); length > 0 {
			m.attachPasted(found, within)
			return length, nil
		}
	}
	return 0, nil
}

func (m *message) mayLookUp(limit int, what string) bool {
	if m.lookups++; m.lookups > limit && m.first("limit "+what) {
		m.Notes = append(m.Notes, "the message names too many paths, so "+what+" late in it are not attached")
	}
	return m.lookups <= limit
}

func (m *message) attachMention(ctx context.Context, rest, within string) (int, error) {
	word := strings.TrimRight(firstWord(rest), closers+".:")
	if server, name, _ := strings.Cut(word, ":"); name != "" && m.hasServer(server) {
		if quoted := rest[len(server)+1:]; startsQuoted(quoted) {
			name, _, _ = strings.Cut(quoted[1:], quoted[:1])
		}
		return len(word) + 1, m.attachResource(ctx, server, name)
	}
	if found, length := m.lookUp(rest); length > 0 {
		m.attachPath(found, within)
		return length + 1, nil
	}
	if name, _ := cutLines(word); m.meantAsPath(name) && m.first("?"+name) {
		m.Notes = append(m.Notes, fmt.Sprintf("@%s: no such file, so nothing is attached", name))
	}
	return 0, nil
}

func firstWord(text string) string {
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return text[:end]
	}
	return text
}

// meantAsPath tells a mistyped file from a decorator, a handle or a package
// such as @types/node: its folder exists, or files of its kind lie beside it.
func (m *message) meantAsPath(name string) bool {
	if strings.Contains(name, "(") {
		return false
	}
	dir, extension := filepath.Dir(m.absolute(name)), filepath.Ext(name)
	if strings.Contains(name, "/") {
		_, err := os.Stat(dir)
		return err == nil && dir != "/"
	}
	if extension == "" || !m.first("*"+name) {
		return false
	}
	entries, _ := os.ReadDir(dir)
	m.lookups += len(entries) / 10
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return filepath.Ext(e.Name()) == extension })
}

// mayBeImagePath spares ordinary words a look at the disk. The content decides.
func mayBeImagePath(rest string) bool {
	// The word stops where the next could start, so that no text is scanned twice.
	tail := strings.TrimLeftFunc(rest, func(r rune) bool {
		return unicode.IsLetter(r) || ' ' < r && r < utf8.RuneSelf && !strings.ContainsRune(openers, r)
	})
	word := strings.TrimRight(rest[:len(rest)-len(tail)], closers+".:")
	return len(word) > 1 && word[0] == '/' || strings.HasPrefix(word, "~/") || strings.HasPrefix(word, "./") || strings.HasPrefix(word, "file://") ||
		slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp"}, strings.ToLower(filepath.Ext(word)))
}

// mention is a file or folder that the text names.
type mention struct {
	name, path string
	info       fs.FileInfo
	lines      lineRange
}

// lineRange is zero for a whole file.
type lineRange struct{ first, last int }

// lookUp finds the longest start of rest that names a file. Its length is 0 if none does.
func (m *message) lookUp(rest string) (mention, int) {
	for _, end := range slices.Backward(pathEnds(rest)) {
		name, lines := cutLines(rest[:end])
		for _, try := range slices.Compact([]mention{{name: rest[:end]}, {name: unquote(name), lines: lines}}) {
			m.lookups++
			try.path = m.absolute(try.name)
			if info, err := os.Stat(try.path); err == nil && try.name != "" {
				try.info = info
				return try, end
			}
		}
	}
	return mention{}, 0
}

func (m *message) absolute(name string) string {
	project := m.library.project
	return absolute(project.Workspace, project.Paths.Expand(name))
}

// pathEnds lists the places where a path at the start of text may end.
func pathEnds(text string) (ends []int) {
	ending := func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune(closers, r) || r >= utf8.RuneSelf && unicode.IsPunct(r)
	}
	if first, _ := utf8.DecodeRuneInString(text); unicode.IsSpace(first) || strings.Trim(firstWord(text), closers+".:") == "" && firstWord(text) != "." {
		return nil
	}
	for i, r := range text {
		if len(ends) == maxPathEnds {
			return ends
		}
		// A full stop ends a path only where it ends the sentence: @a.go.bak is not a.go.
		next, size := utf8.DecodeRuneInString(strings.TrimLeft(text[i:], ".:"))
		// Chinese and Japanese put no space after a name.
		unspaced := i > 0 && text[i-1] < utf8.RuneSelf && text[i-1] != '/' && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul)
		if i > 0 && (size == 0 || ending(next) || unspaced) {
			ends = append(ends, i)
		}
	}
	return append(ends, len(text))
}

// unquote undoes what shells, terminals and file managers do to a pasted path.
func unquote(name string) string {
	if startsQuoted(name) && len(name) > 2 && name[0] == name[len(name)-1] {
		return name[1 : len(name)-1]
	}
	if address, err := url.Parse(name); err == nil && address.Scheme == "file" {
		return address.Path
	}
	return strings.ReplaceAll(name, `\`, "")
}

// cutLines takes ":10-20", ":10-", ":10", a compiler's ":10:5" or "#L10-L20" off the end of a name.
func cutLines(name string) (string, lineRange) {
	at := strings.LastIndexAny(name, ":#")
	from, to, isRange := strings.Cut(strings.ReplaceAll(strings.ReplaceAll(name[at+1:], "L", ""), "–", "-"), "-")
	if !isRange {
		to = from
	} else if to == "" {
		to = strconv.Itoa(math.MaxInt32)
	}
	first, err1 := strconv.Atoi(from)
	last, err2 := strconv.Atoi(to)
	if at < 0 || err1 != nil || err2 != nil {
		return name, lineRange{}
	}
	if file, line := cutLines(name[:at]); !isRange && line.first > 0 {
		return file, line
	}
	return name[:at], lineRange{max(1, min(first, last)), max(1, first, last)}
}
