package mcp

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
	"agentutils/lib/tool"
)

// Resource is something to mention as @Server:Name or @Server:URI.
type Resource struct {
	Server, Name, URI, Description string
}

// Resources waits for the servers and lists their resources. A server that fails to is reported.
func (s *Servers) Resources(ctx context.Context) (all []Resource) {
	for _, r := range listAll(ctx, s, (*connection).resources) {
		all = append(all, Resource{r.server, r.item.Name, r.item.URI, r.item.Description})
	}
	return all
}

type listed[T any] struct {
	server string
	item   T
}

func listAll[T any](ctx context.Context, s *Servers, list func(*connection, context.Context) ([]T, error)) (all []listed[T]) {
	for _, c := range s.connections(ctx) {
		items, err := ask(ctx, c.server, func(ctx context.Context, c *connection) ([]T, error) { return list(c, ctx) })
		if err != nil && ctx.Err() == nil {
			s.report("%v", err)
		}
		for _, item := range items {
			all = append(all, listed[T]{c.server.name, item})
		}
	}
	return all
}

func (c *connection) resources(ctx context.Context) ([]*sdk.Resource, error) {
	if c.offers().Resources == nil {
		return nil, nil
	}
	return collect(c.session.Resources(ctx, nil))
}

func (s *Servers) fetch(ctx context.Context, server string, get func(context.Context, *connection) (content, error)) (content, error) {
	found := s.find(server)
	if found == nil {
		var known []string
		for _, server := range s.servers {
			known = append(known, server.name)
		}
		return content{}, unknown("there is no MCP server", server, known)
	}
	return ask(ctx, found, get)
}

func unknown(problem, name string, known []string) error {
	err := fault.New(fault.Usage, "%s %q", problem, name)
	if near := plaintext.Closest(name, known); near != "" {
		return err.Hint("did you mean %s?", plaintext.Line(near, 200))
	}
	return err.Hint("the choices are: %s", cmp.Or(plaintext.Line(strings.Join(known, ", "), 300), "none"))
}

// ReadResource reads a resource by its URI, its name, or the last part of its URI.
func (s *Servers) ReadResource(ctx context.Context, server, name string) (string, []event.Image, error) {
	read, err := s.readResource(ctx, server, name)
	return read.text(), read.images, err
}

func (s *Servers) readResource(ctx context.Context, server, name string) (content, error) {
	return s.fetch(ctx, server, func(ctx context.Context, c *connection) (read content, _ error) {
		uri, err := c.uriOf(ctx, name)
		if err != nil {
			return read, err
		}
		result, err := c.session.ReadResource(ctx, &sdk.ReadResourceParams{URI: uri})
		if err != nil {
			return read, err
		}
		for _, part := range result.Contents {
			read.addResource(part)
		}
		return read, nil
	})
}

func (c *connection) uriOf(ctx context.Context, name string) (string, error) {
	if strings.Contains(name, ":/") {
		return name, nil
	}
	resources, err := c.resources(ctx)
	if err != nil {
		return "", err
	}
	var known, byName, byEnd []string
	for _, r := range resources {
		known = append(known, r.Name)
		if r.Name == name {
			byName = append(byName, r.URI)
		} else if path.Base(r.URI) == name {
			byEnd = append(byEnd, r.URI)
		}
	}
	if len(byName) == 0 {
		byName = byEnd
	}
	switch {
	case len(byName) == 1:
		return byName[0], nil
	case len(byName) > 1:
		return "", fault.New(fault.Usage, "MCP server %s has %d resources named %q", c.server.name, len(byName), name).
			Hint("name one by its URI: %s", plaintext.Line(strings.Join(byName, ", "), 300))
	case strings.Contains(name, ":"): // a URI with no slash
		return name, nil
	}
	return "", unknown("MCP server "+c.server.name+" has no resource", name, known)
}

// resourceTool lets the model follow the links that tools return.
func (s *Servers) resourceTool() tool.Tool {
	type arguments struct{ Server, URI string }
	return tool.Define(resourceTool, event.GroupMCP, "Read a resource of an MCP server. With no arguments, list them.",
		`{"type":"object","properties":{"server":{"type":"string"},"uri":{"type":"string"}}}`,
		func(a arguments) (tool.Plan, error) {
			return tool.Plan{
				Action: event.Action{Summary: plaintext.Line(a.Server+" "+cmp.Or(a.URI, "list"), 200)},
				Run: func(ctx context.Context) (tool.Output, error) {
					if a.URI != "" {
						read, err := s.readResource(ctx, a.Server, a.URI)
						if hint := fault.HintOf(err); hint != "" {
							err = fmt.Errorf("%w; %s", err, hint)
						}
						return read.output(), err
					}
					var list content
					for _, r := range s.Resources(ctx) {
						if a.Server == "" || a.Server == r.Server {
							list.say("%s %s: %s", r.Server, r.URI, plaintext.Line(cmp.Or(r.Description, r.Name), 200))
						}
					}
					return list.output(), context.Cause(ctx)
				},
			}, nil
		})
}
