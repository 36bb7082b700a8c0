package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agentutils/lib/event"
	"agentutils/lib/plaintext"
	"agentutils/lib/tool"
)

const (
	// Beyond either, schemas are loaded on demand.
	maxDirectTools = 30
	maxDirectBytes = 20 << 10

	maxNameBytes         = 64 // the strictest provider's limit
	maxInstructionsBytes = 2 << 10
)

// listedTool is a tool as its server describes it.
type listedTool struct {
	event.ToolSpec
	readOnly bool
}

// remoteTool is a listedTool under the name that the model knows it by.
type remoteTool struct {
	listedTool
	from    *connection
	ownName string
}

// Tools waits for the servers to start, and returns their tools in a stable
// order. If they are many, it returns mcp_search and mcp_call in their place;
// the Action.Call of an mcp_call is then the real tool's name and arguments.
// That is why a filter on names has to be given here. A nil one offers all.
func (s *Servers) Tools(ctx context.Context, offered func(name string) bool) []tool.Tool {
	if offered == nil {
		offered = everyName
	}
	connections := s.connections(ctx)
	if len(connections) == 0 {
		return nil
	}
	offered = remembered(offered)
	var tools []tool.Tool
	if remote := catalog(connections, offered); tooMany(remote) {
		tools = s.onDemand(remote, offered)
	} else {
		for _, t := range remote {
			tools = append(tools, tool.Tool{ToolSpec: t.ToolSpec, Group: event.GroupMCP, Parallel: t.readOnly, Prepare: t.prepare})
		}
	}
	if slices.ContainsFunc(connections, func(c *connection) bool { return c.offers().Resources != nil }) && offered(resourceTool) {
		tools = append(tools, s.resourceTool())
	}
	return tools
}

// remembered asks offered once about each name, and from one goroutine at a time.
func remembered(offered func(string) bool) func(string) bool {
	var mu sync.Mutex
	answers := map[string]bool{}
	return func(name string) bool {
		mu.Lock()
		defer mu.Unlock()
		if _, known := answers[name]; !known {
			answers[name] = offered(name)
		}
		return answers[name]
	}
}

func everyName(string) bool { return true }

// Instructions returns what the servers say about using their tools, for the
// system prompt. With many tools it is empty, and mcp_search gives them instead.
func (s *Servers) Instructions(ctx context.Context) string {
	remote := catalog(s.connections(ctx), everyName)
	if tooMany(remote) {
		return ""
	}
	return instructions(remote)
}

func instructions(tools []remoteTool) string {
	var text strings.Builder
	told := map[*connection]bool{}
	for _, t := range tools {
		if said := strings.TrimSpace(t.from.session.InitializeResult().Instructions); said != "" && !told[t.from] {
			told[t.from] = true
			fmt.Fprintf(&text, "<mcp-server name=%q>\n%s\n</mcp-server>\n", t.from.server.name, plaintext.Head(said, maxInstructionsBytes))
		}
	}
	return text.String()
}

func tooMany(tools []remoteTool) bool {
	size := 0
	for _, t := range tools {
		size += len(t.Name) + len(t.Description) + len(t.Schema)
	}
	return len(tools) > maxDirectTools || size > maxDirectBytes
}

func catalog(connections []*connection, offered func(string) bool) (tools []remoteTool) {
	// Our own tools whose names a server could come by, as "web" does with "fetch".
	taken := map[string]bool{"web_fetch": true, "give_up": true, "ask_user": true, searchTool: true, callTool: true, resourceTool: true}
	for _, c := range connections {
		for _, t := range c.listedTools() {
			remote := remoteTool{t, c, t.Name}
			if remote.Name = legalName(c.server.name, t.Name, taken); offered(remote.Name) {
				tools = append(tools, remote)
			}
		}
	}
	return tools
}

// legalName returns server_tool in a form that every provider accepts, and marks it as taken.
func legalName(server, tool string, taken map[string]bool) string {
	plain := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, server+"_"+tool)
	if plain[0] <= '9' { // a digit or a hyphen
		plain = "_" + plain
	}
	name, hash := plain, fnv.New32a()
	for len(name) > maxNameBytes || taken[strings.ToLower(name)] {
		fmt.Fprintf(hash, "%s\x00%s", server, tool)
		name = fmt.Sprintf("%.*s_%08x", maxNameBytes-9, plain, hash.Sum32())
	}
	taken[strings.ToLower(name)] = true // rules ignore case
	return name
}

// schemaOf keeps the whole schema, and adds the two keys that providers insist on.
func schemaOf(t *sdk.Tool) json.RawMessage {
	schema := map[string]any{}
	given, _ := t.InputSchema.(map[string]any)
	maps.Copy(schema, given)
	schema["type"] = "object"
	if schema["properties"] == nil {
		schema["properties"] = struct{}{}
	}
	encoded, _ := json.Marshal(schema) // it was decoded from JSON
	return encoded
}

func (t remoteTool) prepare(arguments json.RawMessage) (tool.Plan, error) {
	return tool.Plan{
		Action: event.Action{
			Call:    event.ToolCall{Name: t.Name, Arguments: arguments},
			Group:   event.GroupMCP,
			Summary: plaintext.Line(string(arguments), 200),
		},
		Run: func(ctx context.Context) (tool.Output, error) {
			result, err := ask(ctx, t.from.server, func(ctx context.Context, c *connection) (*sdk.CallToolResult, error) {
				return c.session.CallTool(ctx, &sdk.CallToolParams{Name: t.ownName, Arguments: arguments})
			})
			if err != nil {
				return tool.Output{}, err
			}
			return outputOf(result), nil
		},
	}, nil
}
