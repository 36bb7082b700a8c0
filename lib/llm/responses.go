package llm

import (
	"bytes"
	"cmp"
	"encoding/json"

	"github.com/tidwall/gjson"

	"agentutils/lib/event"
	"agentutils/lib/plaintext"
)

// responsesWire is OpenAI's Responses API, used without any state on the server.
type responsesWire struct{}

type responsesRequest struct {
	Model           string          `json:"model"`
	Stream          bool            `json:"stream"`
	Store           bool            `json:"store"`
	Include         []string        `json:"include,omitempty"`
	MaxOutputTokens int             `json:"max_output_tokens,omitempty"`
	Temperature     *float64        `json:"temperature,omitempty"`
	Reasoning       *reasoning      `json:"reasoning,omitempty"`
	PromptCacheKey  string          `json:"prompt_cache_key,omitempty"`
	ToolChoice      json.RawMessage `json:"tool_choice,omitempty"`
	Tools           []responsesTool `json:"tools,omitempty"`
	Instructions    string          `json:"instructions,omitempty"`
}

type reasoning struct {
	Effort  string `json:"effort"`
	Summary string `json:"summary,omitempty"`
}

type responsesTool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
	Strict      bool            `json:"strict"` // if left out, optional parameters become required
}

type responsesItem struct {
	Type      string          `json:"type"`
	Role      event.Role      `json:"role,omitempty"`
	Phase     string          `json:"phase,omitempty"`
	Content   []responsesPart `json:"content,omitempty"`
	CallID    string          `json:"call_id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Arguments string          `json:"arguments,omitempty"`
	Output    json.RawMessage `json:"output,omitempty"` // a string, or parts
}

type responsesPart struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	ImageURL string `json:"image_url,omitempty"`
}

func (responsesWire) path(Model) string { return "/responses" }

func (responsesWire) open(c *Client, request Request) opening {
	body := responsesRequest{
		Model: c.model.Name, Stream: true, Instructions: request.System,
		MaxOutputTokens: request.MaxOutput, Temperature: c.model.temperature, PromptCacheKey: c.cacheKey(request),
	}
	if c.model.reasons {
		body.Include = []string{"reasoning.encrypted_content"}
	}
	if !c.quirks.noThinking {
		body.Reasoning = &reasoning{Effort: c.model.effort()}
		if c.model.Thinking != "off" && !c.quirks.noSummary {
			body.Reasoning.Summary = "auto"
		}
	}
	body.ToolChoice = toolChoice(request, "required", map[string]string{"type": "function", "name": request.ForceTool})
	for _, spec := range request.Tools {
		body.Tools = append(body.Tools, responsesTool{Type: "function", Name: spec.Name, Description: spec.Description, Parameters: objectSchema(spec.Schema)})
	}
	return opening{data: openList(marshal(body), "input")}
}

// cacheKey steers a conversation to the machine that has it cached. Only OpenAI is known to take one.
func (c *Client) cacheKey(request Request) string {
	if s := c.model.service; s.vendor.Name == "openai" && s.official() {
		return plaintext.Head(request.CacheKey, 64)
	}
	return ""
}

func (responsesWire) message(c *Client, m *event.Message) encoding {
	switch m.Role {
	case event.User:
		return encoding{data: marshal(responsesItem{Type: "message", Role: m.Role, Content: responsesParts(m)})}
	case event.Tool:
		item := responsesItem{Type: "function_call_output", CallID: m.ToolCallID, Output: marshal(m.Content)}
		if len(m.Images) > 0 {
			item.Output = marshal(responsesParts(m))
		}
		return encoding{data: marshal(item)}
	}
	var items [][]byte
	for _, p := range anchored(c.layout(m).Parts) {
		switch p.Kind {
		case opaquePart:
			items = append(items, p.Raw)
		case textPart:
			items = append(items, marshal(responsesItem{Type: "message", Role: m.Role, Phase: p.Tag, Content: []responsesPart{{Type: "output_text", Text: p.text}}}))
		case callPart:
			items = append(items, marshal(responsesItem{Type: "function_call", CallID: p.call.ID, Name: p.call.Name, Arguments: string(p.call.Arguments)}))
		}
	}
	return encoding{data: bytes.Join(items, comma)}
}

func responsesParts(m *event.Message) []responsesPart {
	var parts []responsesPart
	if m.Content != "" {
		parts = append(parts, responsesPart{Type: "input_text", Text: m.Content})
	}
	for _, image := range m.Images {
		parts = append(parts, responsesPart{Type: "input_image", ImageURL: dataURL(image)})
	}
	return parts
}

func (w responsesWire) decode(data gjson.Result, r *reply) *failure {
	switch kind := data.Get("type").Str; kind {
	case "response.output_text.delta", "response.refusal.delta":
		r.refused = r.refused || kind == "response.refusal.delta"
		r.addText(data.Get("delta").Str)
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		r.addReasoning(data.Get("delta").Str)
	case "response.reasoning_summary_part.added":
		if r.reasoning.Len() > 0 {
			r.addReasoning("\n\n")
		}
	case "response.function_call_arguments.delta":
		r.size++ // progress; the arguments come whole with their item
	case "response.output_item.added":
		if data.Get("item.type").Str == "message" {
			r.begin(textPart, 0)
		}
	case "response.output_item.done":
		w.item(data.Get("item"), r)
	case "response.completed", "response.incomplete":
		r.usage, r.over = openAIUsage(data.Get("response.usage"), "input_tokens", "output_tokens"), true
		if kind == "response.incomplete" {
			r.stop = event.StopLength
		}
		r.stopFor(cmp.Or(data.Get("response.incomplete_details.reason").Str, kind))
	case "response.failed":
		return errorFailure(data.Get("response"))
	case "error":
		return errorFailure(data)
	case "":
		return streamFailure(data, data.Get("error"))
	}
	return nil
}

func (responsesWire) item(item gjson.Result, r *reply) {
	switch item.Get("type").Str {
	case "message":
		d := r.current(textPart)
		d.Tag = item.Get("phase").Str
		if d.Size == 0 { // no deltas came
			for _, text := range item.Get("content.#.text").Array() {
				r.addText(text.Str)
			}
		}
	case "function_call":
		d := r.begin(callPart, 0)
		d.id, d.name = item.Get("call_id").Str, item.Get("name").Str
		r.extend(d, item.Get("arguments").Str)
	case "reasoning":
		// An id would refer to an item on the server, where none is stored.
		fields := rawFields(item)
		delete(fields, "id")
		delete(fields, "status")
		if item.Get("content.#").Int() == 0 {
			delete(fields, "content")
		}
		if item.Get("encrypted_content").Str != "" || fields["content"] != nil {
			r.addOpaque(0, marshal(fields))
		}
	}
}

// openAIUsage reads the usage of both of OpenAI's formats, which differ in two names.
func openAIUsage(usage gjson.Result, input, output string) event.Usage {
	count := func(path string) int { return tokenCount(usage, path) }
	return event.Usage{
		Input:      count(input),
		Output:     max(count(output), count("total_tokens")-count(input)), // xAI and Gemini count reasoning only in the total
		CacheRead:  cmp.Or(count(input+"_details.cached_tokens"), count("prompt_cache_hit_tokens")),
		CacheWrite: count(input + "_details.cache_write_tokens"),
	}
}

// tokenCount keeps a nonsensical count from undoing a budget.
func tokenCount(usage gjson.Result, path string) int {
	return int(min(max(0, usage.Get(path).Int()), 1<<30))
}
