package headless

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
	"agentutils/lib/session"
)

const (
	maxSchemaBytes = 1 << 20
	maxSchemaDepth = 200 // of brackets; reading takes time in proportion to size times depth
)

// schema is the JSON Schema that the answer must meet. It is checked here, so it works with any provider.
type schema struct {
	text     string
	resolved *jsonschema.Resolved
	steps    []decimalStep
	mu       sync.Mutex // held while the steps are aimed at one answer
}

const schemaHint = `give a JSON Schema (draft 2020-12 or 7) in one file, such as {"type":"object","required":["ok"]}`

func loadSchema(path string) (*schema, error) {
	text, err := plaintext.ReadFile(path, maxSchemaBytes)
	if err != nil {
		return nil, fault.New(fault.Usage, "--schema: %w", err).Hint(schemaHint)
	}
	return parseSchema(path, text)
}

func parseSchema(path, text string) (*schema, error) {
	if nesting(text) > maxSchemaDepth {
		return nil, fault.New(fault.Usage, "%s is nested deeper than the limit of %d", path, maxSchemaDepth).Hint("move its parts to $defs")
	}
	var parsed jsonschema.Schema
	if err := json.Unmarshal([]byte(text), &parsed); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			path = fmt.Sprintf("%s:%d", path, 1+strings.Count(strings.TrimRight(text[:syntax.Offset], "\n"), "\n"))
		}
		return nil, fault.New(fault.Usage, "%s: not a JSON Schema: %w", path, err).Hint(schemaHint)
	}
	if strings.HasSuffix(parsed.Schema, "draft-07/schema") { // as common as the spelling that the library knows
		parsed.Schema += "#"
	}
	steps := guardDecimalSteps(&parsed)
	resolved, err := parsed.Resolve(nil)
	if err == nil {
		err = checkUsable(&parsed)
	}
	if err != nil {
		return nil, fault.New(fault.Usage, "%s: %w", path, err).Hint(schemaHint)
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, []byte(text))
	return &schema{text: compact.String(), resolved: resolved, steps: steps}, err
}

// nesting returns how deep JSON text goes, as far as it is valid.
func nesting(text string) (deepest int) {
	tokens := json.NewDecoder(strings.NewReader(text))
	for depth := 0; ; deepest = max(deepest, depth) {
		switch token, err := tokens.Token(); {
		case err != nil:
			return deepest
		case token == json.Delim('{') || token == json.Delim('['):
			depth++
		case token == json.Delim('}') || token == json.Delim(']'):
			depth--
		}
	}
}

func (s *schema) instructions() string {
	return "\n\nYour final answer must be one JSON value that meets this schema, with no other text." + session.Attach("schema", s.text)
}

// match returns the answer's JSON value on one line, if it meets the schema.
func (s *schema) match(answer string) (json.RawMessage, error) {
	text := strings.TrimSpace(answer)
	// Models like to put the value in a code block. Only a lone block is unambiguous.
	if parts := strings.Split("\n"+text, "\n```"); len(parts) == 3 && !json.Valid([]byte(text)) {
		_, text, _ = strings.Cut(parts[1], "\n")
	}
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return nil, fmt.Errorf("it is not one JSON value: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, step := range s.steps {
		step.aimAt(value)
	}
	if err := s.resolved.Validate(value); err != nil {
		return nil, errors.New(strings.ReplaceAll(err.Error(), "<invalid reflect.Value>", "null"))
	}
	var compact bytes.Buffer
	err := json.Compact(&compact, []byte(text))
	return compact.Bytes(), err
}
