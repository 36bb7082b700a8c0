package policy

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/safefile"
)

// use is what a call does with a path.
type use int

const (
	lists   use = iota // sees names and sizes, but no content
	reads              // sees content
	writes             // creates, changes or removes
	handles            // passes it to a program that may do any of these
)

func (r *review) examineFiles() {
	tool, how := r.action.Call.Name, reads
	if r.action.Group == event.GroupEdit {
		how = writes
	}
	for _, path := range r.action.Paths {
		file := r.examinePath("/", path, how)
		name := r.policy.places().short(file)
		if r.policy.places().isDatabase(file) {
			r.note(forbidden, "%s is the database of sessions; agent-session can read it", name)
		}
		if entry := r.policy.places().denies(r.rule.Denylist, path, file); entry != "" {
			r.note(forbidden, "tools.%s.denylist has %q", tool, entry)
		}
		allowed := len(r.policy.places().allowing(r.rule.Allowlist, file)) > 0
		switch {
		case how == writes && allowed:
			r.note(listed, "tools.%s.allowlist covers %s", tool, name)
		case how == writes:
			r.note(edits, "it changes %s", name)
		case r.rule.Permission == config.Ask && !allowed:
			r.note(consults, `tools.%s.permission is "ask"`, tool)
		}
	}
	if len(r.action.Paths) == 0 && how == writes {
		r.note(unlisted, "it names no file")
	} else if len(r.action.Paths) == 0 && r.rule.Permission == config.Ask {
		r.note(consults, `tools.%s.permission is "ask"`, tool)
	}
	r.note(harmless, "it only reads")
}

// examinePath applies the rules for files, which are the same for every tool. It returns the resolved path.
func (r *review) examinePath(dir, path string, how use) string {
	places := r.policy.places()
	named, file := filepath.Clean(path), resolve(dir, path)
	if !filepath.IsAbs(path) {
		named = filepath.Join(dir, path)
	}
	if isProcessLink(file) && r.action.Group == event.GroupExecute {
		r.unknownFiles(how, file+" may be any file")
	} else if isProcessLink(file) { // the file tools run in this process
		reached, _ := safefile.Resolve(file)
		file = cmp.Or(reached, file)
	}
	rule := r.role.reading
	if how == writes {
		rule = r.role.writing
	}
	if entry := places.denies(rule.Denylist, named, file); entry != "" {
		r.note(forbidden, "the denylist entry %q covers %s", entry, places.short(file))
		return file
	}
	if how == handles {
		if entry := places.denies(r.role.writing.Denylist, named, file); entry != "" {
			r.note(evades, "the command may change %s, which the denylist entry %q covers", places.short(file), entry)
		}
	}
	if r.action.Group != event.GroupExecute {
		rule.Allowlist = slices.Concat(rule.Allowlist, r.rule.Allowlist)
	}
	allowing := places.allowing(rule.Allowlist, file)

	why := places.sensitivity(file, how >= writes)
	if why == "" && named != file && !places.isOwn(named) {
		why = places.sensitivity(named, how >= writes)
	}
	switch {
	case why != "" && how != lists && !places.meant(allowing, how >= writes) && !r.kernelHides(file):
		r.note(sensitive, "%s %s", places.short(named), why)
	case config.Within(places.workspace, file) || len(allowing) > 0 || how <= reads && places.isReadable(file):
	default:
		r.note(outside, "%s is outside the workspace", file)
	}
	return file
}

// guarded reports whether to read a file, whose path has no links, would ask or be denied for what it is.
func (p *places) guarded(role *role, file string) bool {
	if p.denies(role.reading.Denylist, file) != "" || p.isDatabase(file) {
		return true
	}
	return p.sensitivity(file, false) != "" && !p.meant(p.allowing(role.reading.Allowlist, file), false)
}

// meant reports whether one of the entries that cover a sensitive file names such files. A wide one such as "src/**" does not.
func (p *places) meant(entries []string, writing bool) bool {
	return slices.ContainsFunc(entries, func(entry string) bool { return p.sensitivity(p.anchored(entry), writing) != "" })
}

// short writes a path as the user would.
func (p *places) short(file string) string {
	return cmp.Or(strings.TrimPrefix(file, p.workspace+"/"), ".")
}

// anchor makes an entry of a list absolute. One without a slash applies at any depth of the workspace.
func (p *places) anchor(entry string) string {
	entry = p.paths.Expand(entry)
	base, pattern := doublestar.SplitPattern(entry)
	if !strings.Contains(strings.TrimSuffix(entry, "/"), "/") && entry != "." && entry != ".." {
		base, pattern = ".", "**/"+entry
	}
	return filepath.Join(escapeGlob(resolve(p.workspace, base)), pattern)
}

// covers reports whether a pattern matches a file or a folder above it.
func covers(pattern, file string) bool {
	return doublestar.MatchUnvalidated(pattern, file) || doublestar.MatchUnvalidated(pattern+"/**", file)
}

// allowing returns the entries of an allowlist that cover a file.
func (p *places) allowing(list []string, file string) []string {
	var found []string
	for _, entry := range list {
		if covers(p.anchored(entry), file) {
			found = append(found, entry)
		}
	}
	return found
}

// denies returns the first entry of a denylist that covers any of the files.
// Unlike an allowlist it ignores case, and a bare name applies outside the workspace too.
func (p *places) denies(list []string, files ...string) string {
	for _, entry := range list {
		pattern := strings.ToLower(p.anchored(entry))
		anywhere := strings.ToLower("/**/" + strings.Trim(strings.TrimPrefix(entry, "**/"), "/"))
		for _, file := range files {
			floats := !config.Within(p.workspace, file) && strings.Count(anywhere, "/") == 2 && entry[0] != '/'
			if file = strings.ToLower(file); covers(pattern, file) || floats && covers(anywhere, file) {
				return entry
			}
		}
	}
	return ""
}

// anchored remembers anchor, which a search would otherwise repeat for every file.
func (p *places) anchored(entry string) string {
	pattern, known := p.anchors.Load(entry)
	if !known {
		pattern, _ = p.anchors.LoadOrStore(entry, p.anchor(entry))
	}
	return pattern.(string)
}

// unknownFiles notes that a command touches files that cannot be told in advance.
func (r *review) unknownFiles(how use, why string) {
	r.note(unlisted, "%s, so it cannot be judged", why)
	if how != lists && (len(r.role.reading.Denylist) > 0 || how >= writes && len(r.role.writing.Denylist) > 0) {
		r.note(evades, "%s, so it cannot be checked against the denylist", why)
	}
}
