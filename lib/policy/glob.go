package policy

import (
	"os"
	"path"
	"strings"
	"unicode"
)

// maxEntries bounds the words that one decision expands and the names that it reads from folders.
const maxEntries = 200_000

func escapeGlob(text string) string {
	if !strings.ContainsAny(text, `\*?[]{`) {
		return text
	}
	var escaped strings.Builder
	for _, c := range []byte(text) {
		if strings.IndexByte(`\*?[]{`, c) >= 0 {
			escaped.WriteByte('\\')
		}
		escaped.WriteByte(c)
	}
	return escaped.String()
}

// glob expands a pattern against the files that exist now.
func (w *walker) glob(dir string, f *field) []word {
	if !strings.ContainsAny(f.pattern, "*?]") { // a lone [
		return []word{f.word()}
	}
	pattern, ok := plainBrackets(f.pattern)
	if !ok || w.unsure || dir == "" && !path.IsAbs(pattern) {
		return []word{{}}
	}
	matches := []string{""}
	for part := range strings.SplitAfterSeq(pattern, "/") {
		var deeper []string
		for _, prefix := range matches {
			deeper = append(deeper, w.matchPart(dir, prefix, part)...)
		}
		if matches = deeper; len(matches) > maxWords || w.entries > maxEntries {
			return []word{{}}
		}
	}
	var words []word
	for _, match := range matches {
		if match[0] == '-' { // a file's name would be taken for a flag
			return []word{{}}
		}
		if _, err := os.Lstat(from(dir, match)); err == nil {
			words = append(words, word{text: match, known: true, pattern: pattern})
		}
	}
	if words == nil {
		return []word{{text: f.text, known: true, pattern: pattern}}
	}
	return words
}

// from joins without cleaning, because link/.. is not where it seems to be.
func from(dir, name string) string {
	if path.IsAbs(name) {
		return name
	}
	return dir + "/" + name
}

// matchPart extends prefix by one part of a pattern, which may end in a slash.
func (w *walker) matchPart(dir, prefix, part string) []string {
	name := strings.TrimSuffix(part, "/")
	if !strings.ContainsAny(name, `*?[\`) {
		return []string{prefix + part}
	}
	var names []string
	if entries, err := os.ReadDir(from(dir, prefix)); err == nil {
		w.path(dir, known(prefix+"."), lists)
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	if name != part { // before 5.2, bash lets .*/ match the parent
		names = append(names, "..")
	}
	w.entries += len(names)
	var matches []string
	for _, candidate := range names {
		if matched, _ := path.Match(name, candidate); matched && (candidate[0] != '.' || name[0] == '.') {
			matches = append(matches, prefix+candidate+part[len(name):])
		}
	}
	return matches
}

// plainBrackets rewrites [!a] for path.Match, and refuses brackets that it and bash might read differently.
func plainBrackets(pattern string) (string, bool) {
	for i := 0; i < len(pattern); i++ {
		switch pattern[i] {
		case '\\':
			i++
		case '[':
			inside, _, closed := strings.Cut(pattern[i+1:], "]")
			if strings.HasPrefix(inside, "!") {
				pattern = pattern[:i+1] + "^" + pattern[i+2:]
			}
			odd := func(c rune) bool {
				return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("-_.", c)
			}
			if members := inside[min(1, len(inside)-len(strings.TrimLeft(inside, "!^"))):]; !closed || members == "" || strings.ContainsFunc(members, odd) {
				return "", false
			}
			i += len(inside)
		}
	}
	_, err := path.Match(pattern, "")
	return pattern, err == nil
}
