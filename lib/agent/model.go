package agent

import (
	"slices"

	"agentutils/lib/event"
	"agentutils/lib/llm"
)

// Model is a model as one conversation uses it.
type Model struct {
	llm.Model
	client   *llm.Client
	cacheKey string
	window   int // ContextWindow, or less once the provider has refused that much
}

// NewModel prepares a model for the conversation that cacheKey names.
func NewModel(model llm.Model, cacheKey string) *Model {
	return &Model{Model: model, client: llm.NewClient(model), cacheKey: cacheKey, window: model.ContextWindow}
}

// Rough sizes, on the safe side for code and for most scripts.
const (
	bytesPerToken    = 3.5
	tokensPerMessage = 6
	tokensPerImage   = 1600
)

// TextTokens estimates the size of a text.
func TextTokens(text string) int { return int(float64(len(text)) / bytesPerToken) }

// ToolTokens estimates the size of tool definitions.
func ToolTokens(tools []event.ToolSpec) int {
	bytes := 0
	for _, spec := range tools {
		bytes += len(spec.Name) + len(spec.Description) + len(spec.Schema)
	}
	return int(float64(bytes) / bytesPerToken)
}

// MessageTokens estimates the size of messages.
func MessageTokens(messages ...*event.Message) int {
	tokens := 0
	for _, m := range messages {
		tokens += tokensPerMessage + TextTokens(m.Content) + TextTokens(m.Reasoning) + tokensPerImage*len(m.Images)
		for _, call := range m.ToolCalls {
			tokens += tokensPerMessage + int(float64(len(call.Arguments))/bytesPerToken)
		}
	}
	return tokens
}

func setupTokens(setup event.Setup) int { return TextTokens(setup.System) + ToolTokens(setup.Tools) }

// lastCount returns the provider's latest count of the context, and the messages added since.
func lastCount(messages []*event.Message) (int, []*event.Message) {
	for i, m := range slices.Backward(messages) {
		if m.Usage != nil && m.Usage.Input > 0 {
			return m.Usage.Input, messages[i:]
		}
	}
	return 0, messages
}

// Tokens is the size of the context: the provider's last count plus an estimate of what came since.
func (c *Conversation) Tokens() int {
	counted, since := lastCount(c.Context().Messages())
	if counted == 0 {
		counted = setupTokens(c.Setup())
	}
	return counted + MessageTokens(since...)
}
