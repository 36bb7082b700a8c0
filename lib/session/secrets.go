package session

import (
	"bytes"
	"os"
	"slices"
	"strings"

	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/llm"
	"agentutils/lib/tool"
)

// minKeyBytes keeps a placeholder key such as "ollama" from being cut out of ordinary text.
const minKeyBytes = 12

// redactor keeps provider keys out of the conversation.
type redactor struct{ keys []string }

func newRedactor(keys []string) redactor {
	keys = slices.DeleteFunc(keys, func(key string) bool { return len(key) < minKeyBytes })
	slices.Sort(keys)
	return redactor{slices.Compact(keys)}
}

func (r redactor) clean(text string) string {
	for _, key := range r.keys {
		text = strings.ReplaceAll(text, key, tool.Redacted)
	}
	return text
}

func (r redactor) cleanMessage(m *event.Message) {
	m.Content, m.Typed, m.Diff = r.clean(m.Content), r.clean(m.Typed), r.clean(m.Diff)
}

// Redact takes provider keys out of text that is to be stored.
func (s *Session) Redact(text string) string { return read(s, &s.redactor).clean(text) }

// commandEnv is our environment without the variables that hold provider keys, under any name.
func (s *Session) commandEnv(p *project, keys []string) []string {
	names, secrets := llm.KeyVariables(p.config), newRedactor(slices.Clone(keys))
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return name == config.SessionVariable || slices.Contains(names, name) || secrets.clean(value) != value
	})
	return append(env, config.SessionVariable+"="+s.ID())
}

// storeChange logs a file's old content where a rewind will look for it.
func (s *Session) storeChange(change event.Change) error {
	if slices.ContainsFunc(s.redactor.keys, func(key string) bool { return bytes.Contains(change.Before, []byte(key)) }) {
		change.Before, change.Withheld = nil, true
	}
	return s.root().conversation.Add(event.Event{Type: event.TypeChange, Change: &change})
}
