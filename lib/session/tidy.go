package session

import (
	"slices"

	"agentutils/lib/event"
	"agentutils/lib/safefile"
	"agentutils/lib/store"
)

// tidyDrafts removes what a kill in the middle of an edit left in the project.
func tidyDrafts(log event.Log) {
	for _, e := range slices.Backward(log) {
		switch e.Type {
		case event.TypeEnd:
			return
		case event.TypeChange:
			safefile.Tidy(e.Change.Path, e.Change.After)
		}
	}
}

// tidyItems does that for the items that an earlier run of this batch was killed in.
func (s *Session) tidyItems() error {
	if s.created {
		return nil
	}
	items, err := s.store.List(store.Filter{Parent: s.ID(), Subagents: true, Unended: true})
	if err != nil {
		return err
	}
	for _, item := range items {
		log, err := s.store.Log(item.ID, 0)
		if err != nil {
			return err
		}
		tidyDrafts(log)
	}
	return nil
}
