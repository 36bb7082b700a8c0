package session

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"sync"

	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/history"
	"agentutils/lib/llm"
	"agentutils/lib/safefile"
	"agentutils/lib/shell"
	"agentutils/lib/tool"
)

// minKeyBytes keeps a placeholder key such as "ollama" from being cut out of ordinary text.
const minKeyBytes = 12

// redactor keeps provider keys out of a tree of conversations. It is safe for concurrent use.
type redactor struct {
	mu   sync.RWMutex
	keys []string
}

func (r *redactor) add(keys ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, key := range keys {
		if len(key) >= minKeyBytes && !slices.Contains(r.keys, key) {
			r.keys = append(r.keys, key)
		}
	}
}

func (r *redactor) all() []string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.Clone(r.keys)
}

func (r *redactor) clean(text string) string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, key := range r.keys {
		text = strings.ReplaceAll(text, key, tool.Redacted)
	}
	return text
}

func (r *redactor) finds(content []byte) bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.ContainsFunc(r.keys, func(key string) bool { return bytes.Contains(content, []byte(key)) })
}

func (r *redactor) cleanMessage(m *event.Message) {
	m.Content, m.Typed, m.Diff = r.clean(m.Content), r.clean(m.Typed), r.clean(m.Diff)
}

// Redact takes provider keys out of text that is to be stored.
func (s *Session) Redact(text string) string { return s.redactor.clean(text) }

// commandEnv is our environment without the variables that hold provider keys, under any name.
func (s *Session) commandEnv(p *project) []string {
	names := llm.KeyVariables(p.config)
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return name == config.SessionVariable || slices.Contains(names, name) || s.Redact(value) != value
	})
	return append(env, config.SessionVariable+"="+s.ID())
}

// coveredSecrets returns what lists the files for the sandbox to hide, or nil if it can hide none.
// It looks once in a turn, so that commands cost no walk and can use the keys that they make themselves.
func (s *Session) coveredSecrets() func() []string {
	if !shell.CanHideSecrets() {
		return nil
	}
	if s.isSubagent() {
		return s.parent.policy.Covered
	}
	var (
		mu      sync.Mutex
		foundIn *turn
		files   []string
	)
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		if now := s.read(&s.turn); now == nil || now != foundIn {
			found, err := s.read(&s.policy).SecretFiles()
			if foundIn, files = now, found; err != nil {
				s.Notify("%v, so the sandbox hides only the secret files nearest its top", err)
			}
		}
		return files
	}
}

// storeChange logs a file's old content where a rewind will look for it.
func (s *Session) storeChange(path string, before, after safefile.Content) error {
	change := history.NewChange(path, before, after)
	if s.redactor.finds(before.Bytes) { // the part that differs may be most of a key
		change.Before, change.Withheld = nil, true
	}
	return s.root().conversation.Add(event.Event{Type: event.TypeChange, Change: &change})
}
