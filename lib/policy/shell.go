package policy

func (r *review) examineShell() {
	r.note(unlisted, "no rule allows %s", r.action.Command)
	if len(r.rule.Denylist) > 0 {
		r.note(evades, "it cannot be checked against the denylist")
	}
}
