package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agentutils/lib/await"
	"agentutils/lib/fault"
)

const (
	defaultStartupTimeout = 30  // seconds
	defaultTimeout        = 120 // seconds
	// maxRestarts is how often a server is started again with no answer in between.
	maxRestarts = 3
)

// server is one configured server, through all its restarts.
type server struct {
	all        *Servers
	name       string
	definition definition

	mu       sync.Mutex
	state    State
	problem  error         // why it is Failed
	last     *connection   // nil until it has started once
	settled  chan struct{} // closed when the latest start has succeeded or failed
	restarts int
}

func newServer(all *Servers, name string, d definition) *server {
	s := &server{all: all, name: name, definition: d, state: Disabled, settled: make(chan struct{})}
	close(s.settled)
	if !d.Disabled {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.start()
	}
	return s
}

// start needs s.mu.
func (s *server) start() {
	settled := make(chan struct{})
	s.state, s.problem, s.settled = Starting, nil, settled
	s.all.running.Go(func() {
		c, err := s.connect()
		s.mu.Lock()
		if s.state, s.problem = Failed, err; err == nil {
			s.state, s.last = Connected, c
		}
		s.mu.Unlock()
		if err != nil {
			s.all.report("MCP server %s did not start: %v", s.name, err)
			close(settled)
			return
		}
		close(settled)
		c.watch()
	})
}

// lost marks the end of a connection, once.
func (s *server) lost(c *connection, why error) {
	s.mu.Lock()
	current := s.last == c && s.state == Connected
	if current {
		s.state, s.problem = Failed, why
	}
	s.mu.Unlock()
	if current {
		s.all.report("MCP server %s stopped: %v", s.name, why)
	}
}

func (s *server) forbidRestarts() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.restarts = maxRestarts
}

func (s *server) status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	status := Status{Name: s.name, State: s.state}
	if s.problem != nil {
		status.Error = s.problem.Error()
	}
	if s.last != nil {
		status.Tools = len(s.last.listedTools())
	}
	return status
}

// await waits for the latest start, and returns the last connection that there was.
func (s *server) await(ctx context.Context) *connection {
	s.mu.Lock()
	settled := s.settled
	s.mu.Unlock()
	select {
	case <-settled:
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last
}

// live returns a working connection, and starts the server again if need be.
func (s *server) live(ctx context.Context) (*connection, error) {
	s.mu.Lock()
	if s.state == Failed && s.restarts < maxRestarts && s.all.life.Err() == nil {
		s.restarts++
		s.start()
	}
	s.mu.Unlock()
	c := s.await(ctx)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	switch status := s.status(); {
	case status.State == Disabled:
		return nil, fault.New(fault.Usage, "MCP server %s is disabled", s.name).Hint("remove disabled from its entry")
	case status.State != Connected || c == nil:
		return nil, fault.New(fault.Failure, "MCP server %s is not running: %s", s.name, status.Error).Hint("check its command or url")
	}
	return c, nil
}

// ask makes one request within the server's timeout. It is repeated only if
// the server says that it has forgotten us, for then it has not run.
func ask[R any](ctx context.Context, s *server, request func(context.Context, *connection) (R, error)) (result R, err error) {
	for range 2 {
		var c *connection
		if c, err = s.live(ctx); err != nil {
			return result, err
		}
		seconds := cmp.Or(max(0, s.definition.Timeout), defaultTimeout)
		limited, cancel := context.WithTimeoutCause(ctx, time.Duration(seconds)*time.Second,
			fmt.Errorf("no answer within %d s; its timeout setting allows more", seconds))
		result, err = within(limited, func() (R, error) { return request(limited, c) })
		cancel()
		if ctx.Err() != nil {
			return result, context.Cause(ctx)
		}
		if err == nil {
			s.mu.Lock()
			s.restarts = 0
			s.mu.Unlock()
			return result, nil
		}
		if _, ours := errors.AsType[*fault.Error](err); ours {
			return result, err
		}
		forgotten, ended := errors.Is(err, sdk.ErrSessionMissing), c.endedBy(err)
		why := c.explain(err, ended)
		if ended {
			s.lost(c, why)
			c.stop()
		}
		if err = fault.New(fault.Failure, "MCP server %s: %w", s.name, why); !forgotten {
			break
		}
	}
	return result, err
}

// within gives up when ctx does, even if work is stuck writing to a server that has stopped reading.
func within[R any](ctx context.Context, work func() (R, error)) (none R, _ error) {
	result, err := await.Result(ctx, 0, work)
	if err != nil && ctx.Err() != nil {
		return none, context.Cause(ctx)
	}
	return result, err
}
