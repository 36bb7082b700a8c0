package search

import (
	"context"
	"errors"
	"fmt"
	"math/rand"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"agentutils/lib/clitest"
)

func list(t *testing.T, w Walk, root string) string {
	t.Helper()
	listing, err := w.List(t.Context(), root)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(listing.Files, " ")
}

func TestFilesAgreesWithGit(t *testing.T) {
	clitest.Need(t, "git")
	dir, home := t.TempDir(), t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", home)
	git := func(args ...string) string {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = dir, []string{"XDG_CONFIG_HOME=" + home, "GIT_CONFIG_NOSYSTEM=1"}
		output, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		return string(output)
	}
	git("init", "-q")
	for _, folder := range []string{"", "a/", "b/", "a/a/", "a/b/", "a/b/a/", "b/b.o/"} {
		for _, name := range []string{"x", "x.o", ".y", "{x}", "#x", "!x", "x ", "é1"} {
			writeFiles(t, dir, map[string]string{folder + name: ""})
		}
	}
	r := rand.New(rand.NewSource(1))
	pick := func(choices ...string) string { return choices[r.Intn(len(choices))] }
	rules := func() (text string) {
		text = pick("", "", "\ufeff")
		for range r.Intn(4) {
			text += pick("", "", "!") + pick("", "", "/", "a/", "**/", "*/", "a/**/", "b/") +
				pick("a", "b", "x", "*", "**", "*.o", "?", "[ab]", "[!a]", "x*", ".*", "{x}", "#x", `\#x`, `\!x`, `x\ `, "é[0-9]", "é[[:digit:]]", "[![:lower:]]*") +
				pick("", "", "", "/", "/**", "/*", "  ") + pick("\n", "\r\n")
		}
		return text
	}
	for range 150 {
		files := map[string]string{".gitignore": rules(), "a/.gitignore": rules(), ".git/info/exclude": pick("", "", rules())}
		global := pick("", "", rules())
		writeFiles(t, dir, files)
		writeFiles(t, home, map[string]string{"git/ignore": global})
		want := strings.FieldsFunc(git("ls-files", "-z", "--others", "--exclude-standard"), func(r rune) bool { return r == 0 })
		slices.Sort(want)
		if got, err := Files(t.Context(), dir, 0); err != nil || !slices.Equal(got, want) {
			t.Fatalf("with %q and %q:\ngot  %q, %v\nwant %q", files, global, got, err, want)
		}
	}
}

func TestRulesAboveTheRoot(t *testing.T) {
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{
		".git/HEAD": "", ".gitignore": "*.o\n/vendor\n", "src/a.c": "", "src/a.o": "", "vendor/lib/b.o": "", "inner/.git": "", "inner/c.o": "",
	})
	writeFiles(t, dir, map[string]string{".git/all": "*"})
	if err := os.Symlink("../.git/all", dir+"/src/.gitignore"); err != nil {
		t.Fatal(err)
	}
	for root, want := range map[string]string{"": ".gitignore inner/c.o src/.gitignore src/a.c", "/src": ".gitignore a.c", "/vendor/lib": "b.o"} {
		if got := list(t, Walk{}, dir+root); got != want {
			t.Errorf("in %q: got %q, want %q", root, got, want)
		}
	}
	if got := list(t, Walk{Ignored: true}, dir); got != ".gitignore inner/c.o src/.gitignore src/a.c src/a.o vendor/lib/b.o" {
		t.Errorf("with ignored files: got %q", got)
	}
}

func TestWalkStaysInsideAndNeverHangs(t *testing.T) {
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{"z": "", "a/b/c": "", "a/d": ""})
	if err := errors.Join(os.Symlink(dir, dir+"/loop"), syscall.Mkfifo(dir+"/.gitignore", 0o600)); err != nil {
		t.Fatal(err)
	}
	for want, walk := range map[string]Walk{
		"a/b/c a/d loop z": {}, "a/b/c a/d z": {Regular: true}, "loop z": {MaxDepth: 1}, "a/d loop z": {Limit: 3},
	} {
		if got := list(t, walk, dir); got != want {
			t.Errorf("%+v: got %q, want %q", walk, got, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Files(ctx, dir, 0); !errors.Is(err, context.Canceled) {
		t.Errorf("when cancelled: got %v", err)
	}
	if _, err := Files(t.Context(), dir+"/missing", 0); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("in a missing folder: got %v", err)
	}
}

func BenchmarkFiles100k(b *testing.B) {
	dir := b.TempDir()
	files := map[string]string{".gitignore": strings.Repeat("*.log\nnode_modules/\n/build\n**/cache/*.bin\n*.py[co]\n", 10)}
	for i := range 100_000 - 1 {
		files[fmt.Sprintf("pkg%d/part%d/file%d.go", i/2000, i/20, i)] = ""
	}
	writeFiles(b, dir, files)
	for b.Loop() {
		if found, err := Files(b.Context(), dir, 0); err != nil || len(found) != len(files) {
			b.Fatal(len(found), err)
		}
	}
}
