// Package policy decides whether a tool call runs, asks or is denied.
//
// Every call takes one path. It is examined for findings, which are facts
// such as "reads a secret file" or "runs a program that no rule allows". Each
// finding is then settled under the agent's mode, and the strictest wins.
package policy

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"agentutils/lib/config"
	"agentutils/lib/event"
)

// Verdict is what becomes of a call.
type Verdict string

// The verdicts.
const (
	Allow Verdict = "allow"
	Ask   Verdict = "ask"
	Deny  Verdict = "deny"
)

func (v Verdict) stricterThan(other Verdict) bool {
	return v != other && (v == Deny || other == Allow)
}

// Decision is a verdict and its reason, for people and for the model.
type Decision struct {
	Verdict Verdict `json:"decision"`
	Rule    string  `json:"rule"`
}

// Options are what a Policy judges by.
type Options struct {
	Config      *config.Config
	Agent       Agent
	Workspace   string // absolute, without links
	AutoApprove bool
	// NoAutoApprove disables the flag, the agent and the toggle, as an untrusted folder does.
	NoAutoApprove bool
	Sandbox       bool
	// Covered, if set, lists those of SecretFiles that the sandbox hides.
	Covered func() []string
	// Readable are places outside the workspace that may be read unasked, such as skills.
	Readable []string
	// Parent bounds a subagent, which also shares its approvals and follows its auto-approve.
	Parent *Policy
	// Judge asks the small model of smart-approve.
	Judge func(ctx context.Context, system, user string) (string, error)
}

// Policy judges the calls of one session. It is safe for concurrent use.
type Policy struct {
	options Options
	places  func() *places
	role    atomic.Pointer[role]
	auto    atomic.Bool
	grants  *sync.Map // a set of grant
}

// New makes a Policy. It touches no file until it is first used.
func New(options Options) *Policy {
	p := &Policy{options: options, grants: &sync.Map{}}
	p.places = sync.OnceValue(func() *places { return findPlaces(options) })
	if options.Parent != nil {
		p.grants = options.Parent.grants
	}
	p.SetAgent(options.Agent)
	p.SetAutoApprove(options.AutoApprove)
	return p
}

// SetAgent changes the agent for all later calls.
func (p *Policy) SetAgent(agent Agent) { p.role.Store(newRole(p.options.Config, agent)) }

// SetAutoApprove switches auto-approve. It has no effect unless CanAutoApprove.
func (p *Policy) SetAutoApprove(on bool) { p.auto.Store(on) }

// CanAutoApprove reports whether the configuration and the folder permit auto-approve.
func (p *Policy) CanAutoApprove() bool {
	return config.On(p.options.Config.EnableAutoApprove, true) && !p.options.NoAutoApprove
}

// AutoApproves reports whether auto-approve is in force, by flag, toggle or agent.
func (p *Policy) AutoApproves() bool {
	inherited := p.options.Parent != nil && p.options.Parent.AutoApproves()
	return p.CanAutoApprove() && (p.auto.Load() || inherited || p.role.Load().Mode == ModeAutoApprove)
}

// mode is the agent's mode as auto-approve, or a ban on it, changes it. Nothing lifts plan.
func (p *Policy) mode() Mode {
	switch mode := p.role.Load().Mode; {
	case mode != ModePlan && p.AutoApproves():
		return ModeAutoApprove
	case mode == ModeAutoApprove || mode == "":
		return ModeAcceptEdits
	default:
		return mode
	}
}

// Level orders privilege: plan < ask < accept-edits < smart-approve < auto-approve.
func (p *Policy) Level() int {
	if parent := p.options.Parent; parent != nil {
		return min(p.mode().Level(), parent.Level())
	}
	return p.mode().Level()
}

// Offers reports whether the model should be given a tool at all.
func (p *Policy) Offers(tool string, group event.Group) bool {
	if p.options.Parent != nil && !p.options.Parent.Offers(tool, group) {
		return false
	}
	return p.role.Load().enables(tool) && !(p.mode() == ModePlan && (group == event.GroupEdit || group == event.GroupMCP))
}

// Decide judges a call. Only smart-approve looks at the user's last message.
func (p *Policy) Decide(ctx context.Context, action event.Action, lastUserMessage string) Decision {
	return p.decide(ctx, action, sync.OnceValue(func() Decision { return p.consultJudge(ctx, action, lastUserMessage) }))
}

func (p *Policy) decide(ctx context.Context, action event.Action, judge func() Decision) Decision {
	review := p.review(ctx, action)
	decision, judgeable := review.settle()
	if parent := p.options.Parent; parent != nil && decision.Verdict != Deny {
		if bound := parent.decide(ctx, action, judge); bound.Verdict != Allow && !decision.Verdict.stricterThan(bound.Verdict) {
			return bound
		}
	}
	if decision.Verdict == Ask && judgeable {
		opinion := judge()
		return Decision{opinion.Verdict, decision.Rule + "; " + opinion.Rule}
	}
	return decision
}

// grant is an approval that outlasts its call: of a whole group, or of one subject of a tool.
type grant struct {
	group         event.Group
	tool, subject string
	unconfined    bool
}

func subjectGrant(action event.Action) grant {
	paths := slices.Concat(action.Paths, []string{""})
	return grant{action.Group, action.Call.Name, cmp.Or(action.Command, hostOf(action.URL), paths[0]), action.Unconfined}
}

// Grant remembers a wider approval until the process ends. ApproveCommand
// covers that very line, file, host or MCP tool. Neither choice beats a deny.
func (p *Policy) Grant(action event.Action, choice event.Choice) {
	if choice == event.ApproveGroup || choice == event.ApproveCommand {
		p.grants.Store(subjectGrant(action), true)
	}
	// Hosts and MCP tools have too little in common to be approved together.
	if choice == event.ApproveGroup && action.Group != event.GroupMCP && action.Group != event.GroupWeb {
		p.grants.Store(grant{group: action.Group}, true)
	}
}

func (p *Policy) granted(g grant) bool {
	_, found := p.grants.Load(g)
	return found
}

// Hidden reports whether a search must leave out a file that it comes across.
func (p *Policy) Hidden(path string) bool {
	if p.options.Parent != nil && p.options.Parent.Hidden(path) {
		return true
	}
	return p.places().guarded(p.role.Load(), path)
}

// SandboxHidden lists what a confined command must not read: our
// configuration and state, and the user's keys. Some may not exist, and the
// workspace may lie below one.
func (p *Policy) SandboxHidden() []string {
	return slices.Concat(p.places().own, p.places().keys)
}
