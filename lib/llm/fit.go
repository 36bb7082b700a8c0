package llm

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentutils/lib/event"
	"agentutils/lib/plaintext"
)

// sendable returns a copy of a message without what this model would refuse, or nil if nothing is left.
func (c *Client) sendable(original *event.Message) *event.Message {
	m := *original
	if !c.model.Images {
		for _, image := range m.Images {
			m.Content = strings.TrimPrefix(m.Content+"\n"+strings.TrimSpace("[Image] "+image.Path), "\n")
		}
		m.Images = nil
	}
	if m.Model != c.model.Ref || c.quirks.noReplay {
		m.Reasoning, m.Replay = "", nil
	}
	if isBlank(m.Content) {
		switch {
		case m.Role == event.Assistant && len(m.ToolCalls) == 0:
			return nil
		case m.Role == event.Assistant || m.Role == event.User && len(m.Images) > 0:
			m.Content = ""
		default:
			m.Content = "(empty)"
		}
	}
	m.ToolCalls = slices.Clone(m.ToolCalls)
	for i, call := range m.ToolCalls {
		m.ToolCalls[i].ID, m.ToolCalls[i].Name = c.callID(call.ID), plainName(call.Name)
	}
	if m.Role == event.Tool {
		m.ToolCallID, m.ToolName = c.callID(m.ToolCallID), plainName(m.ToolName)
	}
	return &m
}

// callID replaces an id that this provider would refuse, in the same way every time.
func (c *Client) callID(id string) string {
	var fits bool
	switch s := c.model.service; {
	case s.API != "chat", strings.Contains(c.model.Name, "claude"):
		fits = id == plainName(id)
	case strings.Contains(strings.ToLower(c.model.Ref), "stral"), s.vendor.Name == "mistral": // Mistral's models, wherever they run
		fits = len(id) == 9 && id == plainName(id) && !strings.ContainsAny(id, "_-")
	default:
		fits = id != "" && (len(id) <= 40 || s.vendor.Name == "openrouter")
	}
	if fits {
		return id
	}
	digest := sha256.Sum256([]byte(id))
	return base32.StdEncoding.EncodeToString(digest[:])[:9]
}

// plainName makes a name that a model invented fit to be sent back.
func plainName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, cmp.Or(plaintext.Head(name, 64), "unnamed"))
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func estimateTokens(m *event.Message) int {
	size := len(m.Content)
	for _, call := range m.ToolCalls {
		size += len(call.Name) + len(call.Arguments)
	}
	return (size+bytesPerToken-1)/bytesPerToken + len(m.Images)*tokensPerImage
}

// objectSchema gives a tool's schema the root that all providers demand: a plain object with properties.
func objectSchema(schema json.RawMessage) json.RawMessage {
	root := gjson.ParseBytes(schema)
	combinators := []string{"oneOf", "anyOf", "allOf"}
	if root.Get("type").Str == "object" && root.Get("properties").IsObject() &&
		!slices.ContainsFunc(combinators, func(key string) bool { return root.Get(key).Exists() }) {
		return schema
	}
	fields, properties := rawFields(root), rawFields(root.Get("properties"))
	for _, key := range combinators {
		for _, branch := range root.Get(key).Array() {
			for name, property := range rawFields(branch.Get("properties")) {
				if properties[name] == nil {
					properties[name] = property
				}
			}
		}
		delete(fields, key)
	}
	fields["type"], fields["properties"] = marshal("object"), marshal(properties)
	return marshal(fields)
}

func rawFields(object gjson.Result) map[string]json.RawMessage {
	fields := map[string]json.RawMessage{}
	for key, value := range object.Map() {
		fields[key] = json.RawMessage(value.Raw)
	}
	return fields
}

// toolChoice picks a wire's way to force a call. More servers understand "any tool" than a name, so that is used where it is enough.
func toolChoice[Any, Named any](request Request, anyTool Any, named Named) json.RawMessage {
	switch {
	case request.ForceTool == "":
		return nil
	case len(request.Tools) == 1:
		return marshal(anyTool)
	}
	return marshal(named)
}
