package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentutils/lib/command"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/mcp"
	"agentutils/lib/plaintext"
	"agentutils/lib/store"
	stored "agentutils/lib/transcript"
	"agentutils/lib/tui/markdown"
	"agentutils/lib/tui/style"
	"agentutils/lib/worktree"
)

func (c *chat) status(string) error {
	s := c.session.Status()
	cost, agent := "unknown: the model has no price", s.Agent
	if s.CostUSD != nil {
		cost = plaintext.Dollars(*s.CostUSD)
	}
	if s.AutoApprove {
		agent += ", approving every call"
	}
	if s.Sandbox {
		agent += ", in the sandbox"
	}
	c.printFacts("Status",
		[2]string{"Session", strings.TrimSpace(s.ID + " " + s.Name)},
		[2]string{"Folder", c.short(s.Dir)},
		[2]string{"Agent", agent},
		[2]string{"Model", s.Model},
		[2]string{"Thinking", cmp.Or(s.Thinking, "the model's default")},
		[2]string{"Tokens", fmt.Sprintf("%s in (%s cached), %s out", plaintext.Tokens(s.Usage.Input), plaintext.Tokens(s.Usage.CacheRead), plaintext.Tokens(s.Usage.Output))},
		[2]string{"Cost", cost},
		[2]string{"Version", command.Version},
	)
	return nil
}

func (c *chat) contextParts(string) error {
	const barWidth = 20
	parts, total := c.session.ContextParts(), 0
	for _, part := range parts {
		total += part.Tokens
	}
	if total == 0 {
		c.transcript.note("The context is empty until the first message.")
		return nil
	}
	var pairs [][2]string
	for _, part := range parts {
		pairs = append(pairs, [2]string{part.Name, fmt.Sprintf("%-5s %s", plaintext.Tokens(part.Tokens), strings.Repeat("▪", barWidth*part.Tokens/total))})
	}
	if s := c.session.Status(); s.ContextWindow > 0 {
		pairs = append(pairs, [2]string{"Free", plaintext.Tokens(max(0, s.ContextWindow-s.ContextUsed))})
	}
	c.printFacts("Context, in estimated tokens", pairs...)
	return nil
}

func (c *chat) skills(string) error {
	var pairs [][2]string
	for _, item := range c.skillItems("$") {
		pairs = append(pairs, [2]string{item.Label, item.Detail})
	}
	c.printList("Skills", pairs, "No skills. Add one as .agents/skills/NAME/SKILL.md")
	return nil
}

func (c *chat) mcpServers(string) error {
	var pairs [][2]string
	for _, server := range c.session.MCP().Status() {
		state := strings.TrimSuffix(string(server.State)+": "+server.Error, ": ")
		if server.State == mcp.Connected {
			state += ", " + count(server.Tools, "tool")
		}
		pairs = append(pairs, [2]string{server.Name, state})
	}
	c.printList("MCP servers", pairs, "No MCP servers. Add one under [mcp_servers.NAME] in "+c.short(c.paths.File()))
	return nil
}

func (c *chat) printList(title string, pairs [][2]string, ifNone string) {
	if len(pairs) == 0 {
		c.transcript.note(ifNone)
	} else {
		c.printFacts(title, pairs...)
	}
}

const maxWholeDiffLines = 2000

func (c *chat) diff(string) error {
	var diff, untracked string
	dir := c.session.Status().Dir
	err := c.work(job{label: "Asking git"}, func(ctx context.Context) (err error) {
		if untracked, err = worktree.Git(ctx, dir, "ls-files", "-z", "--others", "--exclude-standard", "--directory"); err != nil {
			return err
		}
		base := "HEAD"
		if _, err := worktree.Git(ctx, dir, "rev-parse", "--verify", base); err != nil {
			base = "--cached" // there is no commit yet
		}
		diff, err = worktree.Git(ctx, dir, "-c", "core.quotePath=false", "diff", "--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/", base, "--")
		return err
	})
	if err != nil {
		return err
	}
	lines := markdown.PaintDiff(diff, c.transcript.width()).Lines
	c.transcript.print(paragraph, lines[:min(len(lines), maxWholeDiffLines)]...)
	if len(lines) > maxWholeDiffLines {
		c.transcript.note(fmt.Sprintf("… %d more lines; git diff shows them", len(lines)-maxWholeDiffLines))
	}
	switch {
	case untracked != "":
		c.transcript.note("Untracked: " + plaintext.Line(strings.ReplaceAll(strings.TrimRight(untracked, "\x00"), "\x00", ", "), 2000))
	case diff == "":
		c.transcript.note("No changes.")
	}
	return nil
}

// export never overwrites a file.
func (c *chat) export(path string) error {
	record, err := c.store.Find(c.session.ID())
	if err != nil {
		return err
	}
	if path = c.paths.Expand(cmp.Or(strings.Trim(path, `"'`), "conversation-"+store.ShortID(record.ID)+".md")); !filepath.IsAbs(path) {
		path = filepath.Join(record.Workspace, path)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fault.New(fault.Usage, "cannot export: %w", err).Hint("name a new file, as in /export notes.md")
	}
	write := stored.Markdown
	if slices.Contains([]string{".ndjson", ".jsonl"}, filepath.Ext(path)) {
		write = stored.NDJSON
	}
	if err := errors.Join(write(file, record, c.session.Log()), file.Close()); err != nil {
		return err
	}
	c.transcript.note("Wrote " + c.short(path))
	return nil
}

// toggleDetail prints again, in full, what has been folded so far, and folds nothing from then on.
func (c *chat) toggleDetail() {
	log := c.session.Log()
	if c.transcript.detail = !c.transcript.detail; !c.transcript.detail {
		c.hint, c.unfolded = "folding output again", int64(len(log))
		return
	}
	c.hint = "showing all; ctrl+o folds"
	if folded := slices.DeleteFunc(log.Active(), func(e event.Event) bool { return e.Seq <= c.unfolded }); len(folded) > 0 {
		c.transcript.print(paragraph, style.Dim.Paint("── again, in full ──"))
		c.transcript.replay(folded, len(folded))
	}
}
