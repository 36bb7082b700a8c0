package llm

import (
	"encoding/json"
	"strings"

	"agentutils/lib/event"
)

// chatWire is Chat Completions, as OpenAI and its many imitators speak it.
type chatWire struct{}

type chatRequest struct {
	Model               string          `json:"model"`
	Stream              bool            `json:"stream"`
	StreamOptions       json.RawMessage `json:"stream_options,omitempty"`
	MaxTokens           int             `json:"max_tokens,omitempty"`
	MaxCompletionTokens int             `json:"max_completion_tokens,omitempty"`
	Temperature         *float64        `json:"temperature,omitempty"`
	ReasoningEffort     string          `json:"reasoning_effort,omitempty"`
	Reasoning           *reasoning      `json:"reasoning,omitempty"`
	Thinking            json.RawMessage `json:"thinking,omitempty"`
	TemplateArguments   map[string]bool `json:"chat_template_kwargs,omitempty"`
	PromptCacheKey      string          `json:"prompt_cache_key,omitempty"`
	ToolChoice          json.RawMessage `json:"tool_choice,omitempty"`
	Tools               []chatTool      `json:"tools,omitempty"`
}

// chatTool is a tool on offer, a forced choice or a call.
type chatTool struct {
	ID       string `json:"id,omitempty"`
	Type     string `json:"type"`
	Function struct {
		Name        string          `json:"name"`
		Description string          `json:"description,omitempty"`
		Parameters  json.RawMessage `json:"parameters,omitempty"`
		Arguments   string          `json:"arguments,omitempty"`
	} `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
}

func chatFunction(name string) chatTool {
	tool := chatTool{Type: "function"}
	tool.Function.Name = name
	return tool
}

// chatMessage has its content, a string or parts, last: that is where a cache marker goes.
type chatMessage[Content string | []chatPart] struct {
	chatFields
	Content Content `json:"content"`
}

type chatFields struct {
	Role             event.Role        `json:"role"`
	ToolCallID       string            `json:"tool_call_id,omitempty"`
	ToolCalls        []chatTool        `json:"tool_calls,omitempty"`
	ReasoningContent *string           `json:"reasoning_content,omitempty"`
	Reasoning        string            `json:"reasoning,omitempty"`
	ReasoningDetails []json.RawMessage `json:"reasoning_details,omitempty"`
}

type chatPart struct {
	Type         string            `json:"type"`
	Text         string            `json:"text,omitempty"`
	ImageURL     map[string]string `json:"image_url,omitempty"`
	Thinking     json.RawMessage   `json:"thinking,omitempty"`
	CacheControl json.RawMessage   `json:"cache_control,omitempty"`
}

func (chatWire) path(Model) string { return "/chat/completions" }

func (w chatWire) open(c *Client, request Request) opening {
	s := c.model.service
	body := chatRequest{Model: c.model.Name, Stream: true, MaxTokens: request.MaxOutput, Temperature: c.model.temperature, PromptCacheKey: c.cacheKey(request)}
	if !c.quirks.noStreamOptions {
		body.StreamOptions = json.RawMessage(`{"include_usage":true}`)
	}
	if c.quirks.completionTokens {
		body.MaxTokens, body.MaxCompletionTokens = 0, request.MaxOutput
	}
	if !c.quirks.noThinking {
		body.think(c.model)
	}
	body.ToolChoice = toolChoice(request, "required", chatFunction(request.ForceTool))
	for _, spec := range request.Tools {
		tool := chatFunction(spec.Name)
		tool.Function.Description, tool.Function.Parameters = spec.Description, objectSchema(spec.Schema)
		body.Tools = append(body.Tools, tool)
	}

	start := opening{data: openList(marshal(body), "messages")}
	switch system := (chatFields{Role: "system"}); {
	case request.System == "":
	case w.marksCache(c):
		start.system = marshal(chatMessage[[]chatPart]{system, []chatPart{{Type: "text", Text: request.System, CacheControl: ephemeral}}})
	default:
		start.system = marshal(chatMessage[string]{system, request.System})
	}
	if s.vendor.Name == "mistral" || c.quirks.alternate {
		start.bridge = []byte(`{"role":"assistant","content":"Noted."}`)
	}
	return start
}

func (r *chatRequest) think(model Model) {
	off := model.Thinking == "off"
	switch vendor := model.service.vendor.Name; {
	case vendor == "openrouter" && off:
		r.Reasoning = &reasoning{Effort: "none"}
	case vendor == "openrouter":
		r.Reasoning = &reasoning{Effort: model.effort()}
	case vendor == llamaCpp:
		r.TemplateArguments = map[string]bool{"enable_thinking": !off}
	case vendor == "deepseek" && off:
		r.Thinking = json.RawMessage(`{"type":"disabled"}`)
	default:
		r.ReasoningEffort = model.effort()
	}
}

// marksCache reports whether the model behind a gateway caches only where it is told to.
func (chatWire) marksCache(c *Client) bool {
	return c.model.service.vendor.Name == "openrouter" && strings.HasPrefix(c.model.Name, "anthropic/") && !c.quirks.noCacheMarks
}

func (w chatWire) message(c *Client, m *event.Message) encoding {
	if m.Role == event.Assistant {
		return encoding{data: w.assistant(c, m)}
	}
	var encoded encoding
	fields, images := chatFields{Role: m.Role, ToolCallID: m.ToolCallID}, m.Images
	if m.Role == event.Tool && len(images) > 0 {
		encoded.afterward, images = marshal(chatMessage[[]chatPart]{chatFields{Role: event.User}, chatParts(imageCaption(m), images)}), nil
	}
	if w.marksCache(c) {
		encoded.markAt = len("}]}")
	}
	if len(images) > 0 || encoded.markAt > 0 {
		encoded.data = marshal(chatMessage[[]chatPart]{fields, chatParts(m.Content, images)})
	} else {
		encoded.data = marshal(chatMessage[string]{fields, m.Content})
	}
	return encoded
}

func chatParts(text string, images []event.Image) []chatPart {
	var parts []chatPart
	if text != "" {
		parts = append(parts, chatPart{Type: "text", Text: text})
	}
	for _, image := range images {
		parts = append(parts, chatPart{Type: "image_url", ImageURL: map[string]string{"url": dataURL(image)}})
	}
	return parts
}

func (chatWire) assistant(c *Client, m *event.Message) []byte {
	fields, saved, vendor := chatFields{Role: event.Assistant}, c.layout(m), c.model.service.vendor.Name
	for _, p := range saved.Parts {
		switch p.Kind {
		case opaquePart:
			fields.ReasoningDetails = append(fields.ReasoningDetails, p.Raw)
		case callPart:
			call := chatFunction(p.call.Name)
			call.ID, call.Function.Arguments, call.ExtraContent = p.call.ID, string(p.call.Arguments), p.Raw
			if vendor == "gemini" && p.Raw == nil && len(fields.ToolCalls) == 0 {
				call.ExtraContent = json.RawMessage(`{"google":{"thought_signature":"` + foreignSignature + `"}}`)
			}
			fields.ToolCalls = append(fields.ToolCalls, call)
		}
	}
	// Reasoning goes back the way that it came.
	switch {
	case vendor == "deepseek": // it demands the field, even on another model's calls
		fields.ReasoningContent = &m.Reasoning
	case c.quirks.noReasoningEcho || m.Reasoning == "":
	case saved.ReasoningField == "reasoning_content":
		fields.ReasoningContent = &m.Reasoning
	case saved.ReasoningField == "reasoning":
		fields.Reasoning = m.Reasoning
	case saved.ReasoningField == "content":
		thinking := chatPart{Type: "thinking", Thinking: marshal(chatParts(m.Reasoning, nil))}
		return marshal(chatMessage[[]chatPart]{fields, append([]chatPart{thinking}, chatParts(m.Content, nil)...)})
	}
	return marshal(chatMessage[string]{fields, m.Content})
}
