package headless

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"

	"agentutils/lib/agent"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/session"
)

const paused = "paused" // the stop reason

func (b *batch) runItem(ctx context.Context, it item) event.Result {
	if it.err != nil {
		return session.Outcome(it.err)
	}
	message, err := b.template.fill(it.text)
	if err != nil {
		return session.Outcome(err)
	}
	before, err := b.earlier(it)
	if err != nil {
		return session.Outcome(err)
	}
	if b.reuse(&before) {
		return before
	}
	b.mu.Lock()
	fatal := b.fatal
	b.mu.Unlock()
	if err := cmp.Or(context.Cause(ctx), fatal, b.session.CheckBudget()); err != nil {
		return session.Outcome(err)
	}

	pausedID := ""
	if before.StopReason == paused { // a new conversation would lose the decision, and repeat what came before it
		pausedID, message = before.Session, agent.Note(goOn).Message
	}
	s, err := b.session.Item(ctx, it.key, pausedID, b.newVerifier())
	if err != nil {
		return session.Outcome(agent.Explain(ctx, err))
	}
	var result event.Result
	if pausedID != "" {
		result = b.submit(ctx, s)
	}
	if pausedID == "" || result.StopReason == session.NothingToDo {
		result = b.submit(ctx, s, message)
	}
	if result.StopReason == agent.KeyRefused {
		b.mu.Lock()
		b.fatal = agent.Stop(result.StopReason, result.Err())
		b.mu.Unlock()
	}
	if b.OutputDir != "" {
		err = b.copySessions(s, filepath.Join("items", s.ID()+".ndjson"))
	}
	if err = errors.Join(err, b.remember(it, result), s.Close()); err != nil {
		return failedAfter(result, err)
	}
	return result
}

// remember stores a finished or paused item of a named batch.
func (b *batch) remember(it item, result event.Result) error {
	if b.Session.Name == "" || result.ExitCode != fault.Finished && result.StopReason != paused {
		return nil
	}
	encoded, err := json.Marshal(result)
	if err != nil {
		return err
	}
	return b.session.Store().FinishItem(b.session.ID(), it.key, result.Session, encoded)
}

// earlier returns what an earlier run of this batch has remembered of an item, if anything.
func (b *batch) earlier(it item) (result event.Result, err error) {
	if b.Session.Name == "" {
		return result, nil
	}
	encoded, found, err := b.session.Store().FinishedItem(b.session.ID(), it.key)
	if found {
		err = json.Unmarshal(encoded, &result)
	}
	return result, err
}

// reuse reports whether an earlier result still serves, and marks it.
func (b *batch) reuse(result *event.Result) bool {
	if result.Outcome != event.Finished {
		return false
	}
	var mismatch error
	if result.Reused, result.Output = true, nil; b.schema != nil {
		result.Output, mismatch = b.schema.match(result.Text)
	}
	return mismatch == nil
}

// withBatchHint replaces the advice to use --continue, which a batch does not take.
func (b *batch) withBatchHint(result event.Result) event.Result {
	again := "run the batch again"
	if b.Session.Name == "" {
		again += "; with --session NAME a rerun skips what has finished"
	} else if result.StopReason == paused {
		result.Hint = "decide with `agent-session approve " + result.Session + "` or `reject`, then " + again
	}
	if advice, _, found := strings.Cut(result.Hint, "go on with --continue"); found {
		result.Hint = advice + again
	}
	return result
}
