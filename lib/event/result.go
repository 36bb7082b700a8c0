package event

import (
	"encoding/json"
	"io"

	"agentutils/lib/fault"
)

// Outcome is an exit code in words.
type Outcome string

// The outcomes.
const (
	Finished   Outcome = "finished"
	Invalid    Outcome = "invalid"
	Errored    Outcome = "error"
	Stopped    Outcome = "stopped"
	Unapproved Outcome = "unapproved"
	Failed     Outcome = "failed"
	Busy       Outcome = "busy"
	Skipped    Outcome = "skipped" // exit 0 without work, because the user asked for that
)

var outcomes = [...]Outcome{
	fault.Finished: Finished, fault.Usage: Invalid, fault.Failure: Errored, fault.Stopped: Stopped,
	fault.Unapproved: Unapproved, fault.TaskFailed: Failed, fault.Busy: Busy,
}

// Result says how a turn ended.
type Result struct {
	Session  string     `json:"session"`
	Outcome  Outcome    `json:"outcome"`
	ExitCode fault.Code `json:"exitCode"`
	// StopReason is one word for what ended it, such as done, max_turns or gave_up.
	StopReason   string          `json:"stopReason,omitempty"`
	Error        string          `json:"error,omitempty"`
	Hint         string          `json:"hint,omitempty"`
	Text         string          `json:"text"`
	Output       json.RawMessage `json:"output,omitempty"` // the answer that met a schema
	Input        json.RawMessage `json:"input,omitempty"`  // the record of a batch that it ran on
	Reused       bool            `json:"reused,omitempty"` // an earlier run of the batch finished it
	Turns        int             `json:"turns"`
	Usage        Usage           `json:"usage"`
	CostUSD      *float64        `json:"costUsd"` // nil if a price is unknown
	Denied       []ToolCall      `json:"denied"`
	FilesChanged []string        `json:"filesChanged"`
}

// NewResult returns the result of work that ended with err, which may be nil.
func NewResult(err error) Result {
	code := fault.CodeOf(err)
	result := Result{Outcome: outcomes[code], ExitCode: code, Denied: []ToolCall{}, FilesChanged: []string{}}
	if err != nil {
		result.Error, result.Hint = err.Error(), fault.HintOf(err)
	}
	return result
}

// Err is the inverse of NewResult.
func (r Result) Err() error {
	if r.ExitCode == fault.Finished {
		return nil
	}
	return fault.New(r.ExitCode, "%s", r.Error).Hint("%s", r.Hint)
}

// AddSpending adds the turns, tokens and cost of other to r.
func (r *Result) AddSpending(other Result) {
	r.Turns, r.Usage = r.Turns+other.Turns, r.Usage.Plus(other.Usage)
	if r.CostUSD == nil || other.CostUSD == nil {
		r.CostUSD = nil
		return
	}
	r.CostUSD = new(*r.CostUSD + *other.CostUSD)
}

// ResultRecord is a Result as a line of NDJSON.
type ResultRecord struct {
	Type string `json:"type"`
	Result
}

// Record returns r as it is printed.
func (r Result) Record() ResultRecord { return ResultRecord{"result", r} }

// NewEncoder writes NDJSON that leaves <, > and & readable.
func NewEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}
