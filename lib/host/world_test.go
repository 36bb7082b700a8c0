package host_test

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"agentutils/lib/clitest"
	"agentutils/lib/event"
	"agentutils/lib/llmtest"
	"agentutils/lib/plaintext"
)

// world is a machine with tmux and a model that does as its messages say:
//
//	RUN<command>     runs the command
//	SEND<to|text>    calls the send tool
//	REPLY<text>      runs the reply command in the message's header
//	RING             replies with RING
//	HOLD             waits for release first
//	COSTLY           uses 50,000 tokens
//	FAIL             is refused by the provider
//
// To anything else it answers "heard: " and the last line of it.
type world struct {
	*clitest.World
	model   *llmtest.Server
	release func()
}

var (
	orderPattern = regexp.MustCompile(`(?s)(RUN|SEND|REPLY)<(.*)>`)
	replyPattern = regexp.MustCompile(`reply with: (.*) '<reply>'\]`)
	framePattern = regexp.MustCompile(`(?m)\[agent-send: .*?\] ?$|</?pasted_content.*>`)
)

func newWorld(t testing.TB) *world {
	t.Helper()
	clitest.Need(t, "tmux")
	held := make(chan struct{})
	w := &world{World: clitest.New(t), release: sync.OnceFunc(func() { close(held) })}
	w.model = llmtest.NewFunc(t, func(r llmtest.Request) llmtest.Reply {
		reply := obey(r)
		if strings.Contains(framePattern.ReplaceAllString(fresh(r), ""), "HOLD") {
			reply.Hold = held
		}
		return reply
	})
	w.UseModel(w.model.URL)
	t.Cleanup(w.stopAll)
	return w
}

func (w *world) stopAll() {
	if requests := w.model.Requests(); w.T.Failed() {
		w.T.Log(w.Run("agent-session", "ps", "--table").Stdout)
		for _, r := range requests[max(0, len(requests)-4):] {
			w.T.Logf("the model was told: %s", plaintext.Tail(fresh(r), 700))
		}
		w.T.Log(w.Sh(`t="tmux -u -S $AGENT_HOME/tmux.sock"; for s in $($t ls -F '#S' | head -3); do $t capture-pane -p -t $s | grep . | tail -20; done`).Stdout)
	}
	w.release()
	w.Sh(`agent-session ps --get id | agent-session stop -`)
	w.tmux("kill-server")
}

func (w *world) tmux(args ...string) clitest.Output {
	return w.Run("tmux", append([]string{"-u", "-S", w.Path("~/agent/tmux.sock")}, args...)...)
}

// fresh returns what has been added since the model last spoke.
func fresh(r llmtest.Request) string {
	var texts []string
	for _, m := range slices.Backward(r.Messages()) {
		if m.Role == event.Assistant {
			break
		}
		texts = append([]string{m.Text}, texts...)
	}
	return strings.Join(texts, "\n")
}

func obey(r llmtest.Request) llmtest.Reply {
	messages := r.Messages()
	whole := fresh(r)
	text := strings.TrimSpace(framePattern.ReplaceAllString(whole, ""))
	if at := strings.LastIndex(whole, "[agent-send: message"); at >= 0 { // other vendors put text of their own around it
		text, _, _ = strings.Cut(whole[at:], "[agent-send: end")
		text = strings.TrimSpace(framePattern.ReplaceAllString(text, ""))
	}
	order, reply := orderPattern.FindStringSubmatch(text), replyPattern.FindStringSubmatch(whole)
	switch {
	case len(r.Tools()) == 0 || messages[len(messages)-1].Role == event.Tool || strings.Contains(whole, "[agent-send: notice"):
	case order != nil && order[1] == "RUN":
		return shell(r, order[2])
	case order != nil && order[1] == "REPLY":
		return shell(r, reply[1]+" '"+order[2]+"'")
	case order != nil:
		to, message, _ := strings.Cut(order[2], "|")
		return call("send", map[string]string{"to": to, "message": message})
	case text == "RING":
		return shell(r, reply[1]+" RING")
	case text == "COSTLY":
		return llmtest.Reply{Text: "spent", Usage: event.Usage{Input: 100, Output: 50_000}}
	case text == "FAIL":
		return llmtest.Reply{Status: 400}
	}
	return llmtest.Say("heard: " + text[strings.LastIndex(text, "\n")+1:])
}

func call(tool string, arguments map[string]string) llmtest.Reply {
	encoded, _ := json.Marshal(arguments)
	return llmtest.Use(tool, string(encoded))
}

// shell runs a command with the tool that the asking agent has for it.
func shell(r llmtest.Request, command string) llmtest.Reply {
	switch tools := r.Tools(); {
	case slices.Contains(tools, "Bash"):
		return call("Bash", map[string]string{"command": command})
	case slices.Contains(tools, "exec_command") && strings.HasPrefix(command, "touch"):
		return call("exec_command", map[string]string{"cmd": command, "sandbox_permissions": "require_escalated", "justification": "a test"})
	case slices.Contains(tools, "exec_command"):
		return call("exec_command", map[string]string{"cmd": command})
	}
	return llmtest.Bash(command)
}

// host starts a session in the background, in the project folder unless flags say otherwise.
func (w *world) host(name string, flags ...string) gjson.Result {
	w.T.Helper()
	return w.Run("agent-session", append([]string{"new", "--cwd", ".", "--name", name}, flags...)...).Exits(0).Records()[0]
}

// ask sends a message and returns its answer.
func (w *world) ask(to, message string) string {
	w.T.Helper()
	return strings.TrimSpace(w.Run("agent-send", "--wait", to, message).Exits(0).Stdout)
}

func (w *world) await(name, state string) gjson.Result {
	w.T.Helper()
	return w.Run("agent-session", "wait", name, "--until", state, "--timeout", "90").Exits(0).Records()[0]
}

// row returns what ps says of a session, which does not exist if ps leaves it out.
func (w *world) row(name string) gjson.Result {
	w.T.Helper()
	for _, row := range w.Run("agent-session", "ps").Exits(0).Records() {
		if row.Get("name").Str == name {
			return row
		}
	}
	return gjson.Result{}
}

// timesTold counts the requests that brought the model some text for the first time.
func (w *world) timesTold(text string) (count int) {
	for _, r := range w.model.Requests() {
		if len(r.Tools()) > 0 {
			count += strings.Count(fresh(r), text)
		}
	}
	return count
}

func (w *world) untilTold(text string) {
	w.T.Helper()
	w.Until("the model is told "+text, func() bool { return w.timesTold(text) > 0 })
}

func (w *world) log(name string) string {
	w.T.Helper()
	return w.Run("agent-session", "export", "--format", "ndjson", name).Exits(0).Stdout
}

func same[T cmp.Ordered | bool](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func holds(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("want %q in %.3000s", part, text)
		}
	}
}
