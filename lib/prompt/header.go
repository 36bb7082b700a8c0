package prompt

import (
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
)

// header is the front matter of a skill or command.
//
// It is split into its top-level keys before YAML sees a value, because many
// published files are not valid as a whole: their descriptions hold colons,
// and their hints are "[file] [line]".
type header struct {
	fields map[string]string // values as written
	lines  int               // how many of the file's lines it takes
	title  string            // the first line of a file that has no header
}

// readHeader looks no further than the header's end.
func readHeader(path, text string) (header, error) {
	var head header
	var field struct {
		key   string
		line  int
		value []string
	}
	for line := range strings.Lines(text) {
		head.lines++
		line = strings.TrimRightFunc(line, unicode.IsSpace)
		key, value, isField := cutField(line)
		switch {
		case line == "" || head.fields != nil && line[0] == '#':
		case head.fields == nil && line != "---":
			return header{title: strings.TrimLeft(line, "# ")}, nil
		case head.fields == nil:
			head.fields = map[string]string{}
		case isField || line == "---" || line == "...":
			whole := strings.TrimSpace(strings.Join(field.value, "\n"))
			if unclosed(whole) {
				return header{}, broken(path, field.line, "the quote after "+field.key+" is never closed").Hint("close it, or remove it")
			}
			head.fields[field.key] = whole
			if !isField {
				return head, nil
			}
			field.key, field.line, field.value = key, head.lines, []string{value}
		case field.key != "" && (line != strings.TrimSpace(line) || strings.ContainsAny(line[:1], "-]}") || startsQuoted(field.value[0])):
			field.value = append(field.value, "  "+strings.TrimSpace(line))
		default:
			return header{}, broken(path, head.lines, `a header line must look like "key: value"`).
				Hint("indent a line that continues a value, and end the header with ---")
		}
	}
	if head.fields != nil {
		return header{}, broken(path, 1, "the header is never closed").Hint("end it with a line of ---")
	}
	return header{}, nil
}

func cutField(line string) (key, value string, ok bool) {
	key, value, ok = strings.Cut(line, ":")
	key = strings.Trim(strings.TrimRight(key, " \t"), `"'`)
	return strings.ToLower(key), strings.TrimSpace(value), ok && isName(firstWord(key))
}

func startsQuoted(value string) bool {
	return strings.HasPrefix(value, `"`) || strings.HasPrefix(value, "'")
}

func unclosed(value string) bool {
	return startsQuoted(value) && !strings.Contains(value[1:], value[:1])
}

// text decodes a quoted or block value. Any other, and any that YAML refuses, means what it says.
func (h header) text(key string) string {
	value := h.fields[key]
	if value == "" || !strings.ContainsAny(value[:1], `"'|>`) {
		return value
	}
	if marker, block, isBlock := strings.Cut(value, "\n"); isBlock && !startsQuoted(marker) {
		value = marker[:1] + "\n" + block // the lines have been indented anew
	}
	enclosed := startsQuoted(value) && strings.Count(value, value[:1]) == 2 && strings.HasSuffix(value, value[:1])
	needsDecoding := !enclosed || strings.Contains(value, `\`)
	var decoded struct{ Value string }
	if needsDecoding && yaml.Unmarshal([]byte("value: "+value), &decoded) == nil {
		return decoded.Value
	}
	if enclosed {
		return value[1 : len(value)-1]
	}
	return value
}

// word returns a short value without a comment. In longer text, " #12" is more likely meant as text.
func (h header) word(key string) string {
	value, _, _ := strings.Cut(h.text(key), " #")
	return strings.TrimSpace(value)
}

func (h header) isTrue(key string) bool {
	value := strings.ToLower(h.word(key))
	return value == "true" || value == "yes"
}

func isNameRune(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || strings.ContainsRune("-_.:", r)
}

func isName(text string) bool {
	return text != "" && text[0] != '-' && strings.TrimLeftFunc(text, isNameRune) == ""
}

// nameOf makes a file's name into one that can be typed after / or $.
func nameOf(file string) string {
	return strings.Join(strings.FieldsFunc(file, func(r rune) bool { return !isNameRune(r) }), "-")
}
