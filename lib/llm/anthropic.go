package llm

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentutils/lib/event"
)

// anthropicWire is Anthropic's Messages API.
type anthropicWire struct{}

const (
	anthropicDefaultOutput = 16384 // the format demands a limit, even for a model that we know nothing of
	anthropicLeastBudget   = 1024
)

var ephemeral = json.RawMessage(`{"type":"ephemeral"}`)

type anthropicRequest struct {
	Model        string             `json:"model"`
	Stream       bool               `json:"stream"`
	MaxTokens    int                `json:"max_tokens"`
	Temperature  *float64           `json:"temperature,omitempty"`
	Thinking     *anthropicThinking `json:"thinking,omitempty"`
	OutputConfig *reasoning         `json:"output_config,omitempty"`
	ToolChoice   json.RawMessage    `json:"tool_choice,omitempty"`
	Tools        []anthropicTool    `json:"tools,omitempty"`
	System       []anthropicBlock   `json:"system,omitempty"`
}

type anthropicThinking struct {
	Type    string `json:"type"`
	Budget  int    `json:"budget_tokens,omitempty"`
	Display string `json:"display,omitempty"`
}

type anthropicTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"input_schema"`
}

type anthropicTurn[Block anthropicBlock | json.RawMessage] struct {
	Role    event.Role `json:"role"`
	Content []Block    `json:"content"`
}

type anthropicBlock struct {
	Type         string           `json:"type"`
	Text         string           `json:"text,omitempty"`
	Source       *anthropicImage  `json:"source,omitempty"`
	ID           string           `json:"id,omitempty"`
	Name         string           `json:"name,omitempty"`
	Input        json.RawMessage  `json:"input,omitempty"`
	ToolUseID    string           `json:"tool_use_id,omitempty"`
	IsError      bool             `json:"is_error,omitempty"`
	Content      []anthropicBlock `json:"content,omitempty"`
	CacheControl json.RawMessage  `json:"cache_control,omitempty"`
}

type anthropicImage struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

func (anthropicWire) path(Model) string { return "/messages" }

func (anthropicWire) open(c *Client, request Request) opening {
	body := anthropicRequest{Model: c.model.Name, Stream: true, MaxTokens: cmp.Or(request.MaxOutput, anthropicDefaultOutput), Temperature: c.model.temperature}
	body.ToolChoice = toolChoice(request, map[string]string{"type": "any"}, map[string]string{"type": "tool", "name": request.ForceTool})
	if !c.quirks.noThinking && request.ForceTool == "" { // forcing a tool rules thinking out
		body.think(c)
	}
	for _, spec := range request.Tools {
		body.Tools = append(body.Tools, anthropicTool{spec.Name, spec.Description, objectSchema(spec.Schema)})
	}
	if !isBlank(request.System) {
		body.System = []anthropicBlock{{Type: "text", Text: request.System}}
		if !c.quirks.noCacheMarks {
			body.System[0].CacheControl = ephemeral
		}
	}
	return opening{data: openList(marshal(body), "messages"), resultsOpen: []byte(`{"role":"user","content":[`)}
}

func (r *anthropicRequest) think(c *Client) {
	model := c.model
	// Adaptive thinking came with the "max" effort, and a Claude that the catalog lacks is newer than both.
	adaptive := slices.Contains(model.efforts, "max") || !model.listed && strings.HasPrefix(model.Name, "claude-")
	switch budget := min(model.thinkingBudget(), r.MaxTokens*3/4); {
	case model.Thinking == "off":
		r.Thinking = &anthropicThinking{Type: "disabled"}
	case adaptive:
		r.Thinking, r.OutputConfig, r.Temperature = &anthropicThinking{Type: "adaptive"}, &reasoning{Effort: model.effort()}, nil
		if !c.quirks.noSummary {
			r.Thinking.Display = "summarized"
		}
	case budget >= anthropicLeastBudget:
		r.Thinking, r.Temperature = &anthropicThinking{Type: "enabled", Budget: budget}, nil
	}
}

func (anthropicWire) message(c *Client, m *event.Message) encoding {
	switch m.Role {
	case event.User:
		return encoding{data: marshal(anthropicTurn[anthropicBlock]{m.Role, anthropicBlocks(m)}), markAt: len("}]}")}
	case event.Tool:
		return encoding{data: marshal(anthropicBlock{Type: "tool_result", ToolUseID: m.ToolCallID, IsError: m.IsError, Content: anthropicBlocks(m)}), markAt: len("}")}
	}
	var blocks []json.RawMessage
	for _, p := range anchored(c.layout(m).Parts) {
		switch p.Kind {
		case opaquePart:
			blocks = append(blocks, p.Raw)
		case textPart:
			blocks = append(blocks, marshal(anthropicBlock{Type: "text", Text: p.text}))
		case callPart:
			blocks = append(blocks, marshal(anthropicBlock{Type: "tool_use", ID: p.call.ID, Name: p.call.Name, Input: p.call.Arguments}))
		}
	}
	return encoding{data: marshal(anthropicTurn[json.RawMessage]{m.Role, blocks})}
}

func anthropicBlocks(m *event.Message) []anthropicBlock {
	var blocks []anthropicBlock
	if m.Content != "" {
		blocks = append(blocks, anthropicBlock{Type: "text", Text: m.Content})
	}
	for _, image := range m.Images {
		blocks = append(blocks, anthropicBlock{Type: "image", Source: &anthropicImage{"base64", image.MediaType, image.Data}})
	}
	return blocks
}

func (w anthropicWire) decode(data gjson.Result, r *reply) *failure {
	switch data.Get("type").Str {
	case "content_block_delta":
		w.delta(data, r)
	case "content_block_start":
		w.block(data.Get("content_block"), int(data.Get("index").Int()), r)
	case "message_start":
		w.overlayUsage(data.Get("message.usage"), r)
	case "message_delta":
		w.overlayUsage(data.Get("usage"), r)
		r.stopFor(data.Get("delta.stop_reason").Str)
	case "message_stop":
		r.over = true
	case "error", "":
		return streamFailure(data, data.Get("error"))
	}
	return nil
}

func (anthropicWire) block(block gjson.Result, index int, r *reply) {
	switch block.Get("type").Str {
	case "text":
		r.addText(block.Get("text").Str)
	case "thinking", "redacted_thinking":
		r.addOpaque(index, []byte(block.Raw)).name = "thinking"
	case "tool_use":
		d := r.begin(callPart, index)
		d.id, d.name = block.Get("id").Str, block.Get("name").Str
		if input := block.Get("input"); len(input.Map()) > 0 { // imitators may send it whole
			r.extend(d, input.Raw)
		}
	}
}

func (anthropicWire) delta(data gjson.Result, r *reply) {
	delta := data.Get("delta")
	kind := delta.Get("type").Str
	if kind == "text_delta" {
		r.addText(delta.Get("text").Str)
		return
	}
	index := int(data.Get("index").Int())
	if d := r.find(callPart, index); d != nil && kind == "input_json_delta" {
		r.extend(d, delta.Get("partial_json").Str)
	} else if d := r.find(opaquePart, index); d != nil {
		thought, signature := delta.Get("thinking").Str, delta.Get("signature").Str
		r.addReasoning(thought)
		r.extend(d, thought)
		d.Tag += signature
		r.size += len(signature)
	}
}

// overlayUsage takes the counts that are there. Anthropic's input leaves out cached tokens; ours has them.
func (anthropicWire) overlayUsage(usage gjson.Result, r *reply) {
	u := &r.usage
	fresh := cmp.Or(tokenCount(usage, "input_tokens"), u.Input-u.CacheRead-u.CacheWrite)
	u.CacheRead = cmp.Or(tokenCount(usage, "cache_read_input_tokens"), u.CacheRead)
	u.CacheWrite = cmp.Or(tokenCount(usage, "cache_creation_input_tokens"), u.CacheWrite)
	u.Input, u.Output = fresh+u.CacheRead+u.CacheWrite, cmp.Or(tokenCount(usage, "output_tokens"), u.Output)
}
