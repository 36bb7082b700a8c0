package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"agentutils/lib/event"
	"agentutils/lib/plaintext"
	"agentutils/lib/tool"
)

const (
	searchTool   = "mcp_search"
	callTool     = "mcp_call"
	resourceTool = "mcp_resource"

	maxIndexBytes = 2400 // of names in the search tool's description
	maxSchemas    = 5    // in one search result
	maxAlso       = 200  // further names in one search result
)

// onDemand returns the two tools that stand for many. Both see tools that a server adds later.
func (s *Servers) onDemand(first []remoteTool, offered func(string) bool) []tool.Tool {
	current := func() []remoteTool {
		now, cancel := context.WithCancel(context.Background())
		cancel() // take the servers as they are, without waiting
		return catalog(s.connections(now), offered)
	}
	type searchArguments struct{ Query string }
	search := tool.Define(searchTool, event.GroupNone,
		"Find tools of the MCP servers by name or keywords, and get their schemas. Then use mcp_call. Tools: "+index(first),
		`{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]}`,
		func(a searchArguments) (tool.Plan, error) {
			return tool.Plan{
				Action: event.Action{Summary: plaintext.Line(a.Query, 200)},
				Run: func(context.Context) (tool.Output, error) {
					return tool.Output{Text: describe(rank(current(), a.Query))}, nil
				},
			}, nil
		})
	search.Parallel = true

	type callArguments struct {
		Name      string
		Arguments json.RawMessage
	}
	call := tool.Define(callTool, event.GroupMCP, "Call a tool that mcp_search has described.",
		`{"type":"object","properties":{"name":{"type":"string"},"arguments":{"type":"object","additionalProperties":true}},"required":["name"]}`,
		func(a callArguments) (tool.Plan, error) {
			tools := current()
			i := slices.IndexFunc(tools, func(t remoteTool) bool { return t.Name == a.Name })
			if i < 0 {
				return tool.Plan{}, fmt.Errorf("there is no tool %q. Find its name with mcp_search", a.Name)
			}
			// Models often send the object as a string.
			arguments := cmp.Or(gjson.ParseBytes(a.Arguments).String(), "{}")
			var compact bytes.Buffer
			if json.Compact(&compact, []byte(arguments)) != nil || compact.Bytes()[0] != '{' {
				return tool.Plan{}, fmt.Errorf("arguments must be an object that meets this schema: %s", tools[i].Schema)
			}
			return tools[i].prepare(compact.Bytes())
		})
	return []tool.Tool{search, call}
}

// index names as many tools as fit, taking turns between servers so that each is heard of.
func index(tools []remoteTool) string {
	place, count := map[string]int{}, map[*connection]int{}
	var names []string
	for _, t := range tools {
		place[t.Name] = count[t.from]
		count[t.from]++
		names = append(names, t.Name)
	}
	slices.SortStableFunc(names, func(a, b string) int { return place[a] - place[b] })
	size, more := 0, ""
	for i, name := range names {
		if size += len(name) + 1; size > maxIndexBytes {
			names, more = names[:i], fmt.Sprintf(" and %d more", len(names)-i)
			break
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ") + more
}

// rank returns the tools that the query names, or else those that match it,
// best first. A word counts for more in a name, and the rarer it is.
func rank(tools []remoteTool, query string) []remoteTool {
	query = strings.ToLower(query)
	separator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	asked := strings.FieldsFunc(query, func(r rune) bool { return separator(r) && r != '_' && r != '-' })
	named := slices.DeleteFunc(slices.Clone(tools), func(t remoteTool) bool { return !slices.Contains(asked, strings.ToLower(t.Name)) })
	if len(named) > 0 {
		return named
	}
	words := strings.FieldsFunc(plaintext.Head(query, 500), separator)
	if len(words) == 0 {
		return tools
	}
	scores := map[string]float64{}
	for _, word := range words {
		word = cmp.Or(strings.TrimSuffix(word, "s"), word)
		weights := map[string]float64{}
		for _, t := range tools {
			if strings.Contains(strings.ToLower(t.Name), word) {
				weights[t.Name] = 3
			} else if strings.Contains(strings.ToLower(t.Description), word) {
				weights[t.Name] = 1
			}
		}
		for name, weight := range weights {
			scores[name] += weight / float64(len(weights))
		}
	}
	tools = slices.DeleteFunc(tools, func(t remoteTool) bool { return scores[t.Name] == 0 })
	slices.SortStableFunc(tools, func(a, b remoteTool) int { return cmp.Compare(scores[b.Name], scores[a.Name]) })
	return tools
}

func describe(found []remoteTool) string {
	if len(found) == 0 {
		return "No tool matches. Try other words, or an empty query to list them."
	}
	best, others := found[:min(len(found), maxSchemas)], found[min(len(found), maxSchemas):]
	var text strings.Builder
	for _, t := range best {
		fmt.Fprintf(&text, "%s: %s\nArguments: %s\n\n", t.Name, t.Description, t.Schema)
	}
	if len(others) > 0 {
		fmt.Fprintf(&text, "%d more match; search for a name to get its schema:", len(others))
		for _, t := range others[:min(len(others), maxAlso)] {
			text.WriteString(" " + t.Name)
		}
		text.WriteString("\n\n")
	}
	return strings.TrimSpace(text.String() + instructions(best))
}
