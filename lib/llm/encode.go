package llm

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"net"
	"reflect"
	"slices"

	"github.com/tidwall/gjson"

	"agentutils/lib/event"
)

// A wire is one of the four formats.
type wire interface {
	path(Model) string
	// open returns a request up to the first of its messages, and how those are to be joined.
	open(*Client, Request) opening
	// message returns the JSON of a message: any number of values, with commas between them.
	message(*Client, *event.Message) encoding
	decode(gjson.Result, *reply) *failure
}

func wireFor(api string) wire {
	switch api {
	case "responses":
		return responsesWire{}
	case "anthropic":
		return anthropicWire{}
	case "gemini":
		return geminiWire{}
	}
	return chatWire{}
}

// An opening is the part of a request that rarely changes.
type opening struct {
	data        []byte
	system      []byte // the first message, where the system prompt is one
	resultsOpen []byte // if set, the results of one reply go in one turn, between this and "]}"
	bridge      []byte // if set, an assistant message to put between a result and a user message

	of Request // without its messages
}

// An encoding is a message in a wire format.
type encoding struct {
	data      []byte
	afterward []byte // a user message to follow all the results, with images that a result cannot hold
	markAt    int    // if not 0, a cache marker fits this many bytes before the end of data
	tokens    int
}

// requestBody refers to the encodings rather than copy them.
type requestBody struct {
	pieces    net.Buffers
	size      int
	tokens    int // an estimate
	hasImages bool
}

var (
	comma     = []byte(",")
	listEnd   = []byte("]}")
	cacheMark = []byte(`,"cache_control":{"type":"ephemeral"}`)
)

const (
	bytesPerToken  = 4
	tokensPerImage = 1000
)

func (c *Client) encode(request Request) requestBody {
	messages := request.Messages
	request.Messages, request.MaxOutput = nil, cmp.Or(request.MaxOutput, c.model.MaxOutput)
	if request.ForceTool != "" && c.model.service.runsModelsLocally() { // they cannot be told which tool to call
		request.Tools = slices.DeleteFunc(slices.Clone(request.Tools), func(spec event.ToolSpec) bool { return spec.Name != request.ForceTool })
	}
	if c.opening.data == nil || !reflect.DeepEqual(c.opening.of, request) {
		c.opening = c.wire.open(c, request)
		c.opening.of = request
	}
	if len(c.encodings) > len(messages)+64 { // a compaction or a rewind has left many behind
		c.forgetAllBut(messages)
	}

	list := messageList{opening: &c.opening, alternate: c.quirks.alternate}
	list.pieces = append(make(net.Buffers, 0, 3*len(messages)+8), c.opening.data)
	list.item(c.opening.system)
	body := requestBody{tokens: (len(c.opening.data) + len(c.opening.system)) / bytesPerToken}
	previousEnd := endOfPreviousRequest(messages)
	for i, message := range messages {
		encoded := c.encodingOf(message)
		list.add(message.Role, encoded, !c.quirks.noCacheMarks && (i == len(messages)-1 || i == previousEnd))
		body.tokens += encoded.tokens
		body.hasImages = body.hasImages || c.model.Images && len(message.Images) > 0
	}
	list.endResults()
	body.pieces = append(list.pieces, listEnd)
	for _, piece := range body.pieces {
		body.size += len(piece)
	}
	return body
}

// endOfPreviousRequest finds where the last cache entry ends. A provider looks only a few blocks back for it.
func endOfPreviousRequest(messages []*event.Message) int {
	for i, message := range slices.Backward(messages) {
		if message.Role == event.Assistant {
			return i - 1
		}
	}
	return -1
}

func (c *Client) encodingOf(message *event.Message) *encoding {
	if encoded := c.encodings[message]; encoded != nil {
		return encoded
	}
	encoded := new(encoding)
	if sent := c.sendable(message); sent != nil {
		*encoded = c.wire.message(c, sent)
		encoded.tokens = estimateTokens(sent)
	}
	for _, call := range message.ToolCalls {
		c.callIDs[call.ID] = true
	}
	c.encodings[message] = encoded
	return encoded
}

func (c *Client) forgetAllBut(messages []*event.Message) {
	kept := make(map[*event.Message]*encoding, len(messages))
	for _, message := range messages {
		if encoded := c.encodings[message]; encoded != nil {
			kept[message] = encoded
		}
	}
	c.encodings = kept
}

func dataURL(image event.Image) string {
	return "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
}

// imageCaption introduces images that are sent apart from the result that they belong to.
func imageCaption(result *event.Message) string {
	return "The images from the " + result.ToolName + " call " + result.ToolCallID + ":"
}

// marshal encodes our own request types, whose raw parts have all been parsed as JSON before.
func marshal[T any](value T) []byte {
	var buffer bytes.Buffer
	if err := event.NewEncoder(&buffer).Encode(value); err != nil {
		panic(err)
	}
	return buffer.Bytes()[:buffer.Len()-1] // without the newline
}

// openList reopens an encoded object to add a list to it.
func openList(object []byte, key string) []byte {
	object = object[:len(object)-1]
	if len(object) > 1 {
		object = append(object, ',')
	}
	return append(object, `"`+key+`":[`...)
}
