// Package trust decides which of a project's files may take effect.
//
// A decision on a folder covers the text below it: instructions, skills and
// commands. Settings that run something also need a pin, a digest of what was
// there to be shown when the user decided.
package trust

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"agentutils/lib/config"
	"agentutils/lib/store"
	"agentutils/lib/worktree"
)

// State is what the user has said of a folder.
type State string

// The states.
const (
	Trusted   State = "trusted"
	Denied    State = "denied"
	Undecided State = "undecided"
)

// Folder is what a workspace may load.
type Folder struct {
	Path      string
	State     State
	DecidedBy string // the folder whose decision applies
	// Changed means that it is trusted, but has settings that the user has not agreed to.
	Changed bool
	// TextDirs may load instructions, skills and commands. SettingDirs may load
	// configuration, agents and .mcp.json. Both start at the repository's root.
	TextDirs, SettingDirs []string
	Skipped               []string // relative to Path

	decisions decisions
}

// Load finds what a workspace may load. forThisRun trusts all of it and stores nothing.
func Load(st *store.Store, paths config.Paths, workspace string, forThisRun bool) (Folder, error) {
	if forThisRun {
		dirs := config.ProjectDirs(workspace)
		return Folder{Path: workspace, State: Trusted, TextDirs: dirs, SettingDirs: dirs}, nil
	}
	stored, err := st.TrustDecisions()
	if err != nil {
		return Folder{}, err
	}
	return Under(stored, paths, workspace)
}

// Under is Load for decisions that have been read already.
func Under(stored []store.Trust, paths config.Paths, workspace string) (Folder, error) {
	dirs := config.ProjectDirs(workspace)
	f := Folder{Path: workspace, decisions: decisions{stored: stored}}
	if len(stored) > 0 {
		f.decisions.checkout = checkoutAt(dirs[0])
	}
	f.State, f.DecidedBy = f.decisions.on(workspace)
	for _, dir := range dirs {
		if err := f.admit(paths, dir); err != nil {
			return Folder{}, err
		}
	}
	return f, nil
}

func (f *Folder) admit(paths config.Paths, dir string) error {
	text, settings := projectFiles(paths, dir)
	if !f.Trusts(dir) {
		f.skip(slices.Concat(text, settings))
		return nil
	}
	f.TextDirs = append(f.TextDirs, dir)
	pin, err := pinOf(f.decisions.checkout.original(dir), settings)
	if err != nil {
		return err
	}
	if pin == "" || f.decisions.pinned(f.Path, pin) {
		f.SettingDirs = append(f.SettingDirs, dir)
		return nil
	}
	f.Changed = true
	f.skip(settings)
	return nil
}

func (f *Folder) skip(files []string) {
	for _, file := range files {
		f.Skipped = append(f.Skipped, relative(f.Path, file))
	}
}

func relative(dir, file string) string {
	name, _ := filepath.Rel(dir, file) // both are absolute
	return name
}

// Trusts reports whether instructions may load from a folder of the project,
// which may lie below the workspace and have been denied by itself.
func (f Folder) Trusts(dir string) bool {
	state, _ := f.decisions.on(dir)
	return f.State == Trusted && state != Denied
}

// NeedsDecision reports whether there are files that wait for the user's word.
func (f Folder) NeedsDecision() bool { return f.Changed || f.State == Undecided && len(f.Skipped) > 0 }

// AllowsAutoApprove is false where the user has said no, or has yet to be asked.
func (f Folder) AllowsAutoApprove() bool { return f.State != Denied && !f.NeedsDecision() }

// Warning names what was skipped and how to load it, or is "".
func (f Folder) Warning() string {
	skipped, dir := strings.Join(f.Skipped, ", "), shellquote.Join(f.Path)
	switch {
	case len(f.Skipped) == 0:
		return ""
	case f.Changed:
		return fmt.Sprintf("skipped %s: the settings are new or changed since the folder was trusted; review them with agent-trust show, then run agent-trust add %s", skipped, dir)
	case f.State == Undecided:
		return fmt.Sprintf("skipped %s: the folder is not trusted; pass --trust, or run agent-trust add %s", skipped, dir)
	}
	return fmt.Sprintf("skipped %s: the folder is not trusted, since it was denied; agent-trust ls shows the decisions", skipped)
}

// Decide stores the user's word on a folder. To trust it pins the settings that Describe lists.
func Decide(st *store.Store, paths config.Paths, dir string, trusted bool) error {
	var pins []string
	if trusted {
		dirs := config.ProjectDirs(dir)
		checkout := checkoutAt(dirs[0])
		for _, dir := range dirs {
			_, settings := projectFiles(paths, dir)
			pin, err := pinOf(checkout.original(dir), settings)
			if err != nil {
				return err
			}
			pins = append(pins, pin)
		}
	}
	pin := strings.TrimSpace(strings.Join(pins, " "))
	return st.SetTrust(store.Trust{Path: dir, Trusted: trusted, Pin: pin, DecidedAt: time.Now().UnixMilli()})
}

// SameAsRepository reports whether a worktree has no settings to pin but those of its main checkout.
func SameAsRepository(paths config.Paths, workspace string) bool {
	dirs := config.ProjectDirs(workspace)
	checkout := checkoutAt(dirs[0])
	return !slices.ContainsFunc(dirs, func(dir string) bool {
		original := checkout.original(dir)
		_, own := projectFiles(paths, dir)
		_, theirs := projectFiles(paths, original)
		pin, err := pinOf(original, own)
		known, _ := pinOf(original, theirs) // unreadable settings vouch for none
		return err != nil || pin != "" && pin != known
	})
}

// checkout is the root of a project and, if that is a linked worktree, of its repository.
type checkout struct{ root, main string }

func checkoutAt(root string) checkout { return checkout{root, worktree.MainCheckout(root)} }

// original returns the folder of the main checkout that dir stands for.
func (c checkout) original(dir string) string {
	if c.main == "" || !config.Within(c.root, dir) {
		return dir
	}
	return filepath.Join(c.main, relative(c.root, dir))
}

// decisions are all that the user has said, seen from one project.
type decisions struct {
	stored   []store.Trust
	checkout checkout
}

// above returns the decisions that bear on dir, the weightiest first: those in
// its own checkout, those on its repository, and those around its checkout.
func (d decisions) above(dir string) []store.Trust {
	var inside, repository, around []store.Trust
	for _, decision := range d.stored {
		switch covers := config.Within(decision.Path, dir); {
		case covers && d.checkout.main != "" && config.Within(d.checkout.root, decision.Path):
			inside = append(inside, decision)
		case config.Within(decision.Path, d.checkout.original(dir)):
			repository = append(repository, decision)
		case covers:
			around = append(around, decision)
		}
	}
	for _, list := range [][]store.Trust{inside, repository, around} {
		slices.SortFunc(list, func(a, b store.Trust) int { return len(b.Path) - len(a.Path) })
	}
	return slices.Concat(inside, repository, around)
}

func (d decisions) on(dir string) (State, string) {
	above := d.above(dir)
	if len(above) == 0 {
		return Undecided, ""
	}
	return StateOf(above[0]), above[0].Path
}

// StateOf names a stored decision.
func StateOf(decision store.Trust) State {
	if decision.Trusted {
		return Trusted
	}
	return Denied
}

func (d decisions) pinned(workspace, pin string) bool {
	return slices.ContainsFunc(d.above(workspace), func(decision store.Trust) bool {
		return slices.Contains(strings.Fields(decision.Pin), pin)
	})
}
