package history

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/safefile"
)

var errForeign = errors.New("changed since by a command or by someone else")

// PlanRestore works out how to put files back as they were just before the entry to. It changes nothing.
func PlanRestore(log event.Log, to int64) (Restoration, error) {
	later, err := since(log, to)
	if err != nil {
		return Restoration{}, err
	}
	// Entries that a rewind has set aside count too: what they did to files happened all the same.
	changes := map[string][]*event.Change{}
	for _, e := range later {
		if e.Type == event.TypeChange {
			changes[e.Change.Path] = append(changes[e.Change.Path], e.Change)
		}
	}
	plan := Restoration{Restore: []File{}, Skipped: []Skipped{}, Commands: commands(later), Subagents: subagents(later)}
	for _, path := range slices.Sorted(maps.Keys(changes)) {
		file, err := planFile(path, changes[path])
		if err != nil {
			plan.Skipped = append(plan.Skipped, Skipped{path, err.Error()})
		} else if !file.now.Equal(file.then) {
			plan.Restore = append(plan.Restore, file)
		}
	}
	return plan, nil
}

func since(log event.Log, to int64) (event.Log, error) {
	at := slices.IndexFunc(log, func(e event.Event) bool { return e.Seq == to })
	if at < 0 {
		return nil, fault.New(fault.Usage, "the conversation has no entry %d to go back to", to)
	}
	return log[at:], nil
}

func planFile(path string, changes []*event.Change) (File, error) {
	if slices.ContainsFunc(changes, func(c *event.Change) bool { return c.Withheld }) {
		return File{}, errors.New("it held a provider key, so no copy was kept")
	}
	if real, err := safefile.Resolve(path); err != nil || real != path {
		return File{}, errors.New("a link now leads elsewhere")
	}
	now, err := safefile.Read(path)
	if err != nil {
		return File{}, err
	}
	file, found := File{Path: path, Remove: changes[0].Created, now: now, then: now}, now.Digest()
	if found == digestBefore(changes[0]) {
		return file, nil
	}
	for _, change := range slices.Backward(changes) {
		switch earlier := digestBefore(change); found {
		case earlier: // a change is stored before it is made, so it may never have happened
		case change.After:
			file.then, found = undo(change, file.then.Bytes), earlier
		default:
			return File{}, errForeign
		}
	}
	return file, nil
}

func subagents(log event.Log) (started int) {
	for _, m := range log.Messages() {
		for _, call := range m.ToolCalls {
			if call.Name == "task" {
				started++
			}
		}
	}
	return started
}

// commands lists once each shell command that the model or the user ran.
func commands(log event.Log) []string {
	denied := map[string]bool{}
	for _, e := range log {
		if e.Type == event.TypeEnd {
			for _, call := range e.Result.Denied {
				denied[call.ID] = true
			}
		}
	}
	list, listed := []string{}, map[string]bool{"": true}
	add := func(command string) {
		if !listed[command] {
			list, listed[command] = append(list, command), true
		}
	}
	for _, m := range log.Messages() {
		if m.Origin == event.FromShell {
			add(strings.TrimPrefix(m.Shown(), "!"))
		}
		for _, call := range m.ToolCalls {
			if call.Name == "bash" && !denied[call.ID] {
				add(gjson.GetBytes(call.Arguments, "command").Str)
			}
		}
	}
	return list
}
