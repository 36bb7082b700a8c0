package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agentutils/lib/config"
)

func gone(pid string) bool {
	state, _ := exec.Command("ps", "-o", "stat=", "-p", pid).Output()
	return len(state) == 0 || strings.Contains(string(state), "Z")
}

func TestServersThatDoNotStartAreReportedAndStopNoOther(t *testing.T) {
	t.Parallel()
	f := start(t, entries{
		"good":    unruly(""),
		"modern":  unruly("modern"),
		"off":     {Disabled: true},
		"absent":  {Command: "no-such-program"},
		"joined":  {Command: "npx -y server"},
		"dies":    {Command: "sh", Args: []string{"-c", "echo bad key $0 >&2; exit 3", "${TOKEN}"}},
		"silent":  {Command: "sleep", Args: []string{"600"}, StartupTimeout: 3},
		"unset":   {Command: "sh", Env: map[string]string{"A": "${NOT_SET_ANYWHERE}"}},
		"address": {URL: "host/mcp"},
	})
	f.call("good_pid", `{}`)
	f.call("modern_pid", `{}`)
	has(t, f.reported(), "absent did not start: the program no-such-program is not on the PATH", "put its arguments in args",
		"dies did not start: it ended with exit status 3; it printed: bad key [hidden]", "silent did not start: no answer within 3 s",
		"NOT_SET_ANYWHERE is not set", "address did not start: its url")
	has(t, fmt.Sprint(f.Status()), "{good connected 6 }", "{off disabled 0 }", "{silent failed 0 no answer")
}

func TestASlowStartIsAnnouncedAndCanBeInterrupted(t *testing.T) {
	t.Parallel()
	f := start(t, entries{"slow": {Command: "sleep", Args: []string{"600"}}})
	ctx, cancel := context.WithCancel(t.Context())
	count := make(chan int)
	go func() { count <- len(f.Tools(ctx, nil)) }()
	until(t, "the wait is announced", func() bool { return f.reported() == "waiting for MCP server slow to start" })
	cancel()
	if <-count != 0 {
		t.Error("got tools")
	}
}

func TestACrashIsReportedAndTheNextCallRestarts(t *testing.T) {
	t.Parallel()
	f := start(t, entries{"s": unruly("")})
	first, child := f.call("s_pid", `{}`).Text, f.call("s_spawn", `{}`).Text
	has(t, f.failure("s_crash", `{}`), "exit status 7", "out of cheese")
	until(t, "it is reported", func() bool { return strings.Contains(f.reported(), "MCP server s stopped") })
	until(t, "its child is gone", func() bool { return gone(child) })
	if f.call("s_pid", `{}`).Text == first {
		t.Error("the same process answered")
	}
	for range maxRestarts + 1 {
		has(t, f.failure("s_crash", `{}`), "exit status 7")
	}
	has(t, f.failure("s_pid", `{}`), "MCP server s is not running")
}

func TestAStuckServerHoldsUpNothing(t *testing.T) {
	t.Parallel()
	server := unruly("")
	server.Timeout = 1
	f := start(t, entries{"s": server, "patient": unruly("")})
	has(t, f.failure("s_hang", `{}`), "no answer within 1 s")

	pid, child := f.call("patient_pid", `{}`).Text, f.call("patient_spawn", `{}`).Text
	if text := f.call("patient_flood", `{}`).Text; len(text) > maxResultBytes+100 || !strings.Contains(text, "left out") {
		t.Errorf("got %d bytes", len(text))
	}
	number, _ := strconv.Atoi(pid)
	must(t, syscall.Kill(number, syscall.SIGSTOP))
	ctx, cancel := context.WithTimeout(t.Context(), exitTime)
	defer cancel()
	if _, err := run(ctx, f.tool("patient_pid"), `{"more than a pipe holds":"`+strings.Repeat("x", 1<<20)+`"}`); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	must(t, f.Close())
	until(t, "both are gone", func() bool { return gone(pid) && gone(child) })
	lacks(t, f.reported(), "stopped")
}

func TestHTTP(t *testing.T) {
	t.Parallel()
	var handler atomic.Pointer[sdk.StreamableHTTPHandler]
	restart := func() {
		handler.Store(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return unrulyServer() }, nil))
	}
	restart()
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	t.Cleanup(elsewhere.Close)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/away":
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
		case r.URL.Path == "/drop":
			panic(http.ErrAbortHandler)
		case r.Header.Get("Authorization") != "Bearer token-0123456789":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/mcp":
			http.Redirect(w, r, "/mcp/", http.StatusTemporaryRedirect)
		default:
			handler.Load().ServeHTTP(w, r)
		}
	}))
	t.Cleanup(web.Close)
	signed := func(path string) config.MCPServer {
		return config.MCPServer{URL: web.URL + path, Headers: map[string]string{"Authorization": "Bearer ${TOKEN}"}}
	}
	f := start(t, entries{"good": signed("/mcp"), "away": signed("/away"), "drop": signed("/drop?key=hunter2"), "anonymous": {URL: web.URL}})
	f.call("good_pid", `{}`)
	has(t, f.reported(), "away did not start: it redirects to", "anonymous did not start", "HTTP 401", "drop did not start")
	lacks(t, f.reported(), "hunter2")

	restart() // it forgets our session
	f.call("good_pid", `{}`)
}
