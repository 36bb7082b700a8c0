package llm

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"agentutils/lib/event"
)

// geminiWire is Google's own format.
type geminiWire struct{}

// foreignSignature is what Gemini takes on a call that another model made.
const foreignSignature = "skip_thought_signature_validator"

type geminiRequest struct {
	GenerationConfig struct {
		MaxOutputTokens int             `json:"maxOutputTokens,omitempty"`
		Temperature     *float64        `json:"temperature,omitempty"`
		Thinking        *geminiThinking `json:"thinkingConfig,omitempty"`
	} `json:"generationConfig"`
	ToolConfig        json.RawMessage               `json:"toolConfig,omitempty"`
	Tools             []map[string][]geminiFunction `json:"tools,omitempty"`
	SystemInstruction *geminiTurn                   `json:"systemInstruction,omitempty"`
}

type geminiThinking struct {
	IncludeThoughts bool   `json:"includeThoughts,omitempty"`
	Level           string `json:"thinkingLevel,omitempty"`
	Budget          *int   `json:"thinkingBudget,omitempty"`
}

type geminiTurn struct {
	Role  string       `json:"role"`
	Parts []geminiPart `json:"parts"`
}

type geminiPart struct {
	Text             string          `json:"text,omitempty"`
	InlineData       *geminiImage    `json:"inlineData,omitempty"`
	FunctionCall     *geminiFunction `json:"functionCall,omitempty"`
	FunctionResponse *geminiFunction `json:"functionResponse,omitempty"`
	ThoughtSignature string          `json:"thoughtSignature,omitempty"`
}

type geminiImage struct {
	MimeType string `json:"mimeType"`
	Data     []byte `json:"data"`
}

// geminiFunction is a declaration, a call or a response.
type geminiFunction struct {
	ID          string            `json:"id,omitempty"`
	Name        string            `json:"name"`
	Description string            `json:"description,omitempty"`
	Schema      json.RawMessage   `json:"parametersJsonSchema,omitempty"`
	Args        json.RawMessage   `json:"args,omitempty"`
	Response    map[string]string `json:"response,omitempty"`
	Parts       []geminiPart      `json:"parts,omitempty"`
}

func (geminiWire) path(model Model) string {
	return "/models/" + strings.TrimPrefix(model.Name, "models/") + ":streamGenerateContent"
}

// isGemini2 tells the generation that has thinking budgets and no images in results.
func isGemini2(model Model) bool { return strings.Contains(model.Name, "gemini-2") }

func (w geminiWire) open(c *Client, request Request) opening {
	var body geminiRequest
	body.GenerationConfig.MaxOutputTokens, body.GenerationConfig.Temperature = request.MaxOutput, c.model.temperature
	if !c.quirks.noThinking {
		body.GenerationConfig.Thinking = w.thinking(c.model)
	}
	if request.ForceTool != "" {
		body.ToolConfig = json.RawMessage(`{"functionCallingConfig":{"mode":"ANY","allowedFunctionNames":[` + string(marshal(request.ForceTool)) + `]}}`)
	}
	var functions []geminiFunction
	for _, spec := range request.Tools {
		functions = append(functions, geminiFunction{Name: spec.Name, Description: spec.Description, Schema: objectSchema(spec.Schema)})
	}
	if functions != nil {
		body.Tools = []map[string][]geminiFunction{{"functionDeclarations": functions}}
	}
	if request.System != "" {
		body.SystemInstruction = &geminiTurn{"user", geminiParts(request.System, nil)}
	}
	return opening{data: openList(marshal(body), "contents"), resultsOpen: []byte(`{"role":"user","parts":[`)}
}

func (geminiWire) thinking(model Model) *geminiThinking {
	thinking := &geminiThinking{IncludeThoughts: model.Thinking != "off"}
	if isGemini2(model) {
		thinking.Budget = new(model.thinkingBudget())
	} else {
		thinking.Level = strings.Replace(model.effort(), "none", "low", 1) // later models always think
	}
	return thinking
}

func (geminiWire) message(c *Client, m *event.Message) encoding {
	switch m.Role {
	case event.User:
		return encoding{data: marshal(geminiTurn{"user", geminiParts(m.Content, m.Images)})}
	case event.Tool:
		var encoded encoding
		response := geminiFunction{ID: m.ToolCallID, Name: m.ToolName, Response: map[string]string{"result": m.Content}}
		if m.IsError {
			response.Response = map[string]string{"error": m.Content}
		}
		if len(m.Images) > 0 && isGemini2(c.model) {
			encoded.afterward = marshal(geminiTurn{"user", geminiParts(imageCaption(m), m.Images)})
		} else {
			response.Parts = geminiParts("", m.Images)
		}
		encoded.data = marshal(geminiPart{FunctionResponse: &response})
		return encoded
	}
	turn, fallback := geminiTurn{Role: "model"}, foreignSignature
	for _, p := range c.layout(m).Parts {
		switch p.Kind {
		case textPart:
			turn.Parts = append(turn.Parts, geminiPart{Text: p.text, ThoughtSignature: p.Tag})
		case callPart:
			call := geminiFunction{ID: p.call.ID, Name: p.call.Name, Args: p.call.Arguments}
			turn.Parts = append(turn.Parts, geminiPart{FunctionCall: &call, ThoughtSignature: cmp.Or(p.Tag, fallback)})
			fallback = "" // only the first call needs one
		}
	}
	return encoding{data: marshal(turn)}
}

func geminiParts(text string, images []event.Image) []geminiPart {
	var parts []geminiPart
	if text != "" {
		parts = append(parts, geminiPart{Text: text})
	}
	for _, image := range images {
		parts = append(parts, geminiPart{InlineData: &geminiImage{image.MediaType, image.Data}})
	}
	return parts
}

func (w geminiWire) decode(chunk gjson.Result, r *reply) *failure {
	candidate := chunk.Get("candidates.0")
	if !candidate.Exists() {
		if failed := streamFailure(chunk, chunk.Get("error")); failed != nil {
			return failed
		}
		if chunk.Get("promptFeedback.blockReason").Exists() {
			r.stop = event.StopRefusal
		}
	}
	candidate.Get("content.parts").ForEach(func(_, part gjson.Result) bool {
		w.part(part, r)
		return true
	})
	if usage := chunk.Get("usageMetadata"); usage.Get("promptTokenCount").Exists() {
		r.usage = event.Usage{
			Input: tokenCount(usage, "promptTokenCount"), CacheRead: tokenCount(usage, "cachedContentTokenCount"),
			Output: tokenCount(usage, "candidatesTokenCount") + tokenCount(usage, "thoughtsTokenCount"),
		}
	}
	reason := candidate.Get("finishReason").Str
	if reason == "OTHER" || containsAny(reason, "MALFORMED", "TOOL_CALL", "SIGNATURE") {
		return &failure{kind: transient, message: "the reply ended with " + reason}
	}
	r.stopFor(reason)
	return nil
}

func (geminiWire) part(part gjson.Result, r *reply) {
	signature := part.Get("thoughtSignature").Str
	if call := part.Get("functionCall"); call.Exists() {
		d := r.begin(callPart, 0)
		d.id, d.name, d.Tag = call.Get("id").Str, call.Get("name").Str, signature
		r.extend(d, call.Get("args").Raw)
		return
	}
	if text := part.Get("text").Str; part.Get("thought").Bool() {
		r.addReasoning(text)
	} else {
		r.addText(text)
	}
	if signature != "" {
		r.current(textPart).Tag = signature
	}
}
