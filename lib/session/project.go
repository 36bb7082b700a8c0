package session

import (
	"context"
	"strings"
	"sync"

	"agentutils/lib/config"
	"agentutils/lib/fault"
	"agentutils/lib/llm"
	"agentutils/lib/mcp"
	"agentutils/lib/policy"
	"agentutils/lib/prompt"
	"agentutils/lib/trust"
)

// project is all that follows from a folder. Subagents and the items of a batch share their parent's.
type project struct {
	dir     string
	folder  trust.Folder
	config  *config.Config
	agents  []policy.Agent
	library *prompt.Library
	servers *mcp.Servers
}

// loadProject reads what the trust in dir allows, and says what it skipped.
func (s *Session) loadProject(ctx context.Context, dir string, trusted, trustedUnlessDenied bool) (p *project, err error) {
	p = &project{dir: dir}
	p.folder, err = trust.Load(s.store, s.paths, dir, trusted)
	if err == nil && trustedUnlessDenied && !trusted && p.folder.State != trust.Denied && !p.folder.Changed {
		p.folder, err = trust.Load(s.store, s.paths, dir, true)
	}
	if err != nil {
		return nil, err
	}
	if warning := p.folder.Warning(); warning != "" {
		s.Notify("%s", warning)
	}
	if p.config, err = config.Load(s.paths, p.folder.SettingDirs); err != nil {
		return nil, err
	}
	if err := s.inheritLimits(p.config); err != nil {
		return nil, err
	}
	if p.agents, err = policy.Agents(p.config, p.folder.SettingDirs); err != nil {
		return nil, err
	}
	s.redactor.add(llm.Keys(p.config)...)
	var broken []error
	p.library, broken = prompt.Load(prompt.Project{Paths: s.paths, Workspace: dir, Dirs: p.folder.TextDirs})
	for _, err := range broken {
		s.Notify("%s", strings.TrimSuffix(err.Error()+"; "+fault.HintOf(err), "; "))
	}
	p.servers = mcp.Start(ctx, mcp.Options{
		Config: p.config, SettingDirs: p.folder.SettingDirs, Dir: dir,
		Env: s.commandEnv(p), Report: func(problem string) { s.Notify("%s", problem) },
	})
	return p, nil
}

func (p *project) bounds() policy.Bounds {
	return policy.Bounds{Config: p.config, Agents: p.agents, Untrusted: !p.folder.AllowsAutoApprove()}
}

func (p *project) refuseAutoApprove() error { return p.bounds().RefuseAutoApprove() }

// models resolves each name once, so that a whole tree of sessions shares its keys and rate limits.
type models struct {
	mu     sync.Mutex
	byName map[string]llm.Model
}

func (s *Session) resolveModel(ctx context.Context, cfg *config.Config, name string) (llm.Model, error) {
	m := s.models
	m.mu.Lock()
	defer m.mu.Unlock()
	if model, ok := m.byName[name]; ok {
		return model, nil
	}
	model, err := llm.Resolve(ctx, cfg, name)
	if err != nil {
		return model, err
	}
	if m.byName == nil {
		m.byName = map[string]llm.Model{}
	}
	m.byName[name] = model
	s.redactor.add(model.Key()) // it may have come from a command
	return model, nil
}
