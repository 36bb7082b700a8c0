package host_test

import (
	"strings"
	"syscall"
	"testing"
)

func TestEndedSessionKeepsMailUntilWoken(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("agent-run", "--session", "shop: review", "hello").Exits(0)

	receipt := w.Run("agent-send", "REVIEW", "first").Exits(0).Says(`"REVIEW" matched "shop: review"`).Says("not running").Records()[0]
	same(t, "state", receipt.Get("state").Str, "queued")
	w.Run("agent-send", "--wait", "review", "second").Exits(3).Says("stays queued")
	same(t, "requests", len(w.model.Requests()), 1)

	same(t, "answer", w.Pipe("third\r\n", "agent-send", "--wait", "--wake", "review").Exits(0).Stdout, "heard: third\n")
	w.await("review", "ended")
	w.Run("agent-send", "--wake", "review", "fourth").Exits(0).Prints(`"delivered"`)
	w.await("review", "ended")
	for i, text := range []string{"first", "second", "third", "fourth"} {
		holds(t, fresh(w.model.Requests()[i+1]), text)
		same(t, text, w.timesTold(text), 1)
	}
}

func TestMailDoesNotTakeThePlaceOfARunsAnswer(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	run := w.Start("agent-run", "--session", "a", "HOLD the task")
	w.untilTold("HOLD")
	w.Run("agent-send", "--wait", "--timeout", "0.05", "--id", "k", "a", "status?").Exits(3)
	w.release()
	same(t, "the run", run.Finish().Exits(0).Stdout, "heard: HOLD the task\n")
	same(t, "the sender", w.Run("agent-send", "--wait", "--id", "k", "a", "status?").Exits(0).Stdout, "heard: status?\n")

	w.Write("sub/file", "")
	w.Run("agent-send", "a", "left for later").Exits(0)
	w.Run("agent-session", "move", "--session", "a", "--to", "sub").Exits(0)
	w.Run("agent-run", "--resume", "a", "a question").Exits(0)
	requests := w.model.Requests()
	same(t, "requests", len(requests), 3)
	holds(t, fresh(requests[2]), "a question", "left for later", "has moved from")
}

func TestWakeSaysWhyItFailed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("agent-run", "--session", "a", "hello").Exits(0)
	w.Run("agent-run", "--session", "paused", "--on-approval", "pause", "RUN<touch x>").Exits(4)
	w.Run("agent-send", "--wake", "paused", "hi").Exits(4).Says("stays queued").Says("waits for approval of bash touch x")
	w.Run("agent-session", "approve", "paused").Exits(0)
	same(t, "once approved", w.Run("agent-send", "--wake", "--wait", "paused", "now").Exits(0).Stdout, "heard: now\n")
	w.Config("no_such_key = 1")
	w.Run("agent-send", "--wake", "a", "hi").Exits(1).Says("stays queued").Says("no_such_key")
}

func TestBadMessagesAreRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("agent-run", "--session", "a", "hello").Exits(0)
	w.Run("agent-send").Exits(1).Says("no target")
	w.Run("agent-send", "", "hi").Exits(1).Says("no target")
	w.Run("agent-send", "nobody", "hi").Exits(1).Says("no session matches")
	w.Pipe("", "agent-send", "-", "hi").Exits(1).Says("nothing was sent")
	w.Run("agent-send", "a", " ").Exits(1).Says("empty")
	w.Pipe("", "agent-send", "a", "review this", "-").Exits(1).Says("empty")
	w.Pipe("a\x00b", "agent-send", "a").Exits(1).Says("not text")
	w.Pipe(strings.Repeat("x", 1<<20+1), "agent-send", "a").Exits(1).Says("1 MB")
	w.Run("agent-send", "--timeout", "soon", "a", "hi").Exits(1).Says("length of time")
	w.Run("agent-run", "--resume", "a").Exits(1).Says("nothing unfinished")
	w.Pipe(strings.Repeat("x", 1<<20), "agent-send", "a").Exits(0)
}

func TestRetryWithAnIDIsHarmless(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.host("a")
	first := w.Run("agent-send", "--id", "k", "--wait", "a", "once").Exits(0).Stdout
	same(t, "the kept answer", w.Run("agent-send", "--id", "k", "--wait", "a", "once").Exits(0).Stdout, first)
	w.Run("agent-send", "--id", "k", "a", "once").Exits(0).Prints(`"delivered"`)
	w.Run("agent-send", "--id", "k", "a", "other").Exits(1).Says("different message")
	same(t, "deliveries", w.timesTold("once"), 1)
}

func TestEachWaiterGetsItsOwnAnswer(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.host("a", "--prompt", "HOLD")
	w.untilTold("HOLD")
	w.Run("agent-send", "--wait", "--timeout", "0.05", "a", "late").Exits(3).Says("gave up")
	one, two := w.Start("agent-send", "--wait", "a", "one"), w.Start("agent-send", "--wait", "a", "two")
	w.Run("agent-send", "a", "unawaited").Exits(0).Prints(`"queued"`)
	w.release()
	same(t, "one", one.Finish().Exits(0).Stdout, "heard: one\n")
	same(t, "two", two.Finish().Exits(0).Stdout, "heard: two\n")
	w.Run("agent-send", "--wait", "a", "FAIL").Says("did not finish")
	same(t, "after a refusal", w.await("a", "blocked").Get("detail").Str != "", true)
	w.Sh(`echo diff | agent-send --wait a | agent-run "apply this review"`).Exits(0)
	same(t, "the pipeline", w.timesTold("heard: diff"), 1)
}

func TestNowArrivesWithinTheTurnOfAHeadlessRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	run := w.Start("agent-run", "--session", "a", "HOLD RUN<echo working>")
	w.untilTold("HOLD")
	same(t, "hosted", w.row("a").Get("hosted").Bool(), false)
	w.Run("agent-send", "a", "earlier").Exits(0)
	w.Run("agent-send", "--now", "a", "urgent").Exits(0)
	w.Run("agent-send", "a", "later").Exits(0)
	w.release()
	run.Finish().Exits(0).Prints("heard: later")
	requests := w.model.Requests()
	same(t, "requests", len(requests), 3)
	midTurn := fresh(requests[1])
	same(t, "order", 0 < strings.Index(midTurn, "earlier") && strings.Index(midTurn, "earlier") < strings.Index(midTurn, "urgent"), true)
}

func TestWaiterLearnsOfAKilledReceiver(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	pid := int(w.host("a").Get("pid").Int())
	waiter := w.Start("agent-send", "--wait", "a", "HOLD")
	w.untilTold("HOLD")
	same(t, "kill", syscall.Kill(pid, syscall.SIGKILL) == nil, true)
	waiter.Finish().Exits(2).Says("ended before it answered")
	same(t, "listed", w.row("a").Exists(), false)
	w.Run("agent-session", "wait", "a", "--until", "idle").Exits(2)
}

func TestMessageIsOnlyText(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write("secret.txt", "the content")
	w.host("a")
	for _, body := range []string{"/clear", "!touch ran", "@secret.txt"} {
		same(t, "answer", w.ask("a", body), "heard: "+body)
	}
	same(t, "ran", w.Exists("ran"), false)
	same(t, "mentions", w.timesTold("the content"), 0)

	w.Run("agent-send", "a", "RUN<touch ran>").Exits(0)
	holds(t, w.await("a", "waiting").Get("detail").Str, "touch ran")
	w.Run("agent-send", "--now", "a", "y\n1\n").Exits(0).Prints(`"queued"`).Prints(`"waiting"`)
	w.Run("agent-session", "stop", "a").Exits(0)
	same(t, "ran", w.Exists("ran"), false)
}

func TestUnloggedSessionKeepsNoMail(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Config("[session_logging]\nenabled = false")
	w.host("a")
	same(t, "answer", w.ask("a", "confidential"), "heard: confidential")
	w.Run("agent-session", "stop", "a").Exits(0)
	w.Run("agent-send", "a", "more").Exits(1).Says("session_logging")
	w.Run("agent-session", "show", "a").Exits(1)
}
