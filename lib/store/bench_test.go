package store

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"agentutils/lib/event"
)

// The full size: go test ./lib/store -run '^$' -bench Big -sessions 10000 -messages 1000000
var (
	bigSessions = flag.Int("sessions", 500, "conversations in the generated store")
	bigMessages = flag.Int("messages", 50_000, "messages in the generated store")
	bigFolder   = flag.String("keep", "", "keep the generated store in this folder, and use it again")
)

// prose is text whose words are as unevenly frequent as a language's.
type prose struct {
	random     *rand.Rand
	rank       *rand.Zipf
	vocabulary []string
}

func newProse() *prose {
	p := &prose{random: rand.New(rand.NewPCG(1, 2)), vocabulary: strings.Fields("the to a of in is func err return test file")}
	for len(p.vocabulary) < 100_000 {
		word := make([]rune, 3+p.random.IntN(8))
		for i := range word {
			word[i] = 'a' + p.random.Int32N(26)
			if len(p.vocabulary)%50 == 0 {
				word[i] = '一' + p.random.Int32N(2000)
			}
		}
		p.vocabulary = append(p.vocabulary, string(word))
	}
	p.rank = rand.NewZipf(p.random, 1.2, 2, uint64(len(p.vocabulary)-1))
	return p
}

func (p *prose) text(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(p.vocabulary[p.rank.Uint64()] + []string{" ", " ", " ", " ", " ", ". ", "(", ")\n"}[p.random.IntN(8)])
	}
	return text.String()
}

// messages returns turns of a prompt, four tool steps and an answer.
func (p *prose) messages(count int, model string) []*event.Event {
	events := make([]*event.Event, count)
	for i := range events {
		e := event.Of(&event.Message{Role: event.Assistant, Content: p.text(200), Model: model, Stop: event.StopDone})
		switch step := i % 10; {
		case step == 0:
			e.Message = &event.Message{Role: event.User, Content: p.text(150)}
		case step%2 == 0:
			e.Message = &event.Message{Role: event.Tool, Content: p.text(800), ToolName: "bash", ToolCallID: fmt.Sprint("call_", i-1)}
		case step < 9:
			e.ToolCalls = []event.ToolCall{{ID: fmt.Sprint("call_", i), Name: "bash", Arguments: fmt.Appendf(nil, `{"command":%q}`, p.text(40))}}
			fallthrough
		default:
			e.Usage, e.CostUSD = &event.Usage{Input: 5000 + 200*i, Output: 100, CacheRead: 4000}, new(0.004)
		}
		events[i] = &e
	}
	return events
}

// generate spreads conversations over the past year, a turn every three minutes.
// The first, named "long", has 5,000 messages, and its first has the word "needle".
func generate(s *Store, sessions, messages int) error {
	const longMessages = 5000
	p, year := newProse(), (365 * 24 * time.Hour).Milliseconds()
	for i := range sessions {
		session := Session{Workspace: fmt.Sprint("/projects/", i%40), Team: fmt.Sprint("team-", i%3), Model: fmt.Sprint("lab/model-", i%7), Activity: Ended}
		session.CreatedAt = time.Now().UnixMilli() - year + year*int64(i)/int64(sessions+1)
		count := (messages - longMessages + i - 1) / (sessions - 1)
		if i == 0 {
			session.Name, count = "long", longMessages
		}
		events := p.messages(count, session.Model)
		if i == 0 {
			events[0].Content += " needle 数据库迁移失败"
		}
		events = append(events, &event.Event{Type: event.TypeEnd, Result: new(event.NewResult(nil))})
		err := s.write(func(tx conn) error {
			err := createSession(tx, &session)
			for at := 0; at < len(events) && err == nil; at += 10 {
				_, err = appendAt(tx, session.ID, events[at:min(at+10, len(events))], session.CreatedAt+int64(at)*18_000)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// BenchmarkBig opens the store anew for each operation, as a command does.
func BenchmarkBig(b *testing.B) {
	dir := *bigFolder
	if dir == "" {
		dir = b.TempDir()
	}
	if _, err := os.Stat(filepath.Join(dir, FileName)); err != nil {
		s := openAt(b, dir)
		check(b, generate(s, *bigSessions, *bigMessages))
		check(b, s.Close())
	}
	measure := func(name string, operation func(s *Store) (results int, err error), want bool) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s, err := Open(dir)
				check(b, err)
				if results, err := operation(s); err != nil || results > 0 != want {
					b.Fatalf("%d results, error %v", results, err)
				}
				check(b, s.Close())
			}
		})
	}
	measure("ls", func(s *Store) (int, error) { return count(s.List(Filter{Workspace: "/projects/7", Limit: 20})) }, true)
	measure("ls-everywhere", func(s *Store) (int, error) { return count(s.List(Filter{Limit: 20})) }, true)
	for _, query := range []struct {
		name, text string
		found      bool
	}{
		{"common", "the test", true}, {"oldest", "needle", true}, {"oldest-chinese", "迁移失败", true},
		{"absent", "nowhere0", false}, {"rare-with-common", "needle func return the 0", false},
	} {
		measure("search-"+query.name, func(s *Store) (int, error) { return count(s.Search(Query{Text: query.text, Limit: 21})) }, query.found)
	}
	measure("search-common-here", func(s *Store) (int, error) {
		return count(s.Search(Query{Text: "the", Workspace: "/projects/7", Limit: 21}))
	}, true)
	for _, by := range []Grouping{ByDay, ByWorkspace, ByModel, BySession, ByTeam} {
		measure("usage-by-"+string(by), func(s *Store) (int, error) { return count(s.Report(by, time.UnixMilli(0))) }, true)
	}
	measure("resume-5000", func(s *Store) (int, error) {
		long, err := s.Find("long")
		if err != nil {
			return 0, err
		}
		log, err := s.Log(long.ID, 0)
		return len(log.Context()), err
	}, true)
	b.Run("short-run", func(b *testing.B) {
		for b.Loop() {
			shortRun(b, dir)
		}
	})
	measure("rm", func(s *Store) (int, error) { return 1, s.Remove(converse(b, s)) }, true)
}

func count[T any](results []T, err error) (int, error) { return len(results), err }

var setupText = sync.OnceValue(func() string { return newProse().text(7000) })

// converse stores what a run with one answer does.
func converse(t testing.TB, s *Store) string {
	session := Session{ID: NewID(), Workspace: "/w", Activity: Ended}
	ownership, err := s.Own(session.ID)
	check(t, err)
	defer ownership.Release()
	check(t, s.Create(&session, &event.Event{Type: event.TypeSetup, Setup: &event.Setup{System: setupText()}}))
	check(t, s.Append(session.ID, prompt("say hello")))
	check(t, s.Append(session.ID, answer("hello", 0.001)))
	check(t, s.Append(session.ID, end(nil)))
	return session.ID
}

func shortRun(t testing.TB, dir string) string {
	s, err := Open(dir)
	check(t, err)
	id := converse(t, s)
	check(t, s.Close())
	return id
}

// BenchmarkShortRun includes reading the log that the last run left, and the occasional checkpoint.
func BenchmarkShortRun(b *testing.B) {
	dir := b.TempDir()
	for shortRun(b, dir); b.Loop(); {
		shortRun(b, dir)
	}
}

func BenchmarkFirstRun(b *testing.B) {
	for setupText(); b.Loop(); {
		shortRun(b, b.TempDir())
	}
}

func BenchmarkBatchItem(b *testing.B) {
	s := open(b)
	for setupText(); b.Loop(); {
		converse(b, s)
	}
}

// BenchmarkAppend4KB includes its share of indexing and checkpoints.
func BenchmarkAppend4KB(b *testing.B) {
	s, p := open(b), newProse()
	id := create(b, s, Session{})
	texts := make([]string, blockSize)
	for i := range texts {
		texts[i] = p.text(4096)
	}
	for i := 0; b.Loop(); i++ {
		check(b, s.Append(id, new(event.Of(&event.Message{Role: event.Tool, Content: texts[i%len(texts)]}))))
	}
}
