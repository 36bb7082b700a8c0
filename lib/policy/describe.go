package policy

import (
	"slices"
	"strings"

	"agentutils/lib/config"
)

// Describe tells the model what it may not do, so that it wastes no calls.
func (p *Policy) Describe(headless bool) string {
	role, mode := p.role.Load(), p.mode()
	var lines []string
	if mode == ModePlan {
		lines = append(lines, "You may only read: edits, and commands that do more than read, are denied.")
	} else if p.options.Sandbox {
		lines = append(lines, "Commands run in a sandbox: no network, no secret files such as .env, and no writes outside the workspace and $TMPDIR.")
	}
	if asked := p.needsApproval(role, mode); headless && len(asked) > 0 {
		lines = append(lines, "Nobody can approve calls in this run, so do not try: "+strings.Join(asked, "; ")+".")
	}
	for _, rule := range role.rules {
		if headless && mode != ModePlan && mode != ModeAutoApprove && len(rule.Allowlist) > 0 {
			lines = append(lines, "Allowed for "+rule.name+": "+entries(rule.Allowlist)+".")
		}
		if len(rule.Denylist) > 0 {
			lines = append(lines, "Denied for "+rule.name+", by any means: "+entries(rule.Denylist)+".")
		}
	}
	if headless && mode == ModeAutoApprove && len(role.rule("bash").Denylist)+len(role.writing.Denylist) > 0 {
		lines = append(lines, "Spell commands out: one that is computed (eval, a pipe into sh) cannot be checked against this and is denied too.")
	}
	if parent := p.options.Parent; parent != nil && parent.Level() < mode.Level() {
		return parent.Describe(headless)
	}
	return strings.Join(lines, "\n")
}

func (p *Policy) needsApproval(role *role, mode Mode) []string {
	asks := func(tool string, byDefault bool) bool {
		permission := role.rule(tool).Permission
		waived := p.AutoApproves() || mode == ModeSmartApprove || tool == "bash" && p.options.Sandbox
		return role.enables(tool) && (role.mustAsk(tool) || !waived && (permission == config.Ask || permission == "" && byDefault))
	}
	var asked []string
	if mode != ModePlan && (asks("edit", mode == ModeAsk) || asks("write", mode == ModeAsk)) {
		asked = append(asked, "changing files")
	}
	if mode != ModePlan && asks("bash", true) {
		asked = append(asked, "commands other than read-only ones (ls, cat, grep, find, git status/diff/log and the like), or redirects to files")
	}
	if asks("web_fetch", true) {
		asked = append(asked, "web_fetch")
	}
	if !p.AutoApproves() {
		asked = append(asked, "paths outside the workspace, secret files such as .env, and .git or .agent settings")
	}
	return asked
}

func entries(list []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(list))), ", ")
}
