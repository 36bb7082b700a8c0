package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"math/rand"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"agentutils/lib/llmtest"
)

var say = llmtest.Say

func TestLinesPastesAndHistory(t *testing.T) {
	term := newTerminal(t, say("first answer"), say("second answer")).start()
	term.write("日本 e\u0301").press("C-j").write("two").press("M-Enter")
	term.tmux("set-buffer", "three\n/exit")
	term.tmux("paste-buffer", "-p")
	term.press("Enter").sees("first answer").asked(0, "日本 e\u0301\ntwo\nthree\n/exit")
	term.idle().enter("later").sees("second answer").enter("/exit").sees("To resume: agent-chat --resume ", "exit 0, restored")

	term.start().press("Up").sees("› later").press("Down", "C-r").write("thr").sees("❯ 日本").press("Enter").sees("› 日本")
}

func TestPickersAttachFilesSkillsAndCommands(t *testing.T) {
	term := newTerminal(t)
	term.Write("docs/my notes.txt", "the file's text")
	term.Write("~/agent/skills/review/SKILL.md", "---\nname: review\ndescription: Looks closely\n---\nthe skill's text")
	term.Write("~/agent/commands/greet.md", "Say hello to $ARGUMENTS")
	term.start().write("read @note").sees("❯ docs/my notes.txt").press("Tab").write("$re").sees("Looks closely").press("Enter", "Enter")
	term.told(0, "the file's text", "the skill's text")
	term.sees("done").idle().write("/gre\tyou\r").told(1, "Say hello to you")
	term.idle().enter("/modell x").sees("unknown command /modell", "did you mean /model?", "› /modell x")
}

func TestASentenceThatStartsLikeACommandIsGivenBack(t *testing.T) {
	term := newTerminal(t).start().enter("/exit is broken").sees("takes no argument", "› /exit is broken")
	term.press("Home").enter("why ").asked(0, "why /exit is broken")
}

func TestShellOutputBecomesContext(t *testing.T) {
	term := newTerminal(t).start().enter("!echo $((6*7))").sees("▌ 42").idle()
	term.enter("and?").told(0, `\n42`)
}

func TestAPastedDocumentIsNotRun(t *testing.T) {
	const document = "![badge](x)\ntouch ran"
	term := newTerminal(t).start().enter("\x1b[200~" + document + "\x1b[201~")
	if last := term.request(0).Last(); !strings.Contains(last, document) || term.Exists("ran") {
		t.Errorf("the model got %q", last)
	}
}

func TestMCP(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "docs"}, nil)
	server.AddResource(&mcp.Resource{Name: "the schema", URI: "docs://schema"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: "docs://schema", Text: "the schema's text"}}}, nil
	})
	server.AddTool(&mcp.Tool{Name: "publish", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "published"}}}, nil
	})
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(web.Close)
	term := newTerminal(t, llmtest.Use("docs_publish", `{"page":"intro"}`), say("done"))
	term.Config("[mcp_servers.docs]\nurl = '" + web.URL + "'\n")
	term.start().write("@sch").sees("❯ docs:the schema").press("Tab", "Enter").told(0, "the schema's text")
	term.sees("page: intro", "2. Reject").answer("1").sees("published", "done").enter("/mcp").sees("connected, 1 tool")
}

func TestExternalEditor(t *testing.T) {
	term := newTerminal(t)
	term.program("my-editor", `printf 'in the editor: '; read -r more; printf '%s\n' "$more" >>"$2"`)
	term.Env = append(term.Env, "EDITOR=my-editor --wait")
	term.start().write("begun ").press("C-g").sees("in the editor:").enter("and ended").sees("› begun and ended")
	term.press("Enter").asked(0, "begun and ended")
}

func TestAClosedTerminalKeepsWhatTheEditorSaved(t *testing.T) {
	term := newTerminal(t)
	term.program("my-editor", `echo 'long thoughts' >"$1"; echo editing; exec cat`)
	term.Env = append(term.Env, "EDITOR=my-editor")
	term.start().press("C-g").sees("editing").Run("agent-session", "ps").Prints("idle")
	term.hangUp()
	term.Until("it has ended", func() bool { return term.Run("agent-session", "ps").Stdout == "" })
	term.start().sees("› long thoughts")
}

func TestWhatTheEditorSavedIsKeptIfItCannotBeRead(t *testing.T) {
	term := newTerminal(t)
	term.program("my-editor", `printf 'caf\351 thoughts' >"$1"; echo "$1" >edited`)
	term.Env = append(term.Env, "EDITOR=my-editor")
	term.start().write("begun").press("C-g").sees("0xE9", "› begun")
	term.Sh(`cat "$(cat edited)"`).Exits(0).Prints("thoughts")
}

func TestSuspend(t *testing.T) {
	term := newTerminal(t)
	term.shell("exec bash --norc")
	term.enter("agent-chat").sees("test-model").write("kept").press("C-z").sees("Stopped")
	term.enter("fg").sees("› kept").press("Enter").asked(0, "kept")
}

func TestClipboard(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("this stands in for Wayland's programs")
	}
	term := newTerminal(t, say("a red dot"))
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))); err != nil {
		t.Fatal(err)
	}
	term.Write("~/clipboard", picture.String())
	term.program("wl-paste", "cat ~/clipboard")
	term.program("wl-copy", "cat >~/clipboard")
	term.Env = append(term.Env, "WAYLAND_DISPLAY=test", "AGENT_MODEL=test-model")
	term.Config("[models.test-model]\nprovider = 'openai'\nname = 'x'\nimages = true\n")
	term.start().press("C-v").sees("with 1 image").enter("/paste-image").sees("with 2 images").enter("what?").sees("a red dot").idle()
	if images := strings.Count(term.request(0).Body, "data:image/png"); images != 2 {
		t.Errorf("the model got %d images", images)
	}
	term.enter("/copy").holds("~/clipboard", "a red dot")
	term.press("C-v").sees("the clipboard holds no image")
}

func TestQueueGoesTogetherOrByTurn(t *testing.T) {
	hold := make(chan struct{})
	term := newTerminal(t, llmtest.Reply{Text: "busy", Hold: hold}, say("done")).start("go").sees("busy")
	term.write("a\rdrop\rb\r!touch ran\rown\t").sees("5 queued")
	term.enter("/status").sees("Folder")
	term.press("Up", "Up", "Up", "Up", "BSpace", "K", "Enter").sees("editing a queued").enter("2").sees("4 queued")
	if term.Exists("ran") {
		t.Error("the shell command did not wait")
	}
	close(hold)
	term.asked(1, "go", "b2", "a")
	if last := term.request(2).Last(); last != "own" || !term.Exists("ran") {
		t.Errorf("the last turn was %q", last)
	}
}

func TestHandOverDuringATurn(t *testing.T) {
	hold := make(chan struct{})
	term := newTerminal(t, llmtest.Reply{Text: "busy", Hold: hold, Calls: []llmtest.Call{{Name: "glob", Arguments: `{"pattern":"*"}`}}}, say("done"))
	term.start("go").sees("busy").write("later\tchosen\tnow\r\r").sees("handing over: now").press("Up", "Tab").sees("handing over: chosen")
	close(hold)
	term.asked(1, "go", "now", "chosen")
	term.asked(2, "go", "now", "chosen", "later")
}

func TestEscKeepsThePartialAnswerAndPausesTheQueue(t *testing.T) {
	term := newTerminal(t, llmtest.Reply{Text: "half an answer", Stall: true}, say("done")).start("go").sees("half an answer")
	term.write("handed\r\rqueued\r").sees("1 queued").press("Escape").sees("Interrupted", "2 queued", "paused").seesTimes("half an answer", 1)
	term.press("Enter").asked(1, "go", "handed", "queued")
	term.told(1, "half an answer")
}

func TestRandomKeysAndSizesBreakNothing(t *testing.T) {
	replies := []llmtest.Reply{
		say("# a\n| a | 語 |\n|-|-|\n| 1 | 2 |\n```go\nfunc f() {}"), llmtest.Bash("touch a"), {Reasoning: "hm", Stall: true}, {Status: 400},
		llmtest.Use("ask_user", `{"question":"q","choices":["a","b"],"multiple":true}`), llmtest.Use("write", `{"path":"b","content":"c"}`),
	}
	term := newTerminal(t, slices.Repeat(replies, 100)...)
	term.Env = append(term.Env, "EDITOR=true")
	term.start()
	keys := []string{
		"\r", "\r", "\r", "\t", "\x1b[27u", "\x1b[27u", "\x1b[A", "\x1b[A", "\x1b[B", "\x1b[D", "\x1b[Z", "\x7f", "\n", "\x0f", "\x12", "\x15", "\x07", "\x1bf",
		"hello ", "語", "1", "d", "K", "J", " ", "@", "$", "!true\r", "\x1b[200~a\rb\x1b[201~",
		"\x15/resume\r", "\x15/rewind\r", "\x15/clear\r", "\x15/mode\r", "\x15/config\r", "\x15/status\r", "\x15/diff\r", "\x15/compact\r",
	}
	random := rand.New(rand.NewSource(1))
	for range 40 {
		var burst strings.Builder
		for range 25 {
			burst.WriteString(keys[random.Intn(len(keys))])
		}
		term.write(burst.String()).tmux("resize-window", "-x", fmt.Sprint(2+random.Intn(60)), "-y", fmt.Sprint(1+random.Intn(20)))
	}
	term.tmux("resize-window", "-x", "80", "-y", "24")
	term.signal(syscall.SIGTERM)
	term.sees("exit 3, restored")
}
