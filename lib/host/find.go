package host

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentutils/lib/command"
	"agentutils/lib/config"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
	"agentutils/lib/store"
)

// A shorter word, such as "db", is more likely part of a name than the start of an id.
const shortestLikelyID = 6

// called names a session in a sentence.
func called(s store.Session) string {
	if s.Name == "" {
		return "session " + store.ShortID(s.ID)
	}
	return fmt.Sprintf("%q (%s)", s.Name, store.ShortID(s.ID))
}

// find returns the session with that id, tmux id or name, else the likeliest whose name contains ref.
// "" is the caller's own.
func (d Desk) find(ref string, r *Response) (store.Session, error) {
	if ref = strings.TrimSpace(ref); ref == "" {
		if d.Caller.isUser() {
			return store.Session{}, fault.New(fault.Usage, "no session was named, and this command is not running inside one").
				Hint("name one; agent-session ps lists them")
		}
		ref = d.Caller.Session.ID
	}
	found, err := d.findExactly(ref)
	if err != nil && fault.CodeOf(err) != fault.Usage {
		return found, err
	}
	if ref != "latest" && (err != nil || found.Name != ref && len(ref) < shortestLikelyID) {
		if like, ok, likeErr := d.namedLike(ref); ok || likeErr != nil {
			r.note("%q matched %s", ref, called(like))
			return like, likeErr
		}
	}
	switch {
	case errors.Is(err, store.ErrNotFound):
		return found, cmp.Or(d.explainOutsider(ref), err)
	case found.Subagent:
		return found, fault.New(fault.Usage, "%s is a subagent, which only its parent can reach", called(found)).
			Hint("its parent is %s", store.ShortID(found.Parent))
	}
	return found, err
}

func (d Desk) findExactly(ref string) (store.Session, error) {
	if ref == "latest" {
		workspace, err := config.Workspace(d.Caller.Session.Workspace)
		if err != nil {
			return store.Session{}, err
		}
		return d.Store.Latest(workspace, command.TerminalKey())
	}
	found, err := d.Store.Find(ref)
	if errors.Is(err, store.ErrNotFound) {
		if hosted, _ := d.Store.HostedAs(ref); len(hosted) > 0 {
			return hosted[0], nil
		}
	}
	return found, err
}

// namedLike prefers a running session to an ended one, and then the most recently active.
func (d Desk) namedLike(part string) (store.Session, bool, error) {
	like, err := d.Store.NamedLike(part)
	like = slices.DeleteFunc(like, func(s store.Session) bool { return s.ID == d.Caller.Session.ID })
	if len(like) == 0 {
		return store.Session{}, false, err
	}
	return like[max(0, slices.IndexFunc(like, func(s store.Session) bool { return d.Store.Live(s.ID) }))], true, nil
}

// explainOutsider says why a session that ps lists, but that we do not host, cannot be reached.
func (d Desk) explainOutsider(ref string) error {
	for _, v := range vendors(d.Paths) {
		for _, s := range v.running() {
			if s.Name == ref || len(ref) >= shortestLikelyID && strings.HasPrefix(s.ID, ref) {
				return fault.New(fault.Busy, "%q is a %s session that runs in a terminal of its own", plaintext.Line(s.Label(), 80), v.name).
					Hint("quit it there, then bring it in with agent-session resume %s", s.ID)
			}
		}
	}
	return nil
}

// refresh reads a session again.
func (d Desk) refresh(s store.Session) (store.Session, error) { return d.Store.Find(s.ID) }
