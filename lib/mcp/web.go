package mcp

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const maxRedirects = 10

// web reaches a server over HTTP.
type web struct {
	definition definition
	address    *url.URL
	base       *http.Transport
	status     atomic.Int64 // of the latest request, or 0 if it had no reply
}

func newWeb(d definition) (*web, error) {
	address, err := url.Parse(d.URL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New(`its url must look like "https://host/mcp"`)
	}
	return &web{definition: d, address: address, base: http.DefaultTransport.(*http.Transport).Clone()}, nil
}

func (w *web) transport() sdk.Transport {
	// The SDK's own check of redirects would come before RoundTrip's, and not say where they lead.
	client := &http.Client{Transport: w, CheckRedirect: func(_ *http.Request, via []*http.Request) error {
		if len(via) >= maxRedirects {
			return errors.New("it keeps redirecting; check its url")
		}
		return nil
	}}
	if w.definition.sse {
		return &sdk.SSEClientTransport{Endpoint: w.definition.URL, HTTPClient: client, MaxEventSize: maxMessageBytes}
	}
	// The optional stream for unprompted messages stays shut: servers that mishandle it hold up the start.
	return &sdk.StreamableClientTransport{Endpoint: w.definition.URL, HTTPClient: client, MaxEventSize: maxMessageBytes, DisableStandaloneSSE: true}
}

// RoundTrip adds the configured headers. It goes to no other host, so that a
// redirect can take neither them nor a call's arguments elsewhere.
func (w *web) RoundTrip(request *http.Request) (*http.Response, error) {
	w.status.Store(0)
	if request.URL.Scheme != w.address.Scheme || !strings.EqualFold(request.URL.Host, w.address.Host) {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, fmt.Errorf("it redirects to %s://%s; if you trust that, put it in url", request.URL.Scheme, request.URL.Host)
	}
	request = request.Clone(request.Context())
	for name, value := range w.definition.Headers {
		request.Header.Set(name, strings.TrimSpace(value))
	}
	response, err := w.base.RoundTrip(request)
	if err == nil {
		w.status.Store(int64(response.StatusCode))
	}
	return response, err
}

// misunderstood reports whether the server took the latest request for a bad one.
func (w *web) misunderstood() bool { return w.status.Load() == http.StatusBadRequest }

// explain leaves out the path and query, which often hold a token.
func (w *web) explain(text string, err error) string {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		text = failed.Err.Error()
	}
	if uri := w.address.RequestURI(); len(uri) >= minSecretBytes {
		text = strings.ReplaceAll(text, uri, "/…")
	}
	switch status := w.status.Load(); status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Sprintf("%s refused access (HTTP %d); put a token in its headers, as OAuth sign-in is not supported", w.address.Host, status)
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		return fmt.Sprintf("%s has no such endpoint or session (HTTP %d); check its url and type", w.address.Host, status)
	}
	return text
}
