package mcp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agentutils/lib/event"
	"agentutils/lib/picture"
	"agentutils/lib/plaintext"
	"agentutils/lib/tool"
)

const (
	maxResultBytes = 64 << 10
	maxImages      = 10
)

// content is what a server sent, in the two forms that a model takes. What fits neither is named.
type content struct {
	parts  []string
	images []event.Image
}

func (c *content) text() string { return strings.Join(c.parts, "\n") }

func (c *content) say(format string, args ...any) {
	c.parts = append(c.parts, fmt.Sprintf(format, args...))
}

func (c *content) add(block sdk.Content) {
	switch block := block.(type) {
	case *sdk.TextContent:
		c.parts = append(c.parts, block.Text)
	case *sdk.ImageContent:
		c.addBytes(block.Data, block.MIMEType)
	case *sdk.AudioContent:
		c.addBytes(block.Data, block.MIMEType)
	case *sdk.ResourceLink:
		c.say("[resource %s] %s", block.URI, cmp.Or(block.Description, block.Name))
	case *sdk.EmbeddedResource:
		c.addResource(block.Resource)
	default:
		c.say("[content of an unknown kind is left out]")
	}
}

func (c *content) addResource(resource *sdk.ResourceContents) {
	switch {
	case resource == nil:
	case resource.Blob == nil:
		c.parts = append(c.parts, resource.Text)
	default:
		c.addBytes(resource.Blob, resource.MIMEType)
	}
}

// addBytes goes by the content, since a provider refuses an image with the wrong label.
func (c *content) addBytes(data []byte, label string) {
	image, err := picture.Decode(data)
	switch {
	case errors.Is(err, picture.ErrNotImage) && utf8.Valid(data) && !slices.Contains(data, 0):
		c.parts = append(c.parts, string(data))
	case errors.Is(err, picture.ErrNotImage):
		c.say("[%s of %s is left out]", plaintext.Size(int64(len(data))), cmp.Or(label, "binary data"))
	case err != nil:
		c.say("[an image is left out: %v]", err)
	case len(c.images) == maxImages:
		c.say("[an image is left out: the limit is %d]", maxImages)
	default:
		c.images = append(c.images, image)
	}
}

func (c *content) output() tool.Output {
	if c.text() == "" && len(c.images) == 0 {
		c.parts = []string{"(no output)"}
	}
	return tool.Output{Text: plaintext.Ends(c.text(), maxResultBytes), Images: c.images}
}

func outputOf(result *sdk.CallToolResult) tool.Output {
	var c content
	for _, block := range result.Content {
		c.add(block)
	}
	// Most servers repeat their structured content as text, but some give only a summary there.
	repeated := slices.ContainsFunc(c.parts, func(part string) bool { return json.Valid([]byte(part)) })
	if result.StructuredContent != nil && !repeated && !wraps(result.StructuredContent, c.text()) {
		encoded, _ := json.Marshal(result.StructuredContent) // it was decoded from JSON
		c.parts = append(c.parts, string(encoded))
	}
	output := c.output()
	output.Failed = result.IsError
	return output
}

// wraps reports whether structured is only text under one key, as in {"result": text}.
func wraps(structured any, text string) bool {
	object, _ := structured.(map[string]any)
	for _, value := range object {
		return len(object) == 1 && value == text
	}
	return false
}
