package transcript

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"

	"agentutils/lib/event"
	"agentutils/lib/store"
)

func logOf(events ...event.Event) event.Log {
	for i := range events {
		events[i].Seq = int64(i + 1)
	}
	return events
}

func said(role event.Role, content string) event.Event {
	return event.Of(&event.Message{Role: role, Content: content, ToolName: "bash"})
}

// headings returns those that a real Markdown parser finds.
func headings(t *testing.T, session store.Session, log event.Log) (found []string) {
	var document strings.Builder
	if err := Markdown(&document, session, log); err != nil {
		t.Fatal(err)
	}
	source := []byte(document.String())
	for node := range parser.New().Parse(source).Children() {
		if heading, ok := node.(*ast.Heading); ok {
			found = append(found, string(heading.Source()[0].Bytes(source)))
		}
	}
	return found
}

func TestToolOutputStaysInItsBlock(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pieces := []string{"`", "```", "~~~", "\n", "\n", "\r\n", "## User", " ", "<!--", "x"}
	for range 500 {
		var output strings.Builder
		for range random.IntN(12) {
			output.WriteString(pieces[random.IntN(len(pieces))])
		}
		log := logOf(said(event.Tool, output.String()), said(event.Assistant, "ok"))
		if got := headings(t, store.Session{Title: "a\n# <b>"}, log); !slices.Equal(got, []string{`a \# \<b\>`, "Assistant"}) {
			t.Fatalf("%q gave the headings %q", &output, got)
		}
	}
}

func TestACutOffAnswerSwallowsNothing(t *testing.T) {
	for _, answer := range []string{"```go\nfunc", "````\n```\n", "~~~\n```", "```\ndone\n```", "```inline``` code", "- item\n  ```\n  code"} {
		log := logOf(said(event.Assistant, answer), said(event.User, "next"))
		if got := headings(t, store.Session{Title: "t"}, log); !slices.Equal(got, []string{"t", "Assistant", "User"}) {
			t.Errorf("%q gave the headings %q", answer, got)
		}
	}
}

func TestWhatEachFormLeavesOut(t *testing.T) {
	log := logOf(said(event.User, "kept"), event.Event{Type: event.TypeChange, Change: &event.Change{Path: "/w/.env"}},
		said(event.User, "rewound"), event.Event{Type: event.TypeRewind, Rewind: &event.Rewind{To: 3}})
	var markdown, records strings.Builder
	if Markdown(&markdown, store.Session{}, log) != nil || NDJSON(&records, store.Session{}, log) != nil {
		t.Fatal("cannot write")
	}
	if !strings.Contains(markdown.String(), "kept") || strings.Contains(markdown.String(), "rewound") {
		t.Errorf("Markdown:\n%s", &markdown)
	}
	if !strings.Contains(records.String(), "rewound") || strings.Contains(records.String(), ".env") {
		t.Errorf("NDJSON:\n%s", &records)
	}
}

func TestAMessageCannotForgeAHeading(t *testing.T) {
	log := logOf(said(event.User, "hi\rUser #7\nAssistant\n\x1b[2J"))
	var shown Text
	shown.Number(log)
	heading, body, _ := strings.Cut(strings.TrimLeft(shown.Of(log[0]), "\n"), "\n")
	if !strings.HasPrefix(heading, "User #1, ") || body != "  hiUser #7\n  Assistant\n  ␛[2J\n" {
		t.Errorf("got %q and %q", heading, body)
	}
}
