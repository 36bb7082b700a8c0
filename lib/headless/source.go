package headless

import (
	"context"
	"os"
	"strings"
	"sync"
	"time"

	"agentutils/lib/await"
	"agentutils/lib/command"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
	"agentutils/lib/session"
)

// Source is where the prompt comes from.
type Source struct {
	Prompt      string
	File        string
	NoStdin     bool
	DemandStdin bool
}

// read returns the prompt and any piped data. A batch reads stdin itself.
func (s Source) read(ctx context.Context, batch, mayBeEmpty bool) (input session.Input, err error) {
	input.Typed = s.Prompt
	if _, problem := plaintext.Check(s.Prompt); problem != nil {
		return input, fault.New(fault.Usage, "the prompt: %w", problem).Hint("check the encoding of your terminal or script")
	}
	if s.File != "" {
		input.Typed, err = await.Result(ctx, 0, func() (string, error) { return plaintext.ReadFile(s.File, session.MaxPromptBytes) })
		if err != nil {
			return input, fault.New(fault.Usage, "--prompt-file: %w", err).Hint("name a readable text file")
		}
		if strings.TrimSpace(input.Typed) == "" {
			return input, fault.New(fault.Usage, "the prompt file %s is empty", s.File).Hint("write the task into it")
		}
	}
	input.Typed = strings.TrimSpace(input.Typed)

	if !batch && !s.NoStdin && (s.DemandStdin || !command.IsTerminal(os.Stdin)) {
		if input.Data, err = readStdin(ctx); err != nil {
			return input, err
		}
		if input.Data == "" && s.DemandStdin {
			return input, fault.New(fault.Usage, "stdin is empty").Hint("check the command before the pipe, or give the prompt as an argument")
		}
	}
	if input.Typed == "" && input.Data == "" && !mayBeEmpty {
		return input, errNoPrompt
	}
	return input, nil
}

var errNoPrompt = fault.New(fault.Usage, "no prompt").Hint(`give one as in agent-run "fix the failing test", with --prompt-file, or on stdin`)

// silence is how long stdin may stay quiet before the user is told what we wait for.
const silence = 2 * time.Second

// noticeSilence reads stdin, and says so once if nothing comes.
type noticeSilence struct{ once sync.Once }

func (n *noticeSilence) Read(p []byte) (int, error) {
	defer time.AfterFunc(silence, func() {
		n.once.Do(func() { command.Say("waiting for stdin to end; use -n if there is nothing to read") })
	}).Stop()
	return os.Stdin.Read(p)
}

func readStdin(ctx context.Context) (string, error) {
	text, err := await.Result(ctx, 0, func() (string, error) { return plaintext.Read(&noticeSilence{}, session.MaxPromptBytes) })
	if err != nil {
		return "", fault.New(fault.Usage, "stdin: %w", err).Hint("save it to a file and ask the agent to read the parts that it needs, or use -n")
	}
	if strings.TrimSpace(text) == "" {
		return "", nil
	}
	if strings.ContainsRune(text, 0) {
		return "", fault.New(fault.Usage, "stdin is not text: it has NUL bytes").Hint("convert it to UTF-8, or mention an image as @path")
	}
	return command.EscapeStdin(text), nil
}
