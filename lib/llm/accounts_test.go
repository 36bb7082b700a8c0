package llm

import (
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentutils/lib/catalog"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/llmtest"
)

func TestDefaultModelsAreStillOffered(t *testing.T) {
	for _, builtin := range hosted {
		for _, name := range []string{builtin.DefaultModel, builtin.smallModel} {
			if !slices.ContainsFunc(catalog.Models(builtin.Name), func(m catalog.Model) bool { return strings.HasPrefix(m.Name, name) && m.Price != nil }) {
				t.Errorf("%s/%s is retired or has no price", builtin.Name, name)
			}
		}
	}
}

func TestAnAllowanceThatTheAccountCannotAffordIsLowered(t *testing.T) {
	for words, refusal := range map[string]llmtest.Reply{
		ErrOverflow.Error(): refusing(413, "Request too large for model `m` on tokens per minute (TPM): Limit 8000, Requested 23300"),
		"add credit":        refusing(402, "This request requires more credits, or fewer max_tokens."),
	} {
		client, server := clientOf(t, "chat", refusal, llmtest.Say("Fits."), refusal)
		client.model.MaxOutput = 20000
		_, events := mustStream(t, client, asking(user("go")))
		contains(t, events.joined(event.TypeNotice), "only 5000 tokens")
		_, err := client.Stream(t.Context(), asking(user("go")), nil)
		failsWith(t, err, fault.Failure, words)
		var asked []string
		for _, request := range server.Requests() {
			asked = append(asked, gjson.Get(request.Body, "max_tokens").Raw)
		}
		equal(t, "allowances", strings.Join(asked, " "), "20000 5000 20000 5000 2048")
	}
}

func TestWhatThePlanRulesOutFailsAtOnce(t *testing.T) {
	const daily = `{"error":{"message":"You exceeded your current quota","details":[{"links":[]},` +
		`{"violations":[{"quotaId":"GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]},{"retryDelay":"41s"}]}}`
	for _, test := range []struct {
		reply llmtest.Reply
		code  fault.Code
		words string
	}{
		{llmtest.Reply{Status: 429, Body: daily}, fault.Failure, "no quota left for test today"},
		{refusing(429, strings.Repeat("See the docs. ", 30)+"Quota exceeded for metric: free_tier_requests, limit: 0, model: pro"), fault.Failure, "limit: 0"},
		{llmtest.Reply{Status: 403, Body: `{"error":"Your newly created team doesn't have any credits or licenses yet."}`}, fault.Failure, "add credit"},
		{llmtest.Reply{Status: 403, Body: `{"type":"tier_not_allowed","message":"not in your tier"}`}, fault.Usage, "does not offer"},
		{llmtest.Reply{Status: 400, Body: `{"error":{"code":"model_decommissioned","message":"gone"}}`}, fault.Usage, "pass --model"},
		{refusing(404, "No endpoints found that support tool use."), fault.Usage, "does not offer"},
	} {
		client, server := clientOf(t, "chat", test.reply)
		_, err := client.Stream(t.Context(), asking(user("go")), nil)
		failsWith(t, err, test.code, test.words)
		equal(t, test.words+": requests", len(server.Requests()), 1)
	}
}

func TestSignaturesCanBeRefusedAfterEachCompaction(t *testing.T) {
	server := llmtest.NewFunc(t, func(r llmtest.Request) llmtest.Reply {
		if strings.Contains(r.Body, `"signature"`) {
			return refusing(400, "Invalid `signature` in `thinking` block. The block is bound to a different conversation.")
		}
		return llmtest.Reply{Reasoning: "Hm.", Text: "Yes."}
	})
	client, request := NewClient(modelAt(t, "anthropic", server.URL)), asking(user("go"))
	for range 3 {
		reply, _ := mustStream(t, client, request)
		request.Messages = append(request.Messages, reply, user("more"))
	}
	equal(t, "requests", len(server.Requests()), 5)
}

func TestAModelThatCannotStopThinkingThinksLittle(t *testing.T) {
	server := llmtest.New(t, refusing(400, `"thinking.type.disabled" is not supported for this model.`), llmtest.Say("Yes."))
	model := modelAt(t, "anthropic", server.URL)
	model.Name, model.Thinking = "claude-opus-5-5", "off"
	mustStream(t, NewClient(model), asking(user("go")))
	equal(t, "effort", gjson.Get(server.Requests()[1].Body, "output_config.effort").Str, "low")
}
