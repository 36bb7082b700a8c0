package headless

import (
	"context"
	"fmt"

	"agentutils/lib/agent"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/host"
	"agentutils/lib/plaintext"
	"agentutils/lib/remote"
	"agentutils/lib/session"
)

// dispatch starts the run on a remote. Its result is the link.
func (r *run) dispatch(ctx context.Context) event.Result {
	link, err := unlessStuck(ctx, r.send)
	result := session.Outcome(agent.Explain(ctx, err))
	if err == nil {
		result.Session, result.Text, result.StopReason = link, link, "sent"
	} else if ctx.Err() != nil {
		result.Hint = "run the same command again; if this one did start, that prints its link"
	}
	return result
}

func (r *run) send(ctx context.Context) (link string, err error) {
	job := remote.Job{Flags: r.RemoteFlags}
	if r.SchemaFile != "" {
		loaded, err := loadSchema(r.SchemaFile)
		if err != nil {
			return "", err
		}
		job.Schema = loaded.text
	}
	if file := r.Session.SystemPromptFile; file != "" {
		if job.Terms.OwnPrompt, err = plaintext.ReadFile(file, session.MaxPromptBytes); err != nil {
			return "", fault.New(fault.Usage, "--system-prompt-file: %w", err).Hint("name a readable text file")
		}
	}
	input, err := r.Source.read(ctx, false, false)
	if err != nil {
		return "", err
	}
	if err := host.Reach(ctx, fmt.Sprintf("send this checkout to the remote %s, and run there: %s", r.Remote, input.Typed)); err != nil {
		return "", err
	}
	options := r.Session
	options.Listen = r.listen
	return session.Dispatch(ctx, options, r.Remote, input, job)
}
