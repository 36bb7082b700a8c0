package session

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/host"
	"agentutils/lib/plaintext"
	"agentutils/lib/policy"
	"agentutils/lib/relay"
	"agentutils/lib/store"
	"agentutils/lib/tool"
)

// top is the session that other processes know, above any subagents and batch items.
func (s *Session) top() *Session {
	if s.parent != nil {
		return s.parent.top()
	}
	return s
}

// terms are what the sessions that s starts run under.
func (s *Session) terms() host.Terms {
	terms := host.Terms{
		Agent: s.read(&s.agent).Name, AutoApprove: s.read(&s.autoApprove), Sandbox: s.read(&s.runner).Sandboxed(),
		Trust:        s.options.Trust && s.read(&s.project).dir == s.top().live.home,
		EnabledTools: s.options.EnabledTools, DisabledTools: s.options.DisabledTools, Limits: s.limits(),
	}
	if s.isSubagent() { // it is held to its parent's rules too, which no flag can say
		terms.Agent, terms.AutoApprove = string(policy.ModePlan), false
	}
	return terms
}

// commandDesk carries out what the model asks for, within its permissions.
func (s *Session) commandDesk() host.Desk {
	top := s.top()
	caller := host.Caller{Session: top.Record(), Terms: s.terms(), Approve: s.approveEscalation}
	if stored, err := s.store.Find(top.ID()); err == nil { // others can rename or adopt it
		caller.Session = stored
	}
	caller.Session.Level, caller.Session.Workspace = s.read(&s.policy).Level(), s.read(&s.project).dir
	for _, e := range slices.Backward(top.Log()) {
		if e.IsPrompt() && e.Origin == event.FromUser {
			caller.Since = e.Time
			break
		}
	}
	return host.Desk{Store: s.store, Paths: s.paths, Caller: caller}
}

// serveRelay answers our own commands when the session's shell runs them.
func (s *Session) serveRelay(dir string) error {
	s.closeRelay() // of the folder before a move
	stop, err := relay.Serve(dir, s.answerCommand)
	s.write(&s.live.stopRelay, stop)
	return err
}

func (s *Session) closeRelay() {
	if stop := s.read(&s.live.stopRelay); stop != nil {
		stop()
	}
}

func (s *Session) answerCommand(ctx context.Context, request host.Request) host.Response {
	top := s.top()
	if q := request.Send; q != nil {
		// The command must not get around a rule against the tool.
		decision := s.read(&s.policy).Decide(ctx, sendAction(q.To, q.Body), "")
		if !s.filter.keeps("send") || decision.Verdict == policy.Deny {
			return host.Response{Outcome: event.NewResult(fault.New(fault.Unapproved, "this session may not send messages").
				Hint("the send tool is disabled or denied for it"))}
		}
	}
	if request.Start != nil || request.Resume != nil || request.Send != nil && request.Send.Wake {
		top.watchChildren()
	}
	response := s.commandDesk().Do(ctx, request)
	if request.Move != nil && len(response.Sessions) > 0 && response.Sessions[0].ID == top.ID() && top.read(&top.activity) == store.Busy {
		top.live.movesSelf.Store(true)
	}
	return response
}

func (s *Session) approveEscalation(ctx context.Context, e host.Escalation) error {
	if s.read(&s.turn) == nil || s.read(&s.activity) == store.Idle { // a job that has outlived its turn
		return e.Refusal()
	}
	arguments, _ := json.Marshal(map[string]string{"request": e.Summary})
	action := event.Action{
		Call:  event.ToolCall{ID: store.NewID(), Name: "send", Arguments: arguments},
		Group: event.GroupAgent, Summary: e.Summary, Escalates: true,
	}
	if e.Kind != host.ToSession {
		action.Call.Name = "agent-session"
	}
	if err := s.authorize(ctx, action); err != nil {
		return fault.New(fault.Unapproved, "not approved: %s", plaintext.Line(e.Summary, 200)).Hint("%v", err)
	}
	return nil
}

type sendArguments struct {
	To      string `json:"to"`
	Message string `json:"message"`
}

func sendAction(to, message string) event.Action {
	arguments, _ := json.Marshal(sendArguments{to, message})
	return event.Action{Call: event.ToolCall{Name: "send", Arguments: arguments}, Group: event.GroupAgent, Summary: to + ": " + plaintext.Ends(message, 2000)}
}

func (s *Session) liveTools() []tool.Tool {
	return []tool.Tool{tool.Define("send", event.GroupAgent,
		"Message another session by id or name. Its reply comes as a new message once your turn ends, so do not poll. "+
			"`agent-session ps` lists sessions; `agent-session new --help` says how to start one.",
		`{"type":"object","properties":{"to":{"type":"string"},"message":{"type":"string"}},"required":["to","message"]}`,
		s.planSend)}
}

func (s *Session) planSend(args sendArguments) (tool.Plan, error) {
	desk := s.commandDesk()
	target, escalates, err := desk.Address(args.To)
	if err != nil {
		return tool.Plan{}, withHint(err)
	}
	if escalates { // it is asked about before it runs
		desk.Caller.Approve = func(context.Context, host.Escalation) error { return nil }
	}
	action := sendAction(target.Label(), args.Message)
	action.Call, action.Escalates = event.ToolCall{}, escalates
	return tool.Plan{Action: action, Run: func(ctx context.Context) (tool.Output, error) {
		response := desk.Do(ctx, host.Request{State: s.paths.State, Send: &host.Send{To: target.ID, Body: args.Message}})
		if err := response.Outcome.Err(); err != nil {
			return tool.Output{}, withHint(err)
		}
		receipt := fmt.Sprintf("%s for %q (%s)", response.Receipt.State, plaintext.Line(target.Label(), 80), target.ID)
		return tool.Output{Text: strings.Join(append([]string{receipt}, response.Notes...), "; ")}, nil
	}}, nil
}

func withHint(err error) error { return fmt.Errorf("%w; %s", err, fault.HintOf(err)) }
