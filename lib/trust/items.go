package trust

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"

	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
	"agentutils/lib/policy"
	"agentutils/lib/prompt"
	"agentutils/lib/safefile"
)

const maxSettingsBytes = 1 << 20

// Item is one thing that a folder would load or run.
type Item struct {
	Kind   string `json:"kind"` // instructions, skill, command, agent, hook, mcp server, provider, permission or setting
	Name   string `json:"name"`
	File   string `json:"file"`             // relative to the workspace
	Detail string `json:"detail,omitempty"` // a setting's whole value, as JSON
	Pinned bool   `json:"pinned"`           // a change to it needs a new decision
}

// String is one line that is safe for a terminal. Nothing is cut, so nothing can hide at its end.
func (i Item) String() string {
	if i.Detail == "" {
		return plaintext.Line(i.Kind+" "+i.File, len(i.Kind)+len(i.File)+1)
	}
	line := fmt.Sprintf("%s %s: %s (%s)", i.Kind, i.Name, i.Detail, i.File)
	return plaintext.Line(line, len(line))
}

// projectFiles returns what dir has of the files and folders that a project
// can bring. In the home folder, some of those names are the user's own.
func projectFiles(paths config.Paths, dir string) (text, settings []string) {
	present := func(names ...string) (found []string) {
		for _, name := range names {
			if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
				found = append(found, filepath.Join(dir, name))
			}
		}
		return found
	}
	if text = present("AGENTS.md"); text == nil {
		text = present("CLAUDE.md")
	}
	if dir != paths.Home {
		text = append(text, present(".agents/skills", ".claude/skills", ".claude/commands")...)
	}
	settings = present(config.MCPFile)
	const folder = config.ProjectFolder
	if filepath.Join(dir, folder) != paths.Config && present(folder) != nil {
		text = append(text, present(folder+"/skills", folder+"/commands")...)
		settings = append(settings, present(folder+"/config.toml", folder+"/agents")...)
	}
	return text, settings
}

// Describe lists what a workspace would load and run if it were trusted.
func Describe(paths config.Paths, workspace string) ([]Item, error) {
	var all []Item
	dirs := config.ProjectDirs(workspace)
	for _, dir := range dirs {
		text, settings := projectFiles(paths, dir)
		items, err := settingItems(settings)
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
		if len(text) > 0 && filepath.Ext(text[0]) == ".md" {
			all = append(all, Item{Kind: "instructions", Name: filepath.Base(text[0]), File: text[0]})
		}
	}
	all = append(all, libraryItems(prompt.Project{Paths: paths, Workspace: workspace, Dirs: dirs})...)
	for i := range all {
		all[i].File = relative(workspace, all[i].File)
	}
	return all, nil
}

// libraryItems are the skills and commands that the project adds to the user's own.
func libraryItems(project prompt.Project) []Item {
	load := func(project prompt.Project) (items []Item) {
		library, _ := prompt.Load(project) // a broken file would not load
		for _, skill := range library.Skills {
			items = append(items, Item{Kind: "skill", Name: skill.Name, File: skill.Path})
		}
		for _, command := range library.Commands {
			items = append(items, Item{Kind: "command", Name: command.Name, File: command.Path})
		}
		return items
	}
	own := load(prompt.Project{Paths: project.Paths, Workspace: project.Workspace})
	return slices.DeleteFunc(load(project), func(item Item) bool { return slices.Contains(own, item) })
}

// pinOf digests the very items that Describe shows, so layout and comments do
// not count. It includes the folder, because "./check" means another program
// elsewhere. It is "" if nothing there needs a pin.
func pinOf(dir string, settings []string) (string, error) {
	items, err := settingItems(settings)
	items = slices.DeleteFunc(items, func(item Item) bool { return !item.Pinned })
	if err != nil || len(items) == 0 {
		return "", err
	}
	digest := sha256.New()
	for _, item := range items {
		fmt.Fprintf(digest, "%q %q %q %q\n", dir, item.Kind, item.Name, item.Detail)
	}
	return fmt.Sprintf("%x", digest.Sum(nil)), nil
}

func settingItems(files []string) ([]Item, error) {
	readers := map[string]func(string) ([]Item, error){config.MCPFile: mcpItems, "config.toml": configItems, "agents": agentItems}
	var all []Item
	for _, file := range files {
		items, err := readers[filepath.Base(file)](file)
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
	}
	return all, nil
}

// table is a file's content without a schema, so that a setting added later is pinned too.
type table = map[string]any

func configItems(file string) ([]Item, error) {
	settings, err := readTOML(file)
	if _, ok := errors.AsType[*fault.Error](err); !ok { // the loader's message names the line
		_, err = config.LoadFile(file)
	}
	var items []Item
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		kind := map[string]string{"hooks": "hook", "mcp_servers": "mcp server", "providers": "provider", "tools": "permission"}[key]
		entries, isTable := settings[key].(table)
		hooks, isList := settings[key].([]any)
		switch {
		case kind != "" && isTable:
			items = append(items, entryItems(kind, file, entries)...)
		case kind != "" && isList:
			for i, hook := range hooks {
				items = append(items, Item{kind, fmt.Sprint(i + 1), file, asJSON(hook), true})
			}
		default:
			runsNothing := slices.Contains([]string{"active_model", "vision_model", "models", "thinking", "theme", "mouse"}, key)
			items = append(items, Item{"setting", key, file, asJSON(settings[key]), !runsNothing})
		}
	}
	return items, err
}

func agentItems(folder string) ([]Item, error) {
	files, err := policy.AgentFiles(folder)
	var items []Item
	for _, file := range files {
		agent, err := policy.LoadAgent(file)
		if err != nil {
			return nil, err
		}
		settings, err := readTOML(file)
		if err != nil {
			return nil, err
		}
		delete(settings, "description")
		items = append(items, Item{"agent", agent.Name, file, asJSON(settings), true})
	}
	return items, err
}

// mcpItems reads with the parser that starts the servers. Another might take
// the last of two equal keys where that takes the first, and pin the wrong one.
func mcpItems(file string) ([]Item, error) {
	text, err := readText(file)
	var items []Item
	config.MCPFileServers(text).ForEach(func(name, server gjson.Result) bool {
		items = append(items, Item{"mcp server", name.Str, file, asJSON(server.Value()), true})
		return true
	})
	slices.SortStableFunc(items, func(a, b Item) int { return strings.Compare(a.Name, b.Name) })
	return items, err
}

func entryItems(kind, file string, entries table) []Item {
	var items []Item
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		items = append(items, Item{kind, name, file, asJSON(entries[name]), true})
	}
	return items
}

func readTOML(file string) (table, error) {
	settings := table{}
	text, err := readText(file)
	if err == nil {
		err = toml.Unmarshal([]byte(text), &settings)
	}
	return settings, err
}

// readText takes a dangling link for an empty file, as the loaders do.
func readText(name string) (string, error) {
	text, err := safefile.ReadText(name, maxSettingsBytes)
	if err != nil && !os.IsNotExist(err) {
		return "", fault.New(fault.Usage, "cannot read %s: %w", name, err).Hint("make it a readable file, or remove it")
	}
	return text, nil
}

// asJSON writes a value with its keys in order.
func asJSON(value any) string {
	var text strings.Builder
	if event.NewEncoder(&text).Encode(value) != nil {
		return fmt.Sprint(value) // TOML has nan and inf
	}
	return strings.TrimSpace(text.String())
}
