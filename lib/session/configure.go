package session

import (
	"cmp"
	"context"
	"fmt"

	"agentutils/lib/agent"
	"agentutils/lib/config"
	"agentutils/lib/fault"
	"agentutils/lib/hook"
	"agentutils/lib/policy"
	"agentutils/lib/shell"
	"agentutils/lib/store"
	"agentutils/lib/tool"
	"agentutils/lib/trust"
)

// configure settles the project, agent, model and tools, from the options and from what the record remembers.
func (s *Session) configure(ctx context.Context, dir string) (err error) {
	if s.project == nil {
		// In a worktree that was there before, an agent may have written settings for its next run.
		ourWorktree := s.worktree != nil && (s.worktree.Created || trust.SameAsRepository(s.paths, dir))
		if s.project, err = s.loadProject(ctx, dir, s.options.Trust, ourWorktree || s.worktreePerItem); err != nil {
			return err
		}
		if err := s.keepCarriedTerms(); err != nil {
			return err
		}
	}
	if err := s.chooseAgent(); err != nil {
		return err
	}
	if err := s.chooseModel(ctx); err != nil {
		return err
	}
	s.keepSandbox()
	return s.equip()
}

// keepSandbox confines a resumed session again if the agent that it keeps would otherwise run anything, unasked.
func (s *Session) keepSandbox() {
	switch {
	case !s.record.Sandbox || s.sandboxed():
	case s.agent.Mode == policy.ModeAutoApprove && !s.options.AutoApprove:
		s.options.Sandbox = true
		s.Notify("the session stays in the sandbox, because its agent is %s; --auto-approve lets it out", s.agent.Name)
	default:
		s.Notify("the session last ran in the sandbox, and now does not; --sandbox confines it again")
	}
}

// chooseAgent keeps the agent that the conversation last ran on, if that still exists.
func (s *Session) chooseAgent() error {
	cfg, agents := s.project.config, s.project.agents
	wanted, err := policy.Find(agents, cmp.Or(s.options.Agent, cfg.DefaultAgent))
	if err != nil && s.options.Agent == "" {
		err = cfg.Blame(err, "default_agent")
	}
	kept, gone := policy.Find(agents, s.record.Agent)
	switch {
	case err != nil && (s.options.Agent != "" || s.record.Agent == "" || gone != nil):
		return err
	case s.record.Agent == "":
		s.agent = wanted
	case gone != nil:
		s.Notify("the agent %s no longer exists; going on as %s", s.record.Agent, wanted.Name)
		s.agent = wanted
	default:
		s.agent = kept
	}
	if s.options.Agent != "" && s.agent.Name != wanted.Name {
		s.Notify("--agent %s is ignored: a resumed session keeps its agent, %s", s.options.Agent, s.agent.Name)
	}
	s.autoApprove = s.options.AutoApprove
	s.agent, err = s.project.bounds().Admit(s.agent, s.Notify)
	return err
}

func (s *Session) chooseModel(ctx context.Context) error {
	cfg := s.project.config
	s.record.Team = cmp.Or(s.options.Team, s.record.Team)
	s.record.Thinking = cmp.Or(s.options.Thinking, s.record.Thinking)
	last, usual := s.record.Model, cmp.Or(s.agent.Model, cfg.ActiveModel)
	err := s.useModel(ctx, cmp.Or(s.options.Model, last, usual))
	if err != nil && s.options.Model == "" && last != "" && s.useModel(ctx, usual) == nil {
		s.Notify("going on with %s, because the session's model is not available: %v", s.record.Model, err)
		return nil
	}
	return err
}

// useModel makes the named model the session's, unless the administrator has chosen one.
func (s *Session) useModel(ctx context.Context, name string) error {
	cfg := s.project.config
	if fixed := cfg.Managed.ActiveModel; fixed != "" && name != fixed {
		s.Notify("using %s, which the administrator has set", fixed)
		name = fixed
	}
	model, err := s.resolveModel(ctx, cfg, name)
	if err != nil {
		return err
	}
	record := s.Record()
	model.Team, model.Thinking = record.Team, cmp.Or(cfg.Managed.Thinking, record.Thinking, model.Thinking)
	if err := s.meter.Check(model, 0); fault.CodeOf(err) == fault.Usage {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.model, s.record.Model = agent.NewModel(model, record.ID), model.Selector()
	return nil
}

func (s *Session) sandboxed() bool { return s.project.bounds().Sandboxed(s.options.Sandbox) }

// rules are what the project and the agent allow. If auto-approve was asked for and is refused, it says so.
func (s *Session) rules() policy.Options {
	p := s.project
	refusal := p.refuseAutoApprove()
	rules := policy.Options{
		Config: p.config, Agent: s.read(&s.agent), Workspace: p.dir,
		AutoApprove: s.read(&s.autoApprove), NoAutoApprove: refusal != nil,
	}
	if refusal != nil && s.parent == nil && (rules.AutoApprove || rules.Agent.Mode == policy.ModeAutoApprove) {
		s.Notify("%v; %s", refusal, fault.HintOf(refusal))
	}
	return rules
}

// equip builds what acts on the project's folder: the policy, the shell, the hooks and the file tools.
func (s *Session) equip() error {
	p, rules := s.project, s.rules()
	rules.Sandbox, rules.Judge = s.sandboxed(), s.judge
	if s.isSubagent() {
		rules.Parent = s.parent.policy
	}

	options := shell.Options{Dir: p.dir, Env: append(s.commandEnv(p), s.liveEnv()...), TempMade: s.serveRelay}
	if rules.Sandbox {
		rules.Covered = s.coveredSecrets()
		options.Sandbox = &shell.Sandbox{Hidden: policy.New(rules).SandboxHidden(), Secrets: rules.Covered}
		for _, path := range p.config.Sandbox.Writable {
			options.Sandbox.Writable = append(options.Sandbox.Writable, s.paths.Expand(path))
		}
	}
	runner, err := shell.New(options)
	if err != nil {
		return err
	}
	if warning := runner.SandboxWarning(); warning != "" && s.parent == nil {
		s.Notify("%s", warning)
	}
	rules.Readable = append(p.library.Dirs(), runner.TempDir())
	decider := policy.New(rules)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.policy, s.runner, s.tools = decider, runner, nil
	s.hooks = hook.New(p.config.Hooks, runner, s.record.ID, p.dir)
	s.files = &tool.Workspace{Dir: p.dir, Hidden: decider.Hidden, BeforeWrite: s.storeChange}
	return nil
}

// moveTo makes dir the workspace, under the trust that dir has. It runs between turns.
func (s *Session) moveTo(ctx context.Context, dir string) error {
	dir, err := config.Workspace(dir)
	if err != nil {
		return err
	}
	next, err := s.loadProject(ctx, dir, false, false)
	if err != nil {
		return err
	}
	old, oldRunner := s.project, s.runner
	s.write(&s.project, next)
	if err := s.equip(); err != nil {
		s.write(&s.project, old)
		return cmp.Or(err, next.servers.Close())
	}
	s.models, s.moved = &models{}, true
	s.rememberSeen()
	return cmp.Or(
		s.update(func(record *store.Session) { s.describe(record) }),
		s.conversation.Add(agent.Note(fmt.Sprintf("This session has moved from %s to %s. Commands and relative paths now start there.", old.dir, dir))),
		oldRunner.Close(), old.servers.Close(),
	)
}
