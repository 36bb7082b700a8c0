package host

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"iter"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"agentutils/lib/mail"
	"agentutils/lib/store"
)

// transcript returns the file in which a vendor keeps a conversation, or "".
func (v *vendor) transcript(id string) string {
	if id == "" || v.Transcript.Path == "" {
		return ""
	}
	newest, changed := "", int64(0)
	for _, path := range v.glob(v.Transcript.Path, id) {
		if info, err := os.Stat(path); err == nil && info.ModTime().UnixNano() >= changed {
			newest, changed = path, info.ModTime().UnixNano()
		}
	}
	return newest
}

// completeID returns the UUID, in the name of its transcript, that a shortened id begins.
func (v *vendor) completeID(prefix string) string {
	path := v.transcript(prefix)
	if path == "" {
		return ""
	}
	return regexp.MustCompile(regexp.QuoteMeta(prefix) + `[0-9a-f-]*`).FindString(path)
}

// linesFrom yields the whole lines of a file from an offset on.
func linesFrom(path string, offset int64) iter.Seq[string] {
	return func(yield func(string) bool) {
		file, err := os.Open(path)
		if err != nil {
			return
		}
		defer file.Close()
		lines := bufio.NewReader(io.NewSectionReader(file, offset, 1<<62))
		for {
			if line, err := lines.ReadString('\n'); err != nil || !yield(line) {
				return
			}
		}
	}
}

// folderOf returns the folder that a conversation began in.
func (v *vendor) folderOf(id string) string {
	for line := range linesFrom(v.transcript(id), 0) {
		if folder := gjson.Get(line, v.Transcript.Folder).Str; folder != "" {
			return folder
		}
	}
	return ""
}

// bookmark is how far a transcript has been searched for a message and its answer.
type bookmark struct {
	path   string
	offset int64
	found  bool
	answer string
}

func (b *bookmark) advance(v *vendor, conversation, mailID string) {
	if path := v.transcript(conversation); path != b.path {
		b.path, b.offset = path, 0
	}
	for line := range linesFrom(b.path, b.offset) {
		b.offset += int64(len(line))
		if b.found {
			b.answer = cmp.Or(gjson.Get(line, v.Transcript.Answer).Str, b.answer)
		}
		b.found = b.found || strings.Contains(line, mailID)
	}
}

// running returns the sessions that a vendor says it is running. Its files outlive a killed process.
func (v *vendor) running() (sessions []store.Session) {
	for _, path := range v.glob(v.Running, "") {
		content, _ := os.ReadFile(path)
		field := gjson.ParseBytes(content).Get
		s := store.Session{
			ID: field("sessionId").Str, Name: field("name").Str, Workspace: field("cwd").Str, Tool: v.name, PID: int(field("pid").Int()),
			Activity: store.Activity(field("status").Str), Detail: field("waitingFor").Str, UpdatedAt: field("updatedAt").Int(),
		}
		if s.Title = cmp.Or(s.Name, s.ID); s.Activity != store.Idle && s.Activity != store.Waiting {
			s.Activity = store.Busy
		}
		if s.ID != "" && s.PID > 0 && mail.Running(s.PID) && startedAt(s.PID, field("procStart").String()) {
			sessions = append(sessions, s)
		}
	}
	return sessions
}

// startedAt tells a process from a later one with its number, where /proc gives the means.
func startedAt(pid int, ticks string) bool {
	const startTime = 19 // counted from the field after the name
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil || ticks == "" {
		return true
	}
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	return len(fields) > startTime && fields[startTime] == ticks
}
