package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/creack/pty"
	"github.com/kballard/go-shellquote"

	"agentutils/lib/llmtest"
)

// A verb is one timed command. It must exit 0 and print want.
type verb struct {
	line          string // "< FILE" at its end is stdin, and "$(cat FILE)" one argument
	want          string
	before, after string // untimed shell lines around each run, which must succeed too
	paused        bool   // each run first gets a session "copy" that waits for an approval
}

const (
	makeCopy   = "agent-session rename $(agent-session fork long) copy"
	dropCopy   = "agent-session rm copy"
	startCopy  = makeCopy + "; agent-session resume copy"
	endCopy    = "agent-session stop copy; " + dropCopy
	farSettled = `export AGENT_HOME="$HOME/far"; agent-session ps | agent-session wait - --until ended`
	settled    = "agent-send --wait idle-2 ready"
)

var verbs = []verb{
	{line: "agent-run hello", want: shortAnswer},
	{line: "agent-run summarise < log.txt", want: shortAnswer},
	{line: "agent-run 'explain @message.txt' --output json", want: shortAnswer},
	{line: "agent-run --resume copy hello", want: shortAnswer, before: makeCopy, after: dropCopy},
	{line: "agent-run --resume copy hello --output-dir ../out", want: shortAnswer, before: makeCopy, after: "grep -q needle ../out/session.ndjson; " + dropCopy},
	{line: "agent-run --sandbox --check true hello", want: shortAnswer},
	{line: "agent-run --worktree --output json hello", want: shortAnswer},
	{line: "agent-run --each classify < items.ndjson", want: shortAnswer},
	{line: "agent-chat", want: "test-model"},
	{line: "agent-chat --resume long", want: "needle"},

	{line: "agent-session ls", want: `"id"`},
	{line: "agent-session ls all -A", want: `"long"`},
	{line: "agent-session show long", want: "needle"},
	{line: "agent-session tail long", want: "needle"},
	{line: "agent-session export long", want: "needle"},
	{line: "agent-session export long --format ndjson", want: "needle"},
	{line: "agent-session search needle", want: "needle"},
	{line: "agent-session search --phrase da fa", want: "da fa"},
	{line: "agent-session usage --by model", want: "lab/model-"},
	{line: "agent-session usage --by session", want: "costUsd"},
	{line: "agent-session fork long", want: "-", after: "agent-session show latest | grep -q needle; agent-session rm latest"},
	{line: "agent-session rewind copy --files", before: makeCopy, after: "test -z \"$(agent-session tail copy | grep needle)\"; " + dropCopy},
	{line: "agent-session rename copy other", before: makeCopy, after: "agent-session rm other"},
	{line: "agent-session approve copy", paused: true, after: dropCopy},
	{line: "agent-session reject copy", paused: true, after: dropCopy},
	{line: "agent-session rm copy", before: makeCopy, after: "! agent-session tail copy"},
	{line: "agent-session prune --older-than 2999-01-01 --dry-run", want: `"id"`},

	{line: "agent-session ps", want: "idle-2"},
	{line: "agent-session new --cwd . --name copy", want: `"copy"`, after: endCopy},
	{line: "agent-session resume copy", want: `"active"`, before: makeCopy, after: endCopy},
	{line: "agent-session stop copy", want: `"ended"`, before: startCopy, after: dropCopy},
	{line: "agent-session wait idle-2 --until idle", want: `"idle"`},
	{line: "agent-session attach idle-2 --print", want: "tmux"},
	{line: "agent-session open idle-2"},
	{line: "agent-session move --to src --session copy", want: `"copy"`, before: startCopy, after: endCopy},
	{line: "agent-send idle-2 < message.txt", want: `"state"`, after: settled},
	{line: "agent-send --wait copy hello", want: shortAnswer, before: startCopy, after: endCopy},

	{line: "agent-run --remote far --resume long hello", want: "agent://far/", after: farSettled},
	{line: `agent-session pull "$(cat ../link)"`, want: `"branch"`, before: "printf %s $(agent-run --remote far --resume long hello) >../link; " + farSettled},

	{line: "agent-trust deny", after: "if agent-trust check; then exit 1; fi; agent-trust add"},
	{line: "agent-trust rm", after: "if agent-trust check; then exit 1; fi; agent-trust add"},
	{line: "agent-trust add", before: "agent-trust rm", after: "agent-trust check"},
	{line: "agent-trust check"},
	{line: "agent-trust show", want: "AGENTS.md"},
	{line: "agent-trust ls", want: "/projects/"},
	{line: `agent-trust explain -- "$(cat command.txt)"`, want: `"allow"`},
}

// measureVerbs times each verb on the usual inputs and on ten times those.
func measureVerbs(l *lab) string {
	var results [2][]figures
	for i, scale := range []int{1, 10} {
		log.Printf("verbs at %d times the usual size", scale)
		w := l.newWorld(fmt.Sprint("verbs-", scale), hosting)
		w.furnish(scale)
		for _, v := range verbs {
			f, err := repeatWithin(*budgetFlag/8, func() (figures, error) { return w.runVerb(v) })
			if err != nil {
				l.fail(v.line, err)
				_ = w.shell("agent-session stop copy || true; " + dropCopy) // there may be none
			}
			results[i] = append(results[i], f)
		}
		sweep()
	}
	t := table{{"Command", "Wall", "CPU", "Wall, large", "CPU, large", "CPU growth"}}
	for i, v := range verbs {
		small, large := results[0][i], results[1][i]
		cells := []string{"`" + v.line + "`", "failed", missing, missing, missing, missing}
		if small != nil && large != nil {
			cells = append(cells[:1], amount(small["wall"], "ms"), amount(small["cpu"], "ms"),
				amount(large["wall"], "ms"), amount(large["cpu"], "ms"), fmt.Sprintf("%.1f×", large["cpu"]/small["cpu"]))
		}
		t = append(t, cells)
	}
	return t.String()
}

// hosting is our agent with a terminal program that opens nothing, and a remote that is a second state folder.
// Its args make a run pause at a call that needs approval.
var hosting = agent{
	name:       ours.name,
	args:       []string{"--resume", "copy", "--on-approval", "pause"},
	env:        append([]string{"TERMINAL=true", "TERM=xterm-256color"}, ours.env...),
	configFile: "agent/config.toml", config: `remotes.far.exec = ["env", "AGENT_HOME={home}/far", "OPENAI_BASE_URL={url}/v1", "OPENAI_API_KEY=bench-key-far"]`,
}

func (w *world) runVerb(v verb) (figures, error) {
	if v.paused {
		v.before = makeCopy
	}
	if err := w.shell(v.before); err != nil {
		return nil, fmt.Errorf("before it: %w", err)
	}
	if v.paused {
		// This exits 4. If it leaves no call waiting, the verb fails.
		_, _ = w.converse(&conversation{steps: []step{{call: llmtest.Bash("rm -r src").Calls[0]}}})
	}
	e, err := w.executeVerb(v)
	if err == nil && !strings.Contains(e.stdout, v.want) {
		err = fmt.Errorf("the output lacks %q: %s", v.want, excerpt(e.stdout))
	}
	if err != nil {
		return nil, err
	}
	if err := w.shell(v.after); err != nil {
		return nil, fmt.Errorf("after it: %w", err)
	}
	return figures{"wall": milliseconds(e.wall), "cpu": milliseconds(e.cpu)}, nil
}

func (w *world) executeVerb(v verb) (execution, error) {
	line, stdin, _ := strings.Cut(v.line, " < ")
	argv, err := shellquote.Split(line)
	must(err)
	for i, word := range argv {
		if file, ok := strings.CutPrefix(word, "$(cat "); ok {
			argv[i] = readFile(w.work + "/" + strings.TrimSuffix(file, ")"))
		}
	}
	name := argv[0]
	if argv[0] = ourProgram(name); name == "agent-chat" {
		return w.executeOnTerminal(argv, v.want)
	}
	return w.execute(stdin, argv...)
}

// executeOnTerminal times a program until its terminal shows want, and then hangs up.
func (w *world) executeOnTerminal(argv []string, want string) (execution, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	cmd, began := w.command(ctx, argv), time.Now()
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 120})
	if err != nil {
		return execution{}, err
	}
	var screen []byte
	for chunk, searched := make([]byte, 1<<16), 0; err == nil && !bytes.Contains(screen[searched:], []byte(want)); {
		var n int
		n, err = terminal.Read(chunk)
		searched, screen = max(0, len(screen)-len(want)), append(screen, chunk[:n]...)
	}
	wall := time.Since(began)
	terminal.Close()
	_ = cmd.Wait() // a hang-up is not exit 0
	return execution{wall, cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), string(screen)}, nil
}
