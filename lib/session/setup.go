package session

import (
	"bytes"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"agentutils/lib/event"
	"agentutils/lib/prompt"
)

const subagentInstructions = "Another agent gave you this task and sees only your final answer. Make that complete, with exact paths and findings."

// setup returns a new start for every request, if the stored one no longer
// serves. Keeping it is what lets the provider's cache hit after a resume.
func (t *turn) setup(ctx context.Context) ([]event.Event, error) {
	stored := t.conversation.Setup()
	var specs []event.ToolSpec
	for _, offered := range t.loop.Tools {
		specs = append(specs, offered.ToolSpec)
	}
	sameTools := slices.EqualFunc(stored.Tools, specs, func(a, b event.ToolSpec) bool {
		return a.Name == b.Name && bytes.Equal(a.Schema, b.Schema) // an MCP server may have changed
	})
	if stored.System != "" && sameTools && !t.moved && strings.Contains(stored.System, strings.TrimSpace(t.ownPrompt)) {
		return t.newBriefing(), nil
	}
	instructions, permissions := t.briefing()
	system, err := t.project.library.System(prompt.SystemOptions{
		Own: t.ownPrompt, Agent: instructions, Permissions: permissions, Headless: t.headless(), Servers: t.project.servers.Instructions(ctx),
	})
	if err != nil {
		return nil, err
	}
	t.moved = false
	return []event.Event{{Type: event.TypeSetup, Setup: &event.Setup{System: t.redactor.clean(system), Tools: specs, Briefing: joinBriefing(instructions, permissions)}}}, nil
}

// briefing says who the model is to be and what it may do.
func (t *turn) briefing() (instructions, permissions string) {
	instructions = t.read(&t.agent).Instructions
	if t.isSubagent() {
		instructions = strings.TrimSpace(instructions + "\n" + subagentInstructions)
	}
	return instructions, t.policy.Describe(t.headless() && !t.options.Pause)
}

const briefingHeader = "Your role and permissions have changed. This replaces what you were told about them:\n\n"

func joinBriefing(instructions, permissions string) string {
	if briefing := strings.TrimSpace(instructions + "\n\n" + permissions); briefing != "" {
		return briefing
	}
	return "No special role or limits apply."
}

// newBriefing tells the model that its agent or permissions have changed, if they have.
func (t *turn) newBriefing() []event.Event {
	if t.told == "" {
		t.told = t.conversation.Setup().Briefing
		setup, _ := t.Log().Last(event.TypeSetup)
		for _, e := range t.conversation.Context() {
			if text, ok := strings.CutPrefix(e.Content, briefingHeader); ok && e.Origin == event.FromRules && e.Seq > setup.Seq {
				t.told = text
			}
		}
	}
	now := joinBriefing(t.briefing())
	if now == t.told {
		return nil
	}
	t.told = now
	return []event.Event{event.Of(&event.Message{Role: event.User, Origin: event.FromRules, Content: briefingHeader + now})}
}

// visit notes a file that the model has opened.
func (t *turn) visit(path string) {
	t.notes.Lock()
	defer t.notes.Unlock()
	t.visited = append(t.visited, path)
}

// deeperInstructions returns the instruction files above the visited files that the model has not had yet.
func (t *turn) deeperInstructions() []event.Event {
	t.notes.Lock()
	visited := t.visited
	t.visited = nil
	t.notes.Unlock()

	var events event.Log
	sent := func(file string) bool {
		holdsIt := func(e event.Event) bool { return e.Origin == event.FromRules && e.Seen[file] != "" }
		return slices.ContainsFunc(events, holdsIt) || slices.ContainsFunc(t.conversation.Context(), holdsIt)
	}
	for _, path := range visited {
		if !t.project.folder.Trusts(filepath.Dir(path)) {
			continue
		}
		if text, seen := t.project.library.Deeper(path, sent); text != "" {
			events = append(events, event.Of(&event.Message{Role: event.User, Origin: event.FromRules, Content: t.redactor.clean(text), Seen: seen}))
		}
	}
	return events
}
