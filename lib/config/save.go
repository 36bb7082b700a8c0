package config

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
	"agentutils/lib/safefile"
)

// Setting is a value for a key, which starts with the names of its tables.
type Setting struct {
	Key   []string
	Value string // as TOML
}

// Set makes a Setting.
func Set[V string | bool](value V, key ...string) Setting {
	line, _ := toml.Marshal(map[string]V{"v": value}) // cannot fail on these types
	return Setting{key, strings.TrimSpace(strings.TrimPrefix(string(line), "v = "))}
}

// Save changes settings in a config file, all or none. Comments and every other line stay as they are.
func Save(path string, settings ...Setting) error {
	if _, err := LoadFile(path); err != nil {
		return err
	}
	path, err := safefile.Resolve(path)
	if err != nil {
		return err
	}
	before, err := safefile.Read(path)
	if err != nil {
		return err
	}
	text, err := plaintext.Read(bytes.NewReader(before.Bytes), maxFileBytes)
	if err != nil {
		return err
	}
	for _, setting := range settings {
		text = setting.applyTo(text)
		var edited Config
		if err := toml.Unmarshal([]byte(text), &edited); err != nil || edited.Check() != nil {
			return fault.New(fault.Usage, "cannot set %s to %s in %s", strings.Join(setting.Key, "."), setting.Value, path).Hint("edit the file yourself")
		}
	}
	if bytes.Contains(before.Bytes, []byte("\r\n")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return safefile.Replace(path, before, safefile.Content{Bytes: []byte(text), Exists: true})
}

// applyTo replaces the key's value, or else adds the key at the end of its table.
func (s Setting) applyTo(text string) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	wanted, name := s.Key[:len(s.Key)-1], s.Key[len(s.Key)-1]
	var parser unstable.Parser
	parser.Reset([]byte(text))
	var table []string
	insertAt := 0
	for parser.NextExpression() {
		node := parser.Expression()
		var path []string
		end := 0
		for parts := node.Key(); parts.Next(); {
			part := parts.Node()
			path, end = append(path, string(part.Data)), int(part.Raw.Offset+part.Raw.Length)
		}
		if node.Kind != unstable.KeyValue {
			table = path
		} else {
			valueStart := len(text) - len(strings.TrimLeft(text[end:], " \t="))
			if end = int(node.Raw.Offset + node.Raw.Length); slices.Equal(slices.Concat(table, path), s.Key) {
				return text[:valueStart] + s.Value + text[end:]
			}
		}
		if slices.Equal(table, wanted) {
			insertAt = end + strings.IndexByte(text[end:], '\n') + 1
		}
	}
	line := name + " = " + s.Value + "\n"
	if insertAt == 0 && len(wanted) > 0 {
		return fmt.Sprintf("%s\n[%s]\n%s", text, strings.Join(wanted, "."), line)
	}
	return text[:insertAt] + line + text[insertAt:]
}
