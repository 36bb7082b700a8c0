package shell

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentutils/lib/config"
	"agentutils/lib/fault"
	"agentutils/lib/worktree"
)

// Sandbox says what confined commands may touch. Relative paths start at the workspace.
type Sandbox struct {
	// Writable are paths beyond the workspace, the private temp folder and a linked worktree's git folder.
	Writable []string
	// Hidden are files and folders that cannot be read, but for what is writable below them.
	Hidden []string
	// Secrets, if set, lists more to hide from the next command, without links. It needs CanHideSecrets.
	Secrets func() []string
}

// CanHideSecrets reports whether this machine's sandbox can hide a file among those that commands may write.
func CanHideSecrets() bool {
	k, err := thisKernel()
	return err == nil && k.canProtect()
}

// confinedMark is in the environment of confined commands, so that they can tell why something is refused.
const confinedMark = "AGENT_SANDBOXED=1"

// gitPowers are the files in a git folder that make git run a program, or lead it to another such file.
var gitPowers = []string{
	"config", "config.worktree", "hooks", "modules/*/config", "modules/*/hooks",
	"worktrees/*/config.worktree", "worktrees/*/commondir", "worktrees/*/gitdir",
}

// confinement is a Sandbox made definite. Writable paths are resolved once, so
// that a command cannot widen them for the next one by planting a link.
type confinement struct {
	dir, temp string
	writable  []string // none lies within another
	hidden    []string
	secrets   func() []string
	gitDir    string // the repository's own git folder, which need not exist
	kernel    kernel
}

// plan is one command's confinement.
type plan struct {
	dir       string
	temp      string // the other sessions' folders beside it are hidden
	writable  []string
	hidden    []string
	secrets   []string // hidden too, wherever they lie
	protected []string // read-only, though within something writable
	kernel    kernel
}

func newConfinement(options Options, temp string) (*confinement, error) {
	k, err := thisKernel()
	if err != nil {
		return nil, refusal("%w", err).Hint("run without the sandbox, or on Linux 6.2 or later with Landlock enabled")
	}
	c := &confinement{dir: resolve(options.Dir), temp: resolve(temp), secrets: options.Sandbox.Secrets, kernel: k}
	root := config.ProjectDirs(c.dir)[0]
	c.gitDir = filepath.Join(c.dir, ".git")
	writable := []string{c.dir, c.temp}
	common := worktree.CommonDir(root)
	if common != "" {
		c.gitDir, writable = common, append(writable, common)
	}
	for _, path := range options.Sandbox.Writable {
		path = c.absolute(path)
		if _, err := os.Stat(path); err != nil { // a cache that has not been used yet
			if err := os.MkdirAll(path, 0o700); err != nil {
				return nil, refusal("%w", err).Hint("mend or remove that entry of sandbox.writable")
			}
		}
		writable = append(writable, resolve(path))
	}
	c.writable = outermost(writable)
	if above := filepath.Join(root, ".git"); common == "" && withinAny(c.writable, above) {
		c.gitDir = above
	}
	for _, path := range options.Sandbox.Hidden {
		c.hidden = append(c.hidden, c.absolute(path))
	}
	return c, c.check(options.Env)
}

// check refuses a sandbox that would not confine.
func (c *confinement) check(env []string) error {
	const hint = "work in a project's folder, and list only caches in sandbox.writable"
	for _, entry := range env {
		if home, ok := strings.CutPrefix(entry, "HOME="); ok && withinAny(c.writable, resolve(home)) {
			return refusal("commands could write all of the home folder %s, start-up files included", home).Hint(hint)
		}
	}
	for _, path := range c.hidden {
		path = resolve(path)
		if _, err := os.Stat(path); err == nil && withinAny(c.writable, path) && (!c.kernel.canProtect() || config.Within(path, c.dir)) {
			return refusal("%s holds state or keys and lies where commands may write", path).Hint(hint)
		}
	}
	return nil
}

func refusal(format string, args ...any) *fault.Error {
	return fault.New(fault.Usage, "cannot sandbox commands: %w", fmt.Errorf(format, args...))
}

func (c *confinement) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(c.dir, path)
}

// plan looks at the files as they are now.
func (c *confinement) plan() plan {
	p := plan{dir: c.dir, temp: c.temp, writable: c.writable, kernel: c.kernel}
	for _, path := range c.hidden {
		p.hidden = append(p.hidden, resolve(path))
	}
	if c.secrets != nil {
		p.secrets = c.secrets()
	}
	protect := func(path string) {
		if path = resolve(path); withinAny(c.writable, path) {
			p.protected = append(p.protected, path)
		}
	}
	protect(filepath.Join(c.dir, config.ProjectFolder))
	protect(filepath.Join(c.dir, ".mcp.json"))
	if info, err := os.Lstat(filepath.Join(c.dir, ".git")); err == nil && info.Mode().IsRegular() {
		protect(filepath.Join(c.dir, ".git"))
	}
	_ = os.Mkdir(filepath.Join(c.gitDir, "hooks"), 0o777) // only what exists can be protected
	for _, pattern := range gitPowers {
		for _, name := range glob(c.gitDir, pattern) {
			protect(name)
		}
	}
	return p
}

// tidy removes a commondir file, which would make git take its config and hooks
// from elsewhere. Git never puts one here, and we cannot keep a command from doing so.
func (c *confinement) tidy() {
	if c != nil {
		_ = os.Remove(filepath.Join(c.gitDir, "commondir"))
	}
}

// Sandboxed reports whether commands are confined unless they ask not to be.
func (r *Runner) Sandboxed() bool { return r.sandbox != nil }

// SandboxWarning says what this machine's sandbox leaves open that others close, or is "".
func (r *Runner) SandboxWarning() string {
	if r.sandbox == nil {
		return ""
	}
	return r.sandbox.kernel.warning()
}

// resolve follows the links in as much of an absolute path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

// glob takes dir literally, whatever is in its name.
func glob(dir, pattern string) []string {
	names, _ := fs.Glob(os.DirFS(dir), pattern)
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names
}

func withinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return config.Within(dir, path) })
}

func outermost(paths []string) (kept []string) {
	for _, path := range slices.Sorted(slices.Values(paths)) {
		if !withinAny(kept, path) {
			kept = append(kept, path)
		}
	}
	return kept
}

// anchors are the folders between a writable path and what is protected or hidden
// within it, outermost first. Renaming one would let a command put its own file in that place.
func (p plan) anchors() []string {
	var dirs []string
	for _, path := range slices.Concat(p.protected, p.covered()) {
		for dir := filepath.Dir(path); withinAny(p.writable, dir) && !slices.Contains(p.writable, dir); dir = filepath.Dir(dir) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// covered is what has to be hidden by an exception to a rule that grants it.
func (p plan) covered() []string {
	within := slices.DeleteFunc(slices.Clone(p.hidden), func(path string) bool { return !withinAny(p.writable, path) })
	return slices.Concat(p.secrets, within)
}
