package agent

import (
	"slices"
	"testing"

	"agentutils/lib/event"
)

func message(role event.Role, origin event.Origin) event.Event {
	return event.Of(&event.Message{Role: role, Origin: origin, Content: "text"})
}

var (
	request = message(event.User, event.FromUser)
	mail    = message(event.User, event.FromMail)
	rules   = message(event.User, event.FromRules)
	answer  = message(event.Assistant, "")
	result  = message(event.Tool, "")
	end     = event.Event{Type: event.TypeEnd}
)

// conversationOf numbers the events from 1.
func conversationOf(log event.Log) *Conversation {
	for i := range log {
		log[i].Seq = int64(i + 1)
	}
	return NewConversation(log, nil, nil)
}

func TestWhatIsKeptWordForWord(t *testing.T) {
	for name, c := range map[string]struct {
		log  event.Log
		want []int64
	}{
		"the latest request":               {event.Log{rules, request, answer, end, request, result, request}, []int64{1, 5, 7}},
		"mail does not replace it":         {event.Log{request, answer, end, request, answer, end, mail, answer, end, mail}, []int64{4, 10}},
		"a request replaces mail":          {event.Log{mail, answer, end, request}, []int64{4}},
		"a refused one does not stop mail": {event.Log{request, end, mail}, []int64{3}},
	} {
		got := (&Turn{Conversation: conversationOf(c.log)}).mustKeep()
		if slices.Sort(got); !slices.Equal(got, c.want) {
			t.Errorf("%s: kept %v, want %v", name, got, c.want)
		}
	}
}

func TestOnlyWorkLeavesAConversationUnfinished(t *testing.T) {
	summary := event.Event{Type: event.TypeCompaction, Compaction: &event.Compaction{Summary: "all", Before: 4, Keep: []int64{1}}}
	rewind := event.Event{Type: event.TypeRewind, Rewind: &event.Rewind{To: 5}}
	for name, c := range map[string]struct {
		log  event.Log
		want bool
	}{
		"a summary of finished work":  {event.Log{request, answer, end, summary}, false},
		"a summary of stopped work":   {event.Log{request, result, end, summary}, true},
		"rules that a rewind left":    {event.Log{request, answer, end, rules, request, result, rewind}, false},
		"rules in the middle of work": {event.Log{request, result, rules}, true},
	} {
		if got := conversationOf(c.log).Unfinished(); got != c.want {
			t.Errorf("%s: unfinished is %v", name, got)
		}
	}
}
