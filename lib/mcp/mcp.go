// Package mcp connects to Model Context Protocol servers and offers their
// tools to the model, and their resources and prompts to the user.
package mcp

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"agentutils/lib/config"
	"agentutils/lib/plaintext"
)

// slowStart is how long a wait for servers may be silent.
const slowStart = 2 * time.Second

// Options say which servers to start, and how.
type Options struct {
	Config      *config.Config
	SettingDirs []string // trusted folders that may hold a .mcp.json, root first
	Dir         string
	Env         []string // all that a server gets besides its own env
	// Report gets one line for each thing that goes wrong. It is called from
	// any goroutine, one call at a time, and never once Close has returned.
	Report func(string)
}

// Servers are a session's servers. They are safe for concurrent use.
type Servers struct {
	options Options
	servers []*server // sorted by name
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	reporting sync.Mutex
}

// State is how far a server has got.
type State string

// The states.
const (
	Starting  State = "starting"
	Connected State = "connected"
	Failed    State = "failed"
	Disabled  State = "disabled"
)

// Status describes one server to the user.
type Status struct {
	Name  string `json:"name"`
	State State  `json:"state"`
	Tools int    `json:"tools"`
	Error string `json:"error,omitempty"`
}

// Start connects to the servers in the background, and returns at once. They
// run until Close, whatever becomes of ctx. A broken server or .mcp.json is
// reported and stops nothing else.
func Start(ctx context.Context, options Options) *Servers {
	s := &Servers{options: options}
	s.life, s.end = context.WithCancel(context.WithoutCancel(ctx))
	definitions := s.definitions()
	for _, name := range slices.Sorted(maps.Keys(definitions)) {
		s.servers = append(s.servers, newServer(s, name, definitions[name]))
	}
	return s
}

// Close ends every server, and waits until they are gone.
func (s *Servers) Close() error {
	s.end()
	for _, server := range s.servers {
		server.forbidRestarts()
	}
	s.running.Wait()
	s.reporting.Lock()
	defer s.reporting.Unlock()
	s.options.Report = nil
	return nil
}

func (s *Servers) report(format string, args ...any) {
	s.reporting.Lock()
	defer s.reporting.Unlock()
	if s.options.Report != nil && s.life.Err() == nil {
		s.options.Report(plaintext.Line(fmt.Sprintf(format, args...), 1000))
	}
}

// Status does not wait.
func (s *Servers) Status() []Status {
	all := make([]Status, len(s.servers))
	for i, server := range s.servers {
		all[i] = server.status()
	}
	return all
}

// Has reports whether a server of that name is configured.
func (s *Servers) Has(name string) bool { return s.find(name) != nil }

func (s *Servers) find(name string) *server {
	if i := slices.IndexFunc(s.servers, func(server *server) bool { return server.name == name }); i >= 0 {
		return s.servers[i]
	}
	return nil
}

// connections waits until each server has started or failed, and returns
// those that started. One that has since stopped keeps its last connection,
// so that the model's tools stay the same.
func (s *Servers) connections(ctx context.Context) (started []*connection) {
	if len(s.servers) == 0 {
		return nil
	}
	slow := time.AfterFunc(slowStart, func() {
		var waiting []string
		for _, status := range s.Status() {
			if status.State == Starting {
				waiting = append(waiting, status.Name)
			}
		}
		if len(waiting) > 0 {
			s.report("waiting for MCP server %s to start", strings.Join(waiting, ", "))
		}
	})
	defer slow.Stop()
	for _, server := range s.servers {
		if c := server.await(ctx); c != nil {
			started = append(started, c)
		}
	}
	return started
}
