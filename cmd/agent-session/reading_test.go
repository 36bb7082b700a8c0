package main_test

import (
	"bufio"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"agentutils/lib/clitest"
	"agentutils/lib/event"
	"agentutils/lib/llmtest"
	"agentutils/lib/store"
)

// user runs the commands against a scripted model.
type user struct {
	*clitest.World
	model *llmtest.Server
}

func newUser(t *testing.T, replies ...llmtest.Reply) user {
	t.Parallel()
	u := user{clitest.New(t), llmtest.New(t, append(replies, llmtest.Say("done"))...)}
	u.UseModel(u.model.URL)
	return u
}

// converse runs a turn to its end and returns the session's id.
func (u user) converse(args ...string) string {
	u.T.Helper()
	u.Run("agent-run", args...).Exits(0)
	return u.newest()
}

func (u user) newest() string {
	return strings.TrimSpace(u.session("ls", "1", "-A", "--get", "id").Exits(0).Stdout)
}

func (u user) session(args ...string) clitest.Output {
	u.T.Helper()
	return u.Run("agent-session", args...)
}

// lines checks all that a verb prints.
func (u user) lines(want []string, args ...string) {
	u.T.Helper()
	got := strings.FieldsFunc(u.session(args...).Exits(0).Stdout, func(r rune) bool { return r == '\n' })
	if !slices.Equal(got, want) {
		u.T.Fatalf("%q printed %q, want %q", args, got, want)
	}
}

// plant stores a session directly, for what would take too long to bring about.
func (u user) plant(session store.Session, texts ...string) string {
	u.T.Helper()
	st, err := store.Open(u.Path("~/agent"))
	if err != nil {
		u.T.Fatal(err)
	}
	defer st.Close()
	var log event.Log
	for i, text := range texts {
		log = append(log, event.Event{Type: event.TypeMessage, Seq: int64(i + 1), Message: &event.Message{Role: event.User, Content: text}})
	}
	session.Workspace, session.Activity = u.Work, store.Ended
	if err := st.Import(&session, log); err != nil {
		u.T.Fatal(err)
	}
	return session.ID
}

// held starts a run that stays busy until the function returned is called.
func held(t *testing.T, args ...string) (user, func()) {
	hold := make(chan struct{})
	u := newUser(t, llmtest.Reply{Text: "at last", Hold: hold})
	run := u.Start("agent-run", args...)
	u.Until("the model is asked", func() bool { return len(u.model.Requests()) > 0 })
	return u, func() {
		close(hold)
		run.Finish().Exits(0)
	}
}

func TestLsRecords(t *testing.T) {
	u := newUser(t)
	u.lines(nil, "ls")
	u.converse("elsewhere")
	u.Work += "/my #1 100% 项目?"
	if err := os.Mkdir(u.Work, 0o755); err != nil {
		t.Fatal(err)
	}
	u.converse("fix\nthe \"bug\"")
	empty := u.plant(store.Session{})

	records := u.session("ls").Exits(0).Records()
	if len(records) != 2 || records[0].Get("title").Str != empty {
		t.Fatalf("got %v", records)
	}
	r := records[1]
	uri, err := url.Parse(r.Get("workspace").Str)
	if err != nil || uri.Scheme != "file" || uri.Path != u.Work || strings.ContainsAny(r.Get("workspace").Str, " #?项") || !store.IsID(r.Get("id").Str) {
		t.Errorf("got %s", r)
	}
	if got := r.Get("[@keys,title,status,activity,tool,parent]").Raw; got != `[["id","title","status","workspace","updatedAt","name","tool","activity","parent","costUsd"],"fix the \"bug\"","completed","ended","agent",null]` {
		t.Errorf("got %s", got)
	}
	u.session("ls", "-A", "--table").Exits(0).Prints("FOLDER").Prints("elsewhere")
}

func TestLsLimits(t *testing.T) {
	u, finish := held(t, "running")
	for i := range 22 {
		u.plant(store.Session{CreatedAt: int64(i + 1), Hidden: i == 21}, fmt.Sprint("old ", i))
	}
	for args, want := range map[string]int{"": 20, "3": 3, "all": 22, "--limit 21": 21, "all --limit 2": 2, "--past": 20, "all --past": 22} {
		if got := len(u.session(strings.Fields("ls " + args)...).Exits(0).Records()); got != want {
			t.Errorf("ls %s lists %d, want %d", args, got, want)
		}
	}
	u.lines([]string{"active", "paused"}, "ls", "2", "--get", "status")
	u.lines([]string{"old 21"}, "ls", "1", "--past", "--get", "title")
	finish()
}

func TestMistakesGetOneLineAndAHint(t *testing.T) {
	u := newUser(t)
	u.session("show").Exits(1).Says("no session has been saved in")
	u.plant(store.Session{ID: "aa1", Name: "first"}, "one")
	u.plant(store.Session{ID: "aa2"}, "two")
	for args, want := range map[string]string{
		"ls 0": "not a number", "ls some": "not a number", "ls 1 2": "one number", "serach x": "did you mean search?", "search": "needs something",
		"show aa": "aa1  first\n  aa2  two", "show frist": `did you mean "first"?`, "tail aa1 aa2": "needs one session", "tail -n x": `cannot be "x"`,
		"export --format pdf": "unknown format", "usage --by colour": "cannot report by", "usage --since 6m": "neither an age nor a date",
		"usage aa1 --by day": "takes no SESSION", "fork aa1 --to 2": "has 1 prompt", "fork aa2 --name first": "has the name",
		"rewind aa1 --to 0": "no prompt 0", "rewind aa1 --undo": "never been rewound", "rename aa2": "needs a session and a name",
		"rename aa2 first": "has the name", "rename aa2 latest": "cannot name", "rm": "needs a session", "rm aa1 nobody": "no session matches",
		"prune": "needs --older-than", "prune --older-than 30": "neither an age", "approve aa1": "no call that waits",
	} {
		if out := u.session(strings.Fields(args)...).Exits(1).Says(want).Says("\nhint: "); out.Stdout != "" {
			t.Errorf("%s printed %q", args, out.Stdout)
		}
	}
	u.session("rm", "").Exits(1).Says("empty argument")
	u.lines([]string{"aa2", "aa1"}, "ls", "--get", "id")
}

func TestShowAndExport(t *testing.T) {
	u := newUser(t, llmtest.Bash("seq 100 120"), llmtest.Say("red \x1b[31m alert"))
	id := u.converse("count for me", "--yolo", "--session", "counting")
	shown := u.session("show").Exits(0).Prints(id).Prints("User #1").Prints("  > bash").Prints("  | 105\n  | … 15 more lines").Prints("red ␛[31m")
	if strings.Contains(shown.Stdout, "\x1b") {
		t.Error("an escape reached the output")
	}
	u.session("show", id[:6], "--full").Exits(0).Prints("  | 120")
	u.lines([]string{"user", "assistant", "tool", "assistant"}, "show", "counting", "--get", "role")
	u.lines([]string{"red \x1b[31m alert"}, "tail", "-n", "1", "--get", "content")

	u.session("export").Exits(0).Prints("# counting\n").Prints("## User\n\ncount for me\n").Prints("\n120\n")
	records := u.Sh("agent-session ls | agent-session export --format ndjson -").Exits(0).Records()
	if first, last := records[0], records[len(records)-1]; first.Get("type").Str != "session" || first.Get("id").Str != id || last.Get("result.outcome").Str != "finished" {
		t.Errorf("from %s to %s", first, last)
	}
}

func TestTheDefaultSessionIsThisTerminals(t *testing.T) {
	u := newUser(t)
	u.Sh("AGENT_TERMINAL_KEY=left agent-run one && AGENT_TERMINAL_KEY=right agent-run two").Exits(0)
	u.Env = append(u.Env, "AGENT_TERMINAL_KEY=left")
	u.lines([]string{"one", "done"}, "show", "--get", "content")
	u.lines([]string{"two", "done"}, "show", "latest", "--get", "content")
}

func TestTailFollows(t *testing.T) {
	u, finish := held(t, "wait for it", "--session", "job")
	following := func(flag string) (*bufio.Scanner, func() error) {
		cmd := u.Command("agent-session", "tail", flag, "job", "--get", "content")
		stdout, err := cmd.StdoutPipe()
		if err != nil || cmd.Start() != nil {
			t.Fatal("cannot start tail")
		}
		return bufio.NewScanner(stdout), cmd.Wait
	}
	next := func(lines *bufio.Scanner, want ...string) {
		t.Helper()
		for _, line := range want {
			if lines.Scan(); lines.Text() != line {
				t.Fatalf("got %q, want %q", lines.Text(), line)
			}
		}
	}
	endless, waitEndless := following("-f")
	once, waitOnce := following("--until-ended")
	next(endless, "wait for it")
	next(once, "wait for it")
	finish()
	if next(once, "at last", ""); waitOnce() != nil {
		t.Error("--until-ended failed")
	}
	u.converse("--session", "job", "again")
	next(endless, "at last", "again", "done")
	u.session("rm", "job").Exits(0)
	if next(endless, ""); waitEndless() != nil {
		t.Error("-f failed when the session was removed")
	}
}

func TestSearchFeedsOtherVerbs(t *testing.T) {
	u := newUser(t, llmtest.Say("It is a Flaky test."))
	id := u.converse("why does CI fail")
	u.converse("数据库迁移失败了 --force")
	u.lines([]string{"It is a Flaky test."}, "search", "flaky", "--get", "snippet")
	u.session("search", "迁移", "--table").Exits(0).Prints("数据库迁移失败了")
	u.session("search", "--", "--force").Exits(0).Prints(`"role":"user"`)
	u.Sh("agent-session search flaky | agent-session export -").Exits(0).Prints(id).Prints("why does CI fail")
	if out := u.Sh(`agent-session search 'AND ("' | agent-session export -`).Exits(0).Says("no message matches"); out.Stdout != "" {
		t.Errorf("no ids exported %q", out.Stdout)
	}
	u.plant(store.Session{}, slices.Repeat([]string{"again"}, 30)...)
	u.session("search", "again", "--every").Exits(0).Says("newest 20")
}

func TestAStalledExportHoldsNoTransaction(t *testing.T) {
	u := newUser(t)
	big := u.plant(store.Session{}, slices.Repeat([]string{strings.Repeat("text ", 2000)}, 100)...)
	other := u.plant(store.Session{}, "other")
	export := u.Command("agent-session", "export", "--json", big)
	stdout, err := export.StdoutPipe()
	if err != nil || export.Start() != nil {
		t.Fatal("cannot start export")
	}
	defer func() { _, _ = export.Process.Kill(), export.Wait() }()
	if _, err := stdout.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	u.session("rm", other).Exits(0) // which fails unless it can empty the write-ahead log
	if wal := u.Read("~/agent/state.db-wal"); wal != "" {
		t.Errorf("%d bytes of log remain", len(wal))
	}
}

func TestUsage(t *testing.T) {
	million := event.Usage{Input: 1_000_000, Output: 1_000_000}
	delegate := llmtest.Use("task", `{"prompt":"look around"}`)
	delegate.Usage = million
	u := newUser(t, delegate, llmtest.Reply{Text: "seen", Usage: million}, llmtest.Reply{Text: "ok", Usage: million}, llmtest.Reply{Text: "ok", Usage: million})
	u.Config("[models.priced]\nprovider = 'openai'\nname = 'm'\ninput_price = 1.0\noutput_price = 0.5\n")
	id := u.converse("--model", "priced", "--team-id", "red", "--yolo", "delegate")
	u.converse("unpriced")

	u.lines([]string{`["` + id + `",3,4.5]`, `["` + u.newest() + `",1,null]`}, "usage", "--by", "session", "--get", "[session,requests,costUsd]")
	u.lines([]string{`["red",3000000]`, `["",1000000]`}, "usage", "--by", "team", "--since", "7d", "--get", "[team,usage.input]")
	u.lines([]string{"4.5"}, "usage", id, "--get", "costUsd")
	u.lines(nil, "usage", "--since", "2999-01-01")
	u.session("usage", "--by", "model", "--table").Exits(0).Prints("$4.50   ████████████████████").Prints("$4.50+").Says("1 request with no known price")
	u.session("rm", id).Exits(0)
	u.session("usage", "--by", "session", "--table").Exits(0).Prints("(removed)").Prints("$4.50")
}
