package prompt

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"strings"
	"syscall"
	"testing"

	"agentutils/lib/fault"
	"agentutils/lib/safefile"
)

func TestCommands(t *testing.T) {
	w := newWorld(t)
	w.write(".agent/commands/review.md", "---\ndescription: Review: a branch\nargument-hint: [base] [focus]\nallowed-tools: Bash(git:*)\n---\nCompare $1 for $ARGUMENTS[1], at $100.")
	w.write(".agent/commands/git/commit.md", "# Commit\nSay: $ARGUMENTS")
	w.write("~/config/commands/plain.md", "Do it.")
	w.write("~/config/commands/review.md", "shadowed")
	for typed, want := range map[string]string{
		`/review main "error handling"`: "Compare main for error handling, at $100.",
		"/review main":                  "Compare main for , at $100.",
		"/review $2 x":                  "Compare $2 for x, at $100.",
		"/review it's Bo's":             "Compare it's for Bo's, at $100.",
		"/review a b c":                 "Compare a for b, at $100.\n\nArguments: a b c",
		"/git:commit one\n$1 two":       "# Commit\nSay: one\n$1 two",
		" /plain now\n":                 "Do it.\n\nArguments: now",
		"/usr/bin/foo crashes":          "/usr/bin/foo crashes",
		"/tmp is full":                  "/tmp is full",
		"/robots.txt is gone":           "/robots.txt is gone",
		"/* a comment */":               "/* a comment */",
		"/":                             "/",
	} {
		if got := w.expand(typed).Text; got != want {
			t.Errorf("%q gave %q", typed, got)
		}
	}
	library := w.load()
	has(t, fmt.Sprint(library.Commands), "git:commit Commit", "review Review: a branch [base] [focus]")
	_, err := library.Expand(t.Context(), "/revieww main", nil, nil)
	if fault.CodeOf(err) != fault.Usage || fault.HintOf(err) != "did you mean /review?" {
		t.Errorf("got %v, %s", err, fault.HintOf(err))
	}
}

func TestAProjectsCommandMentionsOnlyTheProjectsFiles(t *testing.T) {
	w := newWorld(t)
	w.write("a.go", "package a")
	w.write("~/secret", "SECRET")
	w.write("~/notes", "my notes")
	w.link("innocent", "~/secret")
	w.write(".agent/commands/c.md", "See @a.go @~/secret @innocent $ARGUMENTS")
	text := w.expand("/c @~/notes").Text
	has(t, text, "my notes", "package a", "@~/secret: not attached", "@innocent: not attached")
	lacks(t, text, "SECRET")
}

func TestMentions(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"a.go", "my file.txt", "my", "src/b.go", "app/[id]/(x).tsx", "it's.md", "cache", "example.com", "说明.md", "~/notes"} {
		w.write(name, "content of "+name+"\n")
	}
	for typed, name := range map[string]string{
		"@a.go": "a.go", "see @a.go.": "a.go", "(@a.go), ok?": "a.go", "@a.go's bug": "a.go", "@a.go: why": "a.go", "“@a.go”": "a.go",
		"**@a.go**": "a.go", "@a.go @./a.go": "a.go", "看@a.go的内容": "a.go", "@说明.md。": "说明.md", "@a.go...": "a.go",
		"@my file.txt is long": "my file.txt", `@"my file.txt".`: "my file.txt", `@my\ file.txt`: "my file.txt", "@'my file.txt':1": "my file.txt",
		"@my other": "my", "@src/b.go!": "src/b.go", "@app/[id]/(x).tsx": "app/[id]/(x).tsx", "@it's.md": "it's.md", "@~/notes": "~/notes",
		"@" + w.path("a.go"): "a.go", "```\ncode\n```\n@a.go": "a.go",
	} {
		got := w.expand(typed)
		if !strings.HasPrefix(got.Text, typed+"\n\n<file") || !strings.HasSuffix(got.Text, "content of "+name+"\n</file>") || strings.Count(got.Text, "<file") != 1 {
			t.Errorf("%q gave %q", typed, got.Text)
		}
	}
	for _, typed := range []string{
		"bo@example.com", "@property", "@app.route('/')", "@cache\ndef f():", "```\n@cache\n```", "`@cache`", "npm i @types/node",
		"a @ b", "@", "what is @?", "@...", "@a.go.bak", "a.go", "git@example.com:a.go", `"@"`,
	} {
		if got := w.expand(typed); got.Text != typed || got.Notes != nil {
			t.Errorf("%q gave %+v", typed, got)
		}
	}
	has(t, fmt.Sprint(w.expand("@b.go and @src/c.go:3").Notes), "@b.go: no such file", "@src/c.go: no such file")
}

func TestLineRanges(t *testing.T) {
	w := newWorld(t)
	w.write("f", "1\n"+strings.Repeat("2", 3*maxFileBytes)+"\n3\n4\n5")
	for typed, want := range map[string]string{
		"@f:3-4.": "\"3-4\">\n3\n4\n</", "@f:4": "\"4-4\">\n4\n</", "@f#L4-L99": "\"4-5\">\n4\n5\n</", "@f:4-3": "\"3-4\">", "@f:9-10": "it has only 5 lines",
		"@f:4-": `"4-5"`, "@f:3–4": `"3-4"`, "@f:3:17: undefined": `"3-3"`,
	} {
		got := w.expand(typed)
		has(t, got.Text, want)
		if got.Seen[w.path("f")] != "" {
			t.Errorf("%s counts as seen", typed)
		}
	}
}

func TestLimitsSayWhatWasCut(t *testing.T) {
	w := newWorld(t)
	w.write("small", "\ufeffsmall\r\n")
	for i := range 60 {
		w.write(fmt.Sprintf("d/%02d", i), "")
	}
	typed := "@small @d/"
	for i := range 6 {
		w.write(fmt.Sprint("big", i), strings.Repeat("123456789\n", 20_000))
		typed += fmt.Sprint(" @big", i)
	}
	got := w.expand(typed)
	has(t, strings.Join(got.Notes, "\n"), "first 50 of 60", "@big0: cut after 10240 lines", "100 KB", "@big4: cut", "500 KB", "@big5: not attached")
	has(t, got.Text, "49\n</folder>", "[@big0: cut")
	if len(got.Text) > maxAttachedBytes+2000 || len(got.Text) < maxAttachedBytes {
		t.Errorf("the message has %d bytes", len(got.Text))
	}
	if got.Seen[w.path("big0")] != "" || got.Seen[w.path("small")] != safefile.Digest([]byte("\ufeffsmall\r\n")) {
		t.Errorf("seen: %v", got.Seen)
	}
}

func TestAMentionAfterALongPasteIsAttached(t *testing.T) {
	w := newWorld(t)
	w.write("a.go", "package a")
	got := w.expand(strings.Repeat("at /srv/missing.js\n", maxLookups) + "why? @a.go")
	has(t, got.Text, "package a")
	has(t, fmt.Sprint(got.Notes), "images late in it are not attached")
}

func TestWhatCannotBeAttachedIsNamed(t *testing.T) {
	w := newWorld(t)
	w.write(".env", "SECRET")
	w.link("alias", ".env")
	w.write("program", "\x7fELF\x00")
	w.write("nested", "@.env")
	w.must(syscall.Mkfifo(w.path("pipe"), 0o600))
	got, err := w.load().Expand(t.Context(), "@nested @alias @program @pipe ./pipe", nil, func(path string) bool { return path != w.path(".env") })
	w.must(err)
	has(t, fmt.Sprint(got.Notes), "@alias: not attached: reading it is not allowed", "@program: not attached: it is neither", "@pipe: not attached")
	lacks(t, got.Text, "SECRET")
}

func TestImagesAreKnownByContent(t *testing.T) {
	w := newWorld(t)
	var picture bytes.Buffer
	w.must(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 4, 4))))
	shot := w.path("Shot at 9.41\u202fAM (2).png")
	for _, name := range []string{"a.png", "noname", shot} {
		w.write(name, picture.String())
	}
	w.write("fake.png", "only text")
	w.write("cut.png", picture.String()[:40])
	for _, typed := range []string{
		"@a.png", "@noname", "what is in a.png?", "@a.png ./a.png", w.path("noname") + " is it", shot, "see '" + shot + "'.",
		strings.NewReplacer(" ", `\ `, "(", `\(`, ")", `\)`).Replace(shot) + " please", "file://" + strings.NewReplacer(" ", "%20", "\u202f", "%E2%80%AF").Replace(shot),
	} {
		if got := w.expand(typed); len(got.Images) != 1 || got.Images[0].MediaType != "image/png" || got.Text != typed {
			t.Errorf("%q gave %d images and %q", typed, len(got.Images), got.Text)
		}
	}
	got := w.expand("./fake.png @fake.png @cut.png noname")
	has(t, got.Text, "only text", "@cut.png: not attached")
	if len(got.Images) != 0 {
		t.Errorf("got %d images", len(got.Images))
	}
}

func FuzzExpand(f *testing.F) {
	w := newWorld(f)
	w.write("a b.go", "1\n2\n")
	w.write(".agent/commands/c.md", "$1 $ARGUMENTS")
	w.write(".agent/skills/s/SKILL.md", skillFile("d", "b"))
	library := w.load()
	f.Add(`/c "x $s @"a b.go":1-2, @`)
	f.Add("@a b.go#L1 ./x.png\n```\n$")
	f.Fuzz(func(t *testing.T, typed string) {
		got, err := library.Expand(t.Context(), typed, nil, func(path string) bool { return strings.HasPrefix(path, w.root) })
		if _, _, isCommand := cutCommand(typed); !isCommand && (err != nil || !strings.HasPrefix(got.Text, typed)) {
			t.Errorf("got %q, %v", got.Text, err)
		}
	})
}

func BenchmarkExpandPastedLog(b *testing.B) {
	library := newWorld(b).load()
	log := strings.Repeat("at handle (/srv/app/node_modules/@scope/router.js:12:3) by bo@example.com with $HOME @once\n", 10_000)
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		if _, err := library.Expand(b.Context(), log, nil, nil); err != nil {
			b.Fatal(err)
		}
	}
}
