package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agentutils/lib/command"
	"agentutils/lib/event"
	"agentutils/lib/plaintext"
)

const (
	// handshakeVersion is the last version of the protocol that starts with
	// "initialize". Some servers exit on any other first message, so the later
	// versions are tried only with a server that refuses this one.
	handshakeVersion = "2025-11-25"

	maxMessageBytes = 64 << 20
	maxListed       = 10_000 // ends a list whose pages go round in a circle
	minSecretBytes  = 8
	goodbyeTime     = time.Second
)

// connection is one run of a server.
type connection struct {
	server  *server
	life    context.Context
	stop    context.CancelFunc
	secrets []string
	process *process // for a command
	web     *web     // for a url

	session *sdk.ClientSession
	tools   atomic.Pointer[[]listedTool]
	changed chan struct{} // the server has announced other tools
}

func (s *server) connect() (*connection, error) {
	c := &connection{server: s, changed: make(chan struct{}, 1)}
	c.life, c.stop = context.WithCancel(s.all.life)
	d, secrets, err := s.definition.expanded(s.all.options.Env)
	c.secrets = secrets
	if err == nil && d.URL != "" {
		c.web, err = newWeb(d)
	} else if err == nil {
		c.process, err = startProcess(d, s.all.options)
	}
	if err != nil {
		c.stop()
		return nil, c.explain(err, false)
	}

	seconds := cmp.Or(max(0, d.StartupTimeout), defaultStartupTimeout)
	limited, cancel := context.WithTimeoutCause(c.life, time.Duration(seconds)*time.Second,
		fmt.Errorf("no answer within %d s; its startup_timeout setting allows more", seconds))
	defer cancel()
	if c.session, err = within(limited, c.handshake); err == nil {
		_, err = within(limited, func() (struct{}, error) { return struct{}{}, c.listTools(limited) })
	}
	if err != nil {
		err = c.explain(err, true)
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *connection) handshake() (*sdk.ClientSession, error) {
	options := &sdk.ClientOptions{
		// No roots: a file server would take them in place of the folders that its user gave it.
		Capabilities: &sdk.ClientCapabilities{},
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) {
			select {
			case c.changed <- struct{}{}:
			default:
			}
		},
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "agentutils", Version: command.Version}, options)
	var transport func() sdk.Transport
	if c.process != nil {
		transport = c.process.transport
	} else {
		transport = c.web.transport
	}
	session, err := client.Connect(c.life, transport(), &sdk.ClientSessionOptions{ProtocolVersion: handshakeVersion})
	if refusal(err) != nil || c.web != nil && c.web.misunderstood() {
		if session, later := client.Connect(c.life, transport(), nil); later == nil {
			return session, nil
		}
	}
	return session, err
}

// refusal returns the server's own error answer, if err is one.
func refusal(err error) *jsonrpc.Error {
	answer, ok := errors.AsType[*jsonrpc.Error](err)
	// The SDK uses these codes for its own troubles with a connection.
	if !ok || answer.Code == -32003 || answer.Code == -32004 || answer.Code == -32005 {
		return nil
	}
	return answer
}

func (c *connection) offers() sdk.ServerCapabilities {
	if capabilities := c.session.InitializeResult().Capabilities; capabilities != nil {
		return *capabilities
	}
	return sdk.ServerCapabilities{}
}

// listTools asks even a server that announces none, since some forget to.
func (c *connection) listTools(ctx context.Context) error {
	tools, err := collect(c.session.Tools(ctx, nil))
	if err != nil && c.offers().Tools != nil {
		return err
	}
	slices.SortStableFunc(tools, func(a, b *sdk.Tool) int { return strings.Compare(a.Name, b.Name) })
	tools = slices.CompactFunc(tools, func(a, b *sdk.Tool) bool { return a.Name == b.Name })
	c.keep(tools)
	return nil
}

// keep encodes the schemas once for all the agents that will ask.
func (c *connection) keep(tools []*sdk.Tool) {
	kept := make([]listedTool, len(tools))
	for i, t := range tools {
		kept[i] = listedTool{event.ToolSpec{Name: t.Name, Description: t.Description, Schema: schemaOf(t)}, t.Annotations != nil && t.Annotations.ReadOnlyHint}
	}
	c.tools.Store(&kept)
}

func (c *connection) listedTools() []listedTool { return *c.tools.Load() }

func collect[T any](pages iter.Seq2[*T, error]) (all []*T, _ error) {
	for item, err := range pages {
		if err != nil {
			return nil, err
		}
		if len(all) == maxListed {
			return nil, fmt.Errorf("its list has more than %d entries", maxListed)
		}
		if item != nil {
			all = append(all, item)
		}
	}
	return all, nil
}

// watch lasts as long as the connection, and cleans up after it.
func (c *connection) watch() {
	defer c.close()
	ended := make(chan error, 1)
	go func() { ended <- c.session.Wait() }()
	for {
		select {
		case <-c.changed:
			go func() { _ = c.listTools(c.life) }() // on failure, the old list stands
		case err := <-ended:
			c.server.lost(c, c.explain(cmp.Or(err, io.EOF), true))
			return
		case <-c.life.Done():
			return
		}
	}
}

func (c *connection) close() {
	c.stop()
	if c.process != nil {
		c.process.end()
	}
	if c.session != nil {
		ctx, cancel := context.WithTimeout(context.Background(), goodbyeTime)
		defer cancel()
		_, _ = within(ctx, func() (struct{}, error) { return struct{}{}, c.session.Close() })
	}
	if c.web != nil {
		c.web.base.CloseIdleConnections()
	}
}

// endedBy reports whether err means that the connection is of no more use.
func (c *connection) endedBy(err error) bool {
	return slices.ContainsFunc([]error{sdk.ErrConnectionClosed, sdk.ErrSessionMissing, io.EOF, io.ErrUnexpectedEOF, syscall.EPIPE, syscall.ECONNREFUSED},
		func(end error) bool { return errors.Is(err, end) }) || c.web != nil && c.web.misunderstood() && refusal(err) == nil
}

// explain turns err into one line for people, with no secret in it.
func (c *connection) explain(err error, ended bool) error {
	text := err.Error()
	if answer := refusal(err); answer != nil {
		text = answer.Message
	}
	switch {
	case c.process != nil && ended:
		text = c.process.explain(text, c.endedBy(err))
	case c.web != nil:
		text = c.web.explain(text, err)
	}
	for _, secret := range c.secrets {
		if len(secret) >= minSecretBytes {
			text = strings.ReplaceAll(text, secret, "[hidden]")
		}
	}
	return errors.New(plaintext.Line(text, 2000))
}
