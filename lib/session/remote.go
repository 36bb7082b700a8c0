package session

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"agentutils/lib/agent"
	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/policy"
	"agentutils/lib/remote"
	"agentutils/lib/store"
)

// Teleport has a copy of the conversation go on with prompt on another machine, and returns its link.
// The name "" is the only remote, or the one called default. A call that needs approval pauses it there.
func (s *Session) Teleport(ctx context.Context, name, prompt string) (link string, err error) {
	return s.depart(ctx, name, Input{Typed: prompt}, remote.Job{Terms: remote.Terms{Pause: true}})
}

// Dispatch is Teleport for the session that options name, or a new one. It does not open it, so this machine needs no model.
func Dispatch(ctx context.Context, options Options, name string, input Input, job remote.Job) (link string, err error) {
	s := &Session{options: options, redactor: &redactor{}}
	if s.paths, err = config.UserPaths(); err != nil {
		return "", err
	}
	if s.filter, err = newToolFilter(options.EnabledTools, options.DisabledTools); err != nil {
		return "", err
	}
	if s.store, err = store.Open(s.paths.State); err != nil {
		return "", err
	}
	defer s.store.Close()
	dir, err := s.peek()
	if err != nil {
		return "", err
	}
	if s.project, err = s.loadProject(ctx, dir, options.Trust, false); err != nil {
		return "", err
	}
	defer s.project.servers.Close()
	if err := s.chooseAgent(); err != nil {
		return "", err
	}
	s.policy = policy.New(s.rules())
	s.record.Model = cmp.Or(s.record.Model, s.agent.Model, s.project.config.ActiveModel)
	s.record.Thinking, s.record.Team = cmp.Or(options.Thinking, s.record.Thinking), cmp.Or(options.Team, s.record.Team)
	s.ownPrompt, job.Terms.Pause = job.Terms.OwnPrompt, options.Pause
	return s.depart(ctx, name, input, job)
}

// peek reads the session that the options name, if any, without taking it. It returns the folder to go on in.
func (s *Session) peek() (dir string, err error) {
	if dir, err = config.Workspace(s.options.Dir); err != nil {
		return "", err
	}
	past, found, err := s.find(dir)
	var log event.Log
	if found {
		log, err = s.store.Log(past.ID, 0)
		s.record, err = past, cmp.Or(past.HasLog(), err)
		if home, gone := config.Workspace(past.Workspace); gone == nil && s.options.Dir == "" {
			dir = home
		}
	}
	s.conversation = agent.NewConversation(log, nil, s.options.Listen)
	return dir, err
}

func (s *Session) depart(ctx context.Context, name string, input Input, job remote.Job) (string, error) {
	p, decider, record := s.read(&s.project), s.read(&s.policy), s.Record()
	target, err := remote.Choose(p.config, name, s.Notify)
	switch {
	case err != nil:
		return "", err
	case input.Typed == "" && input.Data == "":
		return "", fault.New(fault.Usage, "no prompt for the remote").Hint("say what it is to do there")
	case !config.On(p.config.SessionLogging.Enabled, true):
		return "", fault.New(fault.Usage, "a remote stores the conversation, and session logging is off").Hint("set enabled = true under [session_logging]")
	}
	m, err := s.Prepare(ctx, input)
	if err != nil {
		return "", err
	}
	job.Messages = []*event.Message{m}
	job.Terms = remote.Terms{
		Agent: s.read(&s.agent), Rules: p.config.Tools, AutoApprove: decider.AutoApproves(), NoAutoApprove: !decider.CanAutoApprove(),
		Sandbox: s.sandboxed(), Pause: job.Terms.Pause, EnabledTools: s.options.EnabledTools, DisabledTools: s.options.DisabledTools, OwnPrompt: s.ownPrompt,
	}
	if slices.ContainsFunc(p.config.Hooks, func(h config.Hook) bool { return h.Event == "pre_tool" }) {
		s.Notify("your pre_tool hooks stay here, unless the repository has them; %s runs its own", target.Name)
	}
	keys := s.redactor
	log, err := redacted(keys, s.Log())
	if err != nil {
		return "", err
	}
	if job, err = redacted(keys, job); err != nil {
		return "", err
	}
	link, err := target.Send(ctx, remote.Departure{
		State: s.paths.State, Folder: p.folder, Secrets: remote.Secrets{Hidden: decider.Hidden, Keys: keys.all()}, Log: log, Job: job,
		Session: store.Session{Model: record.Model, Thinking: record.Thinking, Team: record.Team, Level: decider.Level()},
	})
	if err != nil {
		return "", err
	}
	return link.String(), nil
}

// redacted copies a value without the keys, wherever in it they are.
func redacted[T any](r *redactor, value T) (clean T, err error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return clean, err
	}
	return clean, json.Unmarshal([]byte(r.clean(string(encoded))), &clean)
}

// job returns what the session was sent from another machine to do, or nil.
func (s *Session) job() (*remote.Job, error) {
	if s.created || s.record.CreatedAt == 0 || s.parent != nil { // it is new
		return nil, nil
	}
	return remote.LoadJob(s.paths.State, s.record.ID)
}

// Carried returns the messages that came with the session from another machine, until a turn has taken them.
func (s *Session) Carried() ([]*event.Message, error) {
	job, err := s.job()
	return job.Pending(s.Log()), err
}

// keepCarriedTerms holds a session from another machine to the permissions that it had there.
func (s *Session) keepCarriedTerms() error {
	job, err := s.job()
	if job == nil || err != nil {
		return err
	}
	terms, p, o := job.Terms, s.project, &s.options
	p.config.Tools = terms.Bound(p.config.Tools)
	p.config.Tools = p.config.RulesWith(nil) // the administrator has the last word
	if terms.NoAutoApprove {
		p.config.EnableAutoApprove = new(false)
	}
	if i := slices.IndexFunc(p.agents, func(a policy.Agent) bool { return a.Name == terms.Agent.Name }); i >= 0 {
		p.agents[i] = terms.Agent
	} else {
		p.agents = append(p.agents, terms.Agent)
	}
	o.AutoApprove, o.Sandbox, o.Pause = o.AutoApprove || terms.AutoApprove, o.Sandbox || terms.Sandbox, o.Pause || terms.Pause && s.headless()
	s.ownPrompt = cmp.Or(s.ownPrompt, terms.OwnPrompt)
	return s.keepToolFilter(terms.EnabledTools, terms.DisabledTools)
}
