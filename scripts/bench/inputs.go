package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"agentutils/lib/event"
	"agentutils/lib/store"
)

// prose makes text from the seed, with a few common words and many rare ones.
type prose struct{ *rand.Rand }

func newProse() prose { return prose{rand.New(rand.NewPCG(*seedFlag, 0))} }

func (p prose) word() string {
	const consonants, vowels = "bdfgklmnprstvz", "aeiou"
	var word []byte
	for rank := 1 + p.IntN(1<<(1+p.IntN(18))); rank > 0; rank /= len(consonants) * len(vowels) {
		word = append(word, consonants[rank%len(consonants)], vowels[rank/len(consonants)%len(vowels)])
	}
	return string(word)
}

func (p prose) text(size int) string {
	var text strings.Builder
	for text.Len() < size {
		separator := " "
		if p.IntN(14) == 0 {
			separator = ".\n"
		}
		text.WriteString(p.word() + separator)
	}
	return text.String()
}

// records returns numbered lines of NDJSON.
func (p prose) records(count int) string {
	var lines strings.Builder
	for n := range count {
		lines.WriteString(encode(object{"n": n, "text": p.text(50 + p.IntN(300))}) + "\n")
	}
	return lines.String()
}

// turns returns the events of finished turns of four messages each. The last answer ends with "needle".
func (p prose) turns(count int, model string) (events []*event.Event) {
	add := func(m event.Message) {
		e := event.Of(&m)
		if m.Role == event.Assistant {
			m.Model, m.Stop = model, event.StopDone
			m.Usage, e.CostUSD = &event.Usage{Input: 1000 + p.IntN(9000), Output: p.IntN(500)}, new(p.Float64()/100)
		}
		events = append(events, &e)
	}
	for turn := range count {
		call := event.ToolCall{ID: fmt.Sprint("call_", turn), Name: "bash", Arguments: []byte(encode(object{"command": "grep -r " + p.word()}))}
		add(event.Message{Role: event.User, Content: p.text(20 + p.IntN(300))})
		add(event.Message{Role: event.Assistant, ToolCalls: []event.ToolCall{call}})
		add(event.Message{Role: event.Tool, ToolCallID: call.ID, ToolName: call.Name, Content: p.text(p.IntN(2000))})
		add(event.Message{Role: event.Assistant, Content: p.text(50 + p.IntN(600))})
	}
	events[len(events)-1].Content += "needle"
	return append(events, &event.Event{Type: event.TypeEnd, Result: new(event.NewResult(nil))})
}

// furnish fills a world with the inputs of the verbs, at scale times the usual size.
func (w *world) furnish(scale int) {
	p := newProse()
	for i := range 500 * scale {
		writeFile(fmt.Sprintf("%s/src/%s/%s%d.txt", w.work, p.word()[:2], p.word(), i), p.text(p.IntN(4000)))
	}
	for i := range 10 * scale {
		writeFile(fmt.Sprintf("%s/.agent/skills/skill-%d/SKILL.md", w.work, i), "---\ndescription: "+p.word()+"\n---\n"+p.text(3000))
	}
	writeFile(w.work+"/AGENTS.md", p.text(2000*scale))
	writeFile(w.work+"/log.txt", p.text(100_000*scale))
	writeFile(w.work+"/message.txt", p.text(10_000*scale))
	writeFile(w.work+"/items.ndjson", p.records(20*scale))
	writeFile(w.work+"/command.txt", strings.Repeat("git status && ls src | head; ", 3*scale))
	must(w.shell("git add . && git commit -qm inputs"))

	st, err := store.Open(w.home + "/agent")
	must(err)
	defer st.Close()
	for i := range 200 * scale {
		s := store.Session{Workspace: w.work, Model: fmt.Sprint("lab/model-", p.IntN(5)), Activity: store.Ended}
		if i%4 > 0 {
			s.Workspace = "/projects/" + p.word()
		}
		must(st.Create(&s, p.turns(1+p.IntN(20), s.Model)...))
	}
	long := store.Session{Name: "long", Workspace: w.work, Model: "openai/test-model", Activity: store.Ended}
	must(st.Create(&long, p.turns(125*scale, long.Model)...))
	must(st.SetTrust(store.Trust{Path: "/projects", DecidedAt: time.Now().UnixMilli()}))
	for i := range 20 * scale {
		must(st.SetTrust(store.Trust{Path: fmt.Sprint("/projects/", p.word(), i), DecidedAt: time.Now().UnixMilli()}))
	}
	must(w.shell(fmt.Sprintf("agent-trust add; for n in $(seq %d); do agent-session new --cwd . --name idle-$n; done", 2*scale)))
}
