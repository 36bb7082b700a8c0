package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"agentutils/lib/agent"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
	"agentutils/lib/policy"
	"agentutils/lib/tool"
)

// Limits on subagents.
const (
	maxDepth       = 2
	maxSubagents   = 32 // in one turn of the whole tree
	maxReportBytes = 50 << 10
)

// What the model is told of a subagent in the background.
const (
	subagentRuns  = "Subagent %d is running. Its report will arrive as a message, at the latest when you end your reply."
	subagentEnded = "Subagent %d has ended."
	subagentLost  = subagentEnded + " The program stopped before its report arrived. Its work may be done in part or in full; check before you repeat it."
)

// Subagent is how one subagent's work ended.
type Subagent struct {
	Session string        `json:"session"`
	Parent  string        `json:"parent"`
	Agent   string        `json:"agent"`
	Model   string        `json:"model"`
	Status  event.Outcome `json:"status"`
	// StopReason and Error are as in a result.
	StopReason string      `json:"stopReason"`
	Error      string      `json:"error,omitempty"`
	Steps      int         `json:"steps"`
	Usage      event.Usage `json:"usage"` // with its own subagents'
	CostUSD    *float64    `json:"costUsd"`
}

// Subagents lists the subagents, at any depth, that have ended since the session was opened.
func (s *Session) Subagents() []Subagent { return slices.Clone(s.read(&s.subagents)) }

type taskArguments struct {
	Prompt, Agent string
	Background    bool
}

func (s *Session) taskTool() tool.Tool {
	description := "Give a self-contained task to a subagent, which sees only the prompt and returns a report. " +
		"Calls in one reply run in parallel. With background, the report arrives later. agent is by default one like you, or:"
	for _, candidate := range s.project.agents {
		if candidate.Name != string(candidate.Mode) {
			description += fmt.Sprintf("\n%s: %s", candidate.Name, plaintext.Line(candidate.Description, 200))
		}
	}
	// Starting a subagent grants nothing: each of its own calls is judged.
	task := tool.Define("task", event.GroupNone, description,
		`{"type":"object","properties":{"prompt":{"type":"string"},"agent":{"type":"string"},"background":{"type":"boolean"}},"required":["prompt"]}`,
		func(args taskArguments) (tool.Plan, error) {
			if strings.TrimSpace(args.Prompt) == "" {
				return tool.Plan{}, errors.New("prompt is empty. A subagent sees nothing else, so describe the whole task")
			}
			args.Agent = cmp.Or(args.Agent, s.Record().Agent)
			if _, err := policy.Find(s.project.agents, args.Agent); err != nil {
				return tool.Plan{}, fmt.Errorf("%w. Leave agent out, or use explore", err)
			}
			return plain(args.Agent+": "+plaintext.Line(args.Prompt, 200), func(ctx context.Context) (string, error) {
				return s.read(&s.turn).startTask(ctx, args)
			})
		})
	task.Parallel = true
	return task
}

// top is the turn of the session that the user started.
func (t *turn) top() *turn {
	root := t.root()
	return root.read(&root.turn)
}

func (t *turn) startTask(ctx context.Context, args taskArguments) (string, error) {
	top := t.top()
	top.notes.Lock()
	top.spawned++
	number := top.spawned
	top.notes.Unlock()
	if number > maxSubagents {
		return "", fmt.Errorf("The limit of %d subagents is reached. Do the rest yourself.", maxSubagents)
	}
	// A pause ends the process, and would cut off whatever ran in the background.
	if !args.Background || t.options.Pause {
		return t.runTask(ctx, args)
	}
	t.background.start(ctx, func(ctx context.Context) string {
		report, err := t.runTask(ctx, args)
		if err != nil {
			report = strings.TrimSpace(report + "\n" + err.Error())
		}
		return fmt.Sprintf(subagentEnded, number) + Attach("report", report)
	})
	return fmt.Sprintf(subagentRuns, number), nil
}

func (t *turn) runTask(ctx context.Context, args taskArguments) (string, error) {
	child := t.child(t.loop.Meter)
	child.options.Agent, child.options.Verify, child.options.Pause = args.Agent, nil, false
	if chosen, _ := policy.Find(t.project.agents, args.Agent); chosen.Model != "" && args.Agent != t.Record().Agent {
		child.options.Model = chosen.Model
	}
	if _, err := child.openChild(ctx, t.project.dir); err != nil {
		t.tellUnfinished(ctx, args, err.Error())
		return "", fmt.Errorf("The subagent could not start: %v", err)
	}
	// The prompt is a model's words, so nothing in it is expanded.
	result := child.Submit(ctx, &event.Message{Role: event.User, Content: args.Prompt})
	if err := child.Close(); err != nil {
		t.Notify("closing a subagent: %v", err)
	}

	root := t.root()
	root.mu.Lock()
	root.subagents = append(root.subagents, Subagent{
		Session: result.Session, Parent: child.record.Parent, Agent: child.agent.Name, Model: child.model.Ref,
		Status: result.Outcome, StopReason: result.StopReason, Error: result.Error,
		Steps: result.Turns, Usage: result.Usage, CostUSD: result.CostUSD,
	})
	root.mu.Unlock()
	for _, path := range result.FilesChanged {
		t.noteChanged(path)
	}
	t.notes.Lock()
	t.denied = append(t.denied, result.Denied...)
	t.notes.Unlock()

	report := plaintext.Ends(result.Text, maxReportBytes)
	switch result.ExitCode {
	case fault.Finished:
		return report, nil
	case fault.Unapproved:
		return report, fmt.Errorf("The subagent's work may be incomplete: %s", result.Error)
	}
	t.tellUnfinished(ctx, args, result.Error)
	return report, fmt.Errorf("The subagent did not finish: %s", result.Error)
}

// tellUnfinished keeps a subagent's failure from being known only to the model, which may not mention it.
func (t *turn) tellUnfinished(ctx context.Context, args taskArguments, why string) {
	if ctx.Err() == nil { // a stop is reported once, for the whole run
		t.Notify("the subagent on %q did not finish: %s", plaintext.Line(args.Prompt, 60), why)
	}
}

// stopSubagents interrupts those that still run, and stores the reports that the model has not had.
func (t *turn) stopSubagents(ctx context.Context) error {
	t.background.stop()
	reports := t.background.reports()
	if len(reports) == 0 {
		return nil
	}
	if err := t.loop.Settle(ctx); err != nil { // no message may come between a call and its result
		return err
	}
	return t.add(reports)
}

// lostReports returns a note for each report that a killed process still owed.
func (t *turn) lostReports() (notes []event.Event) {
	end, _ := t.Log().Last(event.TypeEnd)
	var owed []int
	for _, e := range t.conversation.Context() {
		var number int
		says := func(format string) bool {
			_, err := fmt.Sscanf(e.Content, format, &number)
			return err == nil
		}
		switch {
		case e.Seq <= end.Seq:
		case e.ToolName == "task" && says(subagentRuns):
			owed = append(owed, number)
		case e.Origin == event.FromProgram && says(subagentEnded):
			owed = slices.DeleteFunc(owed, func(n int) bool { return n == number })
		}
	}
	for _, number := range owed {
		notes = append(notes, agent.Note(fmt.Sprintf(subagentLost, number)))
	}
	return notes
}

// background holds the subagents that a turn has left running.
type background struct {
	running sync.WaitGroup
	mu      sync.Mutex
	cancels []func()
	active  int
	ended   []event.Event
}

func (b *background) start(ctx context.Context, work func(context.Context) (report string)) {
	ctx, cancel := context.WithCancel(ctx)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cancels, b.active = append(b.cancels, cancel), b.active+1
	b.running.Go(func() {
		report := work(ctx)
		b.mu.Lock()
		defer b.mu.Unlock()
		b.ended, b.active = append(b.ended, agent.Note(report)), b.active-1
	})
}

// reports removes and returns those that have arrived.
func (b *background) reports() []event.Event {
	b.mu.Lock()
	defer b.mu.Unlock()
	ended := b.ended
	b.ended = nil
	return ended
}

func (b *background) wait(s *Session) {
	b.mu.Lock()
	active := b.active
	b.mu.Unlock()
	if active > 0 {
		s.Notify("waiting for subagents: %d still running", active)
	}
	b.running.Wait()
}

// stop interrupts those that still run. No call may be starting one.
func (b *background) stop() {
	for _, cancel := range b.cancels {
		cancel()
	}
	b.running.Wait()
}
