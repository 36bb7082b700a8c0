package llm

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentutils/lib/catalog"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
)

// failureKind says what can be done about a failure.
type failureKind int

const (
	unclassified failureKind = iota
	transient
	unreachable
	stalled
	rateLimited
	badKey
	badModel
	badAddress
	badHeader
	badRequest
	noCredit
	noQuota
	overflow
	imageRefused
	runaway
)

func (k failureKind) recovers() bool {
	return k == transient || k == unreachable || k == stalled || k == rateLimited
}

// A failure is one attempt gone wrong.
type failure struct {
	kind        failureKind
	status      int    // 0 if the error came inside a stream and named none
	code        string // the provider's words for its type and code
	message     string
	retryAfter  time.Duration
	shouldRetry string // Anthropic's own verdict
}

// errorFailure reads an error document in any of the providers' shapes.
func errorFailure(document gjson.Result) *failure {
	if document.IsArray() {
		document = document.Get("0")
	}
	detail := document
	if inner := document.Get("error"); inner.IsObject() {
		detail = inner
	}
	failed := &failure{
		code:    detail.Get("type").Str + " " + detail.Get("code").Str + " " + detail.Get("param").Str,
		message: cmp.Or(detail.Get("message").String(), detail.Get("error").Str, detail.Get("detail").String()),
	}
	for _, quota := range detail.Get("details.#.violations.#.quotaId|@flatten").Array() {
		failed.code += " " + quota.Str
	}
	if upstream := detail.Get("metadata.raw").Str; upstream != "" {
		failed.message += ": " + upstream
	}
	if status := cmp.Or(detail.Get("status_code").Int(), detail.Get("code").Int()); 400 <= status && status < 600 {
		failed.status = int(status)
	}
	failed.retryAfter, _ = time.ParseDuration(detail.Get("details.#.retryDelay|0").Str)
	return failed
}

// streamFailure returns the failure that an "error" field reports, if it reports one.
func streamFailure(chunk, field gjson.Result) *failure {
	if field.IsObject() || field.Str != "" {
		return errorFailure(chunk)
	}
	return nil
}

func responseFailure(response *http.Response, body string) *failure {
	failed := &failure{}
	if gjson.Valid(body) {
		failed = errorFailure(gjson.Parse(body))
	}
	if failed.message == "" && !strings.HasPrefix(strings.TrimSpace(body), "<") {
		failed.message = body
	}
	failed.status, failed.shouldRetry = response.StatusCode, response.Header.Get("X-Should-Retry")
	failed.message = cmp.Or(strings.TrimSpace(failed.message), strings.ToLower(http.StatusText(failed.status)))
	failed.retryAfter = max(failed.retryAfter, retryAfter(response.Header))
	if target, err := response.Location(); err == nil && failed.status/100 == 3 {
		failed.message = "it redirects to " + (&url.URL{Scheme: target.Scheme, Host: target.Host, Path: target.Path}).String()
	}
	return failed
}

// retryAfter takes the longest delay that the headers ask for, since they can disagree.
func retryAfter(header http.Header) time.Duration {
	var longest time.Duration
	for name, unit := range map[string]time.Duration{"Retry-After": time.Second, "Retry-After-Ms": time.Millisecond} {
		if amount, err := strconv.ParseFloat(header.Get(name), 64); err == nil && amount > 0 {
			longest = max(longest, time.Duration(min(amount, 1e9)*float64(unit)))
		} else if date, err := http.ParseTime(header.Get(name)); err == nil {
			longest = max(longest, time.Until(date))
		}
	}
	return longest
}

// classify goes by words as well as status, because providers agree on neither.
func (f *failure) classify(sentImages bool) {
	if f.kind != unclassified {
		return
	}
	switch throttled := f.status == http.StatusTooManyRequests; {
	case f.status == http.StatusPaymentRequired || f.mentions("insufficient_quota", "credit balance is too low", "have any credits"):
		f.kind = noCredit
	case throttled && f.mentions("perday", ", limit: 0"): // Gemini names a short delay even when no wait will help
		f.kind, f.message = noQuota, f.message[max(0, strings.Index(f.message, "Quota exceeded")):]
	case f.mentions("request too large for"): // more than a whole minute's allowance: waiting cannot help
		f.kind = overflow
	case throttled || f.mentions("rate_limit"):
		f.kind = rateLimited
	case f.mentions(badModelPhrases...): // before the key, because a model outside the plan draws 403
		f.kind = badModel
	case f.status == http.StatusUnauthorized || f.status == http.StatusForbidden || f.mentions("api key not valid", "incorrect api key", "api key expired", "authentication_error"):
		f.kind = badKey
	case f.mentions(overflowPhrases...):
		f.kind = overflow
	case sentImages && f.status <= http.StatusInternalServerError && f.mentions("image", " vision", "multimodal"):
		f.kind = imageRefused
	case f.status == http.StatusRequestEntityTooLarge:
		f.kind = overflow
	case f.status == http.StatusNotFound && f.mentions("model", "no endpoints found"):
		f.kind = badModel
	case f.status/100 == 3 || f.status == http.StatusNotFound || f.status == http.StatusMethodNotAllowed:
		f.kind = badAddress
	case f.shouldRetry == "true" || f.mentions("tool_use_failed", "output_parse_failed"): // the model botched a call, and may not next time
		f.kind = transient
	case f.shouldRetry == "false" || f.mentions("invalid_request", "invalid_prompt", "--jinja", "must alternate"):
		f.kind = badRequest
	case f.status == 0 || f.status == http.StatusRequestTimeout || f.status == http.StatusConflict || f.status >= 500 && f.status != http.StatusNotImplemented:
		f.kind = transient
	default:
		f.kind = badRequest
	}
}

var badModelPhrases = []string{
	"model_not_found", "invalid_model", "not a valid model", "model not exist", "model not found", "model_decommissioned", "tier_not_allowed",
}

var overflowPhrases = []string{
	"context_length_exceeded", "prompt is too long", "prompt too long", "input is too long", "maximum context length", "maximum prompt length",
	"exceeds the maximum number of tokens", "exceeds the available context size", "context size has been exceeded", "exceeds the context window",
	"exceed context limit", "too large for model with", "reduce the length of the messages",
}

func (f *failure) mentions(phrases ...string) bool {
	return containsAny(strings.ToLower(f.code+" "+f.message), phrases...)
}

func containsAny(text string, phrases ...string) bool {
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			return true
		}
	}
	return false
}

func (f *failure) detail() string {
	line := plaintext.Line(cmp.Or(f.message, strings.TrimSpace(f.code), "no reason given"), 300)
	if f.status == 0 {
		return line
	}
	return fmt.Sprintf("%s (HTTP %d)", line, f.status)
}

// describe puts a failure in one line.
func (c *Client) describe(f *failure) string {
	s := c.model.service
	switch f.kind {
	case unreachable:
		return fmt.Sprintf("cannot reach %s at %s: %s", s.name, s.base.Host, f.detail())
	case badAddress:
		return fmt.Sprintf("cannot use %s at %s: %s", s.name, s.base.Host, f.detail())
	case stalled:
		return fmt.Sprintf("%s stalled: %s", s.name, f.detail())
	case rateLimited:
		return fmt.Sprintf("%s is limiting requests: %s", s.name, f.detail())
	case badModel:
		return fmt.Sprintf("%s does not offer %q: %s", s.name, plaintext.Line(c.model.Name, 80), f.detail())
	case noQuota:
		return fmt.Sprintf("%s has no quota left for %s today: %s", s.name, plaintext.Line(c.model.Name, 80), f.detail())
	case noCredit:
		return fmt.Sprintf("%s refused the request: %s", s.name, f.detail())
	}
	return fmt.Sprintf("request to %s failed: %s", s.name, f.detail())
}

const ollamaWindowHint = "restart Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more"

// explain turns the last failure into the error that the user sees.
func (c *Client) explain(f *failure, retries int) error {
	problem := fault.New(fault.Failure, "%s", c.describe(f))
	switch {
	case f.kind == overflow:
		problem = fault.New(fault.Failure, "%w: %s", ErrOverflow, f.detail())
	case f.kind == imageRefused:
		problem = fault.New(fault.Failure, "%w: %s", ErrImageRefused, f.detail())
	case f.kind == badRequest:
		problem = fault.New(fault.Failure, "%s %w: %s", c.model.service.name, ErrRejected, f.detail())
	case f.kind == badKey:
		problem = fault.New(fault.Usage, "%s %w: %s", c.model.Provider, ErrKeyRefused, f.detail())
	case f.kind == badModel || f.kind == badAddress || f.kind == badHeader:
		problem.Code = fault.Usage
	case retries > 0:
		problem = fault.New(fault.Failure, "%w; gave up after %d tries", problem, retries+1)
	}
	return problem.Hint("%s", c.remedy(f))
}

func (c *Client) remedy(f *failure) string {
	s := c.model.service
	section := "[providers." + s.name + "]"
	switch f.kind {
	case badKey:
		if _, source := s.key.get(); source != "" {
			return "check the key in " + source
		}
		return "no key was sent; set " + cmp.Or(s.APIKeyEnv, "api_key_env under "+section)
	case badModel:
		var names []string
		for _, model := range catalog.Models(s.vendor.Name) {
			names = append(names, model.Name)
		}
		return didYouMean(c.model.Name, names) + "pass --model " + s.name + "/NAME, with a name from the provider's list of models"
	case unreachable, badAddress:
		if builtinNamed(s.name).Name != "" {
			section += " or " + urlVariable(s.name)
		}
		return "check that the server is up, and its base_url under " + section
	case badHeader:
		return "check --team-id, and headers under " + section
	case stalled:
		return "if the model is only slow, raise stall_timeout under " + section
	case noCredit:
		return "add credit to the account, or choose another provider with --model"
	case noQuota:
		return "move the account to a paid plan, or choose another model with --model"
	case overflow:
		if s.name == ollama {
			return ollamaWindowHint
		}
		return "send less, or choose a model with a larger context window"
	case imageRefused:
		return "set vision_model, or images = false for this model"
	case runaway:
		return "set max_output for this model"
	case badRequest:
		return "check the model's settings, and api under " + section
	}
	if f.retryAfter > 0 {
		return fmt.Sprintf("it asks for a wait of %s; try again then", rounded(f.retryAfter))
	}
	return "try again later, or choose another provider with --model"
}
