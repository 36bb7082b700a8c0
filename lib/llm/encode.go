package llm

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"encoding/json"
	"net"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentutils/lib/event"
	"agentutils/lib/plaintext"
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

// sendable returns a copy of a message without what this model would refuse, or nil if nothing is left.
func (c *Client) sendable(original *event.Message) *event.Message {
	m := *original
	if !c.model.Images {
		for _, image := range m.Images {
			m.Content = strings.TrimPrefix(m.Content+"\n"+strings.TrimSpace("[Image] "+image.Path), "\n")
		}
		m.Images = nil
	}
	if m.Model != c.model.Ref || c.quirks.noReplay {
		m.Reasoning, m.Replay = "", nil
	}
	if isBlank(m.Content) {
		switch {
		case m.Role == event.Assistant && len(m.ToolCalls) == 0:
			return nil
		case m.Role == event.Assistant || m.Role == event.User && len(m.Images) > 0:
			m.Content = ""
		default:
			m.Content = "(empty)"
		}
	}
	m.ToolCalls = slices.Clone(m.ToolCalls)
	for i, call := range m.ToolCalls {
		m.ToolCalls[i].ID, m.ToolCalls[i].Name = c.callID(call.ID), plainName(call.Name)
	}
	if m.Role == event.Tool {
		m.ToolCallID, m.ToolName = c.callID(m.ToolCallID), plainName(m.ToolName)
	}
	return &m
}

// callID replaces an id that this provider would refuse, in the same way every time.
func (c *Client) callID(id string) string {
	var fits bool
	switch s := c.model.service; {
	case s.API != "chat", strings.Contains(c.model.Name, "claude"):
		fits = id == plainName(id)
	case strings.Contains(strings.ToLower(c.model.Ref), "stral"), s.vendor.Name == "mistral": // Mistral's models, wherever they run
		fits = len(id) == 9 && id == plainName(id) && !strings.ContainsAny(id, "_-")
	default:
		fits = id != "" && (len(id) <= 40 || s.vendor.Name == "openrouter")
	}
	if fits {
		return id
	}
	digest := sha256.Sum256([]byte(id))
	return base32.StdEncoding.EncodeToString(digest[:])[:9]
}

// plainName makes a name that a model invented fit to be sent back.
func plainName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, cmp.Or(plaintext.Head(name, 64), "unnamed"))
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func estimateTokens(m *event.Message) int {
	size := len(m.Content)
	for _, call := range m.ToolCalls {
		size += len(call.Name) + len(call.Arguments)
	}
	return (size+bytesPerToken-1)/bytesPerToken + len(m.Images)*tokensPerImage
}

// objectSchema gives a tool's schema the root that all providers demand: a plain object with properties.
func objectSchema(schema json.RawMessage) json.RawMessage {
	root := gjson.ParseBytes(schema)
	combinators := []string{"oneOf", "anyOf", "allOf"}
	if root.Get("type").Str == "object" && root.Get("properties").IsObject() &&
		!slices.ContainsFunc(combinators, func(key string) bool { return root.Get(key).Exists() }) {
		return schema
	}
	fields, properties := rawFields(root), rawFields(root.Get("properties"))
	for _, key := range combinators {
		for _, branch := range root.Get(key).Array() {
			for name, property := range rawFields(branch.Get("properties")) {
				if properties[name] == nil {
					properties[name] = property
				}
			}
		}
		delete(fields, key)
	}
	fields["type"], fields["properties"] = marshal("object"), marshal(properties)
	return marshal(fields)
}

func rawFields(object gjson.Result) map[string]json.RawMessage {
	fields := map[string]json.RawMessage{}
	for key, value := range object.Map() {
		fields[key] = json.RawMessage(value.Raw)
	}
	return fields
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
