package policy

import (
	"context"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"agentutils/lib/config"
	"agentutils/lib/event"
)

// concern is the kind of a finding.
type concern int

// The concerns, roughly from the mildest.
const (
	harmless  concern = iota
	listed            // may change things, and a rule allows it
	edits             // changes a file of the workspace with a file tool
	consults          // changes nothing, but needs approval: a new host, a tool set to "ask"
	unlisted          // may change things, and no rule allows it
	outside           // touches a path outside the workspace
	sensitive         // touches a secret, or a file that grants power
	evades            // cannot be checked against a denylist
	leaves            // wants to run outside the sandbox
	escalates         // would gain trust, approvals or permissions
	forbidden
)

// finding is one fact about a call.
type finding struct {
	concern concern
	why     string
}

// review is the examination of one call.
type review struct {
	ctx      context.Context
	policy   *Policy
	role     *role
	mode     Mode
	action   event.Action
	rule     config.Rule
	findings []finding
}

func (r *review) note(c concern, format string, args ...any) {
	r.findings = append(r.findings, finding{c, fmt.Sprintf(format, args...)})
}

func (p *Policy) review(ctx context.Context, action event.Action) *review {
	r := &review{ctx: ctx, policy: p, role: p.role.Load(), mode: p.mode(), action: action}
	tool := action.Call.Name
	r.rule = r.role.rule(tool)
	switch {
	case r.rule.Permission == config.Never:
		r.note(forbidden, `tools.%s.permission is "never"`, tool)
	case !r.role.enables(tool):
		r.note(forbidden, "the agent %s does not have the tool %s", r.role.Name, tool)
	case action.Group == event.GroupExecute:
		r.examineShell()
	case action.Group == event.GroupRead || action.Group == event.GroupEdit:
		r.examineFiles()
	case action.Group == event.GroupWeb:
		r.examineURL()
	default:
		r.examineArguments()
	}
	if action.Escalates {
		r.note(escalates, "the other session may do more than this one")
	}
	return r
}

// examineArguments judges a tool that we know nothing about by its text arguments.
func (r *review) examineArguments() {
	tool, values := r.action.Call.Name, texts(gjson.ParseBytes(r.action.Call.Arguments))
	for _, entry := range r.rule.Denylist {
		if slices.ContainsFunc(values, func(value string) bool { return wildcardMatch(entry, value) }) {
			r.note(forbidden, "tools.%s.denylist has %q", tool, entry)
		}
	}
	allowed := len(values) > 0 && !slices.ContainsFunc(values, func(value string) bool {
		return !slices.ContainsFunc(r.rule.Allowlist, func(entry string) bool { return wildcardMatch(entry, value) })
	})
	isMCP := r.action.Group == event.GroupMCP
	switch {
	case isMCP && allowed:
		r.note(listed, "tools.%s.allowlist has every argument", tool)
	case isMCP:
		r.note(unlisted, "no rule allows the MCP tool %s", tool)
	case r.rule.Permission == config.Ask && !allowed:
		r.note(consults, `tools.%s.permission is "ask"`, tool)
	default:
		r.note(harmless, "%s needs no approval", tool)
	}
}

// texts returns the strings in a JSON value, at any depth.
func texts(value gjson.Result) []string {
	if value.Type == gjson.String {
		return []string{value.Str}
	}
	var all []string
	if value.Type == gjson.JSON {
		value.ForEach(func(_, inner gjson.Result) bool {
			all = append(all, texts(inner)...)
			return true
		})
	}
	return all
}

// settle returns the strictest decision on any finding, and whether the judge
// of smart-approve may answer in place of a person.
func (r *review) settle() (decision Decision, judgeable bool) {
	slices.SortStableFunc(r.findings, func(a, b finding) int { return int(b.concern - a.concern) })
	judgeable = r.mode == ModeSmartApprove && !r.role.mustAsk(r.action.Call.Name)
	decision = Decision{Allow, "it does nothing"}
	for i, f := range r.findings {
		d := r.settleOne(f)
		if i == 0 || d.Verdict.stricterThan(decision.Verdict) {
			decision = d
		}
		judgeable = judgeable && (d.Verdict == Allow || f.concern <= unlisted)
	}
	return decision, judgeable
}

func (r *review) settleOne(f finding) Decision {
	switch {
	case f.concern == forbidden:
		return Decision{Deny, f.why}
	case r.mode == ModePlan && (f.concern == listed || f.concern == edits || f.concern == unlisted):
		return Decision{Deny, fmt.Sprintf("the agent %s only reads: %s", r.role.Name, f.why)}
	case f.concern <= listed:
		return Decision{Allow, f.why}
	}
	if waiver := r.waiver(f.concern); waiver != "" {
		return Decision{Allow, waiver}
	}
	return Decision{Ask, f.why}
}

// waiver returns the reason why a concern needs no approval, or "".
func (r *review) waiver(c concern) string {
	p, action := r.policy, r.action
	isShell := action.Group == event.GroupExecute
	// Who may run any program can reach any path, so to ask about one would only annoy.
	routine := c <= unlisted || c == outside && isShell
	switch {
	case c == escalates:
		return ""
	case p.granted(subjectGrant(action)):
		return "approved for this session"
	case c >= evades:
		return ""
	case (routine || c == outside && action.Group == event.GroupRead) && p.granted(grant{group: action.Group}):
		return fmt.Sprintf("%s tools are approved for this session", action.Group)
	case r.role.mustAsk(action.Call.Name):
		return ""
	case p.AutoApproves():
		return "auto-approve is on"
	case routine && r.rule.Permission == config.Always:
		return fmt.Sprintf(`tools.%s.permission is "always"`, action.Call.Name)
	case routine && r.confined():
		return "the sandbox confines it"
	case c == edits && r.mode != ModeAsk && r.rule.Permission != config.Ask:
		return "edits in the workspace are accepted"
	}
	return ""
}

// confined reports whether the call is a command that the kernel will confine.
func (r *review) confined() bool {
	return r.action.Group == event.GroupExecute && r.policy.options.Sandbox && !r.action.Unconfined
}
