package store

import (
	"errors"
	"time"

	"agentutils/lib/event"
)

// Extend adds to an imported session the events that its original has gained, as Import would.
// It adds nothing, and reports false, if the session has an owner or has used their numbers itself.
func (s *Store) Extend(id string, more event.Log) (extended bool, err error) {
	ownership, err := s.Own(id)
	if errors.Is(err, ErrBusy) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer ownership.Release()
	err = s.write(func(tx conn) error {
		h, err := loadHead(tx, id)
		if extended = err == nil && len(more) > 0 && h.lastSeq < more[0].Seq; !extended {
			return err
		}
		events := make([]*event.Event, len(more))
		for i := range more {
			events[i] = &more[i]
		}
		return h.insert(tx, events, time.Now().UnixMilli())
	})
	return extended, err
}
