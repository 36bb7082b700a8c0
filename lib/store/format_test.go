package store

import (
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"agentutils/lib/event"
)

var addFormat = flag.Bool("add-format", false, "write the sample of the newest format into testdata, if it is missing")

// sampleLog has one event of each stored type. The files in testdata hold it, so it must not change.
func sampleLog() []*event.Event {
	asked := pause("make deploy")
	reply := answer("on it", 0.25)
	reply.ToolCalls, reply.Reasoning, reply.Replay, reply.Stop = []event.ToolCall{asked.Action.Call}, "hm", json.RawMessage(`{ "sig": "x" }`), event.StopDone
	return []*event.Event{
		{Type: event.TypeSetup, Setup: &event.Setup{System: "be brief", Briefing: "brief", Tools: []event.ToolSpec{{Name: "bash", Description: "run", Schema: json.RawMessage(`{ }`)}}}},
		new(event.Of(&event.Message{
			Role: event.User, Typed: "ship @a", Content: "ship 数据库 \x00\xff", Seen: map[string]string{"/w/a": "digest"},
			Images: []event.Image{{MediaType: "image/png", Data: []byte{0, 1, 2}, Path: "a.png"}},
		})),
		reply, asked,
		{Type: event.TypeAnswer, Answer: &event.Answer{CallID: "c1", Choice: event.ApproveOnce, Note: "go"}},
		{Type: event.TypeToolStart, Action: asked.Action},
		{Type: event.TypeChange, Change: &event.Change{Path: "/w/a", Before: []byte("old"), After: "digest"}},
		new(event.Of(&event.Message{Role: event.Tool, Content: "no", ToolCallID: "c1", ToolName: "bash", IsError: true, Diff: "-old"})),
		{Type: event.TypeCompaction, Compaction: &event.Compaction{Summary: "so far", Before: 3, Keep: []int64{2}}},
		rewindTo(9),
		{Type: event.TypeEnd, Result: &event.Result{Outcome: event.Finished, Text: "done", Turns: 2, CostUSD: new(0.25), FilesChanged: []string{"a"}}},
	}
}

const sampleTime = 1_800_000_000_000

func writeSample(t *testing.T, path string) {
	dir := t.TempDir()
	s := openAt(t, dir)
	check(t, s.write(func(tx conn) error {
		check(t, createSession(tx, &Session{ID: "sample-id", Name: "sample", Workspace: "/w", CreatedAt: sampleTime}))
		_, err := appendAt(tx, "sample-id", sampleLog(), sampleTime)
		return err
	}))
	finishBlock(t, s)
	check(t, s.SetTrust(Trust{"/w", true, "pin", sampleTime}))
	check(t, s.FinishItem("batch", "key", "sample-id", json.RawMessage(`{"ok":true}`)))
	s.emptyWAL(0)
	check(t, s.Close())
	file := must(os.Create(path))
	packed := gzip.NewWriter(file)
	must(packed.Write(onDisk(dir)))
	check(t, packed.Close())
	check(t, file.Close())
}

func TestAFileOfEachFormatOpensWhole(t *testing.T) {
	steps := must(migrations.ReadDir("migrations"))
	for i, step := range steps {
		version := i + 1
		if step.Name()[:5] != fmt.Sprintf("%04d_", version) {
			t.Fatalf("migration %d is named %s", version, step.Name())
		}
		sample := fmt.Sprintf("testdata/format-%d.db.gz", version)
		if sizeOf(sample) == 0 && *addFormat && version == len(steps) {
			writeSample(t, sample)
		}
		file, err := os.Open(sample)
		if err != nil {
			t.Fatalf("%v; go test ./lib/store -run EachFormat -add-format writes it", err)
		}
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, FileName), must(io.ReadAll(must(gzip.NewReader(file)))), 0o600))
		check(t, file.Close())
		checkSample(t, openAt(t, dir))
	}
}

func schemaOf(s *Store) string {
	var statements []string
	err := s.db.Select(&statements, "SELECT sql FROM sqlite_schema WHERE sql NOTNULL ORDER BY name")
	return strings.Join(must(statements, err), ";\n")
}

func checkSample(t *testing.T, s *Store) {
	checkIntegrity(t, s)
	if got, want := schemaOf(s), schemaOf(open(t)); got != want {
		t.Errorf("a migration has changed since the sample was written:\n%s\nbut a new file has\n%s", got, want)
	}
	session := must(s.Named("sample"))
	log := must(s.Log(session.ID, 0))
	for i, want := range sampleLog() {
		if want.Seq, want.Time = int64(i+1), sampleTime; !reflect.DeepEqual(log[i], *want) {
			t.Errorf("event %d is %+v", i+1, log[i])
		}
	}
	result, _, err := s.FinishedItem("batch", "key")
	check(t, err)
	got := fmt.Sprintln(session.Title, *session.CostUSD, must(s.TreeTotal(session.ID, 0)).CostUSD, must(s.Report(ByModel, time.UnixMilli(0)))[0].Key,
		len(must(s.Search(Query{Text: "ship 据库"}))), must(s.TrustDecisions())[0].Pin, string(result))
	if want := "ship @a 0.25 0.25 lab/m 1 pin {\"ok\":true}\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	check(t, s.Append(session.ID, prompt("and on")))
}
