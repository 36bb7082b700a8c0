package tui

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/picture"
	"agentutils/lib/plaintext"
	"agentutils/lib/session"
	"agentutils/lib/tui/clipboard"
)

// openEditor hands the terminal to the user's editor, whose variable may hold arguments, as it may for git.
func (c *chat) openEditor(path string) error {
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	cmd := exec.CommandContext(c.ctx, "sh", "-c", "exec "+editor+` "$1"`, "sh", path)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGHUP) } // lets it save what it can
	cmd.WaitDelay = 2 * time.Second
	if err := c.console.Lend(cmd.Run); err != nil {
		return fault.New(fault.Usage, "the editor %s failed: %w", editor, err).Hint("set EDITOR to the one that you use")
	}
	return nil
}

func (c *chat) editDraft() error {
	file, err := os.CreateTemp("", "agent-message-*.md")
	if err != nil {
		return err
	}
	_, err = file.WriteString(c.draft.Text())
	if err := errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	failed := c.openEditor(file.Name()) // what it saved counts all the same: the terminal may have been closed
	text, err := plaintext.ReadFile(file.Name(), session.MaxPromptBytes)
	if err != nil {
		return fault.New(fault.Usage, "%w", err).Hint("the draft is as it was, and what you saved stays in that file")
	}
	c.draft.Set(strings.TrimRight(text, "\n"))
	return cmp.Or(failed, os.Remove(file.Name()))
}

func (c *chat) pasteImage(string) error {
	data, err := clipboard.Image(c.ctx)
	if err != nil {
		return err
	}
	image, err := picture.Decode(data)
	if errors.Is(err, picture.ErrNotImage) {
		return clipboard.ErrNoImage
	}
	if err == nil {
		c.images = append(c.images, image)
	}
	return err
}

func (c *chat) copyAnswer(string) error {
	for _, m := range slices.Backward(c.session.Log().Active().Messages()) {
		if m.Role != event.Assistant || strings.TrimSpace(m.Content) == "" {
			continue
		}
		text := plaintext.Safe(m.Content) // it may well be pasted into a terminal
		if clipboard.Copy(c.ctx, text) == nil {
			c.transcript.note("Copied the last answer.")
		} else {
			c.console.Copy(text)
			c.transcript.note("Asked the terminal to copy the last answer.")
		}
		return nil
	}
	return fault.New(fault.Usage, "there is no answer to copy yet")
}
