package main_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agentutils/lib/clitest"
	"agentutils/lib/llmtest"
)

func (w told) useReferenceServer() {
	node, script := clitest.NodeProgram(w.T, "@modelcontextprotocol/server-everything")
	w.Write(".mcp.json", fmt.Sprintf(`{"mcpServers": {"ref": {"type": "stdio", "command": %q, "args": [%q], "env": {"OWN": "${UNSET:-own-value}"}}}}`, node, script))
}

func TestMCPToolsResourcesAndPrompts(t *testing.T) {
	w := newTold(t, llmtest.Use("ref_get-sum", `{"a":2,"b":3}`), llmtest.Use("ref_get-env", `{}`), llmtest.Use("ref_get-tiny-image", `{}`))
	w.useReferenceServer()
	w.Config("[models.sighted]\nprovider = 'openai'\nname = 's'\nimages = true\n")
	w.Run("agent-run", "see @ref:demo://resource/dynamic/text/7", "--trust", "--auto-approve", "--model", "sighted").Exits(0)
	w.holds(w.latest().Body, 1, "Resource 7", "The sum of 2 and 3 is 5", "own-value", "AGENT_SESSION", "data:image/png;base64")
	w.holds(w.latest().Body, 0, "OPENAI_API_KEY")
	w.holds(w.latest().System(), 1, `<mcp-server name="ref">`)

	w.Run("agent-run", "/ref:args-prompt Oslo", "--trust").Exits(0)
	w.holds(w.latest().Last(), 1, "weather in Oslo?")
	w.Run("agent-run", "hi").Exits(0)
	w.holds(w.latest().Body, 0, "ref_echo")
}

func TestAnMCPServerThatFailsIsReported(t *testing.T) {
	w := newTold(t)
	w.Config("[mcp_servers.dead]\ncommand = 'sh'\nargs = ['-c', 'echo no licence >&2; exit 3']\n")
	w.Write(".mcp.json", "{\n\"mcpServers\" {}}")
	w.Run("agent-run", "hi", "--trust").Exits(0).Prints("done").
		Says("MCP server dead did not start: it ended with exit status 3; it printed: no licence").Says(".mcp.json:2: not JSON")
}

func TestATimeLimitEndsTheWaitForAnMCPServer(t *testing.T) {
	w := newTold(t)
	w.Config("[mcp_servers.slow]\ncommand = 'sleep'\nargs = ['600']\nstartup_timeout = 600\n")
	w.Run("agent-run", "hi", "--time-limit", "1").Exits(3)
	w.Run("agent-run", "see @slow:thing", "--time-limit", "1").Exits(3)
}

func TestNoMCPServerOutlivesAKill(t *testing.T) {
	w := newTold(t)
	w.Config(`[mcp_servers.stubborn]
command = "sh"
args = ["-c", "trap '' TERM HUP; sleep 600 & echo $$,$! > pids; wait"]
startup_timeout = 600`)
	run := w.Start("agent-run", "hi")
	w.Until("the server runs", func() bool { return strings.HasSuffix(w.Read("pids"), "\n") })
	if err := run.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	run.Finish()
	w.Until("it and its child are gone", func() bool { return w.Sh(`ps -o stat= -p $(cat pids) | grep -v Z`).Stdout == "" })
}

// hundredTools serves them over HTTP as the server "big", and counts their calls.
func hundredTools(t *testing.T) (config string, calls *atomic.Int32) {
	server, calls := sdk.NewServer(&sdk.Implementation{Name: "big"}, nil), new(atomic.Int32)
	for i := range 100 {
		server.AddTool(&sdk.Tool{Name: fmt.Sprint("tool_with_a_rather_long_name_", i), Description: strings.Repeat("Words. ", 50), InputSchema: json.RawMessage(`{"type":"object"}`)},
			func(_ context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				calls.Add(1)
				return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "ran with " + string(call.Params.Arguments)}}}, nil
			})
	}
	web := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	t.Cleanup(web.Close)
	return fmt.Sprintf("[mcp_servers.big]\nurl = %q\n", web.URL), calls
}

func TestAHundredMCPToolsAddLittleToARequest(t *testing.T) {
	w := newTold(t)
	w.Run("agent-run", "hi").Exits(0)
	without := len(w.latest().Body)
	config, _ := hundredTools(t)
	w.Config(config)
	w.Run("agent-run", "hi").Exits(0)
	if added := len(w.latest().Body) - without; added >= 4000 || added < 1000 {
		t.Errorf("they add %d bytes", added)
	}
}

func TestRulesSeeTheToolBehindMCPCall(t *testing.T) {
	const name = "big_tool_with_a_rather_long_name_7"
	for _, c := range []struct {
		config string
		flags  []string
		exit   int
		calls  int32
	}{
		{"", nil, 4, 0},
		{"", []string{"--auto-approve"}, 0, 1},
		{"", []string{"--auto-approve", "--enabled-tools", "big_*"}, 0, 1},
		{"", []string{"--auto-approve", "--disabled-tools", name}, 0, 0},
		{"", []string{"--agent", "plan", "--on-approval", "ignore"}, 0, 0},
		{"[tools." + name + "]\npermission = 'always'", nil, 0, 1},
		{"[tools." + name + "]\npermission = 'never'", []string{"--auto-approve", "--on-approval", "ignore"}, 0, 0},
		{"[[hooks]]\nevent = 'pre_tool'\nmatch = '" + name + "'\ncommand = 'exit 2'", []string{"--auto-approve", "--on-approval", "ignore"}, 0, 0},
	} {
		t.Run("", func(t *testing.T) {
			w := newTold(t, llmtest.Use("mcp_search", `{"query":"`+name+`"}`), llmtest.Use("mcp_call", `{"name":"`+name+`","arguments":{"a":1}}`))
			config, calls := hundredTools(t)
			w.Config(config + c.config)
			w.Run("agent-run", append(c.flags, "hi")...).Exits(c.exit)
			if calls.Load() != c.calls {
				t.Errorf("%+v made %d calls; the model got: %s", c, calls.Load(), w.latest().Last())
			}
		})
	}
}

func TestAResumeSendsAnMCPToolsNewSchema(t *testing.T) {
	w, server := newTold(t), sdk.NewServer(&sdk.Implementation{Name: "own"}, nil)
	web := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	t.Cleanup(web.Close)
	w.Config(fmt.Sprintf("[mcp_servers.own]\nurl = %q\n", web.URL))
	for _, argument := range []string{"old_argument", "new_argument"} {
		schema := fmt.Sprintf(`{"type":"object","properties":{%q:{"type":"string"}}}`, argument)
		server.AddTool(&sdk.Tool{Name: "find", InputSchema: json.RawMessage(schema)}, nil)
		w.Run("agent-run", "hi", "--session", "job").Exits(0)
		w.holds(w.latest().Body, 1, argument)
	}
}
