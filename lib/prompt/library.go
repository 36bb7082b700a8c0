// Package prompt decides what the model is told: the system prompt,
// instruction files, skills, commands, and whatever the user mentions.
package prompt

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"agentutils/lib/config"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
)

const (
	maxDescription  = 1024 // characters, as the Agent Skills format has it
	maxCommandDepth = 4    // folders below commands/
)

// Project says where a session's files may come from.
type Project struct {
	Paths     config.Paths
	Workspace string
	Dirs      []string // trusted, root first; empty if untrusted
}

// Library is what the user and the project have written for the agent. It
// does not change after Load, so it is safe for concurrent use.
type Library struct {
	Skills   []Skill   // sorted by name
	Commands []Command // sorted by name

	project      Project
	instructions []document
}

// Entry is a Markdown file that can be called by name. Its body is read on each use.
type Entry struct {
	Name, Description string
	ArgumentHint      string
	Path              string

	source source
}

// Skill is a folder of instructions for one kind of task.
type Skill struct {
	Entry
	// Manual skills are for the user to invoke; the model is not told of them.
	Manual bool
}

// Command is a saved prompt.
type Command struct{ Entry }

// Load reads the instruction files and the headers of skills and commands. A
// broken file is left out and comes back as an error to show as a warning.
func Load(project Project) (*Library, []error) {
	l := &loader{Library: &Library{project: project}}
	// The strongest comes first, and keeps its name.
	for _, dir := range slices.Backward(project.Dirs) {
		l.addSkills(l.projectSource(dir), config.ProjectFolder+"/skills")
		l.addCommands(l.projectSource(dir), config.ProjectFolder+"/commands", "")
		if dir != project.Paths.Home { // where these are the user's own
			l.addShared(l.projectSource(dir))
		}
	}
	user := source{dir: project.Paths.Config}
	l.addSkills(user, "skills")
	l.addCommands(user, "commands", "")
	if project.Paths.Home != "" {
		l.addShared(source{dir: project.Paths.Home})
	}
	l.Skills, l.Commands = firstOfEachName(l.Skills), firstOfEachName(l.Commands)

	l.addInstructions(user)
	for _, dir := range project.Dirs {
		l.addInstructions(l.projectSource(dir))
	}
	return l.Library, l.problems
}

// addShared reads the folders that other agents use too.
func (l *loader) addShared(from source) {
	l.addSkills(from, ".agents/skills")
	l.addSkills(from, ".claude/skills")
	l.addCommands(from, ".claude/commands", "")
}

func (l *Library) projectSource(dir string) source {
	return source{dir: dir, project: l.project.Dirs[0]}
}

type loader struct {
	*Library
	problems []error
}

// failed records err, unless it only says that there is no such file.
func (l *loader) failed(err error) bool {
	if err != nil && !absent(err) {
		l.problems = append(l.problems, err)
	}
	return err != nil
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func (l *loader) addInstructions(from source) {
	documents, err := from.instructions(l.project.Paths)
	l.failed(err)
	for _, d := range documents {
		l.failed(d.flaw) // it loads all the same: a run without its rules would be worse
		if !slices.ContainsFunc(l.instructions, func(known document) bool { return known.text == d.text }) {
			l.instructions = append(l.instructions, d)
		}
	}
}

func (l *loader) list(from source, folder string) (source, []fs.DirEntry) {
	dir, _, err := from.resolve(folder)
	if l.failed(err) {
		return from, nil
	}
	entries, err := os.ReadDir(dir)
	l.failed(err)
	return source{dir, from.project}, slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Name()[0] == '.' })
}

func (l *loader) addSkills(from source, folder string) {
	from, entries := l.list(from, folder)
	for _, entry := range entries {
		skill, err := loadSkill(from, entry.Name(), "SKILL.md")
		if absent(err) {
			skill, err = loadSkill(from, entry.Name(), "skill.md")
		}
		if !l.failed(err) {
			l.Skills = append(l.Skills, skill)
		}
	}
}

func loadSkill(from source, folder, file string) (Skill, error) {
	entry, head, err := loadEntry(from, folder+"/"+file)
	if err != nil {
		return Skill{}, err
	}
	if entry.Description == "" {
		return Skill{}, broken(entry.Path, 1, "the skill has no description").Hint("start the file with three lines: ---, description: what it is for, ---")
	}
	if entry.Name = head.word("name"); !isName(entry.Name) {
		entry.Name = nameOf(folder)
	}
	return Skill{entry, head.isTrue("disable-model-invocation")}, nil
}

// addCommands names a command in a subfolder "folder:name".
func (l *loader) addCommands(from source, folder, prefix string) {
	from, entries := l.list(from, folder)
	for _, file := range entries {
		extension := filepath.Ext(file.Name())
		if !strings.EqualFold(extension, ".md") {
			if !file.Type().IsRegular() && strings.Count(prefix, ":") < maxCommandDepth {
				l.addCommands(from, file.Name(), prefix+nameOf(file.Name())+":")
			}
			continue
		}
		entry, _, err := loadEntry(from, file.Name())
		if !l.failed(err) {
			entry.Name = prefix + nameOf(strings.TrimSuffix(file.Name(), extension))
			l.Commands = append(l.Commands, Command{entry})
		}
	}
}

func loadEntry(from source, name string) (Entry, header, error) {
	path := filepath.Join(from.dir, name)
	head, err := from.header(name)
	return Entry{
		Description:  oneLine(cmp.Or(head.text("description"), head.title)),
		ArgumentHint: oneLine(head.text("argument-hint")),
		Path:         path,
		source:       from,
	}, head, err
}

// oneLine spares the usual description, which is short and plain, a costly copy.
func oneLine(text string) string {
	if len(text) <= maxDescription && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strings.TrimSpace(text)
	}
	return plaintext.Line(text, maxDescription)
}

// body returns the text below the header as it is now.
func (e Entry) body() (string, error) {
	d, err := e.source.read(strings.TrimPrefix(e.Path, e.source.dir+"/"))
	if err := cmp.Or(err, d.flaw); err != nil {
		return "", fault.New(fault.Usage, "cannot load %s: %w", e.Name, err)
	}
	head, err := readHeader(e.Path, d.text)
	if err != nil {
		return "", err
	}
	lines := strings.SplitAfterN(d.text+"\n", "\n", head.lines+1)
	return strings.TrimSpace(lines[len(lines)-1]), nil
}

func (e Entry) name() string { return e.Name }

type named interface{ name() string }

func firstOfEachName[E named](entries []E) []E {
	slices.SortStableFunc(entries, func(a, b E) int { return strings.Compare(a.name(), b.name()) })
	return slices.CompactFunc(entries, func(a, b E) bool { return a.name() == b.name() })
}

func find[E named](entries []E, name string) (entry E, found bool) {
	i, found := slices.BinarySearchFunc(entries, name, func(e E, name string) int { return strings.Compare(e.name(), name) })
	if found {
		entry = entries[i]
	}
	return entry, found
}

func names[E named](entries []E) []string {
	all := make([]string, len(entries))
	for i, entry := range entries {
		all[i] = entry.name()
	}
	return all
}

// ModelSkills returns the skills that the model may load by itself.
func (l *Library) ModelSkills() []Skill {
	return slices.DeleteFunc(slices.Clone(l.Skills), func(s Skill) bool { return s.Manual })
}

// Skill returns a skill's instructions for the model. Its errors say what to try.
func (l *Library) Skill(name string) (string, error) {
	skills := l.ModelSkills()
	skill, found := find(skills, strings.TrimLeft(strings.TrimSpace(name), "$/"))
	if found {
		return skill.load("")
	}
	if near := plaintext.Closest(name, names(skills)); near != "" {
		return "", fmt.Errorf("there is no skill %q. Did you mean %s?", name, near)
	}
	return "", fmt.Errorf("there is no skill %q. Use a name from the list in the system prompt", name)
}

// Dirs returns the skills' folders, whose scripts and references the model needs to read.
func (l *Library) Dirs() []string {
	dirs := make([]string, len(l.Skills))
	for i, skill := range l.Skills {
		dirs[i] = skill.dir()
	}
	return dirs
}

func (s Skill) dir() string { return filepath.Dir(s.Path) }

func (s Skill) load(arguments string) (string, error) {
	body, err := s.body()
	if err != nil {
		return "", err
	}
	body = strings.NewReplacer("$ARGUMENTS", arguments, "${CLAUDE_SKILL_DIR}", s.dir()).Replace(body)
	return element("skill", fmt.Sprintf("name=%q folder=%q", s.Name, s.dir()), body), nil
}

// element frames text so that the model can tell it from what is around it.
func element(tag, attributes, text string) string {
	return "<" + tag + " " + attributes + ">\n" + strings.TrimSuffix(text, "\n") + "\n</" + tag + ">"
}
