package main_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"agentutils/lib/llmtest"
)

func TestFetchIsApprovedHostByHost(t *testing.T) {
	var visits atomic.Int64
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		visits.Add(1)
		fmt.Fprint(w, "elsewhere")
	}))
	t.Cleanup(other.Close)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, other.URL, http.StatusFound)
			return
		}
		fmt.Fprintf(w, "<html><h1>Guide</h1><p>credentials: [%s]", r.Header.Get("Authorization"))
	}))
	t.Cleanup(site.Close)
	fetch := func(url string) llmtest.Reply { return llmtest.Use("web_fetch", `{"url":"`+url+`"}`) }
	w, model := scripted(t, fetch(site.URL), fetch(site.URL+"/moved"), fetch(other.URL), llmtest.Say("done"), fetch(other.URL), llmtest.Say("done"))
	w.Config(fmt.Sprintf("[tools.web_fetch]\nallowlist = [%q]\n", strings.TrimPrefix(site.URL, "http://")))

	w.Run("agent-run", "go").Exits(4).Says("denied web_fetch " + other.URL)
	outputs := toolOutputs(t, model)
	equal(t, "the page", outputs[0], "# Guide\n\ncredentials: []")
	contains(t, outputs[1], "fetch "+other.URL)
	equal(t, "visits without approval", visits.Load(), 0)

	w.Run("agent-run", "go", "--auto-approve").Exits(0)
	equal(t, "the other page", lastRequest(t, model).Last(), "elsewhere")
}
