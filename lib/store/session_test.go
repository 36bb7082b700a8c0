package store

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"agentutils/lib/event"
	"agentutils/lib/fault"
)

func TestFind(t *testing.T) {
	s := open(t)
	create(t, s, Session{ID: "abc1", Name: "review"})
	create(t, s, Session{ID: "abc2"}, prompt("second\nsession"))
	create(t, s, Session{ID: "def0", Name: "abc"})
	for ref, want := range map[string]string{"abc1": "abc1", "review": "abc1", "d": "def0", "ABC2": "abc2", "abc": "def0"} {
		if got := must(s.Find(ref)).ID; got != want {
			t.Errorf("%q found %s, want %s", ref, got, want)
		}
	}
	_, err := s.Find("ab")
	fails(t, err, fault.Usage, "abc1  review\n  abc2  second session")
	_, err = s.Find("reviw")
	fails(t, err, fault.Usage, `did you mean "review"?`)
	for _, ref := range []string{"", "%", "_", "*", "a%", "' OR 1 --", "\x00"} {
		if _, err := s.Find(ref); !errors.Is(err, ErrNotFound) {
			t.Errorf("%q: %v", ref, err)
		}
	}
	if _, err := s.Named("abc1"); !errors.Is(err, ErrNotFound) {
		t.Errorf("an id is not a name: %v", err)
	}
}

func TestNames(t *testing.T) {
	s := open(t)
	taken, other := create(t, s, Session{Name: "shop: lead"}), create(t, s, Session{})
	rename := func(name string) error { return s.Update(other, func(s *Session) { s.Name = name }) }
	for _, err := range []error{s.Create(&Session{Name: "shop: lead"}), rename("shop: lead"), rename(taken)} {
		if !errors.Is(err, ErrNameTaken) {
			t.Errorf("got %v", err)
		}
	}
	for _, name := range []string{"latest", "-", "a\nb", " a", "\x1b[2J", strings.Repeat("x", 201)} {
		fails(t, rename(name), fault.Usage, "name")
	}
}

func TestUpdateKeepsEverySettableField(t *testing.T) {
	s := open(t)
	id := create(t, s, Session{})
	want := Session{
		ID: id, Name: "n", Title: "t", Workspace: "/w", Terminal: "tty", Agent: "plan", Model: "m", Thinking: "low", Team: "team", Tool: "codex",
		Parent: "p", StartedBy: "s", Subagent: true, Hidden: true, Level: 3, Sandbox: true, Host: "h", PID: 7, Activity: Blocked, Detail: "d",
		Paused: true, CreatedAt: 1, UpdatedAt: 2, CostUSD: new(0.0), number: 1,
	}
	check(t, s.Update(id, func(s *Session) { *s = want }))
	if got := must(s.Find(id)); !reflect.DeepEqual(got, want) {
		t.Fatalf("\n got %+v\nwant %+v", got, want)
	}
}

func TestTitleFallsBack(t *testing.T) {
	s := open(t)
	id := create(t, s, Session{})
	check(t, s.Update(id, func(s *Session) { s.Model = "m" }))
	check(t, s.Append(id, new(event.Of(&event.Message{Role: event.User, Origin: event.FromProgram, Content: "a note"}))))
	if got := must(s.Find(id)).Title; got != id {
		t.Errorf("with no prompt the title is %q", got)
	}
	check(t, s.Append(id, new(event.Of(&event.Message{Role: event.User, Typed: "fix\n @a", Content: "fix @a and its text"})), prompt("later")))
	if got := must(s.Find(id)).Title; got != "fix @a" {
		t.Errorf("the title is %q", got)
	}
}

func ids(sessions []Session, err error) string {
	var list []string
	for _, session := range must(sessions, err) {
		list = append(list, session.ID)
	}
	return strings.Join(list, " ")
}

func TestLatestAndList(t *testing.T) {
	s := open(t)
	for i, session := range []Session{
		{ID: "mine", Terminal: "1"}, {ID: "other", Terminal: "2"}, {ID: "sub", Terminal: "1", Parent: "mine", Subagent: true},
		{ID: "hidden", Hidden: true}, {ID: "claude", Tool: "claude"}, {ID: "child", StartedBy: "mine"},
	} {
		session.Workspace, session.CreatedAt, session.Activity = "/w", int64(i+1), Ended
		create(t, s, session)
	}
	create(t, s, Session{ID: "away", Workspace: "/x", Terminal: "3", Activity: Idle})
	for terminal, want := range map[string]string{"1": "mine", "2": "other", "3": "other", "": "other"} {
		if got := must(s.Latest("/w", terminal)).ID; got != want {
			t.Errorf("terminal %q continues %s, want %s", terminal, got, want)
		}
	}
	if _, err := s.Latest("/none", "1"); !errors.Is(err, ErrNotFound) {
		t.Errorf("got %v", err)
	}
	for filter, want := range map[Filter]string{
		{}: "away child claude other mine", {Workspace: "/w", Limit: 3, Hidden: true}: "child claude hidden",
		{Parent: "mine", Subagents: true}: "sub", {StartedBy: "mine"}: "child", {Unended: true}: "away", {UpdatedBefore: 2}: "mine",
	} {
		if got := ids(s.List(filter)); got != want {
			t.Errorf("%+v lists %q, want %q", filter, got, want)
		}
	}
}

func TestOwnership(t *testing.T) {
	dir := t.TempDir()
	first, second := openAt(t, dir), openAt(t, dir)
	files := len(must(os.ReadDir(dir)))
	ownership := must(first.Own("a"))
	child := exec.Command("sleep", "60")
	check(t, child.Start())
	defer func() { _, _ = child.Process.Kill(), child.Wait() }()

	_, err := second.Own("a")
	if fails(t, err, fault.Busy, "in use"); !errors.Is(err, ErrBusy) || !first.Live("a") || !second.Live("a") || second.Live("b") {
		t.Fatal("only a must be live")
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := second.WaitToOwn(ctx, "a"); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
	go ownership.Release()
	must(second.WaitToOwn(t.Context(), "a")).Release()

	stop := make(chan struct{})
	go func() {
		for range 2000 {
			second.Live("c")
		}
		close(stop)
	}()
	for range 500 {
		must(first.Own("c")).Release()
		must(first.Own(NewID())).Release()
	}
	<-stop
	if now := len(must(os.ReadDir(dir))); now != files+1 {
		t.Errorf("%d files became %d", files, now)
	}
}

func TestLedger(t *testing.T) {
	s := open(t)
	create(t, s, Session{ID: "top", Workspace: "/w", Team: "red", StartedBy: "child"}, answer("", 1)) // a ring, as a resume can make
	create(t, s, Session{ID: "sub", Workspace: "/w", Parent: "top", Subagent: true}, answer("", 2))
	create(t, s, Session{ID: "child", Workspace: "/x", Parent: "top", StartedBy: "top"}, answer("", 4))
	check(t, s.Update("top", func(s *Session) { s.StartedBy = "" }))
	create(t, s, Session{ID: "started", Workspace: "/x", StartedBy: "child"}, answer("", 8))
	create(t, s, Session{ID: "alone", Workspace: "/w"})
	check(t, s.Spend(Spending{"alone", "lab/unknown", event.Usage{Input: 7}, nil}))

	used, cost, err := s.Spent("top", 0)
	if err != nil || cost != 15 || used.Input != 400 || must(s.TreeTotal("child", 0)).CostUSD != 12 {
		t.Errorf("spent %v, $%v, %v", used, cost, err)
	}
	if later := must(s.TreeTotal("top", time.Now().UnixMilli()+1)); later.Requests != 0 {
		t.Errorf("spent in the future: %+v", later)
	}
	if *must(s.Find("top")).CostUSD != 3 || must(s.Find("alone")).CostUSD != nil {
		t.Error("a session's cost must include its subagents', and be unknown if a price is")
	}
	check(t, s.Remove("top", "child"))
	type row struct {
		key                string
		requests, unpriced int
		cost               float64
	}
	for by, want := range map[Grouping][]row{
		BySession:   {{"top", 4, 0, 15}, {"alone", 1, 1, 0}},
		ByWorkspace: {{"/x", 2, 0, 12}, {"/w", 3, 1, 3}},
		ByModel:     {{"lab/m", 4, 0, 15}, {"lab/unknown", 1, 1, 0}},
		ByTeam:      {{"red", 4, 0, 15}, {"", 1, 1, 0}},
	} {
		got := must(s.Report(by, time.UnixMilli(0)))
		if !slices.EqualFunc(got, want, func(g Total, w row) bool { return w == row{g.Key, g.Requests, g.Unpriced, g.CostUSD} }) {
			t.Errorf("by %s: %+v", by, got)
		}
	}
}

func TestDaysAreLocal(t *testing.T) {
	s := open(t)
	id := create(t, s, Session{})
	nepal := time.FixedZone("", 5*3600+45*60)
	midnight := time.Date(2026, 1, 1, 0, 0, 0, 0, nepal)
	for _, offset := range []time.Duration{-time.Millisecond, 0, 23 * time.Hour, 365 * 24 * time.Hour} {
		check(t, s.write(func(tx conn) error {
			_, err := appendAt(tx, id, []*event.Event{answer("", 1)}, midnight.Add(offset).UnixMilli())
			return err
		}))
	}
	days := must(s.Report(ByDay, time.UnixMilli(0).In(nepal)))
	if len(days) != 3 || days[0].Key != "2025-12-31" || days[1].Key != "2026-01-01" || days[1].CostUSD != 2 || days[2].Key != "2027-01-01" {
		t.Errorf("got %+v", days)
	}
	if days := must(s.Report(ByDay, midnight)); len(days) != 2 {
		t.Errorf("since midnight: %+v", days)
	}
}

func TestTrustAndFinishedItems(t *testing.T) {
	s := open(t)
	check(t, s.SetTrust(Trust{Path: "/a", Trusted: true}))
	check(t, s.SetTrust(Trust{"/a", false, "pin", 5}))
	if got := must(s.TrustDecisions()); !slices.Equal(got, []Trust{{"/a", false, "pin", 5}}) || !must(s.RemoveTrust("/a")) || must(s.RemoveTrust("/a")) {
		t.Errorf("got %+v", got)
	}
	id := create(t, s, Session{})
	check(t, s.FinishItem("ab", "c", id, json.RawMessage(`{"a":1}`)))
	item := func(batch, key string) string {
		result, _, err := s.FinishedItem(batch, key)
		return string(must(result, err))
	}
	if item("ab", "c") != `{"a":1}` || item("a", "bc") != "" {
		t.Error("an item must be found by its batch and key alone")
	}
	if check(t, s.Remove(id)); item("ab", "c") != "" {
		t.Error("a result outlived its session")
	}
}
