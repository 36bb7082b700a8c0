package llm

import (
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
	replayRefused    bool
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
	case learn(&q.noThinking, "reasoning", "thinking", "effort"):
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
