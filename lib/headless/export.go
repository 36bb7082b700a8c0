package headless

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"agentutils/lib/command"
	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/session"
	"agentutils/lib/transcript"
)

const exportFile, sessionFile = "export.json", "session.ndjson"

// export is export.json.
type export struct {
	Version string `json:"version"`
	event.Result
	StartedAt int64              `json:"startedAt"`
	EndedAt   int64              `json:"endedAt"`
	Config    *effectiveConfig   `json:"config"` // nil if the run ended before that was known
	Subagents []session.Subagent `json:"subagents"`
}

// effectiveConfig is the merged files with what the flags made of them.
type effectiveConfig struct {
	*config.Config
	Workspace   string `json:"workspace"`
	Model       string `json:"model"`
	Thinking    string `json:"thinking,omitempty"`
	Agent       string `json:"agent"`
	AutoApprove bool   `json:"autoApprove"`
	Sandboxed   bool   `json:"sandboxed"`
}

// makeOutputDir also clears away an earlier run's report, which could pass for that of a run that is killed or never starts.
func makeOutputDir(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fault.New(fault.Usage, "--output-dir: %w", err).Hint("name a folder that you can write to")
	}
	for _, name := range []string{exportFile, sessionFile} {
		_ = os.Remove(filepath.Join(dir, name)) // writing the new one reports any trouble
	}
	return nil
}

// export writes the copies of the sessions and then, to show that all is there, export.json.
func (r *run) export(result event.Result) error {
	if err := makeOutputDir(r.OutputDir); err != nil {
		return err
	}
	summary := export{
		Version: command.Version, Result: result, StartedAt: r.began.UnixMilli(), EndedAt: time.Now().UnixMilli(), Subagents: []session.Subagent{},
	}
	var copyErr error
	if s := r.session; s != nil {
		status := s.Status()
		summary.Config = &effectiveConfig{s.Config(), status.Dir, status.Model, status.Thinking, status.Agent, status.AutoApprove, status.Sandbox}
		summary.Subagents = append(summary.Subagents, s.Subagents()...)
		copyErr = r.copySessions(s, sessionFile)
	}
	encoded, err := json.MarshalIndent(summary, "", "  ")
	if err == nil {
		err = r.writeFile(exportFile, append(encoded, '\n'))
	}
	if err != nil {
		return err
	}
	return copyErr
}

// copySessions writes s to the named file, and each of its subagents to one of its own.
func (r *run) copySessions(s *session.Session, name string) error {
	if err := r.copySession(s.ID(), s.Log(), name); err != nil {
		return err
	}
	for _, subagent := range s.Subagents() {
		log, err := s.Store().Log(subagent.Session, 0)
		if err == nil && len(log) > 0 {
			err = r.copySession(subagent.Session, log, filepath.Join("subagents", subagent.Session+".ndjson"))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) copySession(id string, log event.Log, name string) error {
	record, err := r.session.Store().Find(id)
	if err != nil {
		record = r.session.Record() // a broken store must not cost the copy too
	}
	var content bytes.Buffer
	if err := transcript.NDJSON(&content, record, log); err != nil {
		return err
	}
	return r.writeFile(name, content.Bytes())
}

// writeFile replaces a file of the output folder whole.
func (r *run) writeFile(name string, content []byte) error {
	path := filepath.Join(r.OutputDir, name)
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = os.WriteFile(path+".part", content, 0o666)
	}
	if err == nil {
		err = os.Rename(path+".part", path)
	}
	if err != nil {
		_ = os.Remove(path + ".part") // the first error is the one to tell
		return fault.New(fault.Failure, "--output-dir: %w", err).Hint("`agent-session export` has the conversation")
	}
	return nil
}
