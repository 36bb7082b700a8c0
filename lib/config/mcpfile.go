package config

import (
	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"agentutils/lib/safefile"
)

// MCPFile is the name of the file in which a project lists its MCP servers.
const MCPFile = ".mcp.json"

// ReadMCPFile returns the text of an MCPFile.
func ReadMCPFile(path string) (string, error) { return safefile.ReadText(path, maxFileBytes) }

// MCPFileServers returns the servers in the text of an MCPFile, by name. What is
// shown, pinned and started must all come from here, or the three could differ.
func MCPFileServers(text string) gjson.Result {
	text = string(pretty.Spec([]byte(text))) // blanks out comments and trailing commas
	for _, servers := range gjson.GetMany(text, "mcpServers", "servers") {
		if servers.Exists() {
			return servers
		}
	}
	if gjson.Get(text, "@values.[#.command,#.url].@flatten.0").Type == gjson.String {
		return gjson.Parse(text) // a plugin's file lists them at the top
	}
	return gjson.Result{}
}
