package main

import (
	"encoding/xml"
	"path/filepath"
	"strings"
	"testing"

	"agentutils/lib/llmtest"
)

func request(messages string) llmtest.Request {
	return llmtest.Request{Path: "/v1/chat/completions", Body: `{"stream":true,"tools":[{"function":{"name":"bash"}}],"messages":[` + messages + `]}`}
}

func TestOnlyARunThatDidTheWorkCounts(t *testing.T) {
	for _, test := range []struct{ name, result, stdout, want string }{
		{"done", "step-0-ran", "finished\n", ""},
		{"command repeated, not run", `echo step-"0"-ran`, "finished\n", "lacks"},
		{"answer cut", "step-0-ran", "fini", "not on stdout"},
		{"stopped early", "", "finished\n", "1 requests instead of 2"},
	} {
		t.Run(test.name, func(t *testing.T) {
			m, c := &model{}, &conversation{steps: echoes(1), answer: "finished"}
			defer m.open(c)()
			prompt := encode(object{"role": "user", "content": c.prompt})
			m.reply(request(prompt))
			if test.result != "" {
				m.reply(request(prompt + "," + encode(object{"role": "tool", "content": test.result})))
			}
			if err := c.verdict(test.stdout); (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
}

func TestPrefixBreaks(t *testing.T) {
	previous := cacheableParts(request(`{"role":"user","content":[{"type":"text","text":"a","cache_control":{}}]}`))
	for messages, want := range map[string]bool{
		`{"content":"a","role":"user"},{"role":"tool","content":"b"}`: true,
		`{"role":"user","content":"changed"}`:                         false,
		``:                                                            false,
	} {
		if got := extends(cacheableParts(request(messages)), previous); got != want {
			t.Errorf("%s: got %v", messages, got)
		}
	}
}

func TestTargetsAreJudgedByTheBestPeerThatFinished(t *testing.T) {
	took := func(wall float64) map[string]figures { return map[string]figures{"answer": {"wall": wall}} }
	for want, own := range map[string]map[string]figures{"1/20 1/10 yes": took(5), "1/5 1/10 **no**": took(20), "– 1/10 **no**": nil} {
		c := comparison{rows: rows[:1], entrants: []entrant{{results: own}, {title: "<failed>"}, {results: took(300)}, {results: took(100)}}}
		if ratio, target, met := c.judge(rows[0]); ratio+" "+target+" "+met != want {
			t.Errorf("got %s %s %s, want %s", ratio, target, met, want)
		}
		if err := xml.Unmarshal([]byte(c.chart()), new(struct{})); err != nil {
			t.Error(err)
		}
	}
}

func TestGoBenchmarkOutput(t *testing.T) {
	r := parseBenchmarks("goos: linux\nBenchmarkBig/ls-2  \t 10\t 2000000 ns/op\t 3.5 MB\nBenchmarkBig/ls-everywhere \t 10\t 4000000 ns/op\nPASS\n")
	if got, found := slowest("Big/ls")(r); got != 4 || !found || r["Big/ls"]["MB"] != 3.5 {
		t.Errorf("got %v from %v", got, r)
	}
	if _, found := slowest("Ps")(r); found {
		t.Error("a benchmark that did not run has a figure")
	}
}

func TestThePageTakesEverySectionAndKeepsItsProse(t *testing.T) {
	page := filepath.Join(t.TempDir(), "page.md")
	writeFile(page, readFile("../../docs/performance.md"))
	for _, p := range parts() {
		for _, section := range []string{"stale figures\n", "fresh figures\n"} {
			if err := writeSection(page, p.name, section); err != nil {
				t.Fatal(err)
			}
		}
	}
	got := readFile(page)
	if strings.Count(got, "fresh figures") != len(parts()) || strings.Contains(got, "stale figures") || !strings.Contains(got, "## Method") {
		t.Error(got)
	}
}
