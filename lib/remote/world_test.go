package remote_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
	"github.com/kballard/go-shellquote"
	"github.com/tidwall/gjson"

	"agentutils/lib/clitest"
	"agentutils/lib/llmtest"
)

// world is this machine, with a repository and no model, and a far one called build.
// Its model runs what follows "RUN " in a message, waits for release at "HOLD", and otherwise repeats what it was told.
type world struct {
	*clitest.World
	far     *clitest.World
	model   *llmtest.Server
	release func()
}

func newWorld(t testing.TB) *world {
	clitest.Need(t, "git")
	held := make(chan struct{})
	w := &world{World: clitest.New(t), far: clitest.New(t), release: sync.OnceFunc(func() { close(held) })}
	w.model = llmtest.NewFunc(t, func(r llmtest.Request) llmtest.Reply {
		last := r.Last()
		reply := llmtest.Say("heard: " + last)
		if _, line, found := strings.Cut(last, "RUN "); found {
			line, _, _ = strings.Cut(line, "\n")
			reply = llmtest.Bash(line)
		} else if _, answer, found := strings.Cut(last, "SAY "); found {
			answer, _, _ = strings.Cut(answer, "\n")
			reply = llmtest.Say(answer)
		}
		if strings.Contains(last, "HOLD") {
			reply.Hold = held
		}
		return reply
	})
	w.far.UseModel(w.model.URL)
	t.Cleanup(func() {
		w.release()
		w.far.Sh("agent-session ps | agent-session stop -")
	})
	w.useExec("")
	w.Write(".gitignore", "*.log\n")
	w.Write("a.txt", "one\n")
	w.Sh("git init -q -b main && git add . && git commit -qm start").Exits(0)
	return w
}

// useExec reaches the far machine through a prefix that, like docker exec, has no shell
// read the words. In the script, if there is one, "$@" is the command there.
func (w *world) useExec(script string) {
	prefix := append([]string{"env", "-i"}, w.far.Env...)
	if script != "" {
		prefix = append([]string{"bash", "-c", script, "bash"}, prefix...)
	}
	words, _ := json.Marshal(prefix)
	w.Config("[remotes.build]\nexec = " + string(words) + "\n")
}

// useSSH reaches it through an sshd of the test's own. The function that it returns cuts every connection.
func (w *world) useSSH() (cut func()) {
	const sshd = "/usr/sbin/sshd"
	clitest.Need(w.T, sshd)
	ssh, err := exec.LookPath("ssh")
	w.must(err)
	me, err := user.Current()
	w.must(err)
	if os.Geteuid() == 0 { // as root it insists on the empty folder that its service would make
		_ = os.MkdirAll("/run/sshd", 0o755)
	}
	w.far.Sh("cd && ssh-keygen -q -t ed25519 -N '' -f host && ssh-keygen -q -t ed25519 -N '' -f user").Exits(0)
	w.far.Write("~/login", "cd && echo 'Welcome!' >&2 && exec env -i TERM=$TERM SHELL=$SHELL "+shellquote.Join(w.far.Env...)+` sh -c "$SSH_ORIGINAL_COMMAND"`)
	w.far.Write("~/sshd_config", fmt.Sprintf("HostKey %[1]s/host\nAuthorizedKeysFile %[1]s/user.pub\nStrictModes no\nUsePAM no\nPermitUserRC no\n"+
		"PasswordAuthentication no\nSetEnv HOME=%[1]s\nForceCommand sh %[1]s/login\n", w.far.Home))

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.must(err)
	var open sync.Map
	cut = func() {
		for conn := range open.Range {
			conn.(net.Conn).Close()
		}
	}
	w.T.Cleanup(func() { listener.Close(); cut() })
	go func() { // as inetd would
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			open.Store(conn, true)
			server := exec.Command(sshd, "-i", "-f", w.far.Path("~/sshd_config"), "-E", w.far.Path("~/sshd.log"))
			server.Env, server.Stdout = []string{}, conn
			in, _ := server.StdinPipe()
			go func() { _, _ = io.Copy(in, conn); in.Close() }()
			go func() { _ = server.Run(); conn.Close() }()
		}
	}()

	w.Write("~/known_hosts", "far "+w.far.Read("~/host.pub"))
	w.Write("~/ssh_config", fmt.Sprintf("HostName 127.0.0.1\nPort %d\nUser %s\nIdentityFile %s/user\nIdentitiesOnly yes\nIdentityAgent none\nHostKeyAlias far\n"+
		"UserKnownHostsFile %s/known_hosts\nGlobalKnownHostsFile /dev/null\nKexAlgorithms curve25519-sha256\n", listener.Addr().(*net.TCPAddr).Port, me.Username, w.far.Home, w.Home))
	// ssh finds the user's files without HOME, so it has to be told to read ours instead.
	w.Write("~/bin/ssh", "#!/bin/sh\nexec "+ssh+" -F "+w.Path("~/ssh_config")+` "$@"`)
	w.must(os.Chmod(w.Path("~/bin/ssh"), 0o755))
	w.Env = append(w.Env, "PATH="+w.Path("~/bin")+":"+clitest.Bin(w.T)+":/usr/bin:/bin:/usr/local/bin:/opt/homebrew/bin")
	w.Config("[remotes.build]\nssh = 'build1'\n")
	return cut
}

func (w *world) must(err error) {
	w.T.Helper()
	if err != nil {
		w.T.Fatal(err)
	}
}

func (w *world) addConfig(text string) { w.Config(w.Read("~/agent/config.toml") + text + "\n") }

// send starts a remote run and returns its link.
func (w *world) send(args ...string) string {
	w.T.Helper()
	return strings.TrimSpace(w.Run("agent-run", append([]string{"--remote", "build"}, args...)...).Exits(0).Prints("agent://build/").Stdout)
}

// finish waits for a run to end, and pulls it.
func (w *world) finish(link string) gjson.Result {
	w.T.Helper()
	w.Run("agent-session", "wait", link, "--until", "ended").Exits(0).Prints(`"id":"` + link)
	return w.pull(link)
}

func (w *world) pull(link string) gjson.Result {
	w.T.Helper()
	return w.Run("agent-session", "pull", link).Exits(0).Records()[0]
}

// checkout is all that must not change here.
func (w *world) checkout() string {
	return w.Sh("cksum .git/index .git/HEAD; git rev-parse HEAD; find . -path ./.git -prune -o -type f -exec cksum {} + | sort").Exits(0).Stdout
}

// terminal is a command that a person watches.
type terminal struct {
	*exec.Cmd
	w    *world
	keys *os.File
}

func (w *world) onTerminal(name string, args ...string) terminal {
	cmd := w.Command(name, args...)
	cmd.Env = append(cmd.Env, "TERM=xterm")
	keys, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 30, Cols: 100})
	w.must(err)
	screen, err := os.Create(w.Path("~/screen"))
	w.must(err)
	w.T.Cleanup(func() { keys.Close(); screen.Close() })
	go func() { _, _ = io.Copy(screen, keys) }()
	return terminal{cmd, w, keys}
}

func (t terminal) shows(text string) {
	t.w.T.Helper()
	t.w.Until("the screen shows "+text, func() bool { return strings.Contains(t.w.Read("~/screen"), text) })
}

// types enters a line. Its last word must be new to the screen.
func (t terminal) types(line string) {
	_, _ = t.keys.WriteString("\x1b[200~" + line + "\x1b[201~")
	t.shows(line[strings.LastIndex(line, " ")+1:])
	_, _ = t.keys.WriteString("\r")
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// documented returns the first block of shell under a heading of the manual.
func documented(t testing.TB, heading string) string {
	page, err := os.ReadFile("../../docs/remote.md")
	equal(t, "reading the manual", err, nil)
	_, section, _ := strings.Cut(string(page), "## "+heading+"\n")
	_, code, _ := strings.Cut(section, "```sh\n")
	code, _, _ = strings.Cut(code, "```")
	return code
}
