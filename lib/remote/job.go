package remote

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/policy"
	"agentutils/lib/store"
)

// Job is what a session was sent to do, and within what bounds. The remote keeps it beside the session.
type Job struct {
	Terms    Terms
	Messages []*event.Message // the turn to begin with
	Flags    []string         // of agent-run, for every run
	Schema   string

	After    int64  // the last event that came with it
	Base     string // the commit that it left from
	Start    string // Base, or a commit on it that holds the uncommitted changes
	Worktree string
}

// Terms are the permissions that a session had where it came from. They hold however it is resumed.
type Terms struct {
	Agent                       policy.Agent
	Rules                       config.Rules
	AutoApprove, NoAutoApprove  bool
	Sandbox, Pause              bool
	EnabledTools, DisabledTools []string
	OwnPrompt                   string
}

// Bound returns a machine's own rules, cut down to allow no more than the terms do.
func (t Terms) Bound(own config.Rules) config.Rules {
	bound := config.Rules{}
	for _, rules := range []config.Rules{own, t.Rules} {
		for tool := range rules {
			rule, ours := t.Rules[tool], own[tool]
			if rule.Permission != config.Never && (ours.Permission == config.Never || ours.Permission == config.Ask) {
				rule.Permission = ours.Permission
			}
			rule.Denylist = slices.Concat(rule.Denylist, ours.Denylist)
			bound[tool] = rule
		}
	}
	return bound
}

// Pending returns the messages of the first turn, unless the log has them already.
func (j *Job) Pending(log event.Log) []*event.Message {
	if j == nil || slices.ContainsFunc(log, func(e event.Event) bool { return e.Seq > j.After && e.IsPrompt() && e.Origin == event.FromUser }) {
		return nil
	}
	return j.Messages
}

// jobFolder lies in the state folder, which no agent may write to unasked.
func jobFolder(state, id string) string { return filepath.Join(state, "remote", "jobs", id) }

// LoadJob returns the job of a session that came from another machine, or nil.
func LoadJob(state, id string) (*Job, error) {
	content, err := os.ReadFile(filepath.Join(jobFolder(state, id), "job.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	job := &Job{}
	return job, json.Unmarshal(content, job)
}

// CarriedFlags returns the flags of agent-run that came with the session of that full id, if it is from another machine.
func CarriedFlags(id string) ([]string, error) {
	if !store.IsID(id) {
		return nil, nil
	}
	paths, err := config.UserPaths()
	if err != nil {
		return nil, err
	}
	job, err := LoadJob(paths.State, id)
	if job == nil {
		return nil, err
	}
	return job.Flags, err
}

// portable leaves out of a log what holds only on the machine that wrote it:
// the system prompt, approvals, the old content of files, and the check of a paused run, which a resume would run unasked.
func portable(log event.Log) event.Log {
	log = slices.Clone(log)
	for i := range log {
		log[i].Terms = nil
	}
	return slices.DeleteFunc(log, func(e event.Event) bool {
		return e.Type == event.TypeSetup || e.Type == event.TypeChange || e.Type == event.TypeAnswer
	})
}
