package event

import "encoding/json"

// Role says who a message is from.
type Role string

// The three roles. The system prompt is not a message; see Setup.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// Origin says where a user message came from when the user did not write it.
type Origin string

// The origins of user messages.
const (
	FromUser    Origin = ""
	FromShell   Origin = "shell"   // a !command and its output
	FromMail    Origin = "mail"    // another session
	FromRules   Origin = "rules"   // standing instructions, which outlast a summary
	FromProgram Origin = "program" // our own notes: a failed check, a summary, a move
)

// Stop says why a model ended its reply.
type Stop string

// The reasons, the same on every wire format.
const (
	StopDone        Stop = "done" // with or without tool calls
	StopLength      Stop = "length"
	StopRefusal     Stop = "refusal"
	StopInterrupted Stop = "interrupted"
)

// Message is one step of a conversation. It never changes once it is in the
// log, so its address can key a cache of its encoding.
type Message struct {
	Role    Role    `json:"role"`
	Content string  `json:"content"`
	Images  []Image `json:"images,omitempty"`

	// User messages.
	Typed  string `json:"typed,omitempty"` // what was written, if Content has more
	Origin Origin `json:"origin,omitempty"`

	// Assistant messages.
	Reasoning string     `json:"reasoning,omitempty"`
	ToolCalls []ToolCall `json:"toolCalls,omitempty"`
	Model     string     `json:"model,omitempty"` // provider/name
	Stop      Stop       `json:"stop,omitempty"`
	Usage     *Usage     `json:"usage,omitempty"`
	// Replay is what only Model can read: signatures and encrypted reasoning.
	Replay json.RawMessage `json:"replay,omitempty"`

	// Tool results.
	ToolCallID string `json:"toolCallId,omitempty"`
	ToolName   string `json:"toolName,omitempty"`
	IsError    bool   `json:"isError,omitempty"`
	Diff       string `json:"diff,omitempty"` // for people; the model never gets it

	// Seen maps each file that this message shows the model to a digest of it.
	Seen map[string]string `json:"seen,omitempty"`
}

// Shown returns the text to show people: what was written, without attachments.
func (m *Message) Shown() string {
	if m.Typed != "" {
		return m.Typed
	}
	return m.Content
}

// Image is a picture in a user message or tool result.
type Image struct {
	MediaType string `json:"mediaType"`
	Data      []byte `json:"data"`
	Path      string `json:"path,omitempty"`
}

// ToolCall is a model's request to run a tool.
type ToolCall struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is always a JSON object. If the model sent something else, it
	// is {} and Malformed holds the text. Such a call never runs.
	Arguments json.RawMessage `json:"arguments"`
	Malformed string          `json:"malformed,omitempty"`
}

// ToolSpec is what a model is told about a tool.
type ToolSpec struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
}

// Usage counts tokens. Input includes the cached ones, and Output includes reasoning.
type Usage struct {
	Input      int `json:"input"`
	Output     int `json:"output"`
	CacheRead  int `json:"cacheRead"`
	CacheWrite int `json:"cacheWrite"`
}

// Total is the number of tokens read and written.
func (u Usage) Total() int { return u.Input + u.Output }

// Plus returns the sum of two counts.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.Input + v.Input, u.Output + v.Output, u.CacheRead + v.CacheRead, u.CacheWrite + v.CacheWrite}
}
