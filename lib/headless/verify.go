package headless

import (
	"cmp"
	"context"
	"fmt"

	"agentutils/lib/agent"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
	"agentutils/lib/session"
)

// How often the model may fail each test before the run fails.
const (
	schemaTries = 3
	checkRounds = 5
)

// goOn asks for a new answer, where the last one was never accepted.
const goOn = "Go on with the task. If it is done, give your final answer again."

func (r *run) hasTests() bool { return r.SchemaFile != "" || r.Check != "" }

// lacksAcceptedAnswer reports whether the last turn failed its tests, or was cut off before they ended.
func lacksAcceptedAnswer(log event.Log) bool {
	end, ended := log.Last(event.TypeEnd)
	message, begun := log.Last(event.TypeMessage)
	return begun && (!ended || end.Seq < message.Seq || !answered(*end.Result))
}

// newVerifier returns the judge of one conversation's answers.
func (r *run) newVerifier() session.Verifier {
	failedChecks, badAnswers := 0, 0
	return func(ctx context.Context, s *session.Session, answer string) (string, error) {
		if r.Check != "" {
			failure, output, err := r.runCheck(ctx, s)
			if err != nil {
				return "", err
			}
			if failure != "" {
				if failedChecks++; failedChecks == checkRounds {
					return "", agent.Stop("check_failed", fault.New(fault.TaskFailed, "the check still %s after %d rounds: %s",
						failure, checkRounds, cmp.Or(plaintext.Line(plaintext.Tail(output, 300), 300), "it prints nothing")).
						Hint("run it yourself, then go on with --continue and the same --check"))
				}
				s.Notify("the check %s; the agent goes on", failure)
				return fmt.Sprintf("The work is not done: the check `%s` %s. Fix the cause, not the check, and answer again.", r.Check, failure) +
					session.Attach("output", output), nil
			}
		}
		if r.schema == nil {
			return "", nil
		}
		_, mismatch := r.schema.match(answer)
		if mismatch == nil {
			return "", nil
		}
		problem := plaintext.Ends(mismatch.Error(), 1000)
		if badAnswers++; badAnswers == schemaTries {
			return "", agent.Stop("schema_not_met", fault.New(fault.TaskFailed, "the answer did not meet the schema in %d tries: %s", schemaTries, problem).
				Hint("loosen the schema, describe its fields, or try another model"))
		}
		return "Your answer was refused: " + problem + r.schema.instructions(), nil
	}
}

// runCheck says how the check failed, or "" if it passed. It runs code that the
// agent may have written, so a sandbox holds for it too.
func (r *run) runCheck(ctx context.Context, s *session.Session) (failure, output string, err error) {
	if !r.Each {
		r.progress.show(event.Event{Type: event.TypeToolStart, Action: &event.Action{Call: event.ToolCall{Name: "check"}, Summary: r.Check}})
	}
	result, err := s.Execute(ctx, r.Check, true)
	switch {
	case ctx.Err() != nil:
		return "", "", context.Cause(ctx)
	case err != nil:
		return "", "", err
	case result.TimedOut:
		failure = "times out"
	case result.ExitCode != 0:
		failure = fmt.Sprintf("fails with exit %d", result.ExitCode)
	}
	if failure != "" && result.Confined { // it may well pass for one who runs it by hand
		failure += " in the sandbox"
	}
	return failure, result.Output, nil
}
