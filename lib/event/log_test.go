package event

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// A rewind to any entry, a rewind included, gives exactly the conversation as it was then.
func TestRewindRestoresAnyEarlierState(t *testing.T) {
	texts := func(log Log) (all []string) {
		for _, e := range log.Context() {
			all = append(all, e.Content)
		}
		return all
	}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var log Log
		for seq := int64(1); seq < 40; seq++ {
			e := Of(&Message{Role: User, Content: fmt.Sprint(seq)})
			earlier := 1 + random.Int64N(seq)
			switch random.IntN(6) {
			case 0:
				e = Event{Type: TypeRewind, Rewind: &Rewind{To: earlier}}
			case 1:
				e = Event{Type: TypeCompaction, Compaction: &Compaction{Summary: fmt.Sprint("summary ", seq), Before: earlier}}
			}
			e.Seq = seq
			log = append(log, e)
			if e.Type == TypeRewind && !slices.Equal(texts(log), texts(log[:earlier-1])) {
				t.Fatalf("seed %d: rewinding to %d gives %q, want %q", seed, earlier, texts(log), texts(log[:earlier-1]))
			}
		}
	}
}

func TestAPausedCallIsOfferedUntilItStarts(t *testing.T) {
	action, answer := &Action{Summary: "make"}, &Answer{Choice: ApproveOnce}
	log := Log{{Type: TypeApproval, Action: action}, {Type: TypeEnd}, {Type: TypeAnswer, Answer: answer}}
	if gotAction, gotAnswer := log.Paused(); gotAction != action || gotAnswer != answer {
		t.Errorf("got %v, %v", gotAction, gotAnswer)
	}
	if got, _ := append(log, Event{Type: TypeToolStart}).Paused(); got != nil {
		t.Error("a call that has started is still paused")
	}
}
