package config

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentutils/lib/fault"
)

// ManagedFile is the administrator's configuration. Nothing at run time can move it.
const ManagedFile = "/etc/agentutils/managed.toml"

// ProjectFolder holds a project's configuration, agents, commands and skills.
const ProjectFolder = ".agent"

// SessionVariable names the session to every process that it starts.
const SessionVariable = "AGENT_SESSION"

// Paths are the user's folders. They are absolute and may not exist yet.
type Paths struct {
	Home   string // "" if only AGENT_HOME is set
	Config string
	State  string
}

// UserPaths reads the paths from the environment.
func UserPaths() (Paths, error) {
	home := os.Getenv("HOME")
	if both := os.Getenv("AGENT_HOME"); both != "" {
		both, err := filepath.Abs(both)
		return Paths{Home: home, Config: both, State: both}, err
	}
	config, state := xdg("XDG_CONFIG_HOME", home, ".config"), xdg("XDG_STATE_HOME", home, ".local/state")
	if !filepath.IsAbs(config) || !filepath.IsAbs(state) {
		return Paths{}, fault.New(fault.Usage, "HOME is not set to an absolute path").Hint("set HOME or AGENT_HOME")
	}
	return Paths{Home: home, Config: config, State: state}, nil
}

// xdg ignores a relative path in the variable, as the specification demands.
func xdg(variable, home, fallback string) string {
	if dir := os.Getenv(variable); filepath.IsAbs(dir) {
		return filepath.Join(dir, "agentutils")
	}
	return filepath.Join(home, fallback, "agentutils")
}

// File is the user's config.toml.
func (p Paths) File() string { return filepath.Join(p.Config, "config.toml") }

// Expand replaces a leading ~ with the home folder.
func (p Paths) Expand(path string) string {
	if p.Home != "" && (path == "~" || strings.HasPrefix(path, "~/")) {
		return p.Home + path[1:]
	}
	return path
}

// Workspace returns dir, or the current folder for "", as an absolute path without links.
func Workspace(dir string) (string, error) {
	resolved, err := filepath.Abs(dir)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err == nil {
		_, err = os.Stat(resolved + "/.") // fails on a file
	}
	if err != nil {
		return "", fault.New(fault.Usage, "cannot work in %s: %w", cmp.Or(dir, "the current folder"), err).
			Hint("name a folder that exists")
	}
	return resolved, nil
}

// ProjectDirs lists the folders from the root of the repository down to the
// workspace. Outside a repository that is the workspace alone.
func ProjectDirs(workspace string) []string {
	var dirs []string
	for dir := workspace; ; dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			slices.Reverse(dirs)
			return dirs
		}
		if dir == filepath.Dir(dir) {
			return []string{workspace}
		}
	}
}

// Within reports whether path is dir or lies below it. Both must be clean and absolute.
func Within(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
	return ok && (rest == "" || rest[0] == '/')
}
