package event

import "time"

// Group is a kind of tool. Permissions and approvals apply to whole groups.
type Group string

// The tool groups.
const (
	GroupNone    Group = "none" // touches nothing outside the conversation
	GroupRead    Group = "read"
	GroupEdit    Group = "edit"
	GroupExecute Group = "execute"
	GroupWeb     Group = "web"
	GroupMCP     Group = "mcp"
	GroupAgent   Group = "agent" // starts or messages another agent
)

// Action is what a tool call would do: all that a rule or a person needs to judge it.
type Action struct {
	Call    ToolCall `json:"call"`
	Group   Group    `json:"group"`
	Summary string   `json:"summary"` // the call's subject in a few words: a path, a pattern, a command

	Command    string   `json:"command,omitempty"`
	Unconfined bool     `json:"unconfined,omitempty"` // asks to run Command outside the sandbox
	Paths      []string `json:"paths,omitempty"`      // absolute, links not resolved
	URL        string   `json:"url,omitempty"`
	// Escalates marks a message to a session that may do more than the sender.
	Escalates bool `json:"escalates,omitempty"`

	// Set only when a person is asked.
	Diff   string `json:"diff,omitempty"`
	Reason string `json:"reason,omitempty"` // why it needs approval
}

// Terms are the bounds and tests of a run that has paused. They hold again when it goes on.
type Terms struct {
	Check         string        `json:"check,omitempty"`
	Schema        string        `json:"schema,omitempty"` // its text, since the file may be gone by then
	TimeLimit     time.Duration `json:"timeLimitNs,omitempty"`
	MaxTurns      int           `json:"maxTurns,omitempty"`
	MaxTokens     int           `json:"maxTokens,omitempty"`
	MaxCostUSD    float64       `json:"maxCostUsd,omitempty"`
	DailyCostUSD  float64       `json:"dailyCostUsd,omitempty"`
	Sandbox       bool          `json:"sandbox,omitempty"`
	EnabledTools  []string      `json:"enabledTools,omitempty"`
	DisabledTools []string      `json:"disabledTools,omitempty"`
}

// Choice is what a person made of an Action.
type Choice string

// The choices. The two wider approvals last until the session's process ends.
const (
	Reject         Choice = "reject"
	ApproveOnce    Choice = "once"
	ApproveGroup   Choice = "group"
	ApproveCommand Choice = "command"
)

// Answer is a person's decision, with an optional note for the model.
type Answer struct {
	CallID string `json:"callId,omitempty"`
	Choice Choice `json:"choice"`
	Note   string `json:"note,omitempty"`
}
