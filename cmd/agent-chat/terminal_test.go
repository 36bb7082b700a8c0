package main

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kballard/go-shellquote"

	"agentutils/lib/clitest"
	"agentutils/lib/llmtest"
)

// patience is generous because tests never measure speed.
const patience = time.Minute

// terminal is a real tmux on a socket of its own, with agent-chat in it.
type terminal struct {
	*clitest.World
	model *llmtest.Server
}

func newTerminal(t *testing.T, replies ...llmtest.Reply) *terminal {
	t.Parallel()
	clitest.Need(t, "tmux")
	term := &terminal{clitest.New(t), llmtest.New(t, replies...)}
	term.UseModel(term.model.URL)
	t.Cleanup(term.hangUp)
	return term
}

func (term *terminal) command(args ...string) clitest.Output {
	return term.Run("tmux", append([]string{"-u", "-f", "/dev/null", "-S", term.Path("~/tmux")}, args...)...)
}

func (term *terminal) tmux(args ...string) string {
	term.T.Helper()
	return term.command(args...).Exits(0).Stdout
}

func (term *terminal) hangUp() { term.command("kill-server") }

// shell opens a new window that runs a line of bash.
func (term *terminal) shell(line string) {
	term.T.Helper()
	open := []string{"new-window"}
	if term.command("has-session").Code != 0 {
		open = []string{"new-session", "-d", "-x", "80", "-y", "24"}
	}
	term.tmux(append(open, "-c", term.Work, "bash", "-c", line)...)
}

// launch starts agent-chat. Once it has ended, the window shows its exit code and whether it restored the terminal.
func (term *terminal) launch(args ...string) {
	term.T.Helper()
	term.shell(`before=$(stty -g); sh -c 'echo $$ >~/pid; exec agent-chat "$@"' sh ` + shellquote.Join(args...) +
		`; code=$?; [ "$before" = "$(stty -g)" ] && echo "exit $code, restored"; exec cat`)
}

// start launches agent-chat and waits for its prompt.
func (term *terminal) start(args ...string) *terminal {
	term.T.Helper()
	term.launch(args...)
	return term.sees("test-model")
}

func (term *terminal) signal(signal syscall.Signal) {
	pid, err := strconv.Atoi(strings.TrimSpace(term.Read("~/pid")))
	if err != nil || syscall.Kill(pid, signal) != nil {
		term.T.Fatalf("cannot signal %d", pid)
	}
}

// text is the scrollback and the screen.
func (term *terminal) text() string { return term.tmux("capture-pane", "-p", "-J", "-S", "-") }

func (term *terminal) until(what string, holds func(text string) bool) *terminal {
	term.T.Helper()
	for deadline := time.Now().Add(patience); !holds(term.text()); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			term.T.Fatalf("gave up waiting for %s in:\n%s", what, term.text())
		}
	}
	return term
}

func (term *terminal) sees(texts ...string) *terminal {
	term.T.Helper()
	for _, want := range texts {
		term.until(strconv.Quote(want), func(text string) bool { return strings.Contains(text, want) })
	}
	return term
}

// seesTimes waits until a text is there exactly so often.
func (term *terminal) seesTimes(want string, times int) *terminal {
	term.T.Helper()
	return term.until(fmt.Sprintf("%q %d times", want, times), func(text string) bool { return strings.Count(text, want) == times })
}

func (term *terminal) idle() *terminal {
	term.T.Helper()
	return term.seesTimes("esc interrupts", 0)
}

// press sends keys by their names in tmux.
func (term *terminal) press(keys ...string) *terminal {
	term.tmux(append([]string{"send-keys"}, keys...)...)
	return term
}

func (term *terminal) write(text string) *terminal { return term.press("-l", "--", text) }

func (term *terminal) enter(text string) *terminal { return term.write(text + "\r") }

// answer waits until a form takes keys, and types them.
func (term *terminal) answer(keys string) *terminal {
	term.T.Helper()
	return term.sees("enter confirms").write(keys)
}

// asked checks what the user had said by the nth request, from 0.
func (term *terminal) asked(n int, want ...string) {
	term.T.Helper()
	var got []string
	for _, m := range term.request(n).Messages() {
		if m.Role == "user" {
			got = append(got, m.Text)
		}
	}
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		term.T.Fatalf("request %d has %q, want %q", n, got, want)
	}
}

// told checks that the nth request holds some texts.
func (term *terminal) told(n int, texts ...string) {
	term.T.Helper()
	for _, want := range texts {
		if request := term.request(n); !strings.Contains(request.Body, want) {
			term.T.Fatalf("request %d lacks %q: %q", n, want, request.Messages())
		}
	}
}

func (term *terminal) request(n int) llmtest.Request {
	term.T.Helper()
	term.until(fmt.Sprint("request ", n), func(string) bool { return len(term.model.Requests()) > n })
	return term.model.Requests()[n]
}

func (term *terminal) holds(file, want string) {
	term.T.Helper()
	term.until(fmt.Sprintf("%q in %s", want, file), func(string) bool { return strings.Contains(term.Read(file), want) })
}

// program puts a script on the PATH.
func (term *terminal) program(name, script string) {
	term.Write("~/bin/"+name, "#!/bin/sh\n"+script+"\n")
	term.Sh("chmod +x ~/bin/*").Exits(0)
	term.Env = append(term.Env, "PATH="+term.Path("~/bin")+":"+strings.TrimSpace(term.Sh("echo $PATH").Stdout))
}
