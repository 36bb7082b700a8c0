package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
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

// Prompt is a command to run as /Server:Name.
type Prompt struct {
	Server, Name, Description string
	ArgumentHint              string // such as "city [state]"
}

// Resources waits for the servers and lists their resources. A server that fails to is reported.
func (s *Servers) Resources(ctx context.Context) (all []Resource) {
	for _, r := range listAll(ctx, s, (*connection).resources) {
		all = append(all, Resource{r.server, r.item.Name, r.item.URI, r.item.Description})
	}
	return all
}

// Prompts waits for the servers and lists their prompts. A server that fails to is reported.
func (s *Servers) Prompts(ctx context.Context) (all []Prompt) {
	for _, p := range listAll(ctx, s, (*connection).prompts) {
		all = append(all, Prompt{p.server, p.item.Name, p.item.Description, argumentHint(p.item)})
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

func (c *connection) prompts(ctx context.Context) ([]*sdk.Prompt, error) {
	if c.offers().Prompts == nil {
		return nil, nil
	}
	return collect(c.session.Prompts(ctx, nil))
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

// GetPrompt fills in a prompt. Each argument is NAME=VALUE or the next one in order.
func (s *Servers) GetPrompt(ctx context.Context, server, name string, arguments []string) (string, []event.Image, error) {
	got, err := s.fetch(ctx, server, func(ctx context.Context, c *connection) (got content, _ error) {
		prompts, err := c.prompts(ctx)
		if err != nil {
			return got, err
		}
		var known []string
		for _, prompt := range prompts {
			known = append(known, prompt.Name)
		}
		i := slices.Index(known, name)
		if i < 0 {
			return got, unknown("MCP server "+server+" has no prompt", name, known)
		}
		values, err := bind(prompts[i], arguments)
		if err != nil {
			return got, fault.New(fault.Usage, "/%s:%s %w", server, name, err).Hint("write /%s:%s %s", server, name, argumentHint(prompts[i]))
		}
		result, err := c.session.GetPrompt(ctx, &sdk.GetPromptParams{Name: name, Arguments: values})
		if err != nil {
			return got, err
		}
		for _, message := range result.Messages {
			if message == nil {
				continue
			}
			if message.Role == "assistant" {
				got.say("[as the assistant]")
			}
			got.add(message.Content)
		}
		return got, nil
	})
	return got.text(), got.images, err
}

// bind gives the last argument all the words that are left.
func bind(prompt *sdk.Prompt, words []string) (map[string]string, error) {
	values := map[string]string{}
	open := slices.DeleteFunc(slices.Clone(prompt.Arguments), func(a *sdk.PromptArgument) bool { return a == nil })
	var unnamed []string
	for _, word := range words {
		name, value, named := strings.Cut(word, "=")
		if i := slices.IndexFunc(open, func(a *sdk.PromptArgument) bool { return a.Name == name }); named && i >= 0 {
			values[name], open = value, slices.Delete(open, i, i+1)
		} else {
			unnamed = append(unnamed, word)
		}
	}
	if len(open) == 0 && len(unnamed) > 0 {
		return nil, errors.New("has too many arguments")
	}
	for i, argument := range open {
		switch {
		case i < len(unnamed) && i == len(open)-1:
			values[argument.Name] = strings.Join(unnamed[i:], " ")
		case i < len(unnamed):
			values[argument.Name] = unnamed[i]
		case argument.Required:
			return nil, fmt.Errorf("needs the argument %s", argument.Name)
		}
	}
	return values, nil
}

func argumentHint(prompt *sdk.Prompt) string {
	var words []string
	for _, argument := range prompt.Arguments {
		if argument != nil && argument.Required {
			words = append(words, argument.Name)
		} else if argument != nil {
			words = append(words, "["+argument.Name+"]")
		}
	}
	return plaintext.Line(strings.Join(words, " "), 200)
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
