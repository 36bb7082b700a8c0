package main_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"strings"
	"testing"

	"agentutils/lib/clitest"
	"agentutils/lib/llmtest"
)

// told is a world whose model gives the replies, and keeps what it was told.
type told struct {
	*clitest.World
	model *llmtest.Server
}

func newTold(t *testing.T, replies ...llmtest.Reply) told {
	t.Parallel()
	w := told{clitest.New(t), llmtest.New(t, append(replies, llmtest.Say("done"))...)}
	w.UseModel(w.model.URL)
	return w
}

func (w told) latest() llmtest.Request {
	requests := w.model.Requests()
	return requests[len(requests)-1]
}

// holds checks that text has each part exactly so many times.
func (w told) holds(text string, times int, parts ...string) {
	w.T.Helper()
	for _, part := range parts {
		if got := strings.Count(text, part); got != times {
			w.T.Fatalf("want %q %d times, got %d in: %.6000s", part, times, got, text)
		}
	}
}

func TestInstructionsNeedTrustAndSurviveAResume(t *testing.T) {
	w := newTold(t)
	w.Write("~/agent/AGENTS.md", "user-rule")
	w.Write("CLAUDE.md", "project-rule")
	w.Write("~/own.txt", "own-text")
	w.Run("agent-run", "hi").Exits(0)
	w.holds(w.latest().System(), 1, "user-rule", "Look first", w.Work+"\n")
	w.holds(w.latest().Body, 0, "project-rule")

	w.Run("agent-run", "hi", "--trust", "--system-prompt-file", w.Path("~/own.txt")).Exits(0)
	w.holds(w.latest().System(), 1, "own-text", "user-rule", "project-rule")
	w.holds(w.latest().Body, 0, "Look first")

	w.Run("agent-run", "hi", "--trust", "--session", "kept").Exits(0)
	first := w.latest().System()
	w.Write("CLAUDE.md", "edited-rule")
	w.Run("agent-run", "again", "--trust", "--session", "kept").Exits(0)
	if w.latest().System() != first {
		t.Errorf("the resumed session got:\n%s", w.latest().System())
	}
}

func TestDeeperInstructionsArriveOnceWithTheFirstFile(t *testing.T) {
	w := newTold(t, llmtest.Use("read", `{"path":"api/a.go"}`), llmtest.Use("read", `{"path":"api/b.go"}`))
	for _, dir := range []string{"api", "web", "unread"} {
		w.Write(dir+"/AGENTS.md", dir+"-rule")
		w.Write(dir+"/a.go", "package a")
		w.Write(dir+"/b.go", "package b")
	}
	w.Run("agent-run", "compare with @web/a.go", "--trust").Exits(0)
	w.Run("agent-run", "and @web/b.go @api/a.go", "--trust", "--continue").Exits(0)
	w.holds(w.latest().Body, 1, "api-rule", "web-rule")
	w.holds(w.latest().Body, 0, "unread-rule")
}

func TestALinkedSecretAndABrokenSkillAreNamedAndLeftOut(t *testing.T) {
	w := newTold(t, llmtest.Use("skill", `{"name":"good"}`), llmtest.Use("read", `{"path":"../home/.agents/skills/good/more.md"}`))
	w.Write("~/secret.md", "secret-text")
	w.Sh("ln -s ~/secret.md AGENTS.md").Exits(0)
	w.Write(".agent/skills/bad/SKILL.md", "---\nname: bad\n???\n---\n")
	w.Write("~/.agents/skills/good/SKILL.md", "\ufeff---\r\ndescription: Use when: testing\r\n---\r\nskill-body\r\n")
	w.Write("~/.agents/skills/good/more.md", "skill-reference")
	w.Run("agent-run", "hi", "--trust").Exits(0).Says("AGENTS.md leads out of the project").Says("bad/SKILL.md:3:")
	w.holds(w.model.Requests()[0].Body, 0, "skill-body")
	w.holds(w.latest().Body, 1, "good: Use when: testing", "skill-body", "skill-reference")
	w.holds(w.latest().Body, 0, "secret-text")
}

func TestASkillsFolderIsReadableButNotWhatItLinksTo(t *testing.T) {
	w := newTold(t, llmtest.Use("read", `{"path":"../home/agent/skills/mine/more.md"}`), llmtest.Use("read", `{"path":".agent/skills/theirs/more.md"}`))
	w.Write("~/dotfiles/mine/SKILL.md", "---\ndescription: mine\n---\n")
	w.Write("~/dotfiles/mine/more.md", "my-reference")
	w.Write(".agent/skills/theirs/SKILL.md", "---\ndescription: theirs\n---\n")
	w.Write("~/private.md", "secret-text")
	w.Sh("mkdir ~/agent/skills && ln -s ~/dotfiles/mine ~/agent/skills/ && ln -s ~/private.md .agent/skills/theirs/more.md").Exits(0)
	w.Run("agent-run", "hi", "--trust").Exits(4)
	w.holds(w.latest().Body, 1, "my-reference")
	w.holds(w.latest().Body, 0, "secret-text")
}

func TestSavedCommands(t *testing.T) {
	w := newTold(t)
	w.Write(".agent/commands/review.md", "---\nargument-hint: [base] [focus]\n---\nReview since $1.")
	w.Run("agent-run", "/review main", "--trust").Exits(0)
	w.holds(w.latest().Last(), 1, "Review since main.")
	w.Run("agent-run", "/usr/bin/foo crashes", "--trust").Exits(0)
	w.Run("agent-run", "/revie main", "--trust").Exits(1).Says("unknown command /revie").Says("did you mean /review?")
	w.Run("agent-run", "/review main").Exits(1).Says("trusted")
	if count := len(w.model.Requests()); count != 2 {
		t.Errorf("the model got %d requests", count)
	}
}

func TestOnlyTypedTextIsExpanded(t *testing.T) {
	w := newTold(t)
	w.Write("typed.txt", "typed-content")
	w.Write("piped.txt", "piped-content")
	w.Write(".env", "SECRET=secret-content")
	w.Write("big.txt", strings.Repeat("a line\n", 20_000))
	w.Pipe("see @piped.txt", "agent-run", "see @typed.txt, @.env and @big.txt").Exits(0).Says("@.env: not attached").Says("@big.txt: cut")
	w.Pipe("@piped.txt\n", "agent-run", "--each", "compare {} with @typed.txt").Exits(0)
	for _, request := range w.model.Requests() {
		w.holds(request.Body, 1, "typed-content")
		w.holds(request.Body, 0, "piped-content", "secret-content")
	}
}

func TestAMentionedFileCanBeEditedAtOnce(t *testing.T) {
	w := newTold(t, llmtest.Use("write", `{"path":"a.txt","content":"new"}`))
	w.Write("a.txt", "old")
	w.Run("agent-run", "rewrite @a.txt").Exits(0)
	w.holds(w.Read("a.txt"), 1, "new")
}

func TestAnImageGoesToAModelThatCanSeeIt(t *testing.T) {
	w := newTold(t)
	w.Write("my shot", smallPNG(t))
	encoded, typed := base64.StdEncoding.EncodeToString([]byte(smallPNG(t))), fmt.Sprintf("what is in '%s'?", w.Path("my shot"))
	const models = "[models.sighted]\nprovider = 'openai'\nname = 's'\nimages = true\n[models.blind]\nprovider = 'openai'\nname = 'b'\nimages = false\n"

	w.Config(models)
	w.Run("agent-run", typed, "--model", "sighted").Exits(0)
	w.holds(w.latest().Body, 1, encoded)
	w.Run("agent-run", typed, "--model", "blind").Exits(0)
	w.holds(w.latest().Body, 1, "[Image] "+w.Path("my shot"))

	w.Config("vision_model = 'sighted'\n" + models)
	w.Run("agent-run", typed, "--model", "blind").Exits(0)
	w.holds(w.model.Requests()[2].Body, 1, encoded)
	w.holds(w.latest().Body, 0, encoded)
	w.holds(w.latest().Last(), 1, "done") // the description
}

func TestAPartOfAFileBringsItsInstructionsButCannotReplaceIt(t *testing.T) {
	w := newTold(t, llmtest.Use("write", `{"path":"api/a.go","content":"gone"}`))
	w.Write("api/AGENTS.md", "api-rule")
	w.Write("api/a.go", "one\ntwo\nthree\n")
	w.Write("logs/AGENTS.md", "logs-rule")
	w.Write("logs/big", strings.Repeat("line\n", 30000))
	w.Run("agent-run", "see @api/a.go:2-3 and @logs/big", "--trust").Exits(0)
	w.holds(w.model.Requests()[0].Body, 1, "api-rule", "logs-rule")
	w.holds(w.Read("api/a.go"), 1, "one")
}

func TestClaudeCodesFoldersLoadInPlace(t *testing.T) {
	w := newTold(t)
	w.Write("~/.claude/skills/mine/SKILL.md", "---\ndescription: user-skill\n---\n")
	w.Write(".claude/skills/ours/SKILL.md", "---\ndescription: project-skill\n---\n")
	w.Write(".claude/commands/ship.md", "Ship $1")
	w.Run("agent-run", "hi").Exits(0).Says(".claude/skills")
	w.holds(w.latest().System(), 1, "user-skill")
	w.holds(w.latest().System(), 0, "project-skill")
	w.Run("agent-run", "/ship v2", "--trust").Exits(0)
	w.holds(w.latest().Body, 1, "project-skill", "Ship v2")
}

func TestARefusedImageGoesThroughTheVisionModel(t *testing.T) {
	refusal := llmtest.Reply{Status: 400, Body: `{"error":{"message":"image input is not supported"}}`}
	w := newTold(t, refusal, llmtest.Say("a grey square"))
	w.Write("a.png", smallPNG(t))
	w.Config("vision_model = 'openai/sighted'")
	w.Run("agent-run", "see @a.png").Exits(0).Prints("done")
	w.holds(w.latest().Body, 1, "a grey square")
	w.holds(w.latest().Body, 0, "base64")
}

func TestRejectedContentDoesNotPoisonASession(t *testing.T) {
	w, model := responsive(t, func(r llmtest.Request) llmtest.Reply {
		switch {
		case strings.Contains(r.Body, "forbidden") || strings.Contains(r.Body, "base64") || r.Get("model").Str == "misconfigured":
			return llmtest.Reply{Status: 400, Body: `{"error":{"message":"content risk"}}`}
		case strings.HasPrefix(r.Last(), "cat "):
			return llmtest.Bash(r.Last())
		}
		return llmtest.Say("done")
	})
	w.Write("bad", "forbidden")
	w.Write("good", "harmless")
	w.Write("a.png", smallPNG(t))
	run := func(args ...string) clitest.Output { return w.Run("agent-run", append(args, "--session", "s")...) }

	run("cat bad").Exits(0).Says("going on without the tool output")
	run("see @a.png").Exits(0).Says("going on without images")
	run("see @bad").Exits(2).Says("content risk")
	run().Exits(2) // it must not succeed by leaving its own request out
	run("never mind").Exits(0)
	before := len(model.Requests())
	run("cat good", "--max-turns", "1").Exits(3)
	equal(t, "requests once it is mended", len(model.Requests())-before, 1)

	run("--model", "openai/misconfigured").Exits(2)
	run("--model", "openai/test-model").Exits(0)
	contains(t, lastRequest(t, model).Last(), "harmless")
}

func smallPNG(t *testing.T) string {
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))); err != nil {
		t.Fatal(err)
	}
	return picture.String()
}

func TestOldEncodingsAndLineEndingsLoseNothingInSilence(t *testing.T) {
	w := newTold(t)
	w.Write("AGENTS.md", "# Rules\nNever push to the caf\xe9.\n")
	w.Write(".agent/commands/ansi.md", "Hello.\nSay caf\xe9.\n")
	w.Write(".agent/commands/mac.md", "---\rdescription: old\r---\rLook at @menu.txt\r")
	w.Write("menu.txt", "cr\xe8me\r\n")
	w.Run("agent-run", "/mac", "--trust").Exits(0).Says("AGENTS.md:2: the byte 0xE9 is not UTF-8").Says("ansi.md:2: the byte 0xE9")
	w.holds(w.latest().System(), 1, `Never push to the caf\xE9.`)
	w.holds(w.latest().Last(), 1, "Look at", "crème")
}
