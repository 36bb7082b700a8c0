package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"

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

// remoteTool is a server's tool under the name that the model knows it by.
type remoteTool struct {
	event.ToolSpec
	from *connection
	tool *sdk.Tool
}

// Tools waits for the servers to start, and returns their tools in a stable
// order. If they are many, it returns mcp_search and mcp_call in their place;
// the Action.Call of an mcp_call is then the real tool's name and arguments.
func (s *Servers) Tools(ctx context.Context) []tool.Tool {
	return s.Offered(ctx, func(string) bool { return true })
}

// Offered is Tools for an agent that may use only some. The filter has to be
// applied here, because mcp_search and mcp_call stand for other tools.
func (s *Servers) Offered(ctx context.Context, offered func(name string) bool) []tool.Tool {
	connections := s.connections(ctx)
	var tools []tool.Tool
	if remote := catalog(connections, offered); tooMany(remote) {
		tools = s.onDemand(remote, offered)
	} else {
		for _, t := range remote {
			readOnly := t.tool.Annotations != nil && t.tool.Annotations.ReadOnlyHint
			tools = append(tools, tool.Tool{ToolSpec: t.ToolSpec, Group: event.GroupMCP, Parallel: readOnly, Prepare: t.prepare})
		}
	}
	if offered(resourceTool) && slices.ContainsFunc(connections, func(c *connection) bool { return c.offers().Resources != nil }) {
		tools = append(tools, s.resourceTool())
	}
	return tools
}

// Instructions returns what the servers say about using their tools, for the
// system prompt. With many tools it is empty, and mcp_search gives them instead.
func (s *Servers) Instructions(ctx context.Context) string {
	remote := catalog(s.connections(ctx), func(string) bool { return true })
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
			name := legalName(c.server.name, t.Name, taken)
			if offered(name) {
				tools = append(tools, remoteTool{event.ToolSpec{Name: name, Description: t.Description, Schema: schemaOf(t)}, c, t})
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
				return c.session.CallTool(ctx, &sdk.CallToolParams{Name: t.tool.Name, Arguments: arguments})
			})
			if err != nil {
				return tool.Output{}, err
			}
			return outputOf(result), nil
		},
	}, nil
}
