package headless

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
	"agentutils/lib/session"
)

// template is a batch's prompt. Its mentions are expanded once, with a marker
// for each {{path}}, so that no value is ever expanded and no file is ever filled in.
type template struct {
	message *event.Message
	fields  []field
}

type field struct{ marker, path string }

func newTemplate(ctx context.Context, s *session.Session, prompt string) (*template, error) {
	t := &template{}
	nonce := rand.Text()
	marked := regexp.MustCompile(`\{\{.+?\}\}`).ReplaceAllStringFunc(prompt, func(placeholder string) string {
		f := field{fmt.Sprintf("{%s%d}", nonce, len(t.fields)), strings.TrimSpace(placeholder[2 : len(placeholder)-2])}
		t.fields = append(t.fields, f)
		return f.marker
	})
	var err error
	t.message, err = s.Prepare(ctx, session.Input{Typed: marked})
	return t, err
}

// fill returns the message for one line of input. A prompt without fields gets the line attached.
func (t *template) fill(line string) (*event.Message, error) {
	m := *t.message
	m.Seen = maps.Clone(m.Seen)
	if len(t.fields) == 0 {
		m.Content += session.Attach("input", line)
		return &m, nil
	}
	var pairs []string
	size := 0
	for _, f := range t.fields {
		value, err := lookUp(line, f.path)
		if err != nil {
			return nil, err
		}
		if size += len(value); size > session.MaxPromptBytes {
			return nil, fault.New(fault.Usage, "the line's values make the prompt larger than the limit of %s", plaintext.Size(session.MaxPromptBytes)).
				Hint("give the agent the name of a file instead")
		}
		pairs = append(pairs, f.marker, value)
	}
	values := strings.NewReplacer(pairs...)
	m.Content, m.Typed = values.Replace(m.Content), values.Replace(m.Typed)
	return &m, nil
}

func lookUp(line, path string) (string, error) {
	if path == "." {
		return line, nil
	}
	if !json.Valid([]byte(line)) { // unlike gjson's check, it limits nesting
		return "", fault.New(fault.Usage, "the line is not JSON, so it has no %s", path).Hint("give one JSON record per line, with no comma after it, or use {{.}} for plain text")
	}
	value := gjson.Get(line, strings.TrimPrefix(path, ".")) // as those who know jq write it
	if !value.Exists() && gjson.Parse(line).IsArray() {
		return "", fault.New(fault.Usage, "the line is an array, so it has no %s", path).Hint(oneRecordPerLine)
	}
	if !value.Exists() {
		return "", fault.New(fault.Usage, "the record has no %s", path).Hint("{{%s}} is a gjson path into each record", path)
	}
	if value.Type == gjson.String {
		return value.Str, nil
	}
	return value.Raw, nil
}
