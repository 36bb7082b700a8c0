package llm

import (
	"net"

	"agentutils/lib/event"
)

// A messageList joins encoded messages into a request's list.
type messageList struct {
	*opening
	alternate bool

	pieces    net.Buffers
	started   bool
	last      event.Role
	afterward [][]byte
}

func (l *messageList) add(role event.Role, encoded *encoding, cache bool) {
	if len(encoded.data) == 0 {
		return
	}
	switch {
	case role == event.Tool && l.last != event.Tool && l.resultsOpen != nil:
		l.item(l.resultsOpen)
		l.started = false
	case role != event.Tool:
		l.endResults()
	}
	if role == event.User {
		l.beginUserTurn()
	}
	if at := len(encoded.data) - encoded.markAt; cache && encoded.markAt > 0 {
		l.item(encoded.data[:at])
		l.pieces = append(l.pieces, cacheMark, encoded.data[at:])
	} else {
		l.item(encoded.data)
	}
	if encoded.afterward != nil {
		l.afterward = append(l.afterward, encoded.afterward)
	}
	l.last = role
}

func (l *messageList) endResults() {
	if l.last == event.Tool && l.resultsOpen != nil {
		l.pieces = append(l.pieces, listEnd)
	}
	for _, message := range l.afterward {
		l.beginUserTurn()
		l.item(message)
		l.last = event.User
	}
	l.afterward = nil
}

func (l *messageList) beginUserTurn() {
	if l.last == event.Tool || l.last == event.User && l.alternate {
		l.item(l.bridge)
	}
}

func (l *messageList) item(data []byte) {
	if len(data) == 0 {
		return
	}
	if l.started {
		l.pieces = append(l.pieces, comma)
	}
	l.pieces, l.started = append(l.pieces, data), true
}
