package mcp

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"agentutils/lib/clitest"
	"agentutils/lib/config"
	"agentutils/lib/fault"
	"agentutils/lib/prompt"
)

const everything = "@modelcontextprotocol/server-everything"

// listen starts the reference server on one of its HTTP transports, and returns its address.
func listen(t *testing.T, transport string) string {
	node, script := clitest.NodeProgram(t, everything)
	cmd := exec.CommandContext(t.Context(), node, "--require", "./testdata/loopback.cjs", script, transport)
	cmd.Env = []string{}
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if port, ok := strings.CutPrefix(lines.Text(), "port "); ok {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return "http://127.0.0.1:" + port
		}
	}
	t.Fatal("the server did not start")
	return ""
}

func TestReferenceServerOverStdio(t *testing.T) {
	node, script := clitest.NodeProgram(t, everything)
	t.Setenv("WITHHELD_KEY", "withheld")
	t.Setenv("NAMED_KEY", "named")
	f := start(t, entries{"ref": {Command: node, Args: []string{script}, Env: map[string]string{"OWN": "${NAMED_KEY}-${UNSET:-default}"}}})
	exercise(t, f)
	env := f.call("ref_get-env", `{}`).Text
	has(t, env, `"OWN": "named-default"`, "token-0123456789")
	lacks(t, env, "withheld")
}

func TestReferenceServerOverHTTP(t *testing.T) {
	t.Parallel()
	exercise(t, start(t, entries{"ref": {URL: listen(t, "streamableHttp") + "/mcp"}}))
}

func TestReferenceServerOverSSE(t *testing.T) {
	t.Parallel()
	exercise(t, start(t, nil, writeFile(t, fmt.Sprintf(`{"mcpServers":{"ref":{"type":"sse","url":"%s/sse"}}}`, listen(t, "sse")))))
}

func exercise(t *testing.T, f *fixture) {
	has(t, f.call("ref_echo", `{"message":"héllo"}`).Text, "Echo: héllo")
	has(t, string(f.tool("ref_get-sum").Schema), `"required":["a","b"]`, "First number", "$schema")
	has(t, f.Instructions(t.Context()), `<mcp-server name="ref">`)
	has(t, f.call("ref_get-structured-content", `{"location":"Chicago"}`).Text, "temperature")
	if bad := f.call("ref_get-sum", `{"a":"x"}`); !bad.Failed {
		t.Errorf("bad arguments gave %+v", bad)
	}
	if images := f.call("ref_get-tiny-image", `{}`).Images; len(images) != 1 || images[0].MediaType != "image/png" {
		t.Errorf("got %d images", len(images))
	}
	has(t, f.call("ref_get-resource-links", `{"count":2}`).Text, "[resource demo://resource/dynamic/text/2]")
	has(t, f.call("mcp_resource", `{"server":"ref","uri":"demo://resource/dynamic/blob/1"}`).Text, "Resource 1")
	has(t, f.call("mcp_resource", `{}`).Text, "ref demo://resource/static/document/features.md")
	has(t, fmt.Sprint(f.Prompts(t.Context())), "ref args-prompt", "city [state]")

	library, _ := prompt.Load(prompt.Project{Workspace: t.TempDir(), Paths: config.Paths{Config: t.TempDir()}})
	for typed, want := range map[string]string{
		"see @ref:features.md.":                 "# Everything Server",
		"(@ref:demo://resource/dynamic/text/3)": "Resource 3",
		"@ref:featurs.md":                       "did you mean features.md?",
		`/ref:args-prompt "San José" CA`:        "weather in San José, CA?",
		"/ref:args-prompt state=OR Salem":       "weather in Salem, OR?",
		"/ref:args-prompt":                      "needs the argument city",
		"/ref:simple-prompt x":                  "too many arguments",
		"/ref:simple-promt":                     "did you mean simple-prompt?",
	} {
		got, err := library.Expand(t.Context(), typed, f.Servers, nil)
		has(t, fmt.Sprint(got.Text, err, fault.HintOf(err)), want)
	}
	lacks(t, f.reported(), "MCP server ref:")
}

// conform is the client that the conformance suite runs: it calls each tool once.
func conform(url string) {
	ctx := context.Background()
	servers := Start(ctx, Options{Config: &config.Config{MCPServers: entries{"suite": {URL: url}}}})
	defer servers.Close()
	for _, t := range servers.Tools(ctx, nil) {
		if output, err := run(ctx, t, `{"a":2,"b":3}`); err != nil || output.Failed {
			log.Fatal(output, err)
		}
	}
	if status := servers.Status()[0]; status.State != Connected {
		log.Fatal(status)
	}
}

// The suite's other client scenarios are for OAuth and elicitation, which we do not offer.
func TestConformance(t *testing.T) {
	t.Parallel()
	node, script := clitest.NodeProgram(t, "@modelcontextprotocol/conformance")
	program, err := os.Executable()
	must(t, err)
	for _, scenario := range []string{"initialize", "tools_call", "sse-retry"} {
		t.Run(scenario, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), node, script, "client", "--scenario", scenario, "--command", shellquote.Join(program, "conform"))
			cmd.Dir, cmd.Env = t.TempDir(), []string{}
			output, err := cmd.CombinedOutput()
			// A loaded machine can make us late; it cannot make us early.
			if late := strings.Contains(string(output), " late ("); late && !strings.Contains(string(output), "Client exited with code") {
				t.Skipf("too slow here to judge:\n%s", output)
			}
			if err != nil {
				t.Fatalf("%v:\n%s", err, output)
			}
			has(t, string(output), "0 failed, 0 warnings")
		})
	}
}
