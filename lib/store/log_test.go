package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"reflect"
	"testing"

	"agentutils/lib/event"
	"agentutils/lib/fault"
)

// fill gives every field of a value, however deep, some content, so that the
// tests cover fields that are added to events later.
func fill(v reflect.Value, random *rand.Rand, someText func() string) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(someText())
	case reflect.Bool:
		v.SetBool(random.IntN(2) == 0)
	case reflect.Int, reflect.Int64:
		v.SetInt(random.Int64N(1<<40) - 1000)
	case reflect.Float64:
		v.SetFloat(random.Float64())
	case reflect.Pointer:
		if random.IntN(5) > 0 {
			v.Set(reflect.New(v.Type().Elem()))
			fill(v.Elem(), random, someText)
		}
	case reflect.Struct:
		for _, field := range v.Fields() {
			fill(field, random, someText)
		}
	case reflect.Map:
		v.Set(reflect.ValueOf(map[string]string{someText(): someText()}))
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			v.SetBytes([]byte(`{ "spaced" : "<` + someText() + `>" }`))
		} else if length := random.IntN(3); length > 0 {
			v.Set(reflect.MakeSlice(v.Type(), length, length))
			for i := range length {
				fill(v.Index(i), random, someText)
			}
		}
	default:
		panic("fill does not know " + v.Type().String())
	}
}

func TestEveryFieldComesBackAsItWas(t *testing.T) {
	s := open(t)
	id := create(t, s, Session{})
	for seed := range uint64(300) {
		filled := func(value any, texts ...string) {
			random := rand.New(rand.NewPCG(seed, 0))
			fill(reflect.ValueOf(value).Elem(), random, func() string { return texts[random.IntN(len(texts))] })
		}
		generate := func() event.Event {
			var e event.Event
			filled(&e, "", "plain", "nul\x00after", "\u2028<&>\r\n", "日本語")
			e.Type = event.TypeMessage
			e.Message = new(event.Message)
			filled(e.Message, "", "\xff\xfe", "cut \xe6\x97", "nul\x00after") // what a model is sent may be any bytes
			return e
		}
		given, want := generate(), generate()
		check(t, s.Append(id, &given))
		want.Seq, want.Time = int64(seed+1), given.Time
		if !reflect.DeepEqual(given, want) {
			t.Fatalf("seed %d: Append changed the event", seed)
		}
		if got := must(s.Log(id, int64(seed))); !reflect.DeepEqual(got, event.Log{want}) {
			t.Fatalf("seed %d:\n got %+v\nwant %+v", seed, got, want)
		}
	}
}

func TestEmptyListsOfAResultStayLists(t *testing.T) {
	s := open(t)
	stored := must(s.Log(create(t, s, Session{}, end(nil)), 0))
	if text := must(json.Marshal(stored[0].Result)); !bytes.Contains(text, []byte(`"denied":[],"filesChanged":[]`)) {
		t.Fatalf("got %s", text)
	}
}

func FuzzDecode(f *testing.F) {
	for _, e := range sampleLog() {
		packed, rest, err := encode(*e)
		check(f, err)
		f.Add(packed, rest)
		f.Add(packed[:len(packed)/2], rest)
	}
	f.Fuzz(func(t *testing.T, packed, rest []byte) {
		e, err := eventRow{packed: packed, rest: rest}.decode()
		if err != nil && !errors.Is(err, errDamaged) || err == nil && !complete(&e) {
			t.Fatalf("got %+v, %v", e, err)
		}
	})
}

func TestAppendIsAllOrNothing(t *testing.T) {
	s := open(t)
	id := create(t, s, Session{}, prompt("one"))
	if s.Append(id, answer("two", 1), &event.Event{Type: event.TypeRewind}) == nil {
		t.Fatal("a rewind without a target was stored")
	}
	if session := must(s.Find(id)); session.LastSeq != 1 || *session.CostUSD != 0 || len(must(s.Log(id, 0))) != 1 {
		t.Fatalf("the failed append left something: %+v", session)
	}
	fails(t, s.Append("nobody", prompt("x")), fault.Usage, "no session")
}

func pause(command string) *event.Event {
	call := event.ToolCall{ID: "c1", Name: "bash", Arguments: json.RawMessage(`{"command": "` + command + `"}`)}
	return &event.Event{Type: event.TypeApproval, Action: &event.Action{Call: call, Group: event.GroupExecute, Summary: command, Command: command}}
}

func rewindTo(seq int64) *event.Event {
	return &event.Event{Type: event.TypeRewind, Rewind: &event.Rewind{To: seq}}
}

var approval = event.Answer{CallID: "c1", Choice: event.ApproveOnce}

func TestStatusFollowsTheLog(t *testing.T) {
	s := open(t)
	id := create(t, s, Session{Activity: Busy})
	for i, step := range []struct {
		event    *event.Event
		status   Status
		activity Activity
	}{
		{prompt("go"), Paused, Ended}, // as if killed here
		{end(nil), Completed, Ended},
		{prompt("more"), Paused, Ended},
		{pause("make deploy"), Paused, Waiting},
		{end(fault.New(fault.Unapproved, "paused")), Paused, Waiting},
		{rewindTo(3), Completed, Ended},
		{rewindTo(6), Paused, Waiting},
		{&event.Event{Type: event.TypeAnswer, Answer: &approval}, Paused, Ended},
		{end(nil), Completed, Ended},
	} {
		check(t, s.Append(id, step.event))
		if r := s.Record(must(s.Find(id))); r.Status != step.status || r.Activity != step.activity {
			t.Fatalf("step %d: %s and %s, want %s and %s", i, r.Status, r.Activity, step.status, step.activity)
		}
	}
}

func TestUnloggedSessionStoresNoText(t *testing.T) {
	dir := t.TempDir()
	s := openAt(t, dir)
	last := pause("secret")
	id := create(t, s, Session{Unlogged: true, Title: "secret"}, prompt("secret"))
	check(t, s.Append(id, answer("secret", 0.5), last))
	check(t, s.Update(id, func(s *Session) { s.Title, s.Detail = "secret", "secret" }))
	check(t, s.FinishItem("batch", "secret", id, json.RawMessage(`"secret"`)))
	session := must(s.Find(id))
	if last.Seq != 3 || session.Title != id || *session.CostUSD != 0.5 || must(s.TreeTotal(id, 0)).Requests != 1 {
		t.Fatalf("seq %d, session %+v", last.Seq, session)
	}
	_, err := s.Fork(id, 0)
	fails(t, err, fault.Usage, "session_logging")
	if check(t, s.Close()); bytes.Contains(onDisk(dir), []byte("secret")) {
		t.Fatal("text reached the disk")
	}
}

func TestFork(t *testing.T) {
	s := open(t)
	id := create(t, s, Session{Name: "a", Workspace: "/w", Terminal: "tty"},
		prompt("one"), answer("1", 2), prompt("two"), pause("rm x"), &event.Event{Type: event.TypeAnswer, Answer: &approval})
	session, log := must(s.Find(id)), must(s.Log(id, 0))

	whole, part := must(s.Fork(id, 0)), must(s.Fork(id, 3))
	if action, decided := must(s.Log(whole.ID, 0)).Paused(); action == nil || decided != nil || whole.Awaiting != "bash rm x" {
		t.Error("one approval must not let a call run in two sessions")
	}
	if got := must(s.Log(part.ID, 0)); !reflect.DeepEqual(got, log[:2]) || part.Title != "one" || *part.CostUSD != 0 {
		t.Errorf("fork %+v has %+v", part, got)
	}
	check(t, s.Append(part.ID, prompt("other")))
	if !reflect.DeepEqual(must(s.Find(id)), session) || !reflect.DeepEqual(must(s.Log(id, 0)), log) {
		t.Error("the original changed")
	}
	check(t, s.Remove(id))
	if got := must(s.Log(part.ID, 0)); len(got) != 3 || got[2].Seq != 3 {
		t.Errorf("without its original the fork has %+v", got)
	}
}
