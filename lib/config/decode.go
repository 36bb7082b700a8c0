package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
	"agentutils/lib/safefile"
)

const maxFileBytes = 1 << 20

// File is the content of a TOML file that can tell whether its values make sense.
type File interface {
	// Check returns the first bad value, or nil.
	Check() *BadValue
}

// BadValue is a value that parses but cannot be used.
type BadValue struct {
	Key           []string // an entry of an array of tables is its index
	Problem, Hint string
}

// Decode reads a TOML file strictly. Its errors name the file, line and key.
func Decode(path string, into File) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err == nil && info.Mode().Type() == fs.ModeNamedPipe { // opening it could wait for ever
		return fault.New(fault.Usage, "%s is a pipe", path).Hint("make it a TOML file, or remove it")
	}
	text, err := plaintext.ReadFile(path, maxFileBytes)
	if err != nil {
		return fault.New(fault.Usage, "cannot read the configuration: %w", err).Hint("make it a readable TOML file, or remove it")
	}
	err = toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(into)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		first := unknown.Errors[0]
		line, _ := first.Position()
		return fault.New(fault.Usage, "%s:%d: unknown key %s", path, line, strings.Join(first.Key(), ".")).
			Hint("%s", suggestKey(reflect.TypeOf(into), first.Key()))
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		whole := slices.Concat(strings.Split(text, "\n"), []string{""})[line-1]
		source, _, _ := strings.Cut(whole, "=")
		hint := `in TOML, text goes in "straight quotes", lists in [brackets], and numbers, true and false in neither`
		if strings.ContainsRune(whole, '\u00a0') {
			hint = "the line has a no-break space, as text from a web page does; type a plain one"
		}
		return fault.New(fault.Usage, "%s:%d: %s: %s", path, line, plaintext.Line(source, 40), strings.TrimPrefix(bad.Error(), "toml: ")).
			Hint("%s", hint)
	}
	if err != nil {
		return fault.New(fault.Usage, "%s: %w", path, err).Hint("see docs/configuration.md")
	}
	if bad := into.Check(); bad != nil {
		line, _ := lineOf(text, bad.Key)
		return fault.New(fault.Usage, "%s: %s", place(path, line, bad.Key), bad.Problem).Hint("%s", bad.Hint)
	}
	return nil
}

func place(path string, line int, key []string) string {
	return fmt.Sprintf("%s:%d: %s", path, line, strings.Join(key, "."))
}

// Blame adds to err the file and line that set key, if a file did. It is for a value
// that proves bad only in use, such as a name that another layer might have defined.
func (c *Config) Blame(err error, key ...string) error {
	for _, path := range slices.Backward(c.files) {
		text, _ := safefile.ReadText(path, maxFileBytes) // without the file, err stays as it is
		// A key of an inline table has the line of that table.
		if line, depth := lineOf(text, key); depth >= min(len(key), 2) {
			return fmt.Errorf("%s: %w", place(path, line, key), err)
		}
	}
	return err
}

// suggestKey follows key through the struct t and says what is known where it goes astray.
func suggestKey(t reflect.Type, key []string) string {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if len(key) > 0 && t.Kind() == reflect.Map {
		if len(key) > 1 && strings.IndexAny(key[1], "0123456789") == 0 { // as in [models.gpt-4.1]
			return fmt.Sprintf("a name with a dot needs quotes: %q", strings.Join(key, "."))
		}
		return suggestKey(t.Elem(), key[1:])
	}
	if len(key) == 0 || t.Kind() != reflect.Struct {
		return "see docs/configuration.md"
	}
	var known []string
	for field := range t.Fields() {
		name := field.Tag.Get("toml")
		if name == key[0] {
			return suggestKey(field.Type, key[1:])
		}
		if name != "-" && name != "" {
			known = append(known, name)
		}
	}
	if near := plaintext.Closest(key[0], known); near != "" {
		return fmt.Sprintf("did you mean %s?", near)
	}
	return "the keys here are " + strings.Join(known, ", ")
}

// lineOf returns the line that sets key, or else the nearest table around it, and how many parts of key that line has.
func lineOf(text string, key []string) (line, depth int) {
	var parser unstable.Parser
	parser.Reset([]byte(text))
	var table []string
	entries := map[string]int{}
	var found unstable.Range
	for parser.NextExpression() {
		node := parser.Expression()
		var path []string
		var at unstable.Range
		for parts := node.Key(); parts.Next(); {
			path, at = append(path, string(parts.Node().Data)), parts.Node().Raw
		}
		switch node.Kind {
		case unstable.ArrayTable:
			path = append(path, strconv.Itoa(entries[path[0]]))
			entries[path[0]]++
			table = path
		case unstable.Table:
			table = path
		default:
			path = slices.Concat(table, path)
		}
		if len(path) > depth && len(path) <= len(key) && slices.Equal(path, key[:len(path)]) {
			found, depth = at, len(path)
		}
	}
	return 1 + strings.Count(text[:found.Offset], "\n"), depth
}
