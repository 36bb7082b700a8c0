package host

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"agentutils/lib/config"
	"agentutils/lib/fault"
	"agentutils/lib/policy"
	"agentutils/lib/store"
)

// These end any ring of agents that keep answering or starting each other.
const (
	maxHops    = 50 // messages in a chain since a person last spoke
	maxDepth   = 4  // sessions below the one that a person started
	maxRunning = 16 // below that one, at a time
)

// Caller is who makes a request. The zero Caller is the user, who may do anything.
type Caller struct {
	Session store.Session
	Terms   Terms
	Since   int64 // when a person last wrote to it
	// Approve decides on a step beyond the caller's own permissions. Without it they are refused.
	Approve func(context.Context, Escalation) error
}

// Escalation is a step by which a caller could get more done than it may do itself.
type Escalation struct {
	Kind    EscalationKind
	Summary string
}

// EscalationKind says what is gained.
type EscalationKind int

// The kinds of Escalation.
const (
	ToSession EscalationKind = iota // the ear of a more privileged session
	ToFolder                        // a workspace outside the caller's
	ToVendor                        // an agent whose permissions we do not set
	ToMachine                       // a session on a remote
)

func (c Caller) isUser() bool { return c.Session.ID == "" }

// unrestricted is true of a caller that nothing could give more than it has.
func (c Caller) unrestricted() bool {
	return c.isUser() || c.Session.Level >= policy.ModeAutoApprove.Level() && !c.Session.Sandbox
}

// outrankedBy reports whether a session may do something that the caller may not.
func (c Caller) outrankedBy(other store.Session) bool {
	if other.Tool != store.OwnTool { // it follows its own settings, which we cannot read
		other.Level, other.Sandbox = policy.ModeSmartApprove.Level(), false
	}
	return !c.unrestricted() && (other.Level > c.Session.Level || c.Session.Sandbox && !other.Sandbox)
}

func (c Caller) escalate(ctx context.Context, kind EscalationKind, format string, args ...any) error {
	e := Escalation{kind, fmt.Sprintf(format, args...)}
	switch {
	case c.unrestricted():
		return nil
	case c.Approve == nil:
		return e.Refusal()
	}
	return c.Approve(ctx, e)
}

// Refusal is the error for an Escalation that nobody approved.
func (e Escalation) Refusal() error {
	return fault.New(fault.Unapproved, "it needs the user's approval to %s", e.Summary).Hint("ask the user to do it from their own shell")
}

func (c Caller) enter(ctx context.Context, dir string) error {
	if config.Within(c.Session.Workspace, dir) {
		return nil
	}
	return c.escalate(ctx, ToFolder, "run a session in %s, outside this workspace", dir)
}

// grant returns the terms of a session in dir: those asked for, within the caller's own.
func (c Caller) grant(asked Terms, dir string) (Terms, error) {
	if c.isUser() {
		return asked, nil
	}
	own, terms := c.Terms, c.Terms
	// A confined command could have planted settings, for the next process to trust.
	terms.Trust = own.Trust && !own.Sandbox && dir == c.Session.Workspace
	terms.Model, terms.Sandbox = asked.Model, own.Sandbox || asked.Sandbox
	if asked.Agent != "" && asked.Agent != own.Agent {
		terms.Agent, terms.AutoApprove = asked.Agent, asked.AutoApprove
		// An agent of the user's own may have rules that the built-in ones lack, or lack theirs.
		level, ownIsBuiltin := policy.Mode(asked.Agent).Level(), policy.Mode(own.Agent).Level() >= 0
		lower := level >= 0 && level <= c.Session.Level && (ownIsBuiltin || level <= policy.ModeAsk.Level())
		if !lower && !c.unrestricted() {
			return terms, beyondCaller("--agent " + asked.Agent)
		}
	}
	switch {
	case asked.AutoApprove && c.Session.Level < policy.ModeAutoApprove.Level():
		return terms, beyondCaller("--auto-approve")
	case asked.Trust && !terms.Trust:
		return terms, beyondCaller("--trust")
	}
	terms.AutoApprove = terms.AutoApprove || asked.AutoApprove
	return terms, nil
}

func beyondCaller(flag string) error {
	return fault.New(fault.Unapproved, "%s could give the new session more permission than this one has", flag).
		Hint("leave it out, and it gets the same as this one")
}

// isAbove reports whether one session is the other, or started or attached it, however indirectly.
func (d Desk) isAbove(upper string, lower store.Session) (bool, error) {
	line, err := d.Store.Lineage(lower.ID)
	return lower.StartedBy == upper || slices.Contains(line, upper), err
}

// checkReach keeps an agent to its own session and those that it started.
func (d Desk) checkReach(verb string, target store.Session) error {
	if d.Caller.isUser() {
		return nil
	}
	if above, err := d.isAbove(d.Caller.Session.ID, target); above || err != nil {
		return err
	}
	return fault.New(fault.Unapproved, "a session can %s only itself and those it started, and %s is neither", verb, called(target)).
		Hint("the user can do it from a plain shell")
}

// escalates reports whether the caller needs approval to give a session work.
// Replies need none, nor does writing to a session that it started.
func (d Desk) escalates(target store.Session) (bool, error) {
	self := d.Caller.Session
	if !d.Caller.outrankedBy(target) || slices.Contains([]string{self.Parent, self.StartedBy}, target.ID) {
		return false, nil
	}
	// One of ours was started within the caller's terms, so the user has raised it since.
	if target.StartedBy == self.ID && target.Tool != store.OwnTool {
		return false, nil
	}
	replying, err := d.Store.HasWritten(target.ID, self.ID)
	return !replying, err
}

// nextHop returns the chain as the caller's next message leaves it.
func (d Desk) nextHop() (store.Chain, error) {
	if d.Caller.isUser() {
		return store.Chain{Origin: time.Now().UnixMilli()}, nil
	}
	chain, err := d.Store.Chain(d.Caller.Session.ID, d.Caller.Since)
	if chain.Hops++; err == nil && chain.Hops > maxHops {
		err = fault.New(fault.Stopped, "agents have passed %d messages in a row with no word from a person", maxHops).
			Hint("end your turn; a message from the user lets it go on")
	}
	return chain, err
}

// checkRoom refuses to start one more session below the caller, if its tree is at a limit.
func (d Desk) checkRoom() error {
	if d.Caller.isUser() {
		return nil
	}
	line, err := d.Store.Lineage(d.Caller.Session.ID)
	if err != nil {
		return err
	}
	if len(line) > maxDepth {
		return fault.New(fault.Stopped, "sessions can be nested only %d deep", maxDepth).Hint("do the work in this session")
	}
	unended, err := d.Store.List(store.Filter{Unended: true})
	running := 0
	for _, s := range unended {
		if cmp.Or(s.Parent, s.StartedBy) != "" && d.Store.Live(s.ID) {
			if above, _ := d.isAbove(line[len(line)-1], s); above {
				running++
			}
		}
	}
	if running >= maxRunning {
		return fault.New(fault.Stopped, "this session's tree already has %d sessions running", maxRunning).
			Hint("stop those that are done, with agent-session stop NAME or --children")
	}
	return err
}
