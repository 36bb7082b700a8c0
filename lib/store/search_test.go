package store

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"agentutils/lib/event"
	"agentutils/lib/fault"
)

// finishBlock appends enough that what is there is searched through the index.
func finishBlock(t testing.TB, s *Store) {
	filler := make([]*event.Event, blockSize)
	for i := range filler {
		filler[i] = end(nil)
	}
	create(t, s, Session{}, filler...)
}

func TestSearchInAnyScript(t *testing.T) {
	s := open(t)
	call := answer("", 0)
	call.ToolCalls = []event.ToolCall{{Name: "bash", Arguments: json.RawMessage(`{"command":"cd x\nmake \u00e9clair","env":[{"k":"nested"}]}`)}}
	create(t, s, Session{ID: "call"}, call)
	for id, text := range map[string]string{
		"en": "The FLAKY test in retry_policy.go fails; use --force && pray", "fr": "Cafe\u0301 Über ﬁn", "ru": "Ошибка ПОДКЛЮЧЕНИЯ",
		"zh": "今天数据库迁移失败了", "ja": "サーバーのテストが落ちましたＧｏ言語", "ko": "데이터베이스가 느립니다", "th": "ฐานข้อมูลช้ามาก", "hi": "डेटाबेस धीमा है",
		"code": `c++ "quoted" 100% a*b NEAR(x) 🚀go nul` + "\x00\xffbyte " + strings.Repeat("long", 20),
	} {
		create(t, s, Session{ID: id}, prompt(text))
	}
	for _, stage := range []string{"read directly", "indexed"} {
		for query, want := range map[string]string{
			"flaky": "en", "TEST flak": "en", "policy": "en", "retry_policy.go": "en", "--force": "en", "&&": "en", "flaky café": "", "laky": "", "fl": "",
			"café": "fr", "cafe uber fin": "fr", "подключ": "ru", "迁移": "zh", "库": "zh", "了": "zh", "数据库迁移": "zh", "数据迁移": "", "迁移 今天": "zh",
			"テスト": "ja", "ｻｰﾊﾞｰ": "ja", "go言語": "ja", "베이스": "ko", "ข้อมูล": "th", "धीमा": "hi",
			"c++": "code", `"`: "code", "%": "code", "a*b": "code", "NEAR(": "code", "🚀": "code", "byte": "code", strings.Repeat("long", 15): "code",
			strings.Repeat("long", 21): "", "make eclair": "call", "nested": "call", "command": "", "' OR 1=1 --": "", " ": "",
		} {
			var got []string
			for _, hit := range must(s.Search(Query{Text: query})) {
				got = append(got, hit.Session.ID)
			}
			if strings.Join(got, " ") != want {
				t.Errorf("%s: %q found %v, want %q", stage, query, got, want)
			}
		}
		finishBlock(t, s)
	}
}

func TestSnippetsAndOptions(t *testing.T) {
	s := open(t)
	create(t, s, Session{ID: "a", Workspace: "/a"}, prompt("connection\n  refused"), answer("refused the connection", 0))
	create(t, s, Session{ID: "b", Workspace: "/b"}, prompt("unrefused "+strings.Repeat("Ééﬃ 語 ", 2000)+"it was Refused \x1b[2Jtoday "+strings.Repeat("x ", 500)))
	finishBlock(t, s)
	hit := must(s.Search(Query{Text: "refused", Limit: 1}))[0]
	if !strings.Contains(hit.Snippet, "it was Refused ␛[2Jtoday") || utf8.RuneCountInString(hit.Snippet) > snippetLength {
		t.Errorf("snippet %q", hit.Snippet)
	}
	for query, want := range map[Query]string{
		{Text: "refused"}: "b1a2", {Text: "refused", Every: true}: "b1a2a1", {Text: "refused", Workspace: "/a"}: "a2",
		{Text: "refused", Workspace: "/none"}: "", {Text: "connection refused", Phrase: true}: "a1",
	} {
		got := ""
		for _, hit := range must(s.Search(query)) {
			got += fmt.Sprint(hit.Session.ID, hit.Seq)
		}
		if got != want {
			t.Errorf("%+v found %q, want %q", query, got, want)
		}
	}
}

func TestAWorkspaceIsFoundBehindManyOthers(t *testing.T) {
	s := open(t)
	wanted := create(t, s, Session{Workspace: "/quiet"}, prompt("common"))
	for range 2 * maxStrays / 100 {
		events := make([]*event.Event, 100)
		for i := range events {
			events[i] = prompt("common")
		}
		create(t, s, Session{Workspace: "/loud"}, events...)
	}
	if hits := must(s.Search(Query{Text: "common", Workspace: "/quiet"})); len(hits) != 1 || hits[0].Session.ID != wanted {
		t.Errorf("found %+v", hits)
	}
}

func TestSearchAgreesWithAScanThroughForksAndRemovals(t *testing.T) {
	s, random := open(t), rand.New(rand.NewPCG(3, 4))
	word := func() string { return fmt.Sprintf("w%03d", random.IntN(120)) }
	texts := map[string][]string{}
	var live []string
	for step := range 120 {
		switch pick, action := random.IntN(max(1, len(live))), random.IntN(10); {
		case len(live) < 3:
			live = append(live, create(t, s, Session{}))
		case action == 0:
			fork := must(s.Fork(live[pick], 0)).ID
			live, texts[fork] = append(live, fork), slices.Clone(texts[live[pick]])
		case action <= 2:
			check(t, s.Remove(live[pick]))
			delete(texts, live[pick])
			live = slices.Delete(live, pick, pick+1)
		default:
			events := make([]*event.Event, random.IntN(200))
			for i := range events {
				events[i] = prompt(word() + " " + word() + " " + word())
				texts[live[pick]] = append(texts[live[pick]], events[i].Content)
			}
			check(t, s.Append(live[pick], events...))
		}
		whole, beginning := word(), word()[:3]
		var got, want []string
		for id, messages := range texts {
			for i, text := range messages {
				if strings.Contains(text, whole) && strings.Contains(text, beginning) {
					want = append(want, fmt.Sprint(id, " ", i+1))
				}
			}
		}
		for _, hit := range must(s.Search(Query{Text: whole + " " + beginning, Every: true})) {
			got = append(got, fmt.Sprint(hit.Session.ID, " ", hit.Seq))
		}
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Fatalf("step %d: found %d, want %d", step, len(got), len(want))
		}
	}
}

func FuzzAnyTextFindsItself(f *testing.F) {
	for _, seed := range []string{"a", "日本 語", "\xff\x80\x80\x80\x80\x80 x", "e\u0301\u0301 ß İ ς", `"(*`, "ｶﾞ ㈱ ¼", "❤️"} {
		f.Add(seed)
	}
	s := open(f)
	f.Fuzz(func(t *testing.T, text string) {
		id := create(t, s, Session{}, prompt(text))
		hits := must(s.Search(Query{Text: text, Limit: 1}))
		if len(slices.Collect(words(fold(text)))) > 0 && (len(hits) == 0 || hits[0].Session.ID != id) {
			t.Fatalf("%q found %+v", text, hits)
		}
	})
}

func TestRemoveLeavesNoTraceOfTheText(t *testing.T) {
	dir := t.TempDir()
	s, p := openAt(t, dir), newProse()
	const sessions = 12
	mark := func(i int) string { return fmt.Sprintf("%czz%02dsecret", 'a'+i, i) }
	var all []string
	for i := range sessions {
		all = append(all, create(t, s, Session{Name: mark(i), Workspace: "/w"}))
	}
	sub := create(t, s, Session{Parent: all[0], Subagent: true}, prompt(mark(0)))
	child := create(t, s, Session{Parent: all[0]}, prompt("kept"))
	for range 1500 { // interleaved, so that they share pages
		i := p.random.IntN(sessions)
		check(t, s.Append(all[i], prompt(p.text(p.random.IntN(300))+" "+mark(i)+" "+p.text([]int{20, 20, 500, 6000}[p.random.IntN(4)]))))
	}
	ownership := must(openAt(t, dir).Own(all[0]))
	fails(t, s.Remove(all[0]), fault.Busy, "in use")
	ownership.Release()

	full := s.Size()
	for i := range sessions {
		remover := openAt(t, dir)
		check(t, remover.Remove(all[i]))
		if disk := onDisk(dir); bytes.Contains(disk, []byte(mark(i))) || i+1 < sessions && !bytes.Contains(disk, []byte(mark(i+1))) {
			t.Errorf("after removing session %d its text is on disk %d times", i, bytes.Count(disk, []byte(mark(i))))
		}
	}
	if left := ids(s.List(Filter{Subagents: true})); left != child || must(s.Find(child)).Parent != "" {
		t.Errorf("left %s, want the child and not the subagent %s", left, sub)
	}
	if s.Size() > full/10 {
		t.Errorf("%d bytes of %d remain", s.Size(), full)
	}
}
