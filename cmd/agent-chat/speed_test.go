package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"agentutils/lib/clitest"
	"agentutils/lib/event"
	"agentutils/lib/llmtest"
	"agentutils/lib/store"
)

// bare is agent-chat on a terminal that answers no queries.
type bare struct {
	*testing.B
	tty  *os.File
	pid  int
	stop func() (cpu time.Duration)
}

func launchBare(b *testing.B, w *clitest.World, args ...string) bare {
	cmd := w.Command("agent-chat", args...)
	cmd.Env = append(cmd.Env, "TERM=xterm-256color")
	tty, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 120})
	if err != nil {
		b.Fatal(err)
	}
	chat := bare{b, tty, cmd.Process.Pid, func() time.Duration {
		tty.Close()
		_ = cmd.Wait() // it exits 3 on a hang-up
		return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}}
	chat.await("test-model")
	return chat
}

func (c bare) await(text string) {
	var seen []byte
	for buffer := make([]byte, 64<<10); !bytes.Contains(seen, []byte(text)); {
		n, err := c.tty.Read(buffer)
		if err != nil {
			c.Fatalf("%v before %q, after %q", err, text, seen)
		}
		seen = append(seen[max(0, len(seen)-500):], buffer[:n]...)
	}
}

// echo types keys and waits until the screen shows text.
func (c bare) echo(keys, text string) {
	if _, err := io.WriteString(c.tty, keys); err != nil {
		c.Fatal(err)
	}
	c.await(text)
}

func speedWorld(b *testing.B) *clitest.World {
	w := clitest.New(b)
	w.UseModel(llmtest.New(b, say("```go\nfunc f() {}\n```\ndone")).URL)
	return w
}

// BenchmarkLaunch times from starting the process to the echo of a first key.
func BenchmarkLaunch(b *testing.B) {
	w := speedWorld(b)
	launchBare(b, w).stop() // creates the state file
	var cpu time.Duration
	for b.Loop() {
		chat := launchBare(b, w)
		chat.echo("§", "§")
		b.StopTimer()
		cpu += chat.stop()
		b.StartTimer()
	}
	b.ReportMetric(cpu.Seconds()*1000/float64(b.N), "cpu-ms/life")
}

// BenchmarkIdle reports the memory of a chat that waits after an answer with code, and how often its threads wake.
func BenchmarkIdle(b *testing.B) {
	chat := launchBare(b, speedWorld(b))
	defer chat.stop()
	sum := func(pattern, field string) (total float64) {
		files, _ := filepath.Glob(fmt.Sprintf(pattern, chat.pid))
		if len(files) == 0 {
			b.Skip("this needs /proc")
		}
		for _, file := range files {
			status, _ := os.ReadFile(file)
			_, rest, _ := strings.Cut(string(status), "\n"+field+":")
			var value float64
			_, _ = fmt.Sscan(rest, &value)
			total += value
		}
		return total
	}
	chat.echo("hello\r", "done")
	time.Sleep(3 * time.Second) // the highlighter's clock for runaway matches stops by itself
	before := sum("/proc/%d/task/*/status", "voluntary_ctxt_switches")
	for b.Loop() {
		time.Sleep(time.Second)
	}
	b.ReportMetric((sum("/proc/%d/task/*/status", "voluntary_ctxt_switches")-before)/float64(b.N), "wakeups/s")
	b.ReportMetric(sum("/proc/%d/status", "VmRSS")/1024, "MB")
}

// typeAndErase times the echo of one key at a time.
func (c bare) typeAndErase() {
	for i := 0; c.Loop(); i++ {
		key := string([]rune("§¶")[i%2])
		c.echo("\x7f"+key, key)
	}
}

func BenchmarkKeystrokeWhileStreaming(b *testing.B) {
	endless := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for i := 0; r.Context().Err() == nil; i++ {
			fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{\"content\":%q}}]}\n\n", []string{"some ", "**bold** ", "`words` ", "stream\n"}[i%4])
			w.(http.Flusher).Flush()
			time.Sleep(time.Millisecond)
		}
	}))
	defer endless.Close()
	defer endless.CloseClientConnections()
	w := clitest.New(b)
	w.UseModel(endless.URL)
	chat := launchBare(b, w)
	defer chat.stop()
	chat.echo("go\r", "stream")
	chat.typeAndErase()
}

// storeConversation makes a session called long.
func storeConversation(w *clitest.World, messages int, text string) {
	var events []*event.Event
	for i := range messages {
		events = append(events, new(event.Of(&event.Message{Role: []event.Role{event.User, event.Assistant}[i%2], Content: text})))
	}
	st, err := store.Open(w.Path("~/agent"))
	if err != nil {
		w.T.Fatal(err)
	}
	defer st.Close()
	if err := st.Create(&store.Session{Name: "long", Workspace: w.Work}, events...); err != nil {
		w.T.Fatal(err)
	}
}

// BenchmarkResume5000Messages times from starting the process, through printing them all, to the prompt.
func BenchmarkResume5000Messages(b *testing.B) {
	w := speedWorld(b)
	storeConversation(w, 5000, strings.Repeat("Some *words*. ", 30)+"\n```go\nfunc f() { return }\n```")
	var cpu time.Duration
	for b.Loop() {
		cpu += launchBare(b, w, "--resume", "long").stop()
	}
	b.ReportMetric(cpu.Seconds()*1000/float64(b.N), "cpu-ms/life")
}

func BenchmarkKeystrokeAfter5000Messages(b *testing.B) {
	w := speedWorld(b)
	storeConversation(w, 5000, strings.Repeat("Some *words*. ", 30))
	chat := launchBare(b, w, "--resume", "long")
	defer chat.stop()
	chat.typeAndErase()
}

// BenchmarkCompleteIn100000Files times each key of a mention, the @ included, once the files have been listed.
func BenchmarkCompleteIn100000Files(b *testing.B) {
	w := speedWorld(b)
	for i := range 100_000 {
		w.Write(fmt.Sprintf("services/part%d/internal/module%d/request_handler_%d.go", i%50, i%1000, i), "")
	}
	chat := launchBare(b, w)
	defer chat.stop()
	chat.echo("@", "services/")
	const word = "@mod7handler42"
	for i := 0; b.Loop(); i++ {
		typed := word[:i%len(word)+1]
		if typed == "@" {
			chat.echo("\x15§ @", "§ @")
		} else {
			chat.echo(typed[len(typed)-1:], typed)
		}
	}
}
