package llm

import (
	"cmp"
	"log/slog"
	"slices"

	"agentutils/lib/event"
)

// quirks are the ways in which a server departs from its wire format's usual form.
// The known ones are set at the start, and others are learnt from refusals.
type quirks struct {
	noStreamOptions  bool
	completionTokens bool // the output limit is called max_completion_tokens
	noReasoningEcho  bool
	noThinking       bool
	noSummary        bool
	noCacheMarks     bool
	noReplay         bool // only while encoding history whose signatures were refused
	replayRefused    bool // since the last reply; each compaction can spoil signatures anew
	alternate        bool // no user message may follow a result or another user message
}

func quirksOf(model Model) quirks {
	vendor := model.service.vendor.Name
	return quirks{
		noStreamOptions:  vendor == "mistral",
		completionTokens: vendor == "openai" && model.service.official(),
		noReasoningEcho:  vendor == "groq",
		noThinking:       model.Thinking == "" || !model.reasons,
	}
}

var thinkingWords = []string{"reasoning", "thinking", "effort"}

// adapt drops an optional feature that a server has just refused, and reports
// whether it did. Each is dropped once, so a request cannot go round for ever.
func (c *Client) adapt(failed *failure, request Request, emit func(event.Event)) bool {
	if failed.kind != badRequest {
		return false
	}
	q, chat := &c.quirks, c.model.service.API == "chat"
	learn := func(quirk *bool, phrases ...string) bool {
		learnt := !*quirk && failed.mentions(phrases...)
		*quirk = *quirk || learnt
		return learnt
	}
	hasReplay := slices.ContainsFunc(request.Messages, func(m *event.Message) bool { return m.Replay != nil })
	switch {
	case chat && learn(&q.noStreamOptions, "stream_options"),
		chat && learn(&q.completionTokens, "max_completion_tokens"),
		chat && learn(&q.noReasoningEcho, "reasoning_content", "'reasoning'"),
		chat && learn(&q.alternate, "must alternate", "successive user", "role 'user' after role 'tool'"),
		learn(&q.noCacheMarks, "cache_control"),
		!q.noThinking && learn(&q.noSummary, "reasoning.summary", "reasoning summaries", ".display"):
	case hasReplay && learn(&q.replayRefused, "signature", "encrypted content", "encrypted_content"):
		// They were issued to another account, or for a history that has since been shortened.
		q.noReplay = true
		defer func() { q.noReplay = false }()
	case !q.noThinking && c.model.Thinking == "off" && failed.mentions(thinkingWords...):
		c.model.Thinking = "low" // it may be unable to stop, and left to itself would think hard
	case learn(&q.noThinking, thinkingWords...):
		emit(event.Notice(c.model.Ref + " refused the thinking level; going on without it: " + failed.detail()))
	default:
		return false
	}
	slog.Debug("adapting to the server", "model", c.model.Ref, "refusal", failed.detail())
	clear(c.encodings)
	c.opening = opening{}
	c.encode(request)
	return true
}

// leastOutput is the smallest allowance in which a model can still think and make an edit.
const leastOutput = 2048

// lowerOutput shrinks a request's output allowance if that is what the account may
// lack the credit or the tokens per minute for, and reports whether it did.
func (c *Client) lowerOutput(failed *failure, request *Request) bool {
	allowance := cmp.Or(request.MaxOutput, c.model.MaxOutput)
	if allowance <= leastOutput || !failed.mentions("request too large for", "fewer max_tokens") {
		return false
	}
	request.MaxOutput = max(leastOutput, allowance/4)
	return true
}
