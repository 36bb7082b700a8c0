package main_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"agentutils/lib/event"
	"agentutils/lib/store"
)

// checkFiles holds after every kill: each file is whole, old or new.
func (j *chaosJob) checkFiles() {
	added, hasStart := strings.CutPrefix(j.w.Read(editedFile), editedStart)
	added, hasEnd := strings.CutSuffix(added, editedEnd)
	if !hasStart || !hasEnd || strings.TrimSpace(markPattern.ReplaceAllString(added, "")) != "" {
		j.t.Fatalf("%s is half-written: %.200q", editedFile, added)
	}
	for _, name := range j.list(j.w.Work) {
		if markPattern.MatchString(name) && j.w.Read(name) != writtenContent(name) {
			j.t.Fatalf("%s is half-written", name)
		}
	}
}

// check compares the finished job's store and folder with all that was seen on the way.
func (j *chaosJob) check() {
	for _, name := range j.list(j.w.Work) {
		if !markPattern.MatchString(name) && !slices.Contains([]string{editedFile, ledgerFile, pidsFile}, name) {
			j.t.Errorf("%s was left in the project", name)
		}
	}
	equal(j.t, "what is left in the temp folder", fmt.Sprint(j.list(j.w.Path("../tmp"))), "[]")
	j.w.Until("the commands' children are gone", func() bool { return survivors(j.w, pidsFile) == 0 })
	j.w.Run("agent-session", "export", "job", "--format", "ndjson").Exits(0).Records()
	equal(j.t, "running sessions", j.w.Run("agent-session", "ps", "--json").Exits(0).Stdout, "")
	j.checkDatabase()

	st, err := store.Open(j.w.Path("~/agent"))
	j.must(err)
	defer st.Close()
	root, err := st.Named("job")
	j.must(err)
	log, err := st.Log(root.ID, 0)
	j.must(err)
	children, err := st.List(store.Filter{Parent: root.ID, Subagents: true, Hidden: true})
	j.must(err)

	results := map[string]*event.Message{}
	equal(j.t, "open calls", j.checkLog(log, results), 0)
	for _, child := range children {
		childLog, err := st.Log(child.ID, 0)
		j.must(err)
		j.checkLog(childLog, results) // one that was cut off is not resumed, so it may end in a call
	}
	j.checkEffects(results)
	if j.items > 0 {
		j.checkBatch()
	} else {
		j.checkConversation(log)
	}
}

func (j *chaosJob) checkDatabase() {
	db, err := sql.Open("sqlite3", filepath.Join(j.w.Path("~/agent"), store.FileName))
	j.must(err)
	defer db.Close()
	var verdict string
	j.must(db.QueryRow("PRAGMA integrity_check").Scan(&verdict))
	equal(j.t, "the state file's integrity", verdict, "ok")
}

// checkLog wants entries and steps numbered without a gap or a repeat, and each call followed
// by its one result. It adds each mark's result, or nil, to results, and counts the open calls.
func (j *chaosJob) checkLog(log event.Log, results map[string]*event.Message) int {
	open, steps := map[string]string{}, 0
	for i, e := range log {
		equal(j.t, "seq", e.Seq, int64(i+1))
		switch {
		case e.Type != event.TypeMessage:
			continue
		case e.Role == event.Tool && open[e.ToolCallID] == "":
			j.t.Errorf("entry %d answers no open call", e.Seq)
		case e.Role == event.Tool:
			results[open[e.ToolCallID]] = e.Message
			delete(open, e.ToolCallID)
			if e.IsError && !j.wasCutOff(e.Content) {
				j.t.Errorf("entry %d failed by itself: %s", e.Seq, e.Content)
			}
		case len(open) > 0:
			j.t.Errorf("entry %d comes between a call and its result", e.Seq)
		}
		for _, call := range e.ToolCalls {
			mark := markPattern.FindStringSubmatch(string(call.Arguments))
			steps++
			equal(j.t, "step of "+mark[1], mark[2], strconv.Itoa(steps))
			open[call.ID], results[mark[0]] = mark[0], nil
		}
	}
	return len(open)
}

func (j *chaosJob) wasCutOff(result string) bool {
	return regexp.MustCompile(`(?i)interrupted|stopped`).MatchString(result)
}

// checkEffects wants no call run twice or before it was stored, and none lost that reported success.
func (j *chaosJob) checkEffects(results map[string]*event.Message) {
	traces := j.w.Read(editedFile) + j.w.Read(ledgerFile) + strings.Join(j.list(j.w.Work), " ")
	for _, mark := range markPattern.FindAllString(traces, -1) {
		if _, stored := results[mark]; !stored {
			j.t.Errorf("%s ran, but its call is not stored", mark)
		}
		equal(j.t, "runs of "+mark, strings.Count(traces, mark), 1)
	}
	for mark, result := range results {
		if result != nil && !result.IsError && result.ToolName != "task" && !strings.Contains(traces, mark) {
			j.t.Errorf("%s reported success and left nothing", mark)
		}
	}
}

func (j *chaosJob) checkConversation(log event.Log) {
	printed := map[int64]bool{}
	for _, record := range j.printed {
		if seq := record.Get("seq").Int(); record.Get("type").Str == "message" {
			if printed[seq] || seq > int64(len(log)) || log[seq-1].Message == nil {
				j.t.Fatalf("a message was printed twice, or is not stored: %.300s", record.Raw)
			}
			printed[seq] = true
			equal(j.t, "a printed message", log[seq-1].Content, record.Get("content").Str)
		}
	}
	var requests strings.Builder
	for _, e := range log.Prompts() {
		requests.WriteString(e.Content)
	}
	equal(j.t, "prompts", strings.Count(requests.String(), "job:main"), 1)
	latest := map[bool]int{} // urgent letters may overtake the others
	for number := 1; number <= j.letters; number++ {
		equal(j.t, "deliveries of "+letter(number), strings.Count(requests.String(), letter(number)), 1)
		at := strings.Index(requests.String(), letter(number))
		if at < latest[isUrgent(number)] {
			j.t.Errorf("%s came out of order", letter(number))
		}
		latest[isUrgent(number)] = at
	}
	messages := log.Messages()
	equal(j.t, "the last message", messages[len(messages)-1].Content, "finished main")
	if e, _ := log.Last(event.TypeCompaction); j.name == "compacting" && e.Compaction == nil {
		j.t.Error("the job was too short to be compacted")
	}
}

// checkBatch wants every item in order, and none done again once it was reported.
func (j *chaosJob) checkBatch() {
	var texts []string
	for _, record := range j.last {
		texts = append(texts, strings.TrimPrefix(record.Get("text").Str, "finished item"))
	}
	equal(j.t, "items", fmt.Sprint(texts), fmt.Sprint(j.itemLines()))
	first := map[string]gjson.Result{}
	for _, record := range j.printed {
		item := record.Get("input").Raw
		if earlier, done := first[item]; done && record.Get("exitCode").Int() == 0 {
			equal(j.t, "the session of item "+item, record.Get("session").Str, earlier.Get("session").Str)
		} else if record.Get("exitCode").Int() == 0 {
			first[item] = record
		}
	}
}

func (j *chaosJob) list(dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	j.must(err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}
