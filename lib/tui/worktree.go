package tui

import (
	"cmp"
	"context"
	"fmt"

	"agentutils/lib/config"
	"agentutils/lib/tui/dialog"
	"agentutils/lib/worktree"
)

// leaveWorktree removes a worktree that this chat made, after asking if there is work in it.
func (c *chat) leaveWorktree() error {
	w, ctx := c.worktree, context.WithoutCancel(c.ctx)
	if w == nil || !w.Created {
		return nil
	}
	pristine, err := w.Pristine(ctx)
	if err != nil {
		return err
	}
	form := &dialog.Form{
		Title:   fmt.Sprintf("The worktree %s has changes.", w.Branch),
		Choices: []string{"Keep it", "Remove it and lose what is not committed"},
	}
	if !pristine && (c.hosted || !c.show(c.ctx, c.unbidden(form)) || form.Choice == 0) {
		c.transcript.note("Kept the worktree " + c.short(w.Path))
		return nil
	}
	if err := w.Remove(ctx, !pristine); err != nil {
		return err
	}
	c.transcript.note("Removed the worktree " + w.Branch)
	return nil
}

// worktreeDir returns where the named worktree's sessions were started.
func (c *chat) worktreeDir(dir string) (string, error) {
	w, err := worktree.Open(c.ctx, c.paths.State, dir, c.options.Worktree)
	if err != nil {
		return "", err
	}
	defer w.Close()
	if dir, err = config.Workspace(w.Dir()); w.Created {
		err = cmp.Or(err, w.Remove(c.ctx, false))
	}
	return dir, err
}
