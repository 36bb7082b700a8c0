package prompt

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/kballard/go-shellquote"

	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
)

// Resources is what MCP servers offer to typed text. *mcp.Servers meets it.
type Resources interface {
	// Has reports at once whether a server of that name is configured.
	Has(server string) bool
	ReadResource(ctx context.Context, server, name string) (string, []event.Image, error)
	GetPrompt(ctx context.Context, server, name string, arguments []string) (string, []event.Image, error)
}

// Expansion is a user's message with all that it refers to.
type Expansion struct {
	Text   string
	Images []event.Image
	Seen   map[string]string // as in event.Message, and "" for a file attached in part
	Notes  []string          // for the user: what was cut or left out
}

// Expand resolves a leading /command, and attaches the skills, files,
// resources and images that the text names. It is only for what the user
// typed. resources may be nil, and so may allowed, which is asked about each
// absolute path before it is read.
func (l *Library) Expand(ctx context.Context, typed string, resources Resources, allowed func(path string) bool) (Expansion, error) {
	m := &message{library: l, resources: resources, allowed: allowed, attached: map[string]bool{}, room: maxAttachedBytes}
	m.Text = typed
	if name, arguments, ok := cutCommand(typed); ok {
		if err := m.runCommand(ctx, name, arguments); err != nil {
			return Expansion{}, err
		}
	}
	if err := m.attachAll(ctx, typed, ""); err != nil {
		return Expansion{}, err
	}
	// A project's command may name the project's files, and no others.
	if err := m.attachAll(ctx, m.saved, m.savedIn); err != nil {
		return Expansion{}, err
	}
	m.Text = strings.Join(append([]string{m.Text}, m.parts...), "\n\n")
	return m.Expansion, nil
}

// message is an Expansion in the making.
type message struct {
	Expansion
	library   *Library
	resources Resources
	allowed   func(path string) bool

	saved, savedIn string // a command's text, and its source's project
	parts          []string
	attached       map[string]bool
	room           int // bytes left for mentions
	lookups        int
}

// first reports whether this is the first time that the message names a thing.
func (m *message) first(key string) bool {
	known := m.attached[key]
	m.attached[key] = true
	return !known
}

func (m *message) hasServer(name string) bool { return m.resources != nil && m.resources.Has(name) }

func cutCommand(typed string) (name, arguments string, ok bool) {
	rest, ok := strings.CutPrefix(strings.TrimSpace(typed), "/")
	arguments = strings.TrimLeftFunc(rest, func(r rune) bool { return !unicode.IsSpace(r) })
	name = rest[:len(rest)-len(arguments)]
	return name, strings.TrimSpace(arguments), ok && isName(name)
}

func (m *message) runCommand(ctx context.Context, name, arguments string) error {
	l := m.library
	if command, found := find(l.Commands, name); found {
		body, err := command.body()
		if err == nil && body == "" {
			return fault.New(fault.Usage, "%s has no text", command.Path).Hint("write the prompt below its header")
		}
		m.Text = substitute(body, arguments)
		m.saved, m.savedIn = m.Text, command.source.project
		return err
	}
	if skill, found := find(l.Skills, name); found {
		m.Text = strings.TrimSpace("Use the skill " + name + ". " + arguments)
		return m.attachSkill(skill, arguments)
	}
	if server, prompt, _ := strings.Cut(name, ":"); m.hasServer(server) {
		var err error
		m.Text, m.Images, err = m.resources.GetPrompt(ctx, server, prompt, splitArguments(arguments))
		return err
	}
	if _, err := os.Lstat("/" + strings.TrimRight(name, ":")); err == nil || strings.Contains(name, ".") {
		return nil // "/tmp is full", "/robots.txt gives a 404"
	}
	unknown := fault.New(fault.Usage, "unknown command /%s", plaintext.Line(name, 80))
	if near := plaintext.Closest(name, slices.Concat(names(l.Commands), names(l.Skills))); near != "" {
		return unknown.Hint("did you mean /%s?", near)
	}
	return unknown.Hint("to send it as text, put a word before it; a project's commands load only in a trusted folder")
}

func (m *message) attachSkill(skill Skill, arguments string) error {
	if !m.first("$" + skill.Name) {
		return nil
	}
	text, err := skill.load(arguments)
	m.parts = append(m.parts, text)
	return err
}

// splitArguments honours quotes as a shell does, unless they are apostrophes in a sentence.
func splitArguments(arguments string) []string {
	words, err := shellquote.Split(arguments)
	if err != nil || !slices.ContainsFunc(strings.Fields(arguments), func(w string) bool {
		return startsQuoted(w) || strings.Contains(w, `="`) || strings.Contains(w, "='") || strings.HasSuffix(w, `\`)
	}) {
		return strings.Fields(arguments)
	}
	return words
}

// substitute fills in $ARGUMENTS, $1 to $9 and $ARGUMENTS[0] to [8], in one
// pass. If some arguments find no place, all are added at the end, so that none is lost.
func substitute(body, arguments string) string {
	words := splitArguments(arguments)
	placed := make([]bool, len(words))
	text := placeholder().ReplaceAllStringFunc(body, func(found string) string {
		if found == "$ARGUMENTS" {
			placed = slices.Repeat([]bool{true}, len(words))
			return arguments
		}
		i, err := strconv.Atoi(strings.Trim(found, "$ARGUMENTS[]"))
		if !strings.HasSuffix(found, "]") {
			i--
		}
		switch {
		case err != nil || i < 0 || i > 8: // a price, or a script's $0
			return found
		case i >= len(words):
			return ""
		}
		placed[i] = true
		return words[i]
	})
	if slices.Contains(placed, false) {
		text += "\n\nArguments: " + arguments
	}
	return text
}

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$(ARGUMENTS(\[\d\])?|\d+(\.\d+)?)`) })
