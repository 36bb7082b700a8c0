package mail

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/kballard/go-shellquote"

	"agentutils/lib/event"
	"agentutils/lib/plaintext"
	"agentutils/lib/store"
)

// MaxBytes limits the body of a message.
const MaxBytes = 1 << 20

// New returns a message from a session, or from the user's shell if from is
// the zero Session. Messages with the same ends and key have the same id.
func New(from store.Session, to, key, body string) *store.Mail {
	id := sha256.Sum256([]byte(from.ID + to + cmp.Or(key, rand.Text())))
	m := &store.Mail{ID: fmt.Sprintf("%.8x", id), Recipient: to, Sender: from.ID, Body: body, Label: "the user's shell"}
	if from.ID != "" {
		// Without these characters a name cannot pass for another part of the header.
		name := strings.NewReplacer("[", "(", "]", ")", ";", ",", `"`, "'").Replace(cmp.Or(from.Name, store.ShortID(from.ID)))
		m.Label = fmt.Sprintf(`"%s" (%s)`, plaintext.Line(name, 200), from.Tool)
	}
	return m
}

// Notice returns our own words to a session about another, or about itself.
func Notice(about store.Session, to, text string) *store.Mail {
	m := New(about, to, "", text)
	m.Notice = true
	return m
}

// Post stores a message and wakes its receiver. It reports whether there was one to wake.
func Post(st *store.Store, stateDir string, m *store.Mail) (heard bool, err error) {
	if err := st.Post(m); err != nil {
		return false, err
	}
	return Ring(stateDir, m.Recipient), nil
}

// lookalike matches the start of a header, also when invisible characters pad it.
var lookalike = sync.OnceValue(func() *regexp.Regexp {
	gap := `[\s\pZ\pC]*`
	return regexp.MustCompile(`(?i)[\[［](` + gap + strings.Join(strings.Split("agent", ""), gap) + `[\s\pZ\pC\pP]*send` + gap + `[:：])`)
})

// Text returns a message as its receiver reads it: a header line, the body and a closing line.
// send is the path of agent-send. Nothing in the body can begin as those two lines do.
func Text(m store.Mail, send string) string {
	header := "message " + m.ID + " from " + m.Label
	switch {
	case m.Notice:
		header = "notice " + m.ID + " about " + m.Label
	case m.Awaited:
		header += "; the sender is waiting, and gets the last thing you say in this turn as the reply"
	case m.Sender != "":
		header += "; reply with: " + shellquote.Join(send, m.Sender) + " '<reply>'"
	}
	body := m.Body
	if strings.ContainsAny(body, "[［") {
		body = lookalike().ReplaceAllString(body, "(quoted) $1")
	}
	return fmt.Sprintf("[agent-send: %s]\n%s\n[agent-send: end of %s]", header, strings.TrimSuffix(body, "\n"), m.ID)
}

// Event returns a message as an entry of the log of one of our sessions, whose commands have ours on their PATH.
func Event(m store.Mail) event.Event {
	shown := m.Body
	if m.Sender != "" {
		shown = m.Label + ": " + m.Body
	}
	return event.Of(&event.Message{Role: event.User, Origin: event.FromMail, Content: Text(m, "agent-send"), Typed: shown})
}
