package tui

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"agentutils/lib/search"
	"agentutils/lib/tui/console"
	"agentutils/lib/tui/dialog"
	"agentutils/lib/tui/style"
)

const (
	maxCompletedFiles = 250_000
	filesStayFresh    = 3 * time.Second
)

// completion is the list below the draft, for the word that starts with @, / or $.
type completion struct {
	*dialog.List
	sign  byte
	word  string
	moved bool // the user has chosen among the matches
}

// sources are what takes time to list. They load when first needed, beside the chat.
type sources struct {
	files              []dialog.Item
	filesAt            time.Time
	listing            bool
	resources, prompts []dialog.Item
	askedServers       bool
}

// complete follows a key that has changed the draft. Only typing opens a list.
func (c *chat) complete(key console.Key) {
	before := c.draft.BeforeCursor()
	word := before[len(strings.TrimRightFunc(before, func(r rune) bool { return !unicode.IsSpace(r) })):]
	isCommand := word == before && (word == "/" || commandName(word) != "")
	isMention := strings.HasPrefix(word, "@") || strings.HasPrefix(word, "$") && !strings.HasPrefix(before, "!")
	if key.Name != console.Text && key.Name != "backspace" || !isCommand && !isMention {
		c.completion = nil
		return
	}
	if c.completion == nil || c.completion.sign != word[0] {
		c.completion = &completion{sign: word[0]}
		c.loadSources()
		c.completion.List = dialog.NewList(c.candidates())
	}
	c.completion.word, c.completion.moved = word, false
	c.completion.Filter(c.completion.query())
}

func (m *completion) query() string {
	if m.sign == '@' {
		return strings.TrimPrefix(m.word[1:], "./")
	}
	if len(m.word) == 1 {
		return ""
	}
	return m.word
}

func (c *chat) candidates() []dialog.Item {
	switch c.completion.sign {
	case '@':
		return slices.Concat(c.sources.resources, c.sources.files)
	case '/':
		return append(c.commandItems(), c.sources.prompts...)
	}
	return c.skillItems("$")
}

func (c *chat) loadSources() {
	owner := c.session
	loaded := func(keep func()) {
		c.inbox.post(func() {
			if c.session != owner {
				return
			}
			if keep(); c.completion != nil && !c.completion.moved {
				c.completion.List = dialog.NewList(c.candidates())
				c.completion.Filter(c.completion.query())
			}
		})
	}
	if c.completion.sign == '@' && !c.sources.listing && time.Since(c.sources.filesAt) > filesStayFresh {
		c.sources.listing = true
		go func() {
			paths, _ := search.Files(c.ctx, owner.Status().Dir, maxCompletedFiles) // what cannot be listed is not offered
			files := fileItems(paths)
			loaded(func() { c.sources.files, c.sources.filesAt, c.sources.listing = files, time.Now(), false })
		}()
	}
	if !c.sources.askedServers && len(owner.MCP().Status()) > 0 {
		c.sources.askedServers = true
		go func() {
			var resources, prompts []dialog.Item
			for _, r := range owner.MCP().Resources(c.ctx) {
				resources = append(resources, dialog.Item{Label: r.Server + ":" + cmp.Or(r.Name, r.URI), Detail: r.Description})
			}
			for _, p := range owner.MCP().Prompts(c.ctx) {
				prompts = append(prompts, dialog.Item{Label: "/" + p.Server + ":" + p.Name, Detail: strings.TrimSpace(p.ArgumentHint + " " + p.Description)})
			}
			loaded(func() { c.sources.resources, c.sources.prompts = resources, prompts })
		}()
	}
}

// fileItems lists files and their folders, the shallowest first.
func fileItems(files []string) []dialog.Item {
	var byDepth [][]dialog.Item
	add := func(label string, depth int) {
		for len(byDepth) <= depth {
			byDepth = append(byDepth, nil)
		}
		byDepth[depth] = append(byDepth[depth], dialog.Item{Label: label})
	}
	seen := map[string]bool{".": true}
	for _, file := range files {
		for dir := path.Dir(file); !seen[dir]; dir = path.Dir(dir) {
			seen[dir] = true
			add(dir+"/", strings.Count(dir, "/"))
		}
		add(file, strings.Count(file, "/"))
	}
	return slices.Concat(byDepth...)
}

func (c *chat) pressInCompletion(key console.Key) (handled bool) {
	m := c.completion
	if m == nil {
		return false
	}
	item, position := m.Selected()
	if position < 0 {
		return false
	}
	text := item.Label
	if m.sign == '@' {
		text = mention(item.Label, position < len(c.sources.resources))
	}
	// Enter takes a loose match only if the user chose it: $HOME and a mistyped command are meant as typed.
	wanted := m.moved || m.sign == '@' || strings.HasPrefix(text, m.word)
	switch {
	case key.Name == "esc":
		c.completion = nil
	case key.Name == "enter" && (!wanted || text == m.word):
		return false
	case key.Name == "enter" && m.sign == '/':
		c.draft.Insert(text, len(m.word))
		return false
	case key.Name == "enter" || key.Name == "tab":
		if !strings.HasSuffix(text, "/") || key.Name == "enter" {
			text += " "
		}
		c.draft.Insert(text, len(m.word))
		c.complete(console.Key{Name: console.Text})
	case key.Name != "ctrl+r" && m.Move(key):
		m.moved = true
	default:
		return false
	}
	return true
}

// mention quotes a name that has spaces.
func mention(label string, isResource bool) string {
	if !strings.Contains(label, " ") {
		return "@" + label
	}
	if server, name, _ := strings.Cut(label, ":"); isResource {
		return "@" + server + `:"` + name + `"`
	}
	return `@"` + label + `"`
}

func (c *chat) completionLines(width, height int) []string {
	if c.completion == nil {
		return nil
	}
	return style.Hang("  ", "  ", c.completion.View(width-2, height))
}
