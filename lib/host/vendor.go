package host

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"agentutils/lib/config"
	"agentutils/lib/fault"
	"agentutils/lib/store"
)

//go:embed vendors/*.toml
var builtinVendors embed.FS

// vendor says how to host another maker's agent. docs/live.md explains the keys.
type vendor struct {
	name, home string

	Command string   `toml:"command"`
	New     []string `toml:"new"`
	Resume  []string `toml:"resume"`
	Fork    []string `toml:"fork"`
	Always  []string `toml:"always"`
	Prompt  []string `toml:"prompt"`
	Queue   []string `toml:"queue"`

	Env          map[string]string `toml:"env"`
	Unset        []string          `toml:"unset"`
	Confined     bool              `toml:"confined"`
	Home         string            `toml:"home"`
	HomeVariable string            `toml:"home_variable"`
	Running      string            `toml:"running"`

	Screen struct {
		ID      pattern `toml:"id"`
		Input   pattern `toml:"input"`
		Empty   pattern `toml:"empty"`
		Busy    pattern `toml:"busy"`
		Waiting pattern `toml:"waiting"`
		Blocked pattern `toml:"blocked"`
	} `toml:"screen"`

	Transcript struct {
		Path   string `toml:"path"`
		Folder string `toml:"folder"`
		Answer string `toml:"answer"`
	} `toml:"transcript"`
}

// pattern is a regular expression. The empty one matches nothing.
type pattern string

// find returns the first group that matched, else the whole match.
func (p pattern) find(screen string) (string, bool) {
	if p == "" {
		return "", false
	}
	groups := regexp.MustCompile(string(p)).FindStringSubmatch(screen) // Check has compiled it
	if groups == nil {
		return "", false
	}
	return cmp.Or(append(groups[1:], groups[0])...), true
}

func (p pattern) matches(screen string) bool {
	_, found := p.find(screen)
	return found
}

// Check implements config.File.
func (v *vendor) Check() *config.BadValue {
	s := v.Screen
	for i, p := range []pattern{s.ID, s.Input, s.Empty, s.Busy, s.Waiting, s.Blocked} {
		if _, err := regexp.Compile(string(p)); err != nil {
			key := []string{"id", "input", "empty", "busy", "waiting", "blocked"}[i]
			return &config.BadValue{Key: []string{"screen", key}, Problem: err.Error(), Hint: "use Go's regular expressions, in 'single quotes'"}
		}
	}
	switch {
	case v.Command == "":
		return &config.BadValue{Key: []string{"command"}, Problem: "is missing", Hint: "name the program to run"}
	case s.Input == "":
		return &config.BadValue{Key: []string{"screen", "input"}, Problem: "is missing", Hint: "give a pattern that matches when its input box shows"}
	case len(v.Queue) == 0 && s.Empty == "":
		return &config.BadValue{Key: []string{"screen", "empty"}, Problem: "is missing", Hint: "say when it is safe to paste, or set queue"}
	}
	return nil
}

// vendorNames lists the built-in vendors and the user's.
func vendorNames(paths config.Paths) []string {
	builtin, _ := builtinVendors.ReadDir("vendors")
	own, _ := os.ReadDir(filepath.Join(paths.Config, "tools"))
	var names []string
	for _, file := range append(builtin, own...) {
		if name, ok := strings.CutSuffix(file.Name(), ".toml"); ok && name != store.OwnTool {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// loadVendor reads the built-in description, and over it the user's tools/NAME.toml.
func loadVendor(paths config.Paths, name string) (*vendor, error) {
	if names := vendorNames(paths); !slices.Contains(names, name) {
		return nil, fault.New(fault.Usage, "unknown tool %q", name).
			Hint("use %s, %s, or describe another in %s/tools/NAME.toml", store.OwnTool, strings.Join(names, ", "), paths.Config)
	}
	v := &vendor{name: name}
	if builtin, err := builtinVendors.ReadFile("vendors/" + name + ".toml"); err == nil {
		if err := toml.Unmarshal(builtin, v); err != nil {
			return nil, fmt.Errorf("the description of %s: %w", name, err)
		}
	}
	if err := config.Decode(filepath.Join(paths.Config, "tools", name+".toml"), v); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	v.home = cmp.Or(os.Getenv(v.HomeVariable), filepath.Join(paths.Home, v.Home))
	return v, nil
}

// vendors returns those that load. A broken description is reported when its tool is asked for.
func vendors(paths config.Paths) (all []*vendor) {
	for _, name := range vendorNames(paths) {
		if v, err := loadVendor(paths, name); err == nil {
			all = append(all, v)
		}
	}
	return all
}

// choosesID reports whether we name its conversations, or must learn their ids.
func (v *vendor) choosesID() bool {
	return slices.ContainsFunc(v.New, func(arg string) bool { return strings.Contains(arg, "{id}") })
}

// glob returns the files that a path of the description names.
func (v *vendor) glob(path, id string) []string {
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace
	files, _ := filepath.Glob(strings.NewReplacer("{home}", literal(v.home), "{id}", literal(id)).Replace(path))
	return files
}

func (v *vendor) cannot(what string) error {
	return fault.New(fault.Usage, "%s sessions cannot be %s", v.name, what).Hint("docs/live.md says what each tool allows")
}
