package hook

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/shell"
)

var action = event.Action{
	Call:    event.ToolCall{ID: "c1", Name: "bash", Arguments: json.RawMessage("{\n\"command\": \"a > $(b)\"}")},
	Command: "a > $(b)",
}

func newHooks(t *testing.T, hooks ...config.Hook) *Hooks {
	dir := t.TempDir()
	runner, err := shell.New(shell.Options{Dir: dir, Env: []string{"PATH=/usr/bin:/bin"}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = runner.Close() })
	return New(hooks, runner, "s1", dir)
}

func TestPreTool(t *testing.T) {
	for _, c := range []struct {
		hook config.Hook
		want string
	}{
		{config.Hook{Command: "echo fine"}, "<nil>"},
		{config.Hook{Command: "sleep 600 &"}, "<nil>"},
		{config.Hook{Command: "exit 2", Match: "edit"}, "<nil>"},
		{config.Hook{Command: "echo noise; echo not here >&2; exit 2", Match: "re:^BA"}, "blocked by a pre_tool hook: not here"},
		{config.Hook{Command: "exit 2", Match: "b*"}, "blocked by a pre_tool hook: it gave no reason"},
		{config.Hook{Command: "./missing"}, "blocked because a pre_tool hook exited with code 127: "},
		{config.Hook{Command: "trap 'exit 0' TERM; sleep 600 & wait", Timeout: 1}, "blocked because a pre_tool hook did not finish in 1s"},
	} {
		c.hook.Event = "pre_tool"
		if got := fmt.Sprint(newHooks(t, c.hook).PreTool(t.Context(), action)); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: %s", c.hook.Command, got)
		}
	}
}

func TestPostToolRunsEveryHook(t *testing.T) {
	var hooks []config.Hook
	for _, command := range []string{"echo one >&2; exit 2", "echo broken >&2; exit 1", "echo quiet", "echo two; exit 2"} {
		hooks = append(hooks, config.Hook{Event: "post_tool", Command: command})
	}
	feedback, err := newHooks(t, hooks...).PostTool(t.Context(), action, &event.Message{Content: strings.Repeat("unread", 1<<16)})
	if feedback != "one\ntwo" || fmt.Sprint(err) != "a post_tool hook exited with code 1: broken" {
		t.Fatal(feedback, err)
	}
}

func TestInput(t *testing.T) {
	var hooks []config.Hook
	for _, name := range []string{"pre_tool", "post_tool", "needs_approval", "turn_end"} {
		hooks = append(hooks, config.Hook{Event: name, Command: "cat >>log"})
	}
	h := newHooks(t, hooks...)
	pre := h.PreTool(t.Context(), action)
	_, post := h.PostTool(t.Context(), action, &event.Message{})
	asked := action
	asked.Reason = "why"
	if ask, end := h.NeedsApproval(t.Context(), asked), h.TurnEnd(t.Context(), event.NewResult(nil)); pre != nil || post != nil || ask != nil || end != nil {
		t.Fatal(pre, post, ask, end)
	}
	log, _ := os.ReadFile(h.dir + "/log")
	session := `"session":"s1","cwd":"` + h.dir + `",`
	call := session + `"tool":"bash","callId":"c1","arguments":{"command":"a > $(b)"},"command":"a > $(b)"`
	want := `{"event":"pre_tool",` + call + "}\n" +
		`{"event":"post_tool",` + call + `,"output":"","failed":false}` + "\n" +
		`{"event":"needs_approval",` + call + `,"reason":"why"}` + "\n" +
		`{"event":"turn_end",` + session + `"result":{`
	if !strings.HasPrefix(string(log), want) {
		t.Fatalf("got\n%swant\n%s", log, want)
	}
}

func TestAFailedNotificationIsReported(t *testing.T) {
	h := newHooks(t, config.Hook{Event: "turn_end", Command: "echo oops >&2; exit 2"})
	if err := h.TurnEnd(t.Context(), event.Result{}); fmt.Sprint(err) != "a turn_end hook exited with code 2: oops" {
		t.Fatal(err)
	}
}
