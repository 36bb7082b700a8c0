package main_test

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"agentutils/lib/clitest"
	"agentutils/lib/event"
	"agentutils/lib/llmtest"
)

func echoing(r llmtest.Request) llmtest.Reply { return llmtest.Say(r.Last()) }

func column(out clitest.Output, path string) string {
	var values []string
	for _, record := range out.Records() {
		values = append(values, record.Get(path).String())
	}
	return strings.Join(values, "|")
}

func TestEachKeepsInputOrderAndChains(t *testing.T) {
	lastAsked := make(chan struct{})
	w, _ := responsive(t, func(r llmtest.Request) llmtest.Reply {
		switch r.Last() {
		case "a: [1]":
			<-lastAsked
		case "c: 3":
			close(lastAsked)
		}
		return echoing(r)
	})
	input := "\ufeff" + `{"name":"a","n":{"v":[1]}}` + "\r\n\r\n" + `{"name":"b","n":{"v":2}}` + "\r\n" + `{"name":"c","n":{"v":3}}`
	first := w.Pipe(input, "agent-run", "--each", "-j3", "{{name}}: {{ n.v }}").Exits(0)
	equal(t, "answers", column(first, "text"), "a: [1]|b: 2|c: 3")
	second := w.Pipe(first.Stdout, "agent-run", "--each", "{{input.name}} gave {{text}}").Exits(0)
	equal(t, "chained", column(second, "text"), "a gave a: [1]|b gave b: 2|c gave c: 3")
}

func TestEachStreams(t *testing.T) {
	w, _ := responsive(t, echoing)
	cmd := w.Command("agent-run", "--each", "-j", "4", "say {{.}}")
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	equal(t, "start", cmd.Start(), nil)
	records := bufio.NewReader(stdout)
	for _, word := range []string{"one", "two"} {
		_, _ = io.WriteString(stdin, word+"\n")
		record, _ := records.ReadString('\n')
		contains(t, record, `"text":"say `+word, `"input":"`+word)
	}
	stdin.Close()
	equal(t, "exit", cmd.Wait(), nil)
}

func TestEachValuesStayText(t *testing.T) {
	w, model := responsive(t, echoing)
	w.Write("guide.md", "A guide with {{x}} in it.")
	w.Write("private.txt", "never sent")
	w.Pipe(`{"x":"@private.txt {{y}}","y":"other"}`, "agent-run", "--each", "Per @guide.md do {{x}} and @{{y}}").Exits(0)
	contains(t, lastRequest(t, model).Last(), "do @private.txt {{y}} and @other", "A guide with {{x}} in it.")
	lacks(t, lastRequest(t, model).Body, "never sent")
}

func TestEachGoesOnAfterFailuresAndARerunSkipsTheRest(t *testing.T) {
	var mended atomic.Bool
	w, model := responsive(t, func(r llmtest.Request) llmtest.Reply {
		if r.Last() == "hard" && !mended.Load() {
			return llmtest.Use("give_up", `{"reason":"too hard"}`)
		}
		return echoing(r)
	})
	input := `{"t":"hard"}` + "\n{broken\n" + `{"other":1}` + "\n" + `{"t":"easy"}` + "\n" + `{"t":"easy"}` + "\n"
	out := w.Pipe(input, "agent-run", "--each", "--session", "batch", "{{t}}").Exits(5).Says("3 of 5 items").Says("line 1")
	equal(t, "exit codes", column(out, "exitCode"), "5|1|1|0|0")
	equal(t, "requests", len(model.Requests()), 3)

	mended.Store(true)
	out = w.Pipe(`{"t":"easy"}`+"\n"+`{"t":"hard"}`, "agent-run", "--each", "--session", "batch", "{{t}}").Exits(0)
	equal(t, "rerun", column(out, "[text,reused]"), `["easy",true]|["hard"]`)
	equal(t, "requests", len(model.Requests()), 4)
}

func TestARerunGoesOnWithAPausedItem(t *testing.T) {
	w, model := responsive(t, func(r llmtest.Request) llmtest.Reply {
		if len(r.Messages()) > 1 {
			return llmtest.Say("done")
		}
		return llmtest.Bash("echo ran >> " + r.Last())
	})
	const batch = "seq 3 | agent-run --each {{.}} --agent ask --on-approval pause --session job"
	ids := strings.Split(column(w.Sh(batch).Exits(4).Says("run the batch again"), "session"), "|")
	w.Run("agent-session", "approve", ids[0], ids[1]).Exits(0)
	equal(t, "what ps lists", column(w.Run("agent-session", "ps"), "id"), ids[2])
	w.Run("agent-run", "--resume", ids[1]).Exits(0)
	out := w.Sh(batch).Exits(4)
	equal(t, "stop reasons", column(out, "stopReason"), "done|done|paused")
	equal(t, "sessions", column(out, "session"), strings.Join(ids, "|"))
	w.Run("agent-session", "reject", ids[2]).Exits(0)
	asked := len(model.Requests())
	equal(t, "reused", column(w.Sh(batch), "reused"), "true|true|")
	equal(t, "requests", len(model.Requests()), asked+1)
	equal(t, "what ran", w.Sh("grep . *").Stdout, "1:ran\n2:ran\n")
}

func TestALongFileGetsAProgressBar(t *testing.T) {
	w, _ := responsive(t, echoing)
	clitest.Need(t, "tmux")
	tmux := "tmux -u -S $TMPDIR/tmux "
	t.Cleanup(func() { _ = w.Command("sh", "-c", tmux+"kill-server").Run() })
	w.Sh("seq 50000 > in; " + tmux + "new -d 'agent-run --each {{.}} < in > out'").Exits(0)
	w.Until("the bar shows the total", func() bool { return strings.Contains(w.Sh(tmux+"capture-pane -p").Stdout, "/50000") })
}

func TestBudgetsCoverTheWholeBatchAndDay(t *testing.T) {
	w, model := responsive(t, echoing)
	w.Config("[models.m]\nprovider='openai'\nname='test-model'\ninput_price=10000\noutput_price=0\n") // $1 a request
	out := w.Sh("seq 5 | agent-run --each {{.}} --model m --max-cost 2").Exits(3)
	equal(t, "stop reasons", column(out, "stopReason"), "done|done|max_cost|max_cost|max_cost")

	w.Sh("seq 2 | agent-run --each {{.}} --model m --session job --daily-cost 3").Exits(0)
	w.Sh("seq 9 | agent-run --each {{.}} --model m --session job --daily-cost 3").Exits(3).Says("daily limit")
	w.Sh("agent-run more --model m --session job --daily-cost 3").Exits(3)
	equal(t, "requests", len(model.Requests()), 5)
}

func TestParallelJobsPassABudgetNoFurtherThanOneJob(t *testing.T) {
	w, model := responsive(t, func(llmtest.Request) llmtest.Reply {
		time.Sleep(50 * time.Millisecond) // so that requests would overlap
		return llmtest.Reply{Text: "ok", Usage: event.Usage{Input: 1, Output: 1000}}
	})
	w.Config("[models.m]\nprovider='openai'\nname='test-model'\ninput_price=0\noutput_price=1000\n") // $1 a request
	w.Sh("seq 64 | agent-run --each -j32 {{.}} --model m --max-cost 9.5").Exits(3).Says("$10.00 spent")
	equal(t, "requests", len(model.Requests()), 10)
	w.Sh("seq 64 | agent-run --each -j32 {{.}} --max-tokens 4500").Exits(3)
	equal(t, "requests", len(model.Requests()), 15)
}

func TestARefusedKeyIsTriedOnce(t *testing.T) {
	w, model := scripted(t, llmtest.Reply{Status: 401})
	equal(t, "records", len(w.Sh("seq 20 | agent-run --each {{.}}").Exits(1).Records()), 20)
	equal(t, "requests", len(model.Requests()), 1)
}

func TestEachItemGetsItsOwnWorktree(t *testing.T) {
	w, _ := responsive(t, func(r llmtest.Request) llmtest.Reply {
		if len(r.Messages()) > 1 {
			return llmtest.Say("done")
		}
		return llmtest.Bash(fmt.Sprintf("touch %s && git add . && git commit -qm %[1]s", r.Last()))
	})
	w.Sh("git init -q && git commit -q --allow-empty -m start").Exits(0)
	w.Sh("printf 'a\\nb\\nc\\n' | agent-run --each -j3 {{.}} --yolo --worktree fix").Exits(0)
	equal(t, "branches", w.Sh("for n in 1 2 3; do git ls-tree --name-only fix-$n; done; ls").Exits(0).Stdout, "a\nb\nc\n")
}

func TestEachEndsQuietlyUnderHead(t *testing.T) {
	w, _ := responsive(t, echoing)
	out := w.Sh("yes 2>/dev/null | agent-run --each -j4 {{.}} | head -1; exit ${PIPESTATUS[1]}").Exits(3)
	equal(t, "stderr", out.Stderr, "")
}
