package tool

import (
	"fmt"
	"math/rand"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func newSearchDesk(t *testing.T) *desk {
	d := newDesk(t)
	d.Hidden = func(path string) bool { return strings.HasSuffix(path, ".env") }
	for name, content := range map[string]string{
		".gitignore": "out/\n", "a.go": "one\nneedle\nthree\nfour\nfive\nNeedle\n", "src/b.ts": "needle\n", "src/deep/c.go": "hay\n",
		"out/d.go": "needle\n", "src/.env": "needle=secret\n", "bin": "needle\x00", ".git/config": "needle\n",
	} {
		d.put(name, content)
	}
	d.must(os.Symlink("src/.env", d.path("alias")))
	return d
}

func TestGrep(t *testing.T) {
	d := newSearchDesk(t)
	const leftOut = "[Left out: 1 file that may hold secrets or that a rule denies.]\n"
	for _, c := range []struct {
		args with
		want string
	}{
		{with{"pattern": "needle"}, "a.go\n2:needle\nsrc/b.ts\n1:needle\n" + leftOut},
		{with{"pattern": "secret", "path": "src"}, "No matches in 2 files. Set ignored to include what git ignores.\n" + leftOut},
		{with{"pattern": "(?i)needle", "path": "a.go", "context": 1}, "a.go\n1-one\n2:needle\n3-three\n--\n5-five\n6:Needle\n"},
		{with{"pattern": "(?i)needle", "glob": "*.go", "files_only": true, "ignored": true}, "a.go\nout/d.go\n"},
		{with{"pattern": "needle", "glob": "!*.{go,env}"}, "src/b.ts\n1:needle\n"},
		{with{"pattern": "hay", "path": "src", "glob": "src/deep/*"}, "src/deep/c.go\n1:hay\n"},
		{with{"pattern": "needle", "path": "out"}, "out/d.go\n1:needle\n"},
		{with{"pattern": "needle", "path": "bin"}, "No matches in 1 file.\n[1 file not searched in full: bin (binary)]\n"},
		{with{"pattern": "needle", "path": "a.go", "offset": 5}, "[Offset 5 is past the last match, which is number 1.]\n"},
	} {
		if got := d.gives("grep", c.args, "").Text; got != c.want {
			t.Errorf("%v: got %q, want %q", c.args, got, c.want)
		}
	}
	d.put("old.txt", "caf\xe9\n")
	d.gives("grep", with{"pattern": "caf"}, "old.txt\n1:café\n")
	d.fails("grep", with{"pattern": "f(x"}, `use f\(x`)
	d.fails("grep", with{"pattern": "x", "path": "scr"}, "does not exist")
}

func TestGrepPagesHoldEveryMatch(t *testing.T) {
	r, d := rand.New(rand.NewSource(1)), newDesk(t)
	var want []string
	for file := range 12 {
		var content strings.Builder
		for range 400 {
			if r.Intn(8) == 0 {
				want = append(want, fmt.Sprintf("hit%d;", len(want)))
				content.WriteString(want[len(want)-1])
			}
			content.WriteString(strings.Repeat("x", r.Intn(300)) + "\n")
		}
		d.put(fmt.Sprintf("f%02d", file), content.String())
	}
	hit, more := regexp.MustCompile(`hit\d+;`), regexp.MustCompile(`offset=(\d+)`)
	for _, context := range []int{0, 1, 5, 20} {
		var got []string
		for offset := 1; offset > 0 && len(got) <= len(want); {
			text := d.gives("grep", with{"pattern": "hit", "context": context, "offset": offset}, "hit").Text
			got, offset = append(got, hit.FindAllString(text, -1)...), 0
			if m := more.FindStringSubmatch(text); m != nil {
				offset, _ = strconv.Atoi(m[1])
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("with %d lines of context: got %d matches of %d", context, len(got), len(want))
		}
	}
}

func TestGlob(t *testing.T) {
	d := newSearchDesk(t)
	for pattern, want := range map[string]string{
		"*.go": "a.go\nsrc/deep/c.go\n", "./*.go": "a.go\n", "src/**/*.{ts,go}": "src/b.ts\nsrc/deep/c.go\n", "src/*": "src/.env\nsrc/b.ts\n",
		"src/deep/": "src/deep/c.go\n", "out/*": "out/d.go\n", "c.go": "src/deep/c.go\n", "*.rs": "No files match. Set ignored to include what git ignores.\n",
	} {
		if got := d.gives("glob", with{"pattern": pattern}, "").Text; got != want {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}
	d.gives("glob", with{"pattern": "d.go", "ignored": true}, "out/d.go")
	d.gives("glob", with{"pattern": "./*.go", "path": "src/deep"}, "src/deep/c.go")
	d.fails("glob", with{"pattern": "[a"}, "not a valid glob")
	d.put("app/[id]/page.tsx", "")
	d.gives("glob", with{"pattern": `app/\[id\]/*`}, "app/[id]/page.tsx")
	for i := range maxListed + 1 {
		d.put(fmt.Sprintf("many/%03d", i), "")
	}
	d.gives("glob", with{"pattern": "many/*"}, "many/499\n[There are 501 files. Continue with offset=501.]")
	d.gives("glob", with{"pattern": "many/*", "offset": 501}, "many/500\n")
}

func TestGrepTakesTheArgumentsThatModelsSendByHabit(t *testing.T) {
	w := &Workspace{Dir: t.TempDir()}
	for _, name := range []string{"a.txt", "b.go"} {
		if err := os.WriteFile(w.Dir+"/"+name, []byte("hi\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	plan, err := w.grepTool().Prepare([]byte(`{"pattern":"HI","-i":true,"include":"*.txt"}`))
	if err != nil {
		t.Fatal(err)
	}
	if out, err := plan.Run(t.Context()); err != nil || !strings.Contains(out.Text, "a.txt") || strings.Contains(out.Text, "b.go") {
		t.Errorf("got %q, %v", out.Text, err)
	}
}
