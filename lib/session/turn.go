package session

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"agentutils/lib/agent"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
	"agentutils/lib/policy"
	"agentutils/lib/store"
)

// turn is the session's side of one agent.Turn.
type turn struct {
	*Session
	loop       *agent.Turn
	background background
	notifiers  sync.WaitGroup // needs_approval hooks that still run
	paused     *event.Action  // the call that an earlier run stored
	answer     *event.Answer  // and what was decided
	blocked    atomic.Bool    // a hook has stopped a call, here or in a subagent
	answers    atomic.Int32   // that a person has given, counted on the root's turn
	told       string         // the briefing that the model last had

	notes   sync.Mutex // guards what follows, which calls add to in parallel
	denied  []event.ToolCall
	changed []string
	visited []string // files whose folders may have instructions
	spawned int      // subagents, counted on the root's turn
}

func (s *Session) newTurn() *turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := &turn{Session: s}
	t.loop = &agent.Turn{
		Conversation: s.conversation, Model: s.model, Tools: s.tools, Meter: s.meter.Sub(),
		Steps: s.steps, MaxSteps: s.options.MaxTurns, Surroundings: t,
	}
	s.turn = t
	return t
}

// Run works on the inputs until the model has answered; cancel ctx to interrupt it.
// With no inputs it takes up waiting mail, or a turn that was left unfinished.
func (s *Session) Run(ctx context.Context, inputs ...Input) event.Result {
	var messages []*event.Message
	for _, input := range inputs {
		m, err := s.Prepare(ctx, input)
		if err != nil {
			return s.Failure(agent.Explain(ctx, err))
		}
		messages = append(messages, m)
	}
	return s.Submit(ctx, messages...)
}

// Failure is the result of a turn that err kept from starting.
func (s *Session) Failure(err error) event.Result {
	result := Outcome(err)
	result.Session = s.ID()
	return result
}

// Outcome is the result of work that ended with err before it used anything.
func Outcome(err error) event.Result {
	result := event.NewResult(err)
	result.StopReason, result.CostUSD = agent.StopReason(err), new(0.0)
	return result
}

// NothingToDo is the stop reason of a Run that had no input and found no work waiting.
const NothingToDo = "nothing_to_do"

var errNothingToDo = agent.Stop(NothingToDo, errors.New("nothing to do"))

// Submit is Run for prepared messages.
func (s *Session) Submit(ctx context.Context, messages ...*event.Message) event.Result {
	s.setActivity(store.Busy, "")
	t := s.newTurn()
	firstStep, logged := t.loop.Steps, len(s.Log())
	err := t.begin(ctx, messages)
	if errors.Is(err, errNothingToDo) {
		s.setActivity(store.Idle, "")
		result := s.Failure(nil)
		result.StopReason = NothingToDo
		return result
	}
	if err == nil {
		err = t.loop.Run(ctx)
	}
	err = cmp.Or(err, t.stopSubagents(ctx))
	t.notifiers.Wait()
	s.write(&s.steps, t.loop.Steps)

	result := t.result(agent.Explain(ctx, err))
	result.Turns = t.loop.Steps - firstStep
	if len(s.Log()) > logged {
		result = t.end(ctx, result)
	}
	switch result.ExitCode {
	case fault.Failure, fault.Usage, fault.Stopped:
		if result.StopReason != agent.StopReason(agent.ErrInterrupted) {
			s.setActivity(store.Blocked, result.Error)
			return result
		}
	}
	s.setActivity(store.Idle, "")
	return result
}

// settle answers the calls that an earlier turn left open, as must happen before any new message.
func (t *turn) settle(ctx context.Context) error {
	if t.paused, t.answer = t.Log().Paused(); t.paused != nil && t.answer == nil && t.headless() {
		return agent.Pause{Action: *t.paused}
	}
	if err := t.loadTools(ctx); err != nil {
		return err
	}
	lost := t.lostReports() // before a paused call can start others
	if err := t.loop.Settle(ctx); err != nil {
		return err
	}
	return t.add(lost)
}

// begin adds what the turn is about.
func (t *turn) begin(ctx context.Context, messages []*event.Message) error {
	wasPaused, _ := t.Log().Paused()
	if err := t.settle(ctx); err != nil {
		return err
	}
	if len(messages) == 0 {
		gotMail, err := t.takeMail(false)
		if err != nil {
			return err
		}
		// A chat goes on with an interrupted turn only when the user says so.
		if !gotMail && wasPaused == nil && !(t.headless() && t.conversation.Unfinished()) {
			return errNothingToDo
		}
		if err := t.loadTools(ctx); err != nil { // the mail may have moved the session
			return err
		}
	}
	events, err := t.setup(ctx)
	if err != nil {
		return err
	}
	for _, m := range messages {
		events = append(events, t.admit(ctx, m))
	}
	return t.add(events)
}

func (t *turn) add(events []event.Event) error {
	if len(events) == 0 {
		return nil
	}
	return t.conversation.Add(events...)
}

func (t *turn) takeMail(midTurn bool) (got bool, err error) {
	if t.parent != nil {
		return false, nil
	}
	mail, err := t.claimMail(midTurn)
	if err != nil || len(mail) == 0 {
		return false, err
	}
	return true, t.conversation.Adopt(func() ([]event.Event, error) { return mail, nil })
}

// BeforeStep implements agent.Surroundings.
func (t *turn) BeforeStep(ctx context.Context) error {
	t.loop.Model = t.read(&t.model) // the thinking level may have changed
	t.files.Sent()
	if err := t.overInheritedBudget(); err != nil {
		return err
	}
	if err := t.deliver(ctx); err != nil {
		return err
	}
	return t.add(slices.Concat(t.newBriefing(), t.deeperInstructions()))
}

// deliver adds what has arrived during the turn: the user's inputs, mail, and subagents' reports.
func (t *turn) deliver(ctx context.Context) error {
	events := t.background.reports()
	for _, input := range t.TakeSteered() {
		m, err := t.Prepare(ctx, input)
		if err != nil {
			t.Notify("sending the message as it was typed: %v", err)
			m = &event.Message{Role: event.User, Content: input.Typed + input.Data, Images: input.Images}
		}
		events = append(events, t.admit(ctx, m))
	}
	if err := t.add(events); err != nil {
		return err
	}
	_, err := t.takeMail(true)
	return err
}

// BeforeEnd implements agent.Surroundings.
func (t *turn) BeforeEnd(ctx context.Context, answer string) error {
	t.background.wait(t.Session)
	if err := t.deliver(ctx); err != nil || t.conversation.Unfinished() || t.options.Verify == nil {
		return err
	}
	feedback, err := t.options.Verify(ctx, t.Session, answer)
	if err != nil || feedback == "" {
		return err
	}
	return t.conversation.Add(agent.Note(feedback))
}

func (t *turn) result(err error) event.Result {
	t.notes.Lock()
	defer t.notes.Unlock()
	if pause, ok := errors.AsType[agent.Pause](err); ok {
		err = agent.Stop("paused", fault.New(fault.Unapproved, "%v", pause).
			Hint("decide with `agent-session approve %s` or `reject`, then run `agent-run --resume %[1]s`", t.ID()))
	}
	if reason := agent.StopReason(err); len(t.denied) > 0 && (reason == "done" || reason == "stuck") {
		first, remedy := t.denied[0], "an allowlist, --sandbox or --auto-approve lets more run"
		if t.blocked.Load() {
			remedy = "no flag gets past a pre_tool hook"
		} else if t.read(&t.agent).Mode == policy.ModePlan {
			remedy = "this agent only reads, so start a conversation with another --agent"
		} else if t.policy.AutoApproves() {
			remedy = "no flag allows a denied call, and --on-approval pause lets you decide one that asks"
		} else if t.sandboxed() {
			remedy = "an allowlist or --auto-approve lets more run"
		}
		err = agent.Stop("denied", fault.New(fault.Unapproved, "%d of the agent's calls were denied, first %s %s",
			len(t.denied), first.Name, plaintext.Line(string(first.Arguments), 120)).
			Hint("%s; --on-approval ignore accepts denials", remedy))
	}
	result := t.Failure(err)
	result.Error, result.Text = t.redactor.clean(result.Error), t.loop.Answer
	result.Usage, result.CostUSD = t.loop.Meter.Total()
	result.Denied, result.FilesChanged = append(result.Denied, t.denied...), append(result.FilesChanged, t.changed...)
	return result
}

// lastWords is how long a turn_end hook may delay a run that has been told to stop.
const lastWords = 5 * time.Second

// end stores the result and tells those who wait for it. If it cannot, that becomes the result.
func (t *turn) end(ctx context.Context, result event.Result) event.Result {
	err := t.conversation.Add(event.Event{Type: event.TypeEnd, Result: new(result)})
	if t.parent == nil {
		err = cmp.Or(err, t.turnEnded(result))
	}
	if err != nil && result.ExitCode == fault.Finished {
		failed := t.result(err)
		failed.Turns = result.Turns
		result = failed
	}
	if t.isSubagent() {
		return result
	}
	if ctx.Err() != nil {
		var cancel func()
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), lastWords)
		defer cancel()
	}
	if paused, _ := t.Log().Paused(); result.StopReason == "paused" && paused != nil {
		t.announceApproval(ctx, *paused)
	}
	if err := t.hooks.TurnEnd(ctx, result); err != nil {
		t.Notify("%v", err)
	}
	return result
}
