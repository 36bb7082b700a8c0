package host_test

import (
	"flag"
	"fmt"
	"math/rand"
	"net/http/httptest"
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"agentutils/lib/event"
	"agentutils/lib/llmtest"
	"agentutils/lib/store"
)

var messages = flag.Int("messages", 320, "how many messages TestKillsLoseNothing sends")

// runOrKill runs a command, kills it if it is still there after a while, and reports whether it succeeded.
func runOrKill(cmd *exec.Cmd, after time.Duration, kills *atomic.Int64) bool {
	if cmd.Start() != nil {
		return false
	}
	defer time.AfterFunc(after, func() { _ = cmd.Process.Kill() }).Stop()
	err := cmd.Wait()
	if cmd.ProcessState.ExitCode() < 0 {
		kills.Add(1)
	}
	return err == nil
}

// useQuickModel answers at once and records nothing. heard is called as each request arrives.
func (w *world) useQuickModel(heard func()) {
	server := httptest.NewServer(llmtest.Handler(func(llmtest.Request) llmtest.Reply {
		heard()
		return llmtest.Say("ok")
	}))
	w.T.Cleanup(server.Close)
	w.UseModel(server.URL)
}

func TestKillsLoseNothing(t *testing.T) {
	const senders = 32
	each := (*messages + senders - 1) / senders
	w := newWorld(t)
	w.useQuickModel(func() {})
	w.Run("agent-run", "--session", "inbox", "hello").Exits(0)

	var senderKills, receiverKills atomic.Int64
	var sending, receiving sync.WaitGroup
	var sent atomic.Bool
	for sender := range senders {
		sending.Go(func() {
			random := rand.New(rand.NewSource(int64(sender)))
			for n := range each {
				body := fmt.Sprintf("%d %d", sender, n)
				args := []string{"--id", body, fmt.Sprint("--now=", random.Intn(4) == 0), "inbox", body}
				patience := time.Minute
				if random.Intn(4) == 0 {
					patience = time.Duration(random.Int63n(int64(100 * time.Millisecond)))
				}
				if !runOrKill(w.Command("agent-send", args...), patience, &senderKills) {
					if output, err := w.Command("agent-send", args...).CombinedOutput(); err != nil {
						t.Errorf("retrying %s: %v: %s", body, err, output)
					}
				}
			}
		})
	}
	receiving.Go(func() {
		for random := rand.New(rand.NewSource(senders)); !sent.Load(); {
			runOrKill(w.Command("agent-run", "--resume", "inbox"), time.Duration(random.Int63n(int64(time.Second))), &receiverKills)
		}
	})
	sending.Wait()
	sent.Store(true)
	receiving.Wait()
	w.Run("agent-run", "--resume", "inbox", "finish").Exits(0)
	t.Logf("%d messages; killed %d senders and %d receivers", senders*each, senderKills.Load(), receiverKills.Load())

	st, err := store.Open(w.Path("~/agent"))
	same(t, "opening the store", err == nil, true)
	defer st.Close()
	inbox, _ := st.Named("inbox")
	log, _ := st.Log(inbox.ID, 0)
	var next [senders]int
	for _, m := range log.Messages() {
		if m.Origin == event.FromMail {
			var sender, n int
			_, _ = fmt.Sscan(m.Shown(), &sender, &n)
			same(t, fmt.Sprint("the next message of sender ", sender), n, next[sender])
			next[sender]++
		}
	}
	for sender, count := range next {
		same(t, fmt.Sprint("messages of sender ", sender), count, each)
	}
}

// BenchmarkSendToRequest is the time from starting agent-send to an idle chat's request reaching the model.
func BenchmarkSendToRequest(b *testing.B) {
	w := newWorld(b)
	arrived := make(chan time.Time, 1)
	w.useQuickModel(func() { arrived <- time.Now() })
	w.host("a")
	var total time.Duration
	for b.Loop() {
		send, start := w.Command("agent-send", "a", "hello"), time.Now()
		w.StartCommand(send).Finish().Exits(0)
		total += (<-arrived).Sub(start)
		w.await("a", "idle")
	}
	b.ReportMetric(float64(total)/float64(b.N), "ns/op")
}

// BenchmarkPs lists 100 running chats among 10,000 sessions.
func BenchmarkPs(b *testing.B) {
	w := newWorld(b)
	st, err := store.Open(w.Path("~/agent"))
	same(b, "opening the store", err == nil, true)
	defer st.Close()
	for n := range 10_000 {
		name := fmt.Sprint("session ", n)
		if n%100 == 0 {
			w.host(name)
			continue
		}
		same(b, "creating a session", st.Create(&store.Session{Name: name, Workspace: w.Work, Activity: store.Ended}) == nil, true)
	}
	same(b, "rows", len(w.Run("agent-session", "ps").Records()), 100)
	var cpu time.Duration
	for b.Loop() {
		ps := w.Start("agent-session", "ps")
		ps.Finish().Exits(0)
		cpu += ps.ProcessState.UserTime() + ps.ProcessState.SystemTime()
	}
	b.ReportMetric(float64(cpu)/float64(b.N), "cpu-ns/op")
}
