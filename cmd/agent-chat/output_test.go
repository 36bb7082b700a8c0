package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"agentutils/lib/llmtest"
)

func TestLongAnswerIsPrintedOnce(t *testing.T) {
	var answer strings.Builder
	for i := range 300 {
		fmt.Fprintf(&answer, "- line %d\n", i)
	}
	newTerminal(t, say(answer.String())).start("go").sees("line 299").idle().sees(answer.String()).seesTimes("- line", 300).seesTimes("test-model", 1)
}

func TestResizingLeavesNoCopies(t *testing.T) {
	term := newTerminal(t, llmtest.Reply{Text: strings.Repeat("filler\n", 40) + "kept above\nSTART " + strings.Repeat("streaming ", 12), Stall: true}).start("go").sees("START")
	term.write("DRAFT " + strings.Repeat("typed ", 10))
	for i, size := range [][2]string{{"40", "24"}, {"120", "30"}, {"33", "20"}, {"80", "24"}} {
		term.tmux("resize-window", "-x", size[0], "-y", size[1])
		term.until("the new size", func(string) bool {
			tty := strings.TrimSpace(term.tmux("display", "-p", "#{pane_tty}"))
			return term.Sh("stty size <"+tty).Stdout == size[1]+" "+size[0]+"\n"
		})
		term.write(fmt.Sprint(i)).sees("0123"[:i+1])
		term.seesTimes("kept above", 1).seesTimes("START", 1).seesTimes("DRAFT", 1).seesTimes("test-model", 1)
	}
}

func TestNothingSteersTheTerminal(t *testing.T) {
	const attack = `\u001b]2;taken\u0007`
	term := newTerminal(t,
		llmtest.Reply{Text: "\x1b]2;taken\a", Reasoning: "\x1b]2;taken\a", Calls: []llmtest.Call{
			{Name: "bash", Arguments: `{"command":"printf '` + attack + `'; false"}`},
			{Name: "write", Arguments: `{"path":"` + attack + `","content":"` + attack + `"}`},
			{Name: "todo", Arguments: `{"items":[{"text":"` + attack + `","status":"pending"}]}`},
			{Name: attack, Arguments: `{}`},
			{Name: "ask_user", Arguments: `{"question":"` + attack + `","choices":["` + attack + `"]}`},
		}}, say("the end"))
	term.start("--yolo", "go").answer("1").sees("the end", "␛]2;taken␇").press("C-o").sees("in full")
	if title := term.tmux("display", "-p", "#{pane_title}"); strings.Contains(title, "taken") {
		t.Errorf("the window's title became %q", title)
	}
}

func TestOutputIsFoldedUntilAskedFor(t *testing.T) {
	reply := llmtest.Bash("seq 1000 1100")
	reply.Reasoning = "counting should do it"
	term := newTerminal(t, reply, llmtest.Use("todo", `{"items":[{"text":"count","status":"completed"},{"text":"report","status":"in_progress"}]}`), say("done"))
	term.start("--yolo", "go").sees("thought, 4 words", "• bash seq 1000 1100  101 lines", "✓ count", "▸ report", "done").idle()
	term.seesTimes("1050", 0).seesTimes("counting should", 0).press("C-o").sees("1050", "counting should do it")
}

func TestALongShellCommandShowsHowItEnded(t *testing.T) {
	term := newTerminal(t).start().enter(`!seq 1000 1199; printf '%d%%\r' 10 50 100; exit 3`)
	term.sees("▌ 1000", "… 163 more lines", "▌ 1199\n▌ 100%\n▌ (exit 3)").seesTimes("1100", 0).press("C-o").sees("1100")
}

func TestARunningCommandShowsItsLatestLines(t *testing.T) {
	const line = "seq 1000 1020; until rm go 2>/dev/null; do sleep 0.05; done"
	term := newTerminal(t, llmtest.Bash(line), say("the end")).start("--yolo", "run it")
	term.sees("  1016\n  1017\n").seesTimes("1015", 0).Write("go", "")
	term.sees("the end").idle().seesTimes("1017", 0).enter("!"+line).sees("  1016\n  1017\n").Write("go", "")
	term.sees("▌ 1015").seesTimes("1017", 1)
}

func TestACommandsColoursAndMetersLeaveOnlyText(t *testing.T) {
	term := newTerminal(t, llmtest.Bash("sh build"), say("the end"))
	term.Write("build", `printf '\033[1;32mPASS\033[0m one\n\033[?25l10%%\r\033[K100%%\n'; until rm go 2>/dev/null; do sleep 0.05; done; exit 3`)
	term.start("--yolo", "run it").sees("  PASS one\n  100%\n").Write("go", "")
	term.sees("the end").idle().sees("  PASS one\n  100%\n  [exit code 3]").Write("go", "")
	term.enter("!sh build").sees("▌ PASS one\n▌ 100%\n")
}

func TestNoColor(t *testing.T) {
	term := newTerminal(t, llmtest.Reply{Text: "# Hi `x`\n```go\nfunc f()\n```", Calls: []llmtest.Call{{Name: "write", Arguments: `{"path":"a","content":"b"}`}}})
	term.Env = append(term.Env, "NO_COLOR=1")
	term.start("--mode", "ask", "go").sees("enter confirms", "Hi `x`")
	if screen := term.tmux("capture-pane", "-p", "-e"); regexp.MustCompile(`[\[;](3[0-8]|4[0-8]|9[0-7])[;m]`).MatchString(screen) {
		t.Errorf("there is colour in %q", screen)
	}
}

func TestFailedTurnLeavesTheChatUsable(t *testing.T) {
	newTerminal(t, llmtest.Reply{Status: 400}, say("better")).start("go").sees("✗ ", "400").idle().enter("again").sees("better")
}

func TestALongConversationIsShownWhole(t *testing.T) {
	term := newTerminal(t)
	storeConversation(term.World, 300, "Some words")
	term.start("--resume", "long").seesTimes("Some words", 300).press("C-o").seesTimes("Some words", 600)
}
