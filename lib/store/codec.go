package store

import (
	"bytes"
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"

	"agentutils/lib/event"
)

// An event is stored as JSON, less the fields that must come back byte for byte.
// JSON would mend their invalid UTF-8, respace their raw JSON, and be slow for
// long text. Those fields follow one another in a blob, each after its length.

// eachVerbatim visits the fields in the blob. Their order is part of the file format.
func eachVerbatim(e *event.Event, text func(*string), data func(*[]byte)) {
	call := func(c *event.ToolCall) {
		data((*[]byte)(&c.Arguments))
		text(&c.Malformed)
	}
	if m := e.Message; m != nil {
		text(&m.Content)
		text(&m.Typed)
		text(&m.Reasoning)
		text(&m.Diff)
		data((*[]byte)(&m.Replay))
		for i := range m.ToolCalls {
			call(&m.ToolCalls[i])
		}
		for i := range m.Images {
			text(&m.Images[i].Path)
			data(&m.Images[i].Data)
		}
	}
	if e.Setup != nil {
		text(&e.Setup.System)
		text(&e.Setup.Briefing)
		for i := range e.Setup.Tools {
			text(&e.Setup.Tools[i].Description)
			data((*[]byte)(&e.Setup.Tools[i].Schema))
		}
	}
	if e.Change != nil {
		text(&e.Change.Path)
		data(&e.Change.Before)
	}
	if e.Compaction != nil {
		text(&e.Compaction.Summary)
	}
	if e.Action != nil {
		call(&e.Action.Call)
	}
}

// detached returns a copy of e that shares nothing which eachVerbatim visits.
func detached(e event.Event) *event.Event {
	e.Message, e.Setup, e.Change = copyOf(e.Message), copyOf(e.Setup), copyOf(e.Change)
	e.Compaction, e.Action = copyOf(e.Compaction), copyOf(e.Action)
	if e.Message != nil {
		e.ToolCalls, e.Images = slices.Clone(e.ToolCalls), slices.Clone(e.Images)
	}
	if e.Setup != nil {
		e.Setup.Tools = slices.Clone(e.Setup.Tools)
	}
	return &e
}

func copyOf[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}

func encode(e *event.Event) (fields string, verbatim []byte, err error) {
	e, verbatim = detached(*e), []byte{}
	eachVerbatim(e, func(text *string) {
		verbatim, *text = append(binary.AppendUvarint(verbatim, uint64(len(*text))), *text...), ""
	}, func(data *[]byte) {
		verbatim, *data = append(binary.AppendUvarint(verbatim, uint64(len(*data))), *data...), nil
	})
	encoded, err := json.Marshal(e)
	return string(encoded), verbatim, err
}

// eventRow is a stored event. Its bytes last until the next row is read.
type eventRow struct {
	id, session      int64
	fields, verbatim sql.RawBytes
}

func (r eventRow) decode() (e event.Event, err error) {
	if err := json.Unmarshal(r.fields, &e); err != nil {
		return e, fmt.Errorf("%w in an event: %w", errDamaged, err)
	}
	verbatim, whole := r.verbatim, true
	next := func() []byte {
		length, width := binary.Uvarint(verbatim)
		if width <= 0 || length > uint64(len(verbatim)-width) {
			whole = false
			return nil
		}
		field := verbatim[width:][:length]
		if verbatim = verbatim[width+len(field):]; length == 0 {
			return nil
		}
		return field
	}
	eachVerbatim(&e, func(text *string) { *text = string(next()) }, func(data *[]byte) { *data = bytes.Clone(next()) })
	if !whole || len(verbatim) > 0 || !complete(&e) {
		return e, fmt.Errorf("%w in event %d", errDamaged, e.Seq)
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
