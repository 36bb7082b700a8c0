package history

import (
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/safefile"
)

// Rewind puts the conversation back as it was just before the entry to, and the files too if asked.
// It calls store once, before it touches a file. If a file then cannot be written, the
// rewind stands, the file is among the Skipped, and the error says so.
func Rewind(log event.Log, to int64, files bool, store func(...*event.Event) error) (Restoration, error) {
	plan := Restoration{Restore: []File{}, Skipped: []Skipped{}, Commands: []string{}}
	_, err := since(log, to)
	if files {
		plan, err = PlanRestore(log, to)
	}
	if err != nil {
		return Restoration{}, err
	}
	// The changes come after the rewind, so that going back to just before it undoes them.
	events := []*event.Event{{Type: event.TypeRewind, Rewind: &event.Rewind{To: to}}}
	for _, file := range plan.Restore {
		events = append(events, &event.Event{Type: event.TypeChange, Change: new(NewChange(file.Path, file.now, file.then))})
	}
	if err := store(events...); err != nil {
		return Restoration{}, err
	}
	restored := []File{}
	for _, file := range plan.Restore {
		if failure := safefile.Replace(file.Path, file.now, file.then); failure != nil {
			plan.Skipped = append(plan.Skipped, Skipped{file.Path, failure.Error()})
			err = fault.New(fault.Failure, "rewound, but could not restore every file: %w", failure).
				Hint("mend the cause, undo the rewind, and rewind again")
		} else {
			restored = append(restored, file)
		}
	}
	plan.Restore = restored
	return plan, err
}
