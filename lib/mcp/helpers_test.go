package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agentutils/lib/config"
	"agentutils/lib/tool"
)

// TestMain lets this binary stand in as a server, or as the conformance suite's client.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) == 3 && os.Args[1] == "serve":
		serve(os.Args[2])
	case len(os.Args) == 3 && os.Args[1] == "conform":
		conform(os.Args[2])
	default:
		os.Exit(m.Run())
	}
}

func serve(kind string) {
	fmt.Println("[INFO] a banner that is not JSON")
	server := unrulyServer()
	switch kind {
	case "many":
		for i := range 100 {
			addTool(server, fmt.Sprintf("manage_repository_setting_%03d", i), strings.Repeat("A long description. ", 20), func() string { return "done" })
		}
	case "modern": // knows only the protocol without "initialize"
		server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
			return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
				if method == "initialize" {
					return nil, fmt.Errorf("unsupported protocol version")
				}
				return next(ctx, method, request)
			}
		})
	}
	_ = server.Run(context.Background(), &sdk.StdioTransport{})
}

func unrulyServer() *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "unruly"}, &sdk.ServerOptions{PageSize: 40, Instructions: "Handle with care."})
	addTool(server, "pid", "Gives the process id.", func() string { return fmt.Sprint(os.Getpid()) })
	addTool(server, "hang", "", func() string { time.Sleep(time.Hour); return "" })
	addTool(server, "flood", "", func() string { return strings.Repeat("x", 5<<20) })
	addTool(server, "crash", "", func() string { fmt.Fprintln(os.Stderr, "out of cheese"); os.Exit(7); return "" })
	addTool(server, "grow", "", func() string {
		addTool(server, "latecomer", "", func() string { return "here" })
		return "grown"
	})
	addTool(server, "spawn", "", func() string {
		child := exec.Command("sleep", "600")
		child.Stdout = os.Stdout
		_ = child.Start()
		return fmt.Sprint(child.Process.Pid)
	})
	return server
}

func addTool(server *sdk.Server, name, description string, run func() string) {
	server.AddTool(&sdk.Tool{Name: name, Description: description, InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: run()}}}, nil
		})
}

func unruly(kind string) config.MCPServer {
	program, _ := os.Executable()
	return config.MCPServer{Command: program, Args: []string{"serve", kind}}
}

// fixture is running servers, and all that they have reported.
type fixture struct {
	*Servers
	t       *testing.T
	mu      sync.Mutex
	reports []string
}

type entries = map[string]config.MCPServer

func start(t *testing.T, servers entries, settingDirs ...string) *fixture {
	f := &fixture{t: t}
	f.Servers = Start(t.Context(), Options{
		Config: &config.Config{MCPServers: servers}, SettingDirs: settingDirs, Dir: t.TempDir(),
		Env: []string{"PATH=/usr/bin:/bin", "TOKEN=token-0123456789"},
		Report: func(line string) {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.reports = append(f.reports, line)
		},
	})
	t.Cleanup(func() { must(t, f.Close()) })
	return f
}

func (f *fixture) reported() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return strings.Join(slices.Sorted(slices.Values(f.reports)), "\n")
}

func (f *fixture) tool(name string) tool.Tool {
	f.t.Helper()
	tools := f.Tools(f.t.Context(), nil)
	i := slices.IndexFunc(tools, func(t tool.Tool) bool { return t.Name == name })
	if i < 0 {
		f.t.Fatalf("no tool %s among %d; reported: %s", name, len(tools), f.reported())
	}
	return tools[i]
}

func (f *fixture) try(name, arguments string) (tool.Output, error) {
	f.t.Helper()
	return run(f.t.Context(), f.tool(name), arguments)
}

func run(ctx context.Context, t tool.Tool, arguments string) (tool.Output, error) {
	plan, err := t.Prepare(json.RawMessage(arguments))
	if err != nil {
		return tool.Output{}, err
	}
	return plan.Run(ctx)
}

func (f *fixture) call(name, arguments string) tool.Output {
	f.t.Helper()
	output, err := f.try(name, arguments)
	must(f.t, err)
	return output
}

func (f *fixture) failure(name, arguments string) string {
	f.t.Helper()
	_, err := f.try(name, arguments)
	return fmt.Sprint(err)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	if i := slices.IndexFunc(parts, func(part string) bool { return !strings.Contains(text, part) }); i >= 0 {
		t.Fatalf("want %q in: %.3000s", parts[i], text)
	}
}

func lacks(t *testing.T, text string, part string) {
	t.Helper()
	if strings.Contains(text, part) {
		t.Fatalf("want no %q in: %.3000s", part, text)
	}
}
