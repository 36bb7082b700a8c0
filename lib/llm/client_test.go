package llm

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/llmtest"
)

func clientOf(t *testing.T, api string, replies ...llmtest.Reply) (*Client, *llmtest.Server) {
	server := llmtest.New(t, replies...)
	return NewClient(modelAt(t, api, server.URL)), server
}

func refusing(status int, message string) llmtest.Reply {
	return llmtest.Reply{Status: status, Body: `{"error":{"message":` + string(marshal(message)) + `}}`}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestAToolCallAndItsResult(t *testing.T) {
	forEachAPI(t, func(t *testing.T, api string) {
		usage := event.Usage{Input: 900, Output: 20, CacheRead: 700}
		calls := []llmtest.Call{{Name: "bash", Arguments: `{"command": "echo <é>"}`}, {Name: "bash"}}
		client, server := clientOf(t, api, llmtest.Reply{Reasoning: "Let me see.", Text: "I will look.", Calls: calls, Usage: usage}, llmtest.Say("Done."))
		request := asking(user("look"))
		reply, events := mustStream(t, client, request)
		equal(t, "text", events.joined(event.TypeTextDelta), "I will look.")
		equal(t, "reasoning", reply.Reasoning, "Let me see.")
		equal(t, "usage", *reply.Usage, usage)
		equal(t, "arguments", string(reply.ToolCalls[0].Arguments), `{"command":"echo <é>"}`)
		equal(t, "empty arguments", string(reply.ToolCalls[1].Arguments), `{}`)

		request.Messages = append(request.Messages, reply, result(reply.ToolCalls[0], "one"), result(reply.ToolCalls[1], "two"), user("and?"))
		mustStream(t, client, request)
		second := server.Requests()[1]
		equal(t, "messages", string(marshal(second.Messages())),
			`[{"Role":"user","Text":"look"},{"Role":"assistant","Text":"I will look."},{"Role":"tool","Text":"one"},{"Role":"tool","Text":"two"},{"Role":"user","Text":"and?"}]`)
		equal(t, "system", second.System(), "Be brief.")
		equal(t, "tools", strings.Join(second.Tools(), " "), "bash")

		request.Messages[1] = throughTheLog(t, reply)
		equal(t, "the request after a resume", sent(NewClient(client.model), request), second.Body)
	})
}

func TestCallsThatMustNotRun(t *testing.T) {
	forEachAPI(t, func(t *testing.T, api string) {
		whole := []llmtest.Call{{Name: "bash", Arguments: `{}`}}
		client, _ := clientOf(t, api, llmtest.Use("bash", `{"command": oops`), llmtest.Use("bash", `[1]`),
			llmtest.Reply{Calls: whole, Stop: event.StopLength}, llmtest.Reply{Calls: whole, Stop: event.StopRefusal})
		for _, text := range []string{"oops", "[1]"} {
			reply, _ := mustStream(t, client, asking(user("go")))
			equal(t, "arguments", string(reply.ToolCalls[0].Arguments), "{}")
			contains(t, reply.ToolCalls[0].Malformed, text)
		}
		for _, stop := range []event.Stop{event.StopLength, event.StopRefusal} {
			reply, _ := mustStream(t, client, asking(user("go")))
			equal(t, "stop", reply.Stop, stop)
			equal(t, "calls", len(reply.ToolCalls), 0)
		}
	})
}

func TestWhatCanRecoverIsRetried(t *testing.T) {
	cut := llmtest.Bash("rm -r half")
	cut.Text, cut.Cut = "Half a", true
	troubles := map[string]llmtest.Reply{
		"HTTP 500": {Status: 500}, "HTTP 529": refusing(529, "Overloaded"), "is limiting requests": {Status: 429},
		"bad gateway (HTTP 502)": {Status: 502, Body: "<html>nginx</html>"},
		"HTTP 400":               {Status: 400, Header: http.Header{"X-Should-Retry": {"true"}}},
		"cut off":                cut,
		"was cut":                {Body: ": nothing but a comment\n\n"},
		"not JSON":               {Body: `data: {"choices":[{"del`},
		"Overloaded":             {Body: "event: error\ndata: {\"type\":\"error\",\"error\":{\"type\":\"overloaded_error\",\"message\":\"Overloaded\"}}\n\n"},
	}
	forEachAPI(t, func(t *testing.T, api string) {
		for words, trouble := range troubles {
			client, server := clientOf(t, api, trouble, llmtest.Say("Whole."))
			reply, events := mustStream(t, client, asking(user("go")))
			equal(t, words+": text", reply.Content, "Whole.")
			equal(t, words+": calls", len(reply.ToolCalls), 0)
			contains(t, events.joined(event.TypeRetry), words)
			equal(t, words+": the second request", server.Requests()[1].Body, server.Requests()[0].Body)
		}
	})
}

func TestFailures(t *testing.T) {
	for _, test := range []struct {
		reply    llmtest.Reply
		code     fault.Code
		words    string
		requests int
	}{
		{llmtest.Reply{Status: 500}, fault.Failure, "gave up after 6 tries", 6},
		{refusing(401, "wrong key\n\x1b[2J"+testKey), fault.Usage, "check the key in TEST_KEY", 1},
		{llmtest.Reply{Status: 404}, fault.Usage, "base_url", 1},
		{llmtest.Reply{Body: "<!doctype html>"}, fault.Usage, "a web page", 1},
		{llmtest.Reply{Status: 429, Body: `{"error":{"code":"insufficient_quota","message":"pay"}}`}, fault.Failure, "add credit", 1},
		{llmtest.Reply{Status: 429, Header: http.Header{"Retry-After": {"7200"}}}, fault.Failure, "a wait of 2h0m0s", 1},
		{refusing(500, "tools param requires --jinja flag"), fault.Failure, "--jinja", 1},
		{llmtest.Reply{Status: 422, Body: `{"detail":[{"msg":"no such field"}]}`}, fault.Failure, "no such field", 1},
		{llmtest.Reply{Status: 400, Body: `{"code":"x","error":"This model's maximum prompt length is 5"}`}, fault.Failure, ErrOverflow.Error(), 1},
		{llmtest.Say(strings.Repeat(strings.Repeat("x", 1<<16)+" ", 129)), fault.Failure, "limit of 8 MB", 1},
		{llmtest.Reply{Calls: make([]llmtest.Call, maxReplyParts+1)}, fault.Failure, "4096 calls", 1},
	} {
		client, server := clientOf(t, "chat", test.reply)
		_, err := client.Stream(t.Context(), asking(user("go")), nil)
		failsWith(t, err, test.code, test.words)
		equal(t, test.words+": requests", len(server.Requests()), test.requests)
	}
}

func TestARefusedImage(t *testing.T) {
	client, _ := clientOf(t, "chat", refusing(500, "image input is not supported"))
	message := &event.Message{Role: event.User, Images: []event.Image{{MediaType: "image/png", Data: []byte("png")}}}
	_, err := client.Stream(t.Context(), asking(message), nil)
	equal(t, "is a refused image", errors.Is(err, ErrImageRefused), true)
}

func TestRetryAfter(t *testing.T) {
	equal(t, "two headers", retryAfter(http.Header{"Retry-After": {"1"}, "Retry-After-Ms": {"0"}}), time.Second)
	equal(t, "milliseconds", retryAfter(http.Header{"Retry-After-Ms": {"250"}}), 250*time.Millisecond)
	equal(t, "nonsense", retryAfter(http.Header{"Retry-After": {"NaN"}, "Retry-After-Ms": {"-5"}}), 0)
	equal(t, "a date", retryAfter(http.Header{"Retry-After": {time.Now().Add(10 * time.Hour).UTC().Format(http.TimeFormat)}}).Round(time.Hour), 10*time.Hour)
	gemini := responseFailure(&http.Response{StatusCode: http.StatusTooManyRequests}, `{"error":{"message":"slow down","details":[{"links":[]},{"retryDelay":"48s"}]}}`)
	equal(t, "in the body", gemini.retryAfter, 48*time.Second)
}

func TestARateLimitPausesEveryClientOfAModel(t *testing.T) {
	first, server := clientOf(t, "chat", llmtest.Reply{Status: 429, Header: http.Header{"Retry-After": {"300"}}}, llmtest.Say("too early"))
	for client, words := range []string{"retry 1 of 10 in 5m0s", "is limiting requests; waiting"} {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := NewClient(first.model).Stream(ctx, asking(user("go")), func(e event.Event) {
			contains(t, e.Text, words)
			cancel()
		})
		cancel()
		if !errors.Is(err, context.Canceled) {
			t.Errorf("client %d: got %v, want it to be waiting", client, err)
		}
	}
	equal(t, "requests", len(server.Requests()), 1)
}

func TestAnInterruptionKeepsTheTextSoFar(t *testing.T) {
	forEachAPI(t, func(t *testing.T, api string) {
		stalling := llmtest.Bash("true")
		stalling.Text, stalling.Stall = "Partial", true
		client, _ := clientOf(t, api, stalling)
		ctx, cancel := context.WithCancelCause(t.Context())
		reply, err := client.Stream(ctx, asking(user("go")), func(event.Event) { cancel(io.ErrClosedPipe) })
		equal(t, "error", err, io.ErrClosedPipe)
		equal(t, "text", reply.Content, "Partial")
		equal(t, "stop", reply.Stop, event.StopInterrupted)
		equal(t, "calls", len(reply.ToolCalls), 0)
	})
}

func TestAStallIsRetried(t *testing.T) {
	client, _ := clientOf(t, "chat", llmtest.Reply{Text: "Half", Stall: true}, llmtest.Say("Whole."))
	client.model.service.stall, client.model.service.MaxRetries = 40*time.Millisecond, new(1000) // a busy machine stalls too
	events := &heard{}
	reply, err := client.Stream(t.Context(), asking(user("go")), func(e event.Event) {
		if events.emit(e); e.Type == event.TypeRetry && len(events.texts(event.TypeTextDelta)) > 0 {
			client.model.service.stall = time.Hour
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "text", reply.Content, "Whole.")
	contains(t, events.joined(event.TypeRetry), "stalled: nothing came for")
}

func TestKeepAlivesCannotHoldARequestForEver(t *testing.T) {
	model := modelAt(t, "chat", serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		for ; r.Context().Err() == nil; time.Sleep(time.Millisecond) {
			_, _ = io.WriteString(w, ": thinking\n\n")
			w.(http.Flusher).Flush()
		}
	}))
	model.service.stall, model.service.MaxRetries = 20*time.Millisecond, new(0)
	_, err := NewClient(model).Stream(t.Context(), asking(user("go")), nil)
	failsWith(t, err, fault.Failure, "raise stall_timeout")
}

func TestASlowModelIsReportedAndNotCutOff(t *testing.T) {
	defer func(old time.Duration) { firstNotice = old }(firstNotice)
	firstNotice = 10 * time.Millisecond
	hold := make(chan struct{}, 1)
	client, server := clientOf(t, "chat", llmtest.Reply{Hold: hold})
	equal(t, "patience with a nearby server", client.model.service.stall, localStall)
	_, err := client.Stream(t.Context(), asking(user("go")), func(e event.Event) {
		contains(t, e.Text, "still waiting for chat-lab/test")
		select {
		case hold <- struct{}{}:
		default:
		}
	})
	equal(t, "error", err, nil)
	equal(t, "requests", len(server.Requests()), 1)
}

func TestAnAddressWhereNothingListens(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	_, err := NewClient(modelAt(t, "chat", server.URL+"/v1?key="+testKey)).Stream(t.Context(), asking(user("go")), nil)
	failsWith(t, err, fault.Failure, "connection refused; gave up after 3 tries")
}

func TestAnUntrustedCertificateFailsAtOnce(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	_, err := NewClient(modelAt(t, "chat", server.URL)).Stream(t.Context(), asking(user("go")), nil)
	failsWith(t, err, fault.Usage, "certificate")
}

func TestKeysFollowNoRedirectToAnotherOrigin(t *testing.T) {
	forEachAPI(t, func(t *testing.T, api string) {
		elsewhere := llmtest.New(t)
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere.URL+r.URL.Path, http.StatusTemporaryRedirect)
		})
		_, err := NewClient(modelAt(t, api, url)).Stream(t.Context(), asking(user("go")), nil)
		failsWith(t, err, fault.Usage, "it redirects to "+elsewhere.URL)
		equal(t, "requests elsewhere", len(elsewhere.Requests()), 0)
	})
	client, server := clientOf(t, "chat", llmtest.Reply{Status: 308, Header: http.Header{"Location": {"/v2/chat/completions"}}}, llmtest.Say("Moved."))
	mustStream(t, client, asking(user("go")))
	equal(t, "the body after a redirect within the origin", server.Requests()[1].Last(), "go")
}

func TestHeaders(t *testing.T) {
	for api, want := range map[string]map[string]string{
		"chat":      {"Authorization": "Bearer " + testKey, "OpenAI-Organization": "team-7"},
		"responses": {"Authorization": "Bearer " + testKey, "OpenAI-Organization": "team-7", "Idempotency-Key": ""},
		"anthropic": {"X-Api-Key": testKey, "X-Team-Id": "team-7", "Anthropic-Version": "2023-06-01", "Authorization": ""},
		"gemini":    {"X-Goog-Api-Key": testKey, "X-Goog-User-Project": "team-7", "X-Extra": "yes"},
	} {
		server := llmtest.New(t)
		model := resolve(t, configWith("lab", config.Provider{API: api, BaseURL: server.URL, APIKeyEnv: "TEST_KEY", Headers: map[string]string{"x-extra": "yes"}}), "lab/test")
		model.Team = "team-7"
		mustStream(t, NewClient(model), asking(user("go")))
		for name, value := range want {
			equal(t, api+" "+name, server.Requests()[0].Header.Get(name), value)
		}
		model.Team = "a\r\nX-Injected: yes"
		_, err := NewClient(model).Stream(t.Context(), asking(user("go")), nil)
		failsWith(t, err, fault.Usage, "--team-id")
	}
}

func TestConnectionsAreReused(t *testing.T) {
	forEachAPI(t, func(t *testing.T, api string) {
		const requests = 20
		var connections atomic.Int32
		server := httptest.NewUnstartedServer(llmtest.Handler(func(llmtest.Request) llmtest.Reply { return llmtest.Say("Hello.") }))
		server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				connections.Add(1)
			}
		}
		server.Start()
		defer server.Close()
		model := modelAt(t, api, server.URL)
		for range requests {
			mustStream(t, NewClient(model), asking(user("go")))
		}
		if connections.Load() > requests/2 { // one, unless the machine is busy
			t.Errorf("%d requests took %d connections", requests, connections.Load())
		}
	})
}

func TestAKeptConnectionThatTheServerHasClosedCostsNoRetry(t *testing.T) {
	var used sync.Map
	handler := llmtest.Handler(func(llmtest.Request) llmtest.Reply { return llmtest.Say("Hello.") })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, again := used.LoadOrStore(r.RemoteAddr, true); again {
			panic(http.ErrAbortHandler) // while the request is still being sent
		}
		handler.ServeHTTP(w, r)
	}))
	defer server.Close()
	client, request := NewClient(modelAt(t, "chat", server.URL)), asking(user(strings.Repeat("word ", 1<<20)))
	for range 20 {
		_, heard := mustStream(t, client, request)
		equal(t, "retries", heard.joined(event.TypeRetry), "")
	}
}

func TestARefusedOptionIsDropped(t *testing.T) {
	for _, test := range []struct{ api, refusal, gone string }{
		{"chat", "Unknown field: stream_options", "stream_options"},
		{"chat", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.", `"max_tokens"`},
		{"chat", "property 'reasoning_content' is unsupported", "reasoning_content"},
		{"chat", "Function tools with reasoning_effort are not supported", "reasoning_effort"},
		{"chat", "Conversation roles must alternate user/assistant", `"one"},{"role":"user"`},
		{"responses", "Your organization must be verified to generate reasoning summaries.", `"summary":"auto"`},
		{"responses", "The encrypted content could not be verified.", `"type":"reasoning"`},
		{"anthropic", "Invalid `signature` in `thinking` block", `"signature"`},
		{"anthropic", "cache_control: Extra inputs are not permitted", "cache_control"},
		{"gemini", "Thinking level is not supported for this model.", "thinkingConfig"},
	} {
		server := llmtest.New(t, llmtest.Reply{Reasoning: "Hm.", Text: "Yes."}, refusing(400, test.refusal))
		model := modelAt(t, test.api, server.URL)
		model.Thinking, model.MaxOutput = "high", 8000
		client := NewClient(model)
		reply, _ := mustStream(t, client, asking(user("go")))
		_, err := client.Stream(t.Context(), asking(user("go"), reply, user("one"), user("two")), nil)
		failsWith(t, err, fault.Failure, test.refusal) // it does not try for ever
		contains(t, server.Requests()[1].Body, test.gone)
		if third := server.Requests()[2].Body; strings.Contains(third, test.gone) {
			t.Errorf("%q: still sent %s", test.refusal, third)
		}
	}
}
