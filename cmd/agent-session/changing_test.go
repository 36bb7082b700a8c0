package main_test

import (
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"agentutils/lib/clitest"
	"agentutils/lib/llmtest"
	"agentutils/lib/store"
)

func (u user) holds(file, want string) {
	u.T.Helper()
	if got := u.Read(file); got != want {
		u.T.Fatalf("%s holds %q, want %q", file, got, want)
	}
}

// lastSent is the body of the latest request to the model.
func (u user) lastSent() string {
	requests := u.model.Requests()
	return requests[len(requests)-1].Body
}

func TestForkLeavesItsParentAlone(t *testing.T) {
	u := newUser(t)
	id := u.converse("one")
	u.converse("-c", "two")
	before := u.session("export", "--json", id).Stdout

	copied := strings.TrimSpace(u.session("fork", "--to", "2", "--name", "other-way").Exits(0).Stdout)
	u.converse("--resume", "other-way", "three")
	u.lines([]string{"one", "done", "three", "done"}, "show", copied, "--get", "content")
	if after := u.session("export", "--json", id).Stdout; after != before || strings.Contains(u.lastSent(), `"two"`) {
		t.Errorf("the parent went from\n%s\nto\n%s", before, after)
	}
}

func TestRewindWithFilesAndBack(t *testing.T) {
	u := newUser(t, llmtest.Say("hello"),
		llmtest.Use("read", `{"path":"a.txt"}`), llmtest.Use("edit", `{"path":"a.txt","old_string":"old","new_string":"new"}`),
		llmtest.Use("write", `{"path":"b.txt","content":"made"}`), llmtest.Use("write", `{"path":"c.txt","content":"made"}`), llmtest.Bash("touch d.txt"))
	u.Write("a.txt", "old\r\n")
	u.converse("--yolo", "greet")
	u.converse("-c", "--yolo", "change things")
	u.Write("c.txt", "mine")

	plan := u.session("rewind", "--files", "--dry-run").Exits(0).Prints("#2: change things").Prints("restore      " + u.Path("a.txt")).
		Prints("remove       " + u.Path("b.txt")).Prints("leave alone  " + u.Path("c.txt")).Prints("cannot undo  $ touch d.txt")
	u.holds("a.txt", "new\r\n")
	u.session("rewind", "--files").Exits(0).Prints(plan.Stdout).Says("--undo --files")
	u.holds("a.txt", "old\r\n")
	u.holds("c.txt", "mine")
	if u.Exists("b.txt") {
		t.Error("b.txt remains")
	}
	u.lines([]string{"greet", "hello"}, "show", "--get", "content")
	u.session("show", "--all").Prints("change things").Prints("was rewound")

	u.session("rewind", "--undo", "--files").Exits(0)
	u.holds("a.txt", "new\r\n")
	u.holds("b.txt", "made")
	u.session("show").Prints("User #2")

	u.session("rewind", "--json").Exits(0).Prints(`"prompt":"change things"`)
	u.holds("a.txt", "new\r\n")
	if u.converse("-c", "instead"); strings.Contains(u.lastSent(), "change things") {
		t.Error("the model still gets what was rewound")
	}
}

func TestRename(t *testing.T) {
	u := newUser(t)
	id := u.converse("one")
	u.session("rename", "latest", "shop:", "lead").Exits(0)
	u.lines([]string{`["shop: lead","shop: lead"]`}, "ls", "--get", "[name,title]")
	u.Pipe(id+"\r\n", "agent-session", "rename", "-", "--title", "A better title").Exits(0)
	u.session("rename", "shop: lead", "").Exits(0)
	u.lines([]string{`["","A better title"]`}, "ls", "--get", "[name,title]")
}

func TestARunningSessionIsNotChanged(t *testing.T) {
	u, finish := held(t, "busy", "--session", "job")
	other := u.plant(store.Session{}, "other")
	u.session("rm", other, "job").Exits(6).Says("nothing was removed")
	u.session("rewind", "job").Exits(6).Says("in use")
	u.session("approve", "job").Exits(6)
	u.session("rewind", "job", "--dry-run").Exits(0)
	u.session("fork", "job").Exits(0)
	u.session("prune", "--older-than", "0s", "--named").Exits(0).Says("keeping 1").Says("removed 2")
	finish()
	u.lines([]string{"busy", "at last"}, "show", "job", "--get", "content")
}

func (u user) stateHolds(text string) bool {
	return strings.Contains(u.Read("~/agent/state.db")+u.Read("~/agent/state.db-wal"), text)
}

func TestRmReallyRemovesTheText(t *testing.T) {
	u := newUser(t, llmtest.Use("write", `{"path":"a","content":"hunter2"}`), llmtest.Say("I wrote hunter2"))
	u.converse("my password is hunter2")
	kept := u.converse("innocent")
	u.Sh("agent-session search hunter2 | agent-session rm -").Exits(0).Says("removed 1 session")
	if u.lines([]string{kept}, "ls", "--get", "id"); u.stateHolds("hunter2") || !u.stateHolds("innocent") {
		t.Error("only the other conversation may be on disk")
	}
}

func TestPrune(t *testing.T) {
	u := newUser(t)
	lastYear := time.Now().AddDate(-1, 0, 0).UnixMilli()
	old := u.plant(store.Session{CreatedAt: lastYear}, strings.Repeat("ballast ", 300_000))
	named := u.plant(store.Session{CreatedAt: lastYear, Name: "keeper"}, "named")
	fresh := u.plant(store.Session{}, "fresh")

	u.lines(nil, "prune", "--older-than", "1970-01-01")
	u.lines([]string{old}, "prune", "--older-than", "30d", "--dry-run", "--get", "id")
	u.lines([]string{fresh, named, old}, "ls", "--get", "id")
	u.session("prune", "--older-than", "30d").Exits(0).Says("keeping 1").Says("freed 2.")
	u.lines([]string{fresh, named}, "ls", "--get", "id")
	if size := len(u.Read("~/agent/state.db") + u.Read("~/agent/state.db-wal")); size > 200_000 {
		t.Errorf("the store still takes %d bytes", size)
	}
}

func TestOnlyATerminalIsAsked(t *testing.T) {
	u := newUser(t)
	id := u.plant(store.Session{}, "precious")
	onTerminal := func(typed string, args ...string) clitest.Output {
		keyboard, terminal, err := pty.Open()
		if err != nil {
			t.Fatal(err)
		}
		defer keyboard.Close()
		defer terminal.Close()
		if _, err := keyboard.WriteString(typed); err != nil {
			t.Fatal(err)
		}
		cmd := u.Command("bash", append([]string{"-c", `agent-session "$@" 2>&0`, "-"}, args...)...)
		cmd.Stdin = terminal
		return u.StartCommand(cmd).Finish()
	}
	onTerminal("\n", "rm", id).Exits(3)
	onTerminal("no\n", "rewind", id).Exits(3)
	u.lines([]string{"precious"}, "show", "--get", "content")
	onTerminal("", "rewind", id, "-y").Exits(0)
	onTerminal("y\n", "rm", id).Exits(0)
	u.lines(nil, "ls")
}

func TestApproveLater(t *testing.T) {
	u := newUser(t, llmtest.Bash("echo ran >> count"), llmtest.Say("deployed"), llmtest.Bash("touch never"))
	u.Run("agent-run", "deploy", "--session", "job", "--on-approval", "pause").Exits(4)
	u.session("show", "job").Exits(0).Prints("This call waits for approval").Prints("$ echo ran >> count")
	u.lines([]string{`["paused","waiting"]`}, "ls", "--get", "[status,activity]")
	u.session("prune", "--older-than", "0s", "--named").Exits(0).Says("nothing to remove")
	u.Sh("AGENT_SESSION=x agent-session approve job").Exits(1).Says("only a person")

	u.session("reject", "job").Exits(0)
	u.session("approve", "job").Exits(0).Says("approved bash echo ran")
	u.holds("count", "")
	u.Run("agent-run", "--resume", "job").Exits(0).Prints("deployed")
	u.holds("count", "ran\n")
	u.session("approve", "job").Exits(1).Says("no call that waits")

	u.Run("agent-run", "more", "--session", "job", "--on-approval", "pause").Exits(4)
	u.session("reject", "job", "--note", "not on a Friday").Exits(0)
	u.Run("agent-run", "--resume", "job").Prints("done")
	if u.holds("count", "ran\n"); u.Exists("never") || !strings.Contains(u.lastSent(), "not on a Friday") {
		t.Errorf("the model got %s", u.lastSent())
	}
}

func TestWithoutLoggingNoTextIsStored(t *testing.T) {
	u := newUser(t, llmtest.Say("logged"), llmtest.Use("write", `{"path":"a","content":"hush"}`), llmtest.Say("hush"))
	logged := u.converse("first")
	u.Config("[session_logging]\nenabled = false\n")
	id := u.converse("hush")
	if u.stateHolds("hush") {
		t.Error("text was stored")
	}
	for _, verb := range []string{"show", "tail", "export", "fork", "rewind"} {
		u.session(verb, id).Exits(1).Says("session_logging")
	}
	u.session("export", id, logged).Exits(1).Prints("logged")
	u.lines([]string{"2"}, "usage", id, "--get", "requests")
}

func TestADamagedStoreIsReported(t *testing.T) {
	u := newUser(t)
	garbage := strings.Repeat("garbage ", 1000)
	u.Write("~/agent/state.db", garbage)
	u.session("ls").Exits(2).Says("state.db is damaged")
	u.Run("agent-run", "hello").Exits(2).Says("state.db is damaged")
	u.holds("~/agent/state.db", garbage)
}
