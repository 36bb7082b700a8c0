package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"agentutils/lib/config"
	"agentutils/lib/fault"
	"agentutils/lib/policy"
	"agentutils/lib/store"
)

// Start asks for a new session in the background.
type Start struct {
	Dir           string // absolute
	Mkdir, Attach bool
	Tool          string
	Name, Prompt  string
	Terms         Terms
}

// Resume asks for an ended session, or a copy of any, to run in the background.
type Resume struct {
	Session      string
	Prompt       string
	Attach, Fork bool
	Name         string // of the copy
	Terms        Terms
}

func (d Desk) checkStart(attach bool, name, prompt string) error {
	if attach && d.Caller.isUser() {
		return fault.New(fault.Usage, "--attach works only from inside a session").Hint("leave it out; agent-session attach opens a session here")
	}
	if prompt != "" {
		if err := checkBody(prompt); err != nil {
			return err
		}
	}
	_, hopErr := d.nextHop()
	_, tmuxErr := findTmux()
	return cmp.Or(store.CheckName(name), hopErr, tmuxErr)
}

func (d Desk) start(ctx context.Context, q Start, r *Response) error {
	s := store.Session{Name: q.Name, Tool: cmp.Or(q.Tool, store.OwnTool), Activity: store.Ended}
	if err := d.checkStart(q.Attach, q.Name, q.Prompt); err != nil {
		return err
	}
	var err error
	if s.Workspace, err = d.chooseFolder(q.Dir, q.Mkdir); err != nil {
		return err
	}
	terms, err := d.admit(ctx, s, q.Terms)
	if err != nil {
		return err
	}
	if s.Tool != store.OwnTool {
		s.Title = cmp.Or(q.Name, q.Prompt)
	} else if s.Title = q.Name; d.Caller.Session.Tool == store.OwnTool {
		s.Model, s.Thinking, s.Team = d.Caller.Session.Model, d.Caller.Session.Thinking, d.Caller.Session.Team
	}
	if err := d.freeName(q.Name); err != nil {
		return err
	}
	if err := d.Store.Create(&s); err != nil {
		return err
	}
	return d.launchNew(ctx, s, launch{terms: terms, prompt: q.Prompt, attach: q.Attach}, r)
}

// launchNew leaves nothing of a session that could not start.
func (d Desk) launchNew(ctx context.Context, s store.Session, how launch, r *Response) error {
	how.isNew = true
	err := os.MkdirAll(s.Workspace, 0o777)
	if err == nil {
		err = d.launch(ctx, s, how)
	}
	if err == nil {
		return d.reportStart(s, how.terms, r)
	}
	if ownership, busy := d.Store.Own(s.ID); busy == nil { // its owner removes it cheaply
		_ = d.Store.Remove(s.ID)
		ownership.Release()
	}
	return err
}

// admit checks that the caller may run a new session, and returns its terms.
func (d Desk) admit(ctx context.Context, s store.Session, asked Terms) (Terms, error) {
	terms, err := d.Caller.grant(asked, s.Workspace)
	if err != nil {
		return terms, err
	}
	if err := cmp.Or(d.checkTool(s, asked), d.checkRoom()); err != nil {
		return terms, err
	}
	if s.Tool == store.OwnTool {
		return terms, d.Caller.enter(ctx, s.Workspace)
	}
	kind := ToVendor
	if !config.Within(d.Caller.Session.Workspace, s.Workspace) {
		kind = ToFolder
	}
	return terms, d.Caller.escalate(ctx, kind, "run %s in %s, under its own permissions", s.Tool, s.Workspace)
}

// chooseFolder returns dir without links. With mkdir it may be missing, if it would lie under the home folder.
func (d Desk) chooseFolder(dir string, mkdir bool) (string, error) {
	existing, missing := dir, ""
	for {
		if _, err := os.Lstat(existing); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		existing, missing = filepath.Dir(existing), filepath.Join(filepath.Base(existing), missing)
	}
	if missing != "" && !mkdir {
		return "", fault.New(fault.Usage, "the folder %s does not exist", dir).Hint("check the path, or add --mkdir")
	}
	existing, err := config.Workspace(existing)
	if err != nil || missing == "" {
		return existing, err
	}
	if home, err := filepath.EvalSymlinks(d.Paths.Home); err != nil || d.Paths.Home == "" || !config.Within(home, existing) {
		return "", fault.New(fault.Usage, "--mkdir makes folders only under your home folder, and %s is not there", dir).Hint("make it yourself first")
	}
	return filepath.Join(existing, missing), nil
}

// CheckFolder refuses a folder that has gone since it was allowed, or become a link to another.
func CheckFolder(dir string) error {
	resolved, err := config.Workspace(dir)
	if err == nil && resolved != dir {
		return fault.New(fault.Usage, "the folder %s now leads to %s", dir, resolved).Hint("name the one that you mean")
	}
	return err
}

// freeName takes a name from a stopped child, so that the same errand can be run again.
func (d Desk) freeName(name string) error {
	holder, err := d.Store.Named(name)
	if err != nil || !holder.Hidden || d.Store.Live(holder.ID) {
		return nil // Create has the last word
	}
	return d.Store.Update(holder.ID, func(s *store.Session) { s.Name = fmt.Sprintf("%.180s (%s)", name, store.ShortID(s.ID)) })
}

func (d Desk) resume(ctx context.Context, q Resume, r *Response) error {
	if err := d.checkStart(q.Attach, q.Name, q.Prompt); err != nil {
		return err
	}
	s, err := d.find(q.Session, r)
	if errors.Is(err, store.ErrNotFound) {
		s, err = d.bringIn(q.Session, err)
	}
	if err != nil {
		return err
	}
	if d.Store.Live(s.ID) && !q.Fork {
		return fault.New(fault.Busy, "%s is already running", called(s)).
			Hint("write to it with agent-send, see it with agent-session attach, or copy it with --fork")
	}
	terms, err := d.readmit(ctx, s, q.Terms)
	if err != nil {
		return err
	}
	if err := d.approveWork(ctx, s, "resume "+called(s)+", which may do more than this session"); err != nil {
		return err
	}
	how := launch{terms: terms, prompt: q.Prompt, attach: q.Attach}
	if q.Fork {
		if s, err = d.fork(s, q.Name); err != nil {
			return err
		}
		return d.launchNew(ctx, s, how, r)
	}
	if err := d.launch(ctx, s, how); err != nil {
		return err
	}
	return d.reportStart(s, terms, r)
}

// reportStart also says what the session could otherwise say only on its unseen screen.
func (d Desk) reportStart(s store.Session, terms Terms, r *Response) error {
	if err := d.report(s, r); err != nil {
		return err
	}
	asked := terms.AutoApprove || terms.Agent == string(policy.ModeAutoApprove)
	if now := r.Sessions[0].Session; asked && s.Tool == store.OwnTool && now.Level < policy.ModeAutoApprove.Level() {
		r.note("auto-approve has no effect for %s, so it may wait for you; agent-session attach %s shows why", called(now), store.ShortID(s.ID))
	}
	return nil
}

// readmit is admit for a session that has run before.
func (d Desk) readmit(ctx context.Context, s store.Session, asked Terms) (Terms, error) {
	terms, err := d.Caller.grant(asked, s.Workspace)
	if err != nil {
		return terms, err
	}
	terms.Agent, terms.Sandbox = "", terms.Sandbox || s.Sandbox // it keeps its agent
	terms.AutoApprove = asked.AutoApprove || terms.AutoApprove && s.Level >= policy.ModeAutoApprove.Level()
	if err := CheckFolder(s.Workspace); err != nil {
		return terms, fault.New(fault.Usage, "%w", err).Hint("give it another with agent-session move --session %s --to DIR", store.ShortID(s.ID))
	}
	if s.Unlogged {
		return terms, s.HasLog()
	}
	if err := cmp.Or(d.checkTool(s, asked), d.checkRoom()); err != nil {
		return terms, err
	}
	if self := d.Caller.Session; s.StartedBy == self.ID || slices.Contains([]string{self.Parent, self.StartedBy}, s.ID) {
		return terms, nil
	}
	return terms, d.Caller.enter(ctx, s.Workspace)
}

// bringIn makes a session of a conversation that another vendor's agent had outside.
func (d Desk) bringIn(id string, unknown error) (store.Session, error) {
	if !store.IsID(id) {
		return store.Session{}, unknown
	}
	for _, v := range vendors(d.Paths) {
		if folder := v.folderOf(id); folder != "" {
			s := store.Session{ID: id, Tool: v.name, Workspace: folder, Activity: store.Ended}
			if err := d.Store.Create(&s); err != nil {
				return s, err
			}
			return s, d.Store.UpdateHosting(id, func(h *store.Hosting) { h.Conversation = id })
		}
	}
	return store.Session{}, unknown
}

func (d Desk) fork(from store.Session, name string) (store.Session, error) {
	if from.Tool == store.OwnTool {
		return d.Store.ForkAs(from.ID, 0, name)
	}
	v, err := loadVendor(d.Paths, from.Tool)
	if err != nil {
		return from, err
	}
	original, err := d.Store.Hosting(from.ID)
	switch {
	case err != nil:
		return from, err
	case len(v.Fork) == 0:
		return from, v.cannot("forked")
	case v.transcript(original.Conversation) == "":
		return from, fault.New(fault.Usage, "%s has no conversation to copy yet", called(from)).Hint("start another with agent-session new")
	}
	fork := store.Session{Name: name, Title: from.Title, Tool: from.Tool, Workspace: from.Workspace, Activity: store.Ended}
	if err := d.Store.Create(&fork); err != nil {
		return fork, err
	}
	return fork, d.Store.UpdateHosting(fork.ID, func(h *store.Hosting) { h.ForkOf = original.Conversation })
}
