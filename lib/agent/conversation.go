package agent

import (
	"slices"
	"sync"

	"agentutils/lib/event"
)

// Conversation is a session's log in memory, and the part of it that the model is sent.
// It is safe for concurrent use.
type Conversation struct {
	store  func(...*event.Event) error
	listen func(event.Event)

	// order is held while an event is stored and delivered. state is held only
	// briefly, so that a listener can look at the conversation.
	order   sync.Mutex
	state   sync.Mutex
	log     event.Log
	context event.Log
	setup   *event.Setup
}

// NewConversation continues log. Each new entry goes to store, which numbers it, and then to listen.
func NewConversation(log event.Log, store func(...*event.Event) error, listen func(event.Event)) *Conversation {
	c := &Conversation{store: store, listen: listen, log: log}
	c.replay()
	return c
}

func (c *Conversation) replay() {
	c.context, c.setup = c.log.Context(), nil
	if e, ok := c.log.Last(event.TypeSetup); ok {
		c.setup = e.Setup
	}
}

// Add stores events, all or none, and then delivers them.
func (c *Conversation) Add(events ...event.Event) error {
	return c.Adopt(func() ([]event.Event, error) {
		pointers := make([]*event.Event, len(events))
		for i := range events {
			pointers[i] = &events[i]
		}
		return events, c.store(pointers...)
	})
}

// Adopt delivers the events that store has put into the log by its own means.
func (c *Conversation) Adopt(store func() ([]event.Event, error)) error {
	c.order.Lock()
	defer c.order.Unlock()
	events, err := store()
	if err != nil {
		return err
	}
	for _, e := range events {
		c.apply(e)
		c.listen(e)
	}
	return nil
}

func (c *Conversation) apply(e event.Event) {
	c.state.Lock()
	defer c.state.Unlock()
	c.log = append(c.log, e)
	switch e.Type {
	case event.TypeSetup:
		c.setup = e.Setup
	case event.TypeMessage:
		c.context = append(c.context, e)
	case event.TypeCompaction:
		c.context = e.Compaction.Apply(c.context)
	case event.TypeRewind:
		c.replay()
	}
}

// Emit delivers an event that is not stored.
func (c *Conversation) Emit(e event.Event) {
	c.order.Lock()
	defer c.order.Unlock()
	c.listen(e)
}

// Log returns every stored entry. Callers must not change it.
func (c *Conversation) Log() event.Log {
	c.state.Lock()
	defer c.state.Unlock()
	return slices.Clip(c.log)
}

// Context returns the messages that the model is sent. Callers must not change it.
func (c *Conversation) Context() event.Log {
	c.state.Lock()
	defer c.state.Unlock()
	return slices.Clip(c.context)
}

// Setup returns the start of every request. It is empty before the first turn.
func (c *Conversation) Setup() event.Setup {
	c.state.Lock()
	defer c.state.Unlock()
	if c.setup == nil {
		return event.Setup{}
	}
	return *c.setup
}

// Unfinished reports whether the model has yet to give its answer to the last message.
func (c *Conversation) Unfinished() bool { return c.Log().Unfinished() }

// openCalls returns the calls of the last reply that have no result.
func (c *Conversation) openCalls() []event.ToolCall {
	answered := map[string]bool{}
	for _, e := range slices.Backward(c.Context()) {
		if e.Role != event.Tool {
			return slices.DeleteFunc(slices.Clone(e.ToolCalls), func(call event.ToolCall) bool { return answered[call.ID] })
		}
		answered[e.ToolCallID] = true
	}
	return nil
}

// Note returns a message from the program to the model.
func Note(text string) event.Event {
	return event.Of(&event.Message{Role: event.User, Origin: event.FromProgram, Content: text})
}
