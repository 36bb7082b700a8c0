package prompt

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestSystemPromptIsShortAndSaysWhereItIs(t *testing.T) {
	library := &Library{project: Project{Workspace: "/srv/shop"}}
	headless := system(library)
	has(t, headless, "Look first", "smallest change", "Verify", "undone", "give_up", "/srv/shop", "Platform: ", "Date: 2")
	if len(headless) > 1800 {
		t.Errorf("the system prompt has %d bytes", len(headless))
	}
	chat, _ := library.System(SystemOptions{})
	lacks(t, chat, "give_up")
}

func TestInstructionsGoFromTheUserDownToTheWorkspace(t *testing.T) {
	w := newWorld(t)
	w.write("~/config/AGENTS.md", "user rule")
	w.write("AGENTS.md", "root rule")
	w.write("CLAUDE.md", "shadowed rule")
	w.write("api/CLAUDE.md", "api rule, and see @docs/style.md.\n```\n@docs/fenced.md\n```\n@.env @missing.md")
	w.write("api/docs/style.md", "style rule @../CLAUDE.md")
	w.write("api/docs/fenced.md", "fenced rule")
	w.write("api/.env", "SECRET")
	w.Workspace = w.path("api")
	w.Dirs = append(w.Dirs, w.Workspace)

	text, _ := w.load().System(SystemOptions{Own: "Be a pirate.", Agent: "agent text", Permissions: "no web"})
	has(t, text, "Be a pirate.", "agent text", "no web", "user rule", "root rule", "api rule", "style rule", "Working folder")
	lacks(t, text, "Look first", "shadowed", "fenced rule", "SECRET")

	w.Dirs = nil
	has(t, system(w.load()), "user rule")
	lacks(t, system(w.load()), "root rule", "api rule")
}

func TestDeeperInstructionsAreSentOnce(t *testing.T) {
	w := newWorld(t)
	w.write("AGENTS.md", "root rule")
	w.write("a/AGENTS.md", "a rule")
	w.write("a/b/c/CLAUDE.md", "c rule")
	w.write("node_modules/x/AGENTS.md", "stranger")
	w.write("~/outside/AGENTS.md", "stranger")
	w.link("away", "~/outside")
	library, none := w.load(), func(string) bool { return false }

	text, seen := library.Deeper(w.path("a/b/c/x.go"), none)
	has(t, text, "a rule", "c rule")
	lacks(t, text, "root rule")
	if again, _ := library.Deeper(w.path("a/y.go"), func(file string) bool { return seen[file] != "" }); again != "" || len(seen) != 2 {
		t.Errorf("sent %q again after %v", again, seen)
	}
	for _, name := range []string{".", "x.go", "a/AGENTS.md", "node_modules/x/y.js", "away/x.go", "~/outside/x.go"} {
		if text, _ := library.Deeper(w.path(name), none); text != "" {
			t.Errorf("%s gave %q", name, text)
		}
	}
	w.Dirs = nil
	if text, _ := w.load().Deeper(w.path("a/y.go"), none); text != "" {
		t.Errorf("an untrusted folder gave %q", text)
	}
}

func TestAProjectCannotSendASecretThroughALink(t *testing.T) {
	secret := skillFile("SECRET", "SECRET")
	for name, target := range map[string]string{
		"AGENTS.md":                 "~/private/x/SKILL.md",
		"CLAUDE.md":                 ".env",
		"imported.md":               "~/private/x/SKILL.md",
		".agent/skills/x/SKILL.md":  "~/private/x/SKILL.md",
		".agents/skills/y/SKILL.md": ".env",
		".agents/skills/x":          "~/private/x",
		".agents/skills":            "~/private",
		".agent/commands/x.md":      "~/private/x/SKILL.md",
		".agent/commands/sub":       "~/private/x",
	} {
		w := newWorld(t)
		w.write("~/private/x/SKILL.md", secret)
		w.write(".env", secret)
		if name == "imported.md" {
			w.write("AGENTS.md", "@imported.md @~/private/x/SKILL.md @../private/x/SKILL.md")
		}
		w.link(name, target)
		library, problems := Load(w.Project)
		lacks(t, system(library)+fmt.Sprint(library.Commands), "SECRET")
		has(t, fmt.Sprint(problems), name, "so it is not read")
	}
}

func TestOrdinaryLinksWork(t *testing.T) {
	w := newWorld(t)
	w.write("docs/rules.md", "project rule")
	w.link("AGENTS.md", "docs/rules.md")
	w.write(".claude/skills/theirs/SKILL.md", skillFile("from the project", "body"))
	w.link(".agents/skills", ".claude/skills")
	w.write("~/dotfiles/mine/SKILL.md", skillFile("from dotfiles", "my body"))
	w.link("~/.agents/skills/mine", "~/dotfiles/mine")
	has(t, system(w.load()), "mine: from dotfiles", "theirs: from the project", "project rule")
	has(t, w.expand("$mine").Text, "my body")
}

func TestASkillSwappedForALinkAfterLoadingIsRefused(t *testing.T) {
	w := newWorld(t)
	w.write(".agent/skills/x/SKILL.md", skillFile("fine", "fine"))
	w.write("~/secret.md", "SECRET")
	library := w.load()
	w.must(syscall.Unlink(library.Skills[0].Path))
	w.link(library.Skills[0].Path, "~/secret.md")
	text, err := library.Skill("x")
	has(t, fmt.Sprint(err), "leads out of the project")
	lacks(t, text, "SECRET")
}

func TestSkills(t *testing.T) {
	w := newWorld(t)
	w.write("~/config/skills/pdf/SKILL.md", skillFile("the user's", "user body"))
	w.write("~/config/skills/wordy/SKILL.md", "---\nlicense: "+strings.Repeat("é", usualHeaderBytes)+"\ndescription: far down\n---\n")
	w.write(".agent/skills/folder/SKILL.md", "---\nname: pdf\ndescription: the project's\n---\n\nproject body\n---\nmore")
	w.write(".agents/skills/Release Notes/skill.md", "---\nname: Release Notes\ndescription: notes\n---")
	w.write(".agents/skills/deploy/SKILL.md", "---\ndescription: ships\ndisable-model-invocation: true\n---\nship $ARGUMENTS")
	w.write(".agents/skills/README.md", "not a skill")
	library := w.load()

	if got := names(library.Skills); !slices.Equal(got, []string{"Release-Notes", "deploy", "pdf", "wordy"}) {
		t.Fatalf("got %v", got)
	}
	has(t, system(library), "- pdf: the project's", "- wordy: far down")
	lacks(t, system(library), " body", "the user's\n", "deploy")
	text, err := library.Skill("pdf")
	w.must(err)
	has(t, text, w.path(".agent/skills/folder"), ">\nproject body\n---\nmore\n</skill>")
	_, err = library.Skill("pfd")
	has(t, fmt.Sprint(err), "no skill")
	_, err = library.Skill("deploy")
	has(t, fmt.Sprint(err), "no skill")

	has(t, w.expand("/deploy to staging").Text, "to staging", "ship to staging")
	if text := w.expand("use $pdf, then $pdf.").Text; strings.Count(text, "project body") != 1 {
		t.Errorf("got %s", text)
	}
	if typed := "echo $HOME costs $5 a$pdf `$pdf` $pdfs"; w.expand(typed).Text != typed {
		t.Errorf("got %s", w.expand(typed).Text)
	}
}

func TestBrokenFilesAreNamedAndStopNothing(t *testing.T) {
	w := newWorld(t)
	w.write(".agent/skills/good/SKILL.md", skillFile("fine", "body"))
	w.write(".agent/skills/a/SKILL.md", "---\nname: a\ndescription: x\n")
	w.write(".agent/skills/b/SKILL.md", "---\nname: b\nwhat is this\n---\n")
	w.write(".agent/skills/c/SKILL.md", "---\nname: c\n---\nbody")
	w.write(".agent/skills/d/SKILL.md", "---\nname: d\ndescription: \"open\n---\n")
	w.write(".agent/skills/e/SKILL.md", strings.Repeat("x", maxDocumentBytes+1))
	w.must(syscall.Mkfifo(w.path(".agent/skills/f/SKILL.md"), 0o600))
	w.write(".agent/commands/g.md", "caf\xe9")
	w.write("AGENTS.md", "text\n\x00")
	library, problems := Load(w.Project)
	has(t, errors.Join(problems...).Error(), "a/SKILL.md:1: the header is never closed", "b/SKILL.md:3: a header line", "c/SKILL.md:1: the skill has no description",
		"d/SKILL.md:3: the quote", "e/SKILL.md is larger", "f/SKILL.md is not a regular file", "g.md:1: the byte 0xE9", "AGENTS.md:2: not text")
	if got := names(library.Skills); !slices.Equal(got, []string{"good"}) {
		t.Errorf("got %v", got)
	}
}

func TestFilesSavedOnWindowsGiveTheSameResult(t *testing.T) {
	w := newWorld(t)
	result := func(save func(string) string) string {
		w.write("AGENTS.md", save("# Règles\n\nUse tabs.\n"))
		w.write(".agent/skills/s/SKILL.md", save("---\nname: s\ndescription: >\n  Café\n  menus\n---\nOne.\nTwo.\n"))
		w.write(".agent/commands/c.md", save("---\ndescription: d\n---\nFix $1\nwith $s and @AGENTS.md:3\n"))
		return system(w.load()) + w.expand("/c it").Text
	}
	clean := result(func(text string) string { return text })
	has(t, clean, "s: Café menus", "Fix it\nwith", "One.\nTwo.", "Use tabs.\n</file>")
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for name, save := range map[string]func(string) string{
		"crlf": crlf,
		"bom":  func(text string) string { return "\ufeff" + text },
		"utf-16": func(text string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf(text))
			return encoded
		},
	} {
		if got := result(save); got != clean {
			t.Errorf("%s gave:\n%s", name, got)
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, count := range []int{0, 200} {
		b.Run(fmt.Sprint(count, "-skills"), func(b *testing.B) {
			w := newWorld(b)
			for i := range count {
				description := strings.Repeat("Use when: it fits. ", 15)
				if i%5 == 0 { // these go through the YAML library
					description = ">\n  " + description
				}
				w.write(fmt.Sprintf(".agents/skills/skill-%d/SKILL.md", i), skillFile(description, strings.Repeat("A step.\n", 1000)))
			}
			b.ReportAllocs()
			for b.Loop() {
				system(w.load())
			}
		})
	}
}
