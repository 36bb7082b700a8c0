package llm

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tmaxmax/go-sse"

	"agentutils/lib/plaintext"
)

const (
	maxReplyBytes  = 8 << 20   // of text, reasoning and arguments; the longest real replies have about 1 MB
	maxStreamBytes = 512 << 20 // with all the framing
	maxErrorBytes  = 64 << 10

	// drainTime is how long the end of a finished response is awaited, so that its connection can be used again.
	drainTime = 50 * time.Millisecond
)

var httpClient = sync.OnceValue(func() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 20 * time.Second}).DialContext,
			TLSHandshakeTimeout: 20 * time.Second,
			ForceAttemptHTTP2:   true,
			HTTP2:               &http.HTTP2Config{SendPingTimeout: time.Minute}, // or a retry would reuse a dead connection
			MaxIdleConnsPerHost: 256,
			IdleConnTimeout:     90 * time.Second,
			DisableCompression:  true,
			ReadBufferSize:      32 << 10,
		},
		// Keys and the conversation go to the configured origin and no other.
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			first := via[0]
			if len(via) > 3 || next.Method != first.Method || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
})

func (s *service) header(key, team string) http.Header {
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"agentutils"}}
	keyHeader, scheme, teamHeader := "Authorization", "Bearer ", "OpenAI-Organization"
	switch s.API {
	case "anthropic":
		keyHeader, scheme, teamHeader = "X-Api-Key", "", "X-Team-Id"
		header.Set("Anthropic-Version", "2023-06-01")
	case "gemini":
		keyHeader, scheme, teamHeader = "X-Goog-Api-Key", "", "X-Goog-User-Project"
	}
	if key != "" {
		header.Set(keyHeader, scheme+key)
	}
	if team != "" {
		header.Set(teamHeader, team)
	}
	for name, value := range s.Headers {
		header.Set(name, value)
	}
	return header
}

// exchange makes one attempt at a request, and gathers what comes back in answer.
func (c *Client) exchange(ctx context.Context, key string, body requestBody, answer *reply) *failure {
	s := c.model.service
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	dog := watch(c.model.Ref, s.stall, answer.emit, cancel)
	defer dog.stop()

	source, reused := &watchedReader{dog: dog}, false
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { source.conn, reused = got.Conn, got.Reused }})
	response, err := c.post(ctx, key, body)
	// llama.cpp closes a connection just after a stream. net/http tries another, but not once it has sent part of the request.
	for reused && failedToSend(err) {
		reused = false
		response, err = c.post(ctx, key, body)
	}
	if err != nil {
		return cmp.Or(dog.verdict(), connectionFailure(err))
	}
	defer response.Body.Close()
	s.answered.Store(true)
	slog.Debug("model request", "model", c.model.Ref, "host", s.base.Host, "bytes", body.size, "status", response.StatusCode)
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes))
		return responseFailure(response, string(text))
	}
	s.key.markAccepted()
	if failed := c.read(response, source, answer); failed != nil {
		return cmp.Or(dog.verdict(), failed)
	}
	defer time.AfterFunc(drainTime, cancel).Stop()
	_, _ = io.Copy(io.Discard, response.Body)
	return answer.lostCalls()
}

func (c *Client) post(ctx context.Context, key string, body requestBody) (*http.Response, error) {
	s := c.model.service
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.endpoint(c.wire.path(c.model)), nil)
	if err != nil {
		return nil, err
	}
	request.Header = s.header(key, c.model.Team)
	// Without a value this is not sent, but lets net/http try again if an idle connection turns out closed.
	request.Header["Idempotency-Key"] = nil
	request.ContentLength = int64(body.size)
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(new(slices.Clone(body.pieces))), nil }
	request.Body, _ = request.GetBody()
	return httpClient().Do(request)
}

func failedToSend(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && (op.Op == "write" || op.Op == "readfrom")
}

func connectionFailure(err error) *failure {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err // a URL can hold a key
	}
	failed := &failure{kind: transient, message: err.Error()}
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		failed.kind, failed.message = unreachable, op.Err.Error()
	}
	if errors.As(err, new(*tls.CertificateVerificationError)) || errors.Is(err, http.ErrSchemeMismatch) {
		failed.kind = badAddress
	}
	if strings.Contains(failed.message, "invalid header field") {
		failed.kind = badHeader
	}
	return failed
}

// read decodes a response until it says that it is over.
func (c *Client) read(response *http.Response, watched *watchedReader, answer *reply) *failure {
	watched.source = response.Body
	source, dog := bufio.NewReader(watched), watched.dog
	take := func(data string) *failure {
		dog.mu.Lock()
		defer dog.mu.Unlock()
		before := answer.size
		failed := c.decode(data, answer)
		dog.progressed = dog.progressed || answer.size > before
		return failed
	}

	start, _ := source.Peek(1)
	switch {
	case bytes.Equal(start, []byte("<")):
		return &failure{kind: badAddress, message: "it answered with a web page"}
	case bytes.Equal(start, []byte("{")) || strings.HasPrefix(response.Header.Get("Content-Type"), "application/json") && bytes.ContainsAny(start, " \r\n"):
		// Some servers ignore the wish for a stream.
		whole, err := io.ReadAll(io.LimitReader(source, maxReplyBytes))
		return cmp.Or(take(string(whole)), endFailure(answer, err))
	}
	// The added blank line ends a last event that lacks one.
	for message, err := range sse.Read(io.MultiReader(source, strings.NewReader("\n\n")), &sse.ReadConfig{MaxEventSize: maxReplyBytes}) {
		if err != nil {
			return endFailure(answer, err)
		}
		if failed := take(message.Data); failed != nil || answer.over {
			return failed
		}
	}
	return endFailure(answer, nil)
}

func (c *Client) decode(data string, answer *reply) *failure {
	switch {
	case data == "":
		return nil
	case data == "[DONE]":
		answer.over = true
		if answer.stop == "" && c.model.service.API != "chat" {
			return endFailure(answer, nil)
		}
		return nil
	case !gjson.Valid(data):
		return &failure{kind: transient, message: "part of the reply is not JSON"}
	}
	if failed := c.wire.decode(gjson.Parse(data), answer); failed != nil {
		return failed
	}
	if answer.size > maxReplyBytes || len(answer.parts) > maxReplyParts {
		return replyTooLarge()
	}
	return nil
}

// endFailure judges a response that ended, with err or without. Once the model has said why it stopped, the reply is whole.
func endFailure(answer *reply, err error) *failure {
	switch {
	case errors.Is(err, bufio.ErrTooLong) || errors.Is(err, errStreamTooLong):
		return replyTooLarge()
	case answer.stop != "":
		return nil
	}
	return &failure{kind: transient, message: "the reply was cut off"}
}

func replyTooLarge() *failure {
	return &failure{kind: runaway, message: "the reply passed the limit of " + plaintext.Size(maxReplyBytes) + " or 4096 calls"}
}
