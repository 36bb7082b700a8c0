package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agentutils/lib/config"
	"agentutils/lib/plaintext"
	"agentutils/lib/shell"
)

const (
	exitTime     = 100 * time.Millisecond // to exit by itself once its input ends
	maxTailBytes = 600
)

// process is a server that speaks on its standard input and output. The SDK's
// own transport can neither guard it nor bear with a banner on its output.
type process struct {
	cmd      *exec.Cmd
	kill     func()
	said     tail // what it printed that was no message
	messages chan jsonrpc.Message
	exited   chan struct{}
	ending   chan struct{}

	writing sync.Mutex
	input   io.WriteCloser
}

func startProcess(d definition, options Options) (*process, error) {
	env := append([]string{}, options.Env...) // never nil, which would pass on ours
	for name, value := range d.Env {
		env = append(env, name+"="+value)
	}
	program, err := findProgram(options.Config.Paths.Expand(d.Command), env)
	if err != nil {
		return nil, err
	}
	dir, err := d.folder(options)
	if err != nil {
		return nil, err
	}
	p := &process{cmd: exec.Command(program, d.Args...), messages: make(chan jsonrpc.Message), exited: make(chan struct{}), ending: make(chan struct{})}
	output, outputEnd := io.Pipe()
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = dir, env, outputEnd, &p.said
	p.cmd.WaitDelay = goodbyeTime // a child that it leaves behind may hold the pipes
	if p.input, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if p.kill, err = shell.Guard(p.cmd); err != nil {
		p.input.Close()
		return nil, err
	}
	go p.read(output)
	go func() {
		_ = p.cmd.Wait() // ProcessState says how it went
		close(p.exited)
		outputEnd.Close()
	}()
	return p, nil
}

// folder is where the server runs.
func (d definition) folder(options Options) (string, error) {
	dir := options.Config.Paths.Expand(d.cwd)
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(cmp.Or(d.dir, options.Dir), dir)
	}
	return config.Workspace(dir) // exec would blame the program for a missing folder
}

// findProgram searches the server's PATH, which its env may have changed.
func findProgram(name string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	path, _ := lookUp(env, "PATH")
	for _, dir := range filepath.SplitList(path) {
		if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) {
			return program, nil
		}
	}
	if strings.Contains(name, " ") {
		return "", fmt.Errorf("no program is named %q; put its arguments in args", name)
	}
	return "", fmt.Errorf("the program %s is not on the PATH; install it, or give its full path", name)
}

func (p *process) read(output io.ReadCloser) {
	defer close(p.messages)
	defer output.Close()
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, maxMessageBytes)
	for lines.Scan() {
		message, err := jsonrpc.DecodeMessage(slices.Clone(lines.Bytes()))
		if err != nil {
			fmt.Fprintf(&p.said, "%s\n", lines.Bytes())
			continue
		}
		select {
		case p.messages <- message:
		case <-p.ending:
		}
	}
	if lines.Err() != nil {
		fmt.Fprintf(&p.said, "[a message was larger than the limit of %s]", plaintext.Size(maxMessageBytes))
		p.kill()
	}
}

func (p *process) end() {
	close(p.ending)
	p.input.Close()
	p.exitsWithin(exitTime)
	p.kill()
	<-p.exited
}

func (p *process) exitsWithin(patience time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(patience):
		return false
	}
}

// explain adds the server's last words to a problem. If it has gone, its exit is the problem.
func (p *process) explain(problem string, gone bool) string {
	if gone && p.exitsWithin(2*goodbyeTime) {
		problem = "it ended with " + p.cmd.ProcessState.String()
	}
	if said := p.said.String(); said != "" {
		problem += "; it printed: " + said
	}
	return problem
}

func (p *process) transport() sdk.Transport { return &pipe{process: p, closed: make(chan struct{})} }

// pipe is one attempt to talk to a process. Closing it leaves the process running, for another.
type pipe struct {
	*process
	closed  chan struct{}
	closing sync.Once
}

func (p *pipe) Connect(context.Context) (sdk.Connection, error) { return p, nil }
func (p *pipe) SessionID() string                               { return "" }

func (p *pipe) Close() error {
	p.closing.Do(func() { close(p.closed) })
	return nil
}

func (p *pipe) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message, ok := <-p.messages:
		if ok {
			return message, nil
		}
	case <-p.closed:
	}
	return nil, io.EOF
}

func (p *pipe) Write(_ context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	p.writing.Lock()
	defer p.writing.Unlock()
	if _, err := p.input.Write(append(line, '\n')); err != nil {
		return io.EOF
	}
	return nil
}

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	kept []byte
	cut  bool
}

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, data...)
	if extra := len(t.kept) - maxTailBytes; extra > 0 {
		t.kept, t.cut = slices.Clone(t.kept[extra:]), true
	}
	return len(data), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	kept := t.kept
	if t.cut { // half a secret could not be recognised and hidden
		kept = kept[bytes.IndexAny(kept, " \n")+1:]
	}
	return string(bytes.TrimSpace(kept))
}
