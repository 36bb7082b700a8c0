package policy

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"agentutils/lib/config"
	"agentutils/lib/plaintext"
)

// Limits on the work that one line can cause. Past them it cannot be judged.
const (
	maxLineBytes = 1 << 20
	maxSteps     = 20_000
	maxDepth     = 200
	maxDirs      = 16
)

// walker follows a line as bash would run it, and notes what it finds.
type walker struct {
	*review
	places       *places
	source       string // the script being walked
	steps, depth int
	exhausted    bool
	repositories map[string]repository   // by folder
	entries      int                     // counted against maxEntries
	inputs       map[syntax.Command]word // of the commands that follow a list of files in a pipeline
	textual      map[string]bool         // variables that are ever given more than a number
	// moves and assignments count changes of scope, which tell a loop that it must look again.
	moves, assignments int
	// unsure is set once the line has changed how bash reads the rest of it.
	unsure bool
}

// scope is what is known of the shell at one point of a line. It is never changed in place.
type scope struct {
	dirs []string // every folder that it may be in; "" is an unknown one
	vars map[string]word
}

func lostScope() scope { return scope{dirs: []string{""}} }

func (s scope) in(dir string) scope { return scope{[]string{dir}, s.vars} }

// or is what is known if either scope may hold. A scope without folders is never reached.
func (s scope) or(other scope) scope {
	if len(s.dirs) == 0 {
		return other
	}
	if len(other.dirs) == 0 {
		return s
	}
	dirs := slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.dirs, other.dirs))))
	if len(dirs) > maxDirs {
		dirs = []string{""}
	}
	vars := maps.Clone(s.vars)
	maps.DeleteFunc(vars, func(name string, _ word) bool { _, both := other.vars[name]; return !both })
	for name, value := range vars {
		if value != other.vars[name] {
			vars[name] = word{number: value.isNumber() && other.vars[name].isNumber()}
		}
	}
	return scope{dirs, vars}
}

// outcome is the scope after a command, if it succeeds and if it fails.
type outcome struct{ ok, failed scope }

func either(s scope) outcome { return outcome{s, s} }

func (o outcome) any() scope { return o.ok.or(o.failed) }

func (r *review) examineShell() {
	if r.action.Unconfined && r.policy.options.Sandbox {
		if managed := r.policy.options.Config.Managed; managed != nil && config.On(managed.Sandbox.Enabled, false) {
			r.note(forbidden, "the administrator requires the sandbox")
		}
		r.note(leaves, "it would run outside the sandbox")
	}
	w := &walker{review: r, places: r.policy.places(), inputs: map[syntax.Command]word{}, textual: map[string]bool{}}
	w.script(r.action.Command, scope{dirs: []string{w.places.workspace}})
	r.note(harmless, "it only reads")
}

// opaque notes something that could run any program.
func (w *walker) opaque(what string) {
	w.note(unlisted, "%s, so it cannot be judged", what)
	if len(w.rule.Denylist) > 0 || len(w.role.writing.Denylist)+len(w.role.reading.Denylist) > 0 {
		w.note(evades, "%s, so it cannot be checked against the denylist", what)
	}
}

// descend reports whether there is room for one more step. If so, the caller must lower depth again.
func (w *walker) descend() bool {
	if w.steps++; w.steps > maxSteps || w.depth >= maxDepth {
		if !w.exhausted {
			w.exhausted = true
			w.opaque("the line is too complex")
		}
		return false
	}
	w.depth++
	return true
}

func (w *walker) script(source string, s scope) outcome {
	if len(source) > maxLineBytes || strings.Count(source, "(")+strings.Count(source, "{") > maxSteps*5 {
		w.opaque("the line is too long")
		return either(lostScope())
	}
	w.checkWholeLine(source)
	if readsDifferently(source) {
		w.opaque("the line has a control character or an odd line continuation")
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil {
		w.opaque("the line does not parse (" + plaintext.Line(err.Error(), 100) + ")")
		return either(lostScope())
	}
	outer := w.source
	defer func() { w.source = outer }()
	w.source = source
	return w.statements(file.Stmts, s)
}

// readsDifferently finds text on which the parser and bash may disagree: control
// characters, and a backslash that ends a line inside a word or a comment.
func readsDifferently(source string) bool {
	for line := range strings.Lines(source) {
		if head, continued := strings.CutSuffix(line, "\\\n"); continued && (!strings.HasSuffix(head, " ") || strings.Contains(head, "#")) {
			return true
		}
	}
	return strings.ContainsFunc(source, func(c rune) bool { return c < ' ' && c != '\n' && c != '\t' })
}

// text returns a node as it was written.
func (w *walker) text(node syntax.Node) string {
	end := min(int(node.End().Offset()), len(w.source))
	return w.source[min(int(node.Pos().Offset()), end):end]
}

func (w *walker) quote(node syntax.Node) string { return plaintext.Line(w.text(node), 60) }
