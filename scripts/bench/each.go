package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// measureBatches runs --each at two sizes, to show whether cost per item and memory stay flat.
func measureBatches(l *lab) string {
	const timeTarget, memoryTarget = 3, 100
	t := table{{"Batch", "Wall time per item", "CPU per item", "Peak memory", fmt.Sprintf("Under %d ms and %d MB", timeTarget, memoryTarget)}}
	for _, batch := range []struct{ items, jobs int }{{1000, 1}, {10_000, 1}, {10_000, 8}} {
		title := fmt.Sprintf("%s items, `-j %d`", number(float64(batch.items)), batch.jobs)
		w := l.newWorld(fmt.Sprintf("each-%d-%d", batch.items, batch.jobs), ours)
		writeFile(w.work+"/items.ndjson", newProse().records(batch.items))
		f, err := repeat(func() (figures, error) { return w.runBatch(batch.items, batch.jobs) })
		if err != nil {
			l.fail(title, err)
			t = append(t, []string{title, missing, missing, missing, verdict(false)})
			continue
		}
		t = append(t, []string{title, amount(f["wall"], "ms"), amount(f["cpu"], "ms"), amount(f["peak"], "MB"),
			verdict(f["wall"] < timeTarget && f["peak"] < memoryTarget)})
	}
	return t.String()
}

func (w *world) runBatch(items, jobs int) (_ figures, err error) {
	var e execution
	peak := peakMemory(20*time.Millisecond, func() {
		e, err = w.execute("items.ndjson", ourProgram("agent-run"), "--each", "-j", fmt.Sprint(jobs), "Classify this: {{text}}")
	})
	if err != nil {
		return nil, err
	}
	answered := 0
	for record := range strings.Lines(e.stdout) {
		if gjson.Get(record, "input.n").Int() == int64(answered) && gjson.Get(record, "text").Str == shortAnswer {
			answered++
		}
	}
	if answered != items {
		return nil, fmt.Errorf("only %d of %d items were answered in order", answered, items)
	}
	return figures{"wall": milliseconds(e.wall) / float64(items), "cpu": milliseconds(e.cpu) / float64(items), "peak": peak}, nil
}
