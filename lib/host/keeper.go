package host

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/kballard/go-shellquote"

	"agentutils/lib/config"
	"agentutils/lib/fault"
	"agentutils/lib/mail"
	"agentutils/lib/policy"
	"agentutils/lib/relay"
	"agentutils/lib/store"
)

// After the pane's last output the keeper looks at it after each of these pauses, and then sleeps.
var settling = [...]time.Duration{250 * time.Millisecond, time.Second, 4 * time.Second, 10 * time.Second}

// keeper stands in for another vendor's agent: it owns the session, runs the
// agent in its pane, reports what it is doing, hands it mail and serves its commands.
type keeper struct {
	Desk
	vendor  *vendor
	session store.Session
	hosting store.Hosting
	temp    string
	since   atomic.Int64 // when a person last wrote to the agent

	agent      *exec.Cmd
	exited     chan *os.ProcessState
	shown      bool      // the agent has drawn a screen
	understood time.Time // when its screen last matched a pattern
	reported   status
	errand     *errand
}

func keep(ctx context.Context, h handover) error {
	// The agent gets the keyboard's signals too, and decides what they mean.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGQUIT)
	ctx, cancel := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGHUP)
	defer cancel()
	paths, err := config.UserPaths()
	if err != nil {
		return err
	}
	k := &keeper{Paths: paths, temp: filepath.Join(paths.State, "hosted", h.Session)}
	if k.vendor, err = loadVendor(paths, h.Tool); err != nil {
		return err
	}
	if k.Store, err = store.Open(paths.State); err != nil {
		return err
	}
	defer k.Store.Close()
	ownership, err := k.Store.Own(h.Session)
	if err != nil {
		return err
	}
	defer ownership.Release()
	if k.session, err = k.Store.Find(h.Session); err != nil {
		return err
	}
	h.Terms.Agent = cmp.Or(h.Terms.Agent, string(policy.ModeAsk))
	if k.session.StartedBy == "" {
		h.Terms.Agent = string(policy.ModeAcceptEdits)
	}
	k.Caller = Caller{Session: k.session, Terms: h.Terms, Approve: k.approve}
	return k.serve(ctx)
}

// approve has nobody to ask. It lets through what the vendor's own permissions cover:
// those of an agent that is started, and of a command that was not run unasked in a sandbox.
func (k *keeper) approve(_ context.Context, e Escalation) error {
	byUser := k.Caller.Session.StartedBy == ""
	if e.Kind == ToVendor || e.Kind == ToFolder && byUser && !k.vendor.Confined {
		return nil
	}
	return e.Refusal()
}

func (k *keeper) serve(ctx context.Context) error {
	if err := cmp.Or(os.RemoveAll(k.temp), os.MkdirAll(k.temp, 0o700), k.Abandon()); err != nil {
		return err
	}
	defer os.RemoveAll(k.temp)
	stopRelay, err := relay.Serve(k.temp, func(ctx context.Context, request Request) Response {
		desk := k.Desk
		desk.Caller.Since = k.since.Load()
		if now, err := k.refresh(desk.Caller.Session); err == nil {
			desk.Caller.Session = now
		}
		return desk.Do(ctx, request)
	})
	if err != nil {
		return err
	}
	defer stopRelay()

	stirred := mail.NewSignal()
	bell, err := mail.OpenBell(k.Paths.State, k.session.ID, stirred.Raise)
	if err != nil {
		return err
	}
	defer bell.Close()
	output, err := k.tap(stirred)
	if err != nil {
		return err
	}
	defer output.Close()
	go func() { _ = k.WatchChildren(ctx) }() // it ends with this process

	if err := k.Store.Update(k.session.ID, func(s *store.Session) { s.PID = os.Getpid() }); err != nil {
		return err
	}
	defer func() { _ = k.Report(store.Ended, "") }()
	if err := k.startAgent(); err != nil {
		return err
	}
	defer k.stopAgent()
	return k.tend(ctx, stirred)
}

// tap raises a signal whenever the pane prints, so that a quiet agent costs nothing.
func (k *keeper) tap(stirred mail.Signal) (*os.File, error) {
	path := filepath.Join(k.temp, ".output")
	output, err := relay.Listen(path)
	if err != nil {
		return nil, err
	}
	go func() {
		for buffer := make([]byte, 1<<16); ; stirred.Raise() {
			if _, err := output.Read(buffer); err != nil {
				return
			}
		}
	}()
	// tmux expands # and % in this command.
	copier := strings.NewReplacer("#", "##", "%", "%%").Replace("exec cat >" + shellquote.Join(path))
	if _, err := k.tmux().run("pipe-pane", "-t", pane(k.session.Host), copier); err != nil {
		output.Close()
		return nil, err
	}
	return output, nil
}

func (k *keeper) tend(ctx context.Context, stirred mail.Signal) error {
	for looks := 0; ; {
		var pause <-chan time.Time
		if looks < len(settling) {
			pause = time.After(settling[looks])
		}
		wakeable := stirred
		if looks == 0 {
			wakeable = nil // a stream of output gets one look a pause
		}
		select {
		case <-ctx.Done():
			return nil
		case end := <-k.exited:
			k.agent = nil
			if !end.Success() || !k.shown {
				return fault.New(fault.Failure, "%s ended with %s", k.vendor.Command, end)
			}
			return nil
		case <-wakeable:
			looks = 0
			continue
		case <-pause:
		}
		if looks++; stirred.Lower() {
			looks = 0
		}
		acted, err := k.step(looks == len(settling))
		if err != nil && ctx.Err() == nil {
			return err
		}
		if acted {
			looks = 0
		}
	}
}

// expand fills in the placeholders of a vendor's arguments.
func (k *keeper) expand(words []string, message string) []string {
	send, _ := json.Marshal(shellquote.Join(Program("agent-send")))
	values := strings.NewReplacer(
		"{id}", k.hosting.Conversation, "{from}", k.hosting.ForkOf, "{name}", cmp.Or(k.session.Name, k.session.Host),
		"{folder}", k.session.Workspace, "{temp}", k.temp, "{send}", string(send[1:len(send)-1]), "{message}", message)
	words = slices.Clone(words)
	for i, word := range words {
		words[i] = values.Replace(word)
	}
	return words
}

func (k *keeper) command(ctx context.Context, args []string, message string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, k.vendor.Command, k.expand(args, message)...)
	cmd.Dir = k.session.Workspace
	cmd.Env = append(without(os.Environ(), k.vendor.Unset...),
		config.SessionVariable+"="+k.session.ID, relay.Variable+"="+k.temp, "PWD="+cmd.Dir)
	cmd.Env = append(cmd.Env, PathEnv()...)
	for name, value := range k.vendor.Env {
		cmd.Env = append(cmd.Env, k.expand([]string{name + "=" + value}, "")...)
	}
	return cmd
}

// startAgent begins, copies or continues the conversation, with the first waiting message if the agent takes one.
func (k *keeper) startAgent() (err error) {
	if k.hosting, err = k.Store.Hosting(k.session.ID); err != nil {
		return err
	}
	v, message := k.vendor, ""
	args := v.New
	switch {
	case v.transcript(k.hosting.Conversation) != "":
		args = v.Resume
	case k.hosting.ForkOf != "":
		args = v.Fork
	}
	if v.choosesID() && k.hosting.Conversation == "" {
		if err := k.learnID(k.session.ID); err != nil {
			return err
		}
	}
	args = slices.Concat(args, v.Always)
	if len(v.Prompt) > 0 {
		if message, err = k.takeErrand(); err != nil {
			return err
		}
	}
	if message != "" {
		args = append(args, v.Prompt...)
	}
	k.shown, k.understood = false, time.Now()
	if err := k.report(status{activity: store.Busy, detail: starting}); err != nil {
		return err
	}
	agent, exited := k.command(context.Background(), args, message), make(chan *os.ProcessState, 1)
	agent.Stdin, agent.Stdout, agent.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := agent.Start(); err != nil {
		return err
	}
	k.agent, k.exited = agent, exited
	go func() {
		_ = agent.Wait()
		exited <- agent.ProcessState
	}()
	return nil
}

func (k *keeper) stopAgent() {
	if k.agent == nil {
		return
	}
	_ = k.agent.Process.Signal(syscall.SIGTERM)
	process := k.agent.Process
	defer time.AfterFunc(stopPatience/2, func() { _ = process.Kill() }).Stop()
	<-k.exited
	k.agent = nil
}

// restartAgent first wipes the pane, so that the old screen is not taken for the new one.
func (k *keeper) restartAgent() error {
	k.stopAgent()
	_, _ = os.Stdout.WriteString("\x1bc\x1b]2;\a")
	return k.startAgent()
}

func (k *keeper) learnID(id string) error {
	if id == "" || id == k.hosting.Conversation {
		return nil
	}
	k.hosting.Conversation = id
	return k.Store.UpdateHosting(k.session.ID, func(h *store.Hosting) { h.Conversation = id })
}
