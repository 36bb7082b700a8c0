package session

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
	"agentutils/lib/policy"
	"agentutils/lib/shell"
)

// MaxPromptBytes limits a prompt, and the data that comes with it.
const MaxPromptBytes = 16 << 20

// Input is a request from the user.
type Input struct {
	Typed  string // its mentions, skills and command are expanded
	Data   string // piped in; never expanded
	Images []event.Image
}

// Prepare turns an input into the message that the model will get.
func (s *Session) Prepare(ctx context.Context, input Input) (*event.Message, error) {
	if len(input.Typed) > MaxPromptBytes {
		return nil, fault.New(fault.Usage, "the prompt is larger than the limit of %s", plaintext.Size(MaxPromptBytes)).
			Hint("save it to a file and ask the agent to read the parts that it needs")
	}
	m := &event.Message{Role: event.User, Content: input.Data, Images: input.Images}
	if input.Typed == "" {
		return m, nil
	}
	// Naming a file is the user's own approval, but a command file can name one too, so secrets stay out.
	allowed := func(path string) bool {
		return !s.read(&s.policy).Hidden(path) && s.decideRead(ctx, path) != policy.Deny
	}
	expanded, err := s.Library().Expand(ctx, input.Typed, s.MCP(), allowed)
	if err != nil {
		return nil, err
	}
	for _, note := range expanded.Notes {
		s.Notify("%s", note)
	}
	m.Typed, m.Content, m.Images, m.Seen = input.Typed, expanded.Text, append(expanded.Images, input.Images...), expanded.Seen
	if input.Data != "" {
		m.Content += Attach("stdin", input.Data)
	}
	return m, nil
}

// Attach sets data apart from the prompt that it follows.
func Attach(tag, data string) string {
	return fmt.Sprintf("\n\n<%s>\n%s\n</%[1]s>", tag, strings.TrimSuffix(data, "\n"))
}

// admit makes a user's message fit to store.
func (t *turn) admit(ctx context.Context, m *event.Message) event.Event {
	m.Content, m.Typed = strings.ToValidUTF8(m.Content, "\uFFFD"), strings.ToValidUTF8(m.Typed, "\uFFFD")
	if m.Typed == m.Content {
		m.Typed = ""
	}
	t.describeImages(ctx, m)
	t.redactor.cleanMessage(m)
	for _, path := range slices.Sorted(maps.Keys(m.Seen)) {
		t.visit(path)
	}
	// A part of a file brings its folder's instructions, but is not enough to replace it by.
	maps.DeleteFunc(m.Seen, func(_, digest string) bool { return digest == "" })
	t.files.Remember(m.Seen)
	return event.Of(m)
}

const visionPrompt = "Describe this image for a programmer who cannot see it. Give all text in it exactly, then its layout and anything that looks wrong."

// describeImages puts images into words for a model that takes none.
func (t *turn) describeImages(ctx context.Context, m *event.Message) {
	if !t.loop.Model.Images {
		m.Content += t.Describe(ctx, m.Images)
	}
}

// Describe implements agent.Surroundings.
func (t *turn) Describe(ctx context.Context, images []event.Image) (words string) {
	cfg := t.project.config
	if cfg.VisionModel == "" {
		return ""
	}
	for _, image := range images {
		vision, err := t.resolveModel(ctx, cfg, cfg.VisionModel)
		description := ""
		if err == nil {
			vision.Images = true
			question := &event.Message{Role: event.User, Content: "Describe it.", Images: []event.Image{image}}
			description, err = t.loop.Meter.Ask(ctx, vision, visionPrompt, question, t.conversation.Emit)
		}
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			t.Notify("vision_model could not describe %s: %v", cmp.Or(image.Path, "an image"), err)
			continue
		}
		words += Attach("image-description", strings.TrimSpace(image.Path+"\n"+description))
	}
	return t.redactor.clean(words)
}

// Steer hands an input to the running turn, which takes it before its next request.
func (s *Session) Steer(input Input) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steered = append(s.steered, input)
}

// TakeSteered removes and returns the inputs that no turn has taken.
func (s *Session) TakeSteered() []Input {
	s.mu.Lock()
	defer s.mu.Unlock()
	inputs := s.steered
	s.steered = nil
	return inputs
}

const userCommandTimeout = time.Hour

// Execute runs a command that the user gave. It is confined only if asked, and then only if the session is.
func (s *Session) Execute(ctx context.Context, line string, confined bool) (shell.Result, error) {
	result, err := s.runner.Run(ctx, shell.Command{Line: line, Timeout: userCommandTimeout, Unconfined: !confined})
	result.Output = s.redactor.clean(strings.ToValidUTF8(result.Output, "\uFFFD"))
	return result, err
}

// Shell runs the user's own command, and adds it and its output to the conversation.
func (s *Session) Shell(ctx context.Context, line string) error {
	if err := s.newTurn().settle(ctx); err != nil {
		return err
	}
	result, err := s.Execute(ctx, line, false)
	if err != nil && ctx.Err() == nil {
		return err
	}
	content := strings.TrimSpace("$ " + line + "\n" + result.Output)
	switch {
	case ctx.Err() != nil || result.TimedOut:
		content += "\n(stopped)"
	case result.ExitCode != 0:
		content += fmt.Sprintf("\n(exit %d)", result.ExitCode)
	}
	m := &event.Message{Role: event.User, Origin: event.FromShell, Typed: "!" + line, Content: content}
	s.redactor.cleanMessage(m)
	return s.conversation.Add(event.Of(m))
}
