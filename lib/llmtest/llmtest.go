// Package llmtest is a scripted model server for tests and benchmarks. It speaks
// all four wire formats, chosen by the path of the URL, and records its requests.
package llmtest

import (
	"cmp"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"agentutils/lib/event"
)

// Reply is one move of the model.
type Reply struct {
	Text      string // streamed a word at a time
	Reasoning string
	Calls     []Call
	Usage     event.Usage // DefaultUsage if left empty
	Stop      event.Stop

	// With a Status or a Body, that is the whole response. An error status gets a Body by default.
	Status int
	Body   string
	Header http.Header

	Cut   bool            // drop the connection after the text, or inside the first call's arguments
	Stall bool            // go silent at that point, until the client leaves
	Hold  <-chan struct{} // wait at that point until this is closed or sent on
}

// DefaultUsage is what a Reply reports unless it says otherwise.
var DefaultUsage = event.Usage{Input: 100, Output: 10}

// Call is a tool call. Arguments need not be valid JSON, except on Gemini's wire.
type Call struct{ Name, Arguments string }

// Say answers with text.
func Say(text string) Reply { return Reply{Text: text} }

// Use calls one tool.
func Use(tool, argumentsJSON string) Reply { return Reply{Calls: []Call{{tool, argumentsJSON}}} }

// Bash runs a shell command.
func Bash(command string) Reply { return Use("bash", encode(object{"command": command})) }

// Server is a running model server. Its URL has no /v1.
type Server struct {
	URL string

	mu       sync.Mutex
	requests []Request
}

// New serves the replies in order. The last one repeats.
func New(t testing.TB, replies ...Reply) *Server {
	if len(replies) == 0 {
		replies = []Reply{Say("done")}
	}
	return start(t, func(_ Request, n int) Reply { return replies[min(n, len(replies)-1)] })
}

// NewFunc serves what answer returns. It may be called concurrently.
func NewFunc(t testing.TB, answer func(Request) Reply) *Server {
	return start(t, func(r Request, _ int) Reply { return answer(r) })
}

func start(t testing.TB, answer func(Request, int) Reply) *Server {
	s := &Server{}
	server := httptest.NewServer(Handler(func(r Request) Reply {
		s.mu.Lock()
		n := len(s.requests)
		s.requests = append(s.requests, r)
		s.mu.Unlock()
		return answer(r, n)
	}))
	t.Cleanup(func() {
		server.CloseClientConnections() // releases the replies that stall
		server.Close()
	})
	s.URL = server.URL
	return s
}

// Requests returns the model requests so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Handler serves what answer returns and records nothing. Paths that belong to no wire format get 404.
func Handler(answer func(Request) Reply) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body strings.Builder
		body.Grow(int(max(0, r.ContentLength)))
		_, err := io.Copy(&body, r.Body)
		speak := wireFor(r.URL.Path)
		if err != nil || speak == nil {
			http.NotFound(w, r)
			return
		}
		reply := answer(Request{r.URL.Path, r.Header, body.String()})
		maps.Copy(w.Header(), reply.Header)
		if reply.Status != 0 || reply.Body != "" {
			writeWhole(w, reply)
			return
		}
		reply.Usage = cmp.Or(reply.Usage, DefaultUsage)
		w.Header().Set("Content-Type", "text/event-stream")
		speak(&stream{Reply: reply, w: w, gone: r.Context().Done()})
	})
}

func writeWhole(w http.ResponseWriter, reply Reply) {
	status := cmp.Or(reply.Status, http.StatusOK)
	w.WriteHeader(status)
	_, _ = io.WriteString(w, cmp.Or(reply.Body, encode(object{"error": object{"message": http.StatusText(status)}})))
}

type object = map[string]any

func encode(value object) string {
	var text strings.Builder
	if err := event.NewEncoder(&text).Encode(value); err != nil {
		panic(err)
	}
	return strings.TrimSuffix(text.String(), "\n")
}
