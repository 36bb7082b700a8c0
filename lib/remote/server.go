package remote

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"agentutils/lib/command"
	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/store"
)

// heartbeat is how often the server shows the client, and any proxy between, that it is there.
const heartbeat = 10 * time.Second

// server answers one request about one session.
type server struct {
	wire
	paths config.Paths
	store *store.Store
	id    string
	notes []string // for the last reply
}

// Serve answers the request on stdin.
func Serve(ctx context.Context) error {
	if os.Getenv(config.SessionVariable) != "" {
		return fault.New(fault.Unapproved, "%s acts for the user, and this command was started by a session", ServeVerb).Hint("use agent-session new")
	}
	// A start is seen through when the connection drops.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
	s := &server{wire: wire{bufio.NewReader(os.Stdin), os.Stdout}}
	if _, err := fmt.Println(greeting + command.Version); err != nil {
		return err
	}
	go func() {
		for range time.Tick(heartbeat) {
			_, _ = fmt.Println() // the replies notice a client that has left
		}
	}()
	q, err := receive[request](s.wire)
	if err != nil {
		return fault.New(fault.Usage, "no request arrived on stdin").Hint("docker exec and kubectl exec pass it on only with -i")
	}
	outcome := event.NewResult(store.With(func(st *store.Store, paths config.Paths) error {
		s.store, s.paths = st, paths
		return s.answer(ctx, q)
	}))
	return send(s.wire, reply{Notes: s.notes, Outcome: &outcome})
}

func (s *server) answer(ctx context.Context, q request) error {
	if s.id = q.ID; !store.IsID(s.id) {
		return fault.New(fault.Usage, "%q is not the id of a session", s.id)
	}
	if q.Start != nil {
		return s.arrive(ctx, q.Start)
	}
	if _, err := s.store.Find(s.id); err != nil {
		return fault.New(fault.CodeOf(err), "%w", err).Hint("check the link; the session may have been removed there")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() { // the client has nothing more to say, but holds its end for as long as it listens
		_, _ = io.Copy(io.Discard, s.in)
		cancel()
	}()
	switch {
	case q.Run != nil:
		return s.run(ctx, *q.Run)
	case q.Follow != nil:
		return s.follow(ctx, *q.Follow)
	case q.Pull:
		return s.handBack(ctx)
	}
	return nil
}

func (s *server) jobAndLog() (*Job, event.Log, error) {
	job, err := LoadJob(s.paths.State, s.id)
	if err != nil {
		return nil, nil, err
	}
	if job == nil {
		return nil, nil, fault.New(fault.Usage, "session %s was not sent from another machine", store.ShortID(s.id)).Hint("agent-session export can copy its conversation")
	}
	log, err := s.store.Log(s.id, 0)
	return job, log, err
}
