package store

import (
	"database/sql"
	"encoding/json"
	"fmt"

	"agentutils/lib/event"
)

// An event is stored in two columns. The fields named below are packed: JSON
// would mend their invalid UTF-8 and respace their raw JSON, so that a resume
// sent other bytes, and it is several times slower to read. Whatever remains,
// which is usually nothing, is JSON. A field added to an event therefore needs no
// change here, but the calls below are part of the file format and must not change.

func packEvent(p *packer, e *event.Event) {
	text(p, &e.Type)
	number(p, &e.Seq)
	number(p, &e.Time)
	optional(p, &e.Message, packMessage)
	optional(p, &e.CostUSD, float)
	optional(p, &e.Result, packResult)
	optional(p, &e.Setup, packSetup)
	optional(p, &e.Change, func(p *packer, c *event.Change) {
		text(p, &c.Path)
		data(p, &c.Before)
	})
	optional(p, &e.Compaction, func(p *packer, c *event.Compaction) { text(p, &c.Summary) })
	optional(p, &e.Action, func(p *packer, a *event.Action) { packCall(p, &a.Call) })
}

func packMessage(p *packer, m *event.Message) {
	text(p, &m.Role)
	text(p, &m.Origin)
	text(p, &m.Stop)
	texts(p, &m.Content, &m.Typed, &m.Reasoning, &m.Model, &m.ToolCallID, &m.ToolName, &m.Diff)
	boolean(p, &m.IsError)
	data(p, &m.Replay)
	optional(p, &m.Usage, packUsage)
	textMap(p, &m.Seen)
	list(p, &m.ToolCalls, packCall)
	list(p, &m.Images, func(p *packer, image *event.Image) {
		texts(p, &image.MediaType, &image.Path)
		data(p, &image.Data)
	})
}

func packCall(p *packer, c *event.ToolCall) {
	texts(p, &c.ID, &c.Name, &c.Malformed)
	data(p, &c.Arguments)
}

func packUsage(p *packer, u *event.Usage) {
	for _, count := range []*int{&u.Input, &u.Output, &u.CacheRead, &u.CacheWrite} {
		number(p, count)
	}
}

func packSetup(p *packer, s *event.Setup) {
	texts(p, &s.System, &s.Briefing)
	list(p, &s.Tools, func(p *packer, tool *event.ToolSpec) {
		texts(p, &tool.Name, &tool.Description)
		data(p, &tool.Schema)
	})
}

func packResult(p *packer, r *event.Result) {
	text(p, &r.Outcome)
	texts(p, &r.Session, &r.StopReason, &r.Error, &r.Hint, &r.Text)
	number(p, &r.ExitCode)
	number(p, &r.Turns)
	data(p, &r.Output)
	data(p, &r.Input)
	packUsage(p, &r.Usage)
	optional(p, &r.CostUSD, float)
	list(p, &r.Denied, packCall)
	list(p, &r.FilesChanged, text)
}

func texts(p *packer, values ...*string) {
	for _, value := range values {
		text(p, value)
	}
}

func encode(e event.Event) (packed, rest []byte, err error) {
	p := packer{bytes: make([]byte, 0, 256)}
	if packEvent(&p, &e); !isZero(&e) {
		rest, err = json.Marshal(e)
	}
	return p.bytes, rest, err
}

// eventRow is a stored event. Its bytes last until the next row is read.
type eventRow struct {
	id, session  int64
	packed, rest sql.RawBytes
}

func (r eventRow) decode() (event.Event, error) {
	var e event.Event
	if len(r.rest) > 0 {
		var rest event.Event
		if err := json.Unmarshal(r.rest, &rest); err != nil {
			return e, fmt.Errorf("%w in row %d of events: %w", errDamaged, r.id, err)
		}
		e = rest
	}
	p := packer{bytes: r.packed, unpacking: true}
	if packEvent(&p, &e); p.broken || len(p.bytes) > 0 || !complete(&e) {
		return e, fmt.Errorf("%w in row %d of events", errDamaged, r.id)
	}
	return e, nil
}

// complete reports whether e has the field that its type promises.
func complete(e *event.Event) bool {
	switch e.Type {
	case event.TypeSetup:
		return e.Setup != nil
	case event.TypeMessage:
		return e.Message != nil
	case event.TypeChange:
		return e.Change != nil
	case event.TypeCompaction:
		return e.Compaction != nil
	case event.TypeRewind:
		return e.Rewind != nil
	case event.TypeApproval:
		return e.Action != nil
	case event.TypeAnswer:
		return e.Answer != nil
	case event.TypeEnd:
		return e.Result != nil
	}
	return e.Type != ""
}
