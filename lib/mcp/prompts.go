package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
)

// Prompt is a command to run as /Server:Name.
type Prompt struct {
	Server, Name, Description string
	ArgumentHint              string // such as "city [state]"
}

// Prompts waits for the servers and lists their prompts. A server that fails to is reported.
func (s *Servers) Prompts(ctx context.Context) (all []Prompt) {
	for _, p := range listAll(ctx, s, (*connection).prompts) {
		all = append(all, Prompt{p.server, p.item.Name, p.item.Description, argumentHint(p.item)})
	}
	return all
}

func (c *connection) prompts(ctx context.Context) ([]*sdk.Prompt, error) {
	if c.offers().Prompts == nil {
		return nil, nil
	}
	return collect(c.session.Prompts(ctx, nil))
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
