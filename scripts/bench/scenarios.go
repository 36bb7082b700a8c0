package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

const endOfNotes = "End of the notes."

// A scenario is work that every agent does in the same way.
type scenario struct {
	name string
	play func(*world) (figures, error)
}

// The long run is last, so that what it stores slows no other.
var scenarios = []scenario{
	{"answer", oneAnswer}, {"memory", oneAnswerMemory}, {"steps", toolSteps},
	{"deltas", manyDeltas}, {"parallel", manyAtOnce}, {"long", longRun},
}

func chosenScenarios() []scenario {
	return slices.DeleteFunc(slices.Clone(scenarios), func(s scenario) bool { return !chosen(*rowsFlag, "peers", s.name) })
}

// echoes returns steps whose wanted text is not in the command, so only running it can produce that.
func echoes(count int) []step {
	steps := make([]step, count)
	for i := range steps {
		steps[i] = step{command: fmt.Sprintf(`echo step-"%d"-ran`, i), want: []string{fmt.Sprintf("step-%d-ran", i)}}
	}
	return steps
}

// converse has the agent follow c, and fails unless it did all of it.
func (w *world) converse(c *conversation) (execution, error) {
	c.answer = cmp.Or(c.answer, "Accomplished.") // one delta: Crush may drop the end of a longer answer that comes all at once
	defer w.model.open(c)()
	e, err := w.execute("", slices.Concat(w.launcher(), w.args, []string{c.prompt})...)
	return e, cmp.Or(err, c.verdict(e.stdout))
}

func oneAnswer(w *world) (figures, error) {
	c := &conversation{}
	e, err := w.converse(c)
	return figures{"wall": milliseconds(e.wall), "request": float64(c.firstBytes) / 1024}, err
}

// oneAnswerMemory is a run of its own, because sampling takes time.
func oneAnswerMemory(w *world) (_ figures, err error) {
	var atAnswer float64
	c := &conversation{beforeAnswer: func() { atAnswer = residentMemory() }}
	peak := peakMemory(200*time.Microsecond, func() { _, err = w.converse(c) })
	return figures{"peak": max(peak, atAnswer)}, err
}

func toolSteps(w *world) (figures, error) {
	c := &conversation{steps: echoes(50)}
	if _, err := w.converse(c); err != nil {
		return nil, err
	}
	return figures{"step": median(c.gaps)}, nil
}

func longRun(w *world) (figures, error) {
	c := &conversation{steps: echoes(300)}
	for i, s := range c.steps {
		c.steps[i] = step{command: s.command + "; cat notes.txt", want: append(s.want, endOfNotes)}
	}
	if _, err := w.converse(c); err != nil {
		return nil, err
	}
	return figures{"step": median(c.gaps[len(c.gaps)-30:]), "breaks": float64(c.prefixBreaks)}, nil
}

func manyDeltas(w *world) (figures, error) {
	p, words := newProse(), make([]string, 20_000)
	for i := range words {
		if words[i] = p.word(); i%16 == 8 {
			words[i] += ".\nThen"
		}
	}
	c, before := &conversation{answer: strings.Join(words, " ")}, childrenCPU()
	_, err := w.converse(c)
	sweep()
	if err == nil && c.whole {
		err = errors.New("it does not ask for a stream")
	}
	return figures{"cpu": milliseconds(childrenCPU() - before)}, err
}

// manyAtOnce holds each run at its last request until all are there, and weighs them together.
// The time that the weighing takes is not counted.
func manyAtOnce(w *world) (figures, error) {
	var running, arriving sync.WaitGroup
	failures, weighed, began := make([]error, 16), make(chan struct{}), time.Now()
	for i := range failures {
		arriving.Add(1)
		arrive := sync.OnceFunc(arriving.Done)
		running.Go(func() {
			defer arrive()
			_, failures[i] = w.converse(&conversation{steps: echoes(10), beforeAnswer: func() { arrive(); <-weighed }})
		})
	}
	arriving.Wait()
	paused := time.Now()
	memory := sharedMemory()
	pause := time.Since(paused)
	close(weighed)
	running.Wait()
	if failed := slices.DeleteFunc(failures, func(err error) bool { return err == nil }); len(failed) > 0 {
		return nil, fmt.Errorf("%d of the runs failed, one with %w", len(failed), failed[0])
	}
	return figures{"wall": milliseconds(time.Since(began) - pause), "memory": memory}, nil
}
