// Package headless is a run with nobody to ask: its input, its limits, its output and batches of them.
package headless

import (
	"cmp"
	"context"
	"errors"
	"syscall"
	"time"

	"agentutils/lib/agent"
	"agentutils/lib/command"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
	"agentutils/lib/session"
	"agentutils/lib/store"
)

// Options describe a run.
type Options struct {
	Session session.Options
	Source  Source

	Format    Format
	OutputDir string
	TimeLimit time.Duration

	SchemaFile   string
	Check        string
	IgnoreDenied bool // denied calls do not change the exit code
	SkipIfBusy   bool

	Each bool
	Jobs int

	Remote      string   // where to run, if not here
	RemoteFlags []string // what the run there is given as it was typed
}

// run is one invocation.
type run struct {
	Options
	stop     context.CancelCauseFunc
	out      *printer
	progress *progress
	schema   *schema
	session  *session.Session // nil until it is open
	began    time.Time
}

// Run does the work and prints it. If the options could not be read, it reports
// that error as the run's result. It returns an error that carries the exit code.
func Run(options Options, badOptions error) error {
	ctx, stop := stoppable(options.TimeLimit)
	defer stop(nil)
	r := &run{Options: options, stop: stop, out: newPrinter(ctx, options.Format, stop), progress: newProgress(), began: time.Now()}
	result := r.work(ctx, badOptions)
	r.progress.clear()
	if r.OutputDir != "" {
		if err := r.export(result); err != nil {
			result = failedAfter(result, err)
		}
	}
	if r.session != nil {
		if err := r.session.Close(); err != nil {
			command.Say("closing the session: %v", err)
		}
	}
	switch err := r.finish(result); {
	case errors.Is(err, syscall.EPIPE):
		return command.Silently(result.ExitCode) // the reader has all that it wanted
	case err != nil:
		result = failedAfter(result, err)
	}
	return result.Err()
}

// finish prints the end of the output.
func (r *run) finish(result event.Result) error {
	switch {
	case r.Each && r.session != nil: // each item has had its record
	case r.Format != Text:
		r.out.result(result)
	case r.SchemaFile != "" && r.Remote == "": // nothing but a valid value is ever printed
		r.out.text(string(result.Output))
	default:
		r.out.text(result.Text)
	}
	return r.out.close()
}

// failedAfter keeps a run whose output is lost from counting as finished.
func failedAfter(result event.Result, err error) event.Result {
	if result.ExitCode == fault.Finished {
		return withOutcome(result, err)
	}
	if err.Error() != result.Error {
		command.Report(err)
	}
	return result
}

// withOutcome returns result as if it had ended with err.
func withOutcome(result event.Result, err error) event.Result {
	ended := session.Outcome(err)
	result.Outcome, result.ExitCode, result.StopReason = ended.Outcome, ended.ExitCode, ended.StopReason
	result.Error, result.Hint = ended.Error, ended.Hint
	return result
}

func (r *run) work(ctx context.Context, badOptions error) event.Result {
	if r.Remote != "" && badOptions == nil {
		return r.dispatch(ctx)
	}
	input, err := session.Input{}, badOptions
	if err == nil {
		var o opened
		o, err = unlessStuck(ctx, r.open)
		input, r.session = o.input, o.session
	}
	if err == nil {
		err = r.takeUp(r.session.Terms())
	}
	switch {
	case errors.Is(err, store.ErrBusy) && r.SkipIfBusy:
		command.Say("skipped: %v", err)
		result := session.Outcome(nil)
		result.Outcome, result.StopReason = event.Skipped, "busy"
		return result
	case err != nil:
		return session.Outcome(agent.Explain(ctx, err))
	case r.Each:
		return r.each(ctx, input)
	}

	messages, err := r.session.Carried()
	if err != nil {
		return r.session.Failure(err)
	}
	if input.Typed != "" || input.Data != "" {
		m, err := r.session.Prepare(ctx, input)
		if err != nil {
			return r.session.Failure(agent.Explain(ctx, err))
		}
		messages = append(messages, m)
	}
	result := r.submit(ctx, r.session, messages...)
	if result.StopReason == session.NothingToDo && r.session.AwaitMail(ctx) { // it was stopped while a child worked
		result = r.submit(ctx, r.session)
	}
	if result.StopReason == session.NothingToDo && r.hasTests() && lacksAcceptedAnswer(r.session.Log()) {
		result = r.submit(ctx, r.session, agent.Note(goOn).Message)
	}
	if result.StopReason == session.NothingToDo {
		if ctx.Err() != nil {
			return r.session.Failure(context.Cause(ctx))
		}
		return r.session.Failure(fault.New(fault.Usage, "no prompt, and the session has nothing unfinished").Hint("give it a prompt"))
	}
	for answered(result) {
		if !r.session.AwaitMail(ctx) {
			if ctx.Err() != nil { // a child's answer was still to come
				result = withOutcome(result, context.Cause(ctx))
			}
			break
		}
		if next := r.submit(ctx, r.session); next.StopReason != session.NothingToDo {
			if r.session.AnsweredSender() {
				next.Text, next.Output = result.Text, result.Output
			}
			result = followedBy(result, next)
		}
	}
	return result
}

// opened is what a run has to work with.
type opened struct {
	input   session.Input
	session *session.Session
}

// open reads what the run is to do, and then opens its session.
func (r *run) open(ctx context.Context) (o opened, err error) {
	if r.OutputDir != "" {
		if err := makeOutputDir(r.OutputDir); err != nil {
			return o, err
		}
	}
	if r.SchemaFile != "" {
		if r.schema, err = loadSchema(r.SchemaFile); err != nil {
			return o, err
		}
	}
	options := r.Session
	if options.Check, options.TimeLimit = r.Check, r.TimeLimit; r.schema != nil {
		options.Schema = r.schema.text
	}
	resumes := options.Continue || options.Resume != "" || options.Name != ""
	if o.input, err = r.Source.read(ctx, r.Each, resumes && !r.Each); err != nil {
		if errors.Is(err, errNoPrompt) && options.Worktree != "" {
			err = errNoPrompt.Hint("--worktree took %q as its name; put the prompt before it", plaintext.Line(options.Worktree, 60))
		}
		return o, err
	}
	options.Prompt, options.Listen = cmp.Or(o.input.Typed, o.input.Data), r.listen
	if r.Each {
		o.session, err = session.OpenBatch(ctx, options)
	} else {
		options.Verify = r.newVerifier()
		o.session, err = session.Open(ctx, options)
	}
	return o, err
}

// takeUp adds those terms of a paused run that this one was not given.
func (r *run) takeUp(terms event.Terms) (err error) {
	if r.Check = cmp.Or(r.Check, terms.Check); r.TimeLimit == 0 {
		stopAfter(terms.TimeLimit, r.stop)
	}
	if r.schema == nil && terms.Schema != "" {
		r.SchemaFile = "the paused run's schema"
		r.schema, err = parseSchema(r.SchemaFile, terms.Schema)
	}
	return err
}

func (r *run) listen(e event.Event) {
	if r.Each && e.Type == event.TypeMessage { // the batch's own, which are only for the record
		return
	}
	r.progress.show(e)
	if e.Type == event.TypeMessage {
		r.out.message(e)
	}
}

// submit runs one turn of s under the run's rules for answers.
func (r *run) submit(ctx context.Context, s *session.Session, messages ...*event.Message) event.Result {
	if r.schema != nil && len(messages) > 0 {
		m := messages[len(messages)-1]
		m.Typed, m.Content = m.Shown(), m.Content+r.schema.instructions()
	}
	result := s.Submit(ctx, messages...)
	if result.StopReason == "denied" && r.IgnoreDenied {
		result = withOutcome(result, nil)
	}
	if r.schema != nil && answered(result) {
		result.Output, _ = r.schema.match(result.Text)
	}
	return result
}

// answered reports whether the model got as far as an accepted answer.
func answered(result event.Result) bool {
	return result.ExitCode == fault.Finished || result.StopReason == "denied"
}

// followedBy sums two turns of one run.
func followedBy(first, next event.Result) event.Result {
	if next.ExitCode == fault.Finished && first.ExitCode != fault.Finished {
		next = withOutcome(next, agent.Stop(first.StopReason, first.Err()))
	}
	next.AddSpending(first)
	next.Denied, next.FilesChanged = append(first.Denied, next.Denied...), append(first.FilesChanged, next.FilesChanged...)
	return next
}
