package tool_test

import (
	"encoding/json"
	"strings"
	"testing"

	"agentutils/lib/event"
	"agentutils/lib/shell"
	"agentutils/lib/tool"
)

func newBashTool(t testing.TB) tool.Tool {
	runner, err := shell.New(shell.Options{Dir: t.TempDir(), Env: []string{"PATH=/usr/bin:/bin"}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = runner.Close() })
	return tool.Bash(runner)
}

func TestBashCalls(t *testing.T) {
	bash := newBashTool(t)
	for _, c := range []struct {
		arguments, want string
		failed          bool
	}{
		{`{"command":"echo hi","job":0,"stop":false,"timeout":1e30}`, "hi\n", false},
		{`{"command":"true","workdir":"."}`, "[no output]", false},
		{`{"command":"printf 'Permission denied'; exit 3"}`, "Permission denied\n[exit code 3]", true},
		{`{"command":"sleep 600","timeout":0.05}`, "[stopped after 50ms; give a longer timeout or use background]", true},
		{`{"command":"until [ -e go ]; do sleep 0.01; done; echo done","background":true,"timeout":0.01}`, "[running as job 1]", false},
		{`{"job":1}`, "[running as job 1]", false},
		{`{"command":"touch go; sleep 600 &"}`, "[what it started is still running as job 2]", false},
		{`{"job":1,"timeout":60}`, "done\n[job 1 has finished]", false},
		{`{"job":2,"stop":true}`, "[job 2 is stopped]", false},
	} {
		plan, err := bash.Prepare(json.RawMessage(c.arguments))
		if err != nil {
			t.Fatal(c.arguments, err)
		}
		if got, err := plan.Run(t.Context()); err != nil || got.Text != c.want || got.Failed != c.failed {
			t.Errorf("%s: got %+v, %v", c.arguments, got, err)
		}
	}
}

func TestBashSaysWhatIsWrongWithArguments(t *testing.T) {
	bash := newBashTool(t)
	for arguments, want := range map[string]string{
		`{}`: "command is missing", `{"command":" "}`: "command is missing", `{"command":["ls"]}`: "cannot be a",
		`{"command":"ls","job":1}`: "not both", `{"command":"ls","timeout":-1}`: "negative",
		`{"command":"rm -r build","workdir":"web"}`: "begin with cd", `{"command":"ls","cwd":"/"}`: "begin with cd",
	} {
		if _, err := bash.Prepare(json.RawMessage(arguments)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", arguments, err)
		}
	}
}

func TestBashClaimsNothingOfAJobThatIsNotThere(t *testing.T) {
	for _, arguments := range []string{`{"job":7}`, `{"job":7,"stop":true}`} {
		plan, _ := newBashTool(t).Prepare(json.RawMessage(arguments))
		if got, err := plan.Run(t.Context()); err == nil || got.Text != "" {
			t.Errorf("%s: got %+v, %v", arguments, got, err)
		}
	}
}

func TestBashActionsAndSpec(t *testing.T) {
	bash := newBashTool(t)
	command, _ := bash.Prepare(json.RawMessage(`{"command":"ls","unconfined":true}`))
	job, _ := bash.Prepare(json.RawMessage(`{"job":4,"stop":true}`))
	if command.Action.Command != "ls" || command.Action.Unconfined || job.Action.Group != event.GroupNone || job.Action.Summary != "stop job 4" {
		t.Error(command.Action, job.Action)
	}
	if spec, err := json.Marshal(bash.ToolSpec); err != nil || len(spec) > 700 || strings.Contains(string(spec), "unconfined") {
		t.Errorf("%d bytes: %s %v", len(spec), spec, err)
	}
}
