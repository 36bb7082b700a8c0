package safefile

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func text(s string) Content { return Content{Exists: true, Bytes: []byte(s)} }

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func scratch(t *testing.T, content string) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err, os.WriteFile(dir+"/f", []byte(content), 0o644))
	return dir + "/f"
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %.40q, %v; want %.40q", path, got, err, want)
	}
	if litter, _ := filepath.Glob(filepath.Dir(path) + "/.*"); litter != nil {
		t.Errorf("left behind: %v", litter)
	}
}

func TestReplaceKeepsAllButContent(t *testing.T) {
	path := scratch(t, "old")
	owner := os.Getuid()
	if owner == 0 {
		owner = 1234
		must(t, os.Chown(path, owner, owner))
	}
	const mode = 0o751 | fs.ModeSetuid
	must(t, os.Chmod(path, mode))
	hasAttributes := unix.Setxattr(path, "user.note", []byte("kept"), 0) == nil
	must(t, Replace(path, text("old"), text("new")))
	holds(t, path, "new")
	if info, _ := os.Stat(path); info.Mode() != mode || int(info.Sys().(*syscall.Stat_t).Uid) != owner {
		t.Errorf("got %v, %+v", info.Mode(), info.Sys())
	}
	if size, err := unix.Getxattr(path, "user.note", nil); hasAttributes && size != len("kept") {
		t.Errorf("the attribute is lost: %v", err)
	}
}

func TestHardLinksStayOneFile(t *testing.T) {
	path := scratch(t, "one two")
	must(t, os.Link(path, path+"2"), Replace(path, text("one two"), text("one")))
	holds(t, path+"2", "one")
	must(t, Replace(path, text("one"), text("once more")))
	holds(t, path+"2", "once more")
}

func TestReplaceLeavesWhatItDoesNotExpect(t *testing.T) {
	path := scratch(t, "theirs")
	for _, c := range [][2]Content{{text("old"), text("new")}, {{}, text("new")}, {text("old"), {}}} {
		if err := Replace(path, c[0], c[1]); !errors.Is(err, ErrChanged) {
			t.Errorf("%v: got %v", c, err)
		}
		holds(t, path, "theirs")
	}
}

func TestPermissionsCount(t *testing.T) {
	path := scratch(t, "old")
	must(t, os.Chmod(filepath.Dir(path), 0o555))
	defer func() { must(t, os.Chmod(filepath.Dir(path), 0o755)) }()
	must(t, Replace(path, text("old"), text("new")))
	holds(t, path, "new")
	must(t, os.Chmod(filepath.Dir(path), 0o755), os.Chmod(path, 0o444))
	if err := Replace(path, text("new"), text("newer")); errors.Is(err, fs.ErrPermission) != (os.Getuid() != 0) {
		t.Errorf("of a read-only file: got %v", err)
	}
}

func TestResolve(t *testing.T) {
	dir := filepath.Dir(scratch(t, ""))
	must(t, os.MkdirAll(dir+"/a/b", 0o755), os.Symlink("a/b", dir+"/down"), os.Symlink("down/../new", dir+"/dangling"), os.Symlink(dir+"/f", dir+"/a/up"))
	for path, want := range map[string]string{"/f": "/f", "/down/x/y": "/a/b/x/y", "/dangling": "/a/new", "/a/up": "/f"} {
		if got, err := Resolve(dir + path); err != nil || got != dir+want {
			t.Errorf("%s: got %s, %v", path, got, err)
		}
	}
}

const victimVariable = "SAFEFILE_TEST_VICTIM"

var versions = [2]Content{text(strings.Repeat("a", 1<<20)), text(strings.Repeat("b", 1<<19))}

// inChild runs the current test again in a process of its own, to work on path.
func inChild(t *testing.T, path string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = []string{victimVariable + "=" + path}
	return cmd
}

func TestKillNeverLeavesHalfAFile(t *testing.T) {
	if path := os.Getenv(victimVariable); path != "" {
		for i := 0; ; i++ {
			must(t, Replace(path, versions[i%2], versions[(i+1)%2]))
			os.Stdout.WriteString(".") // ends this process if the test has gone
		}
	}
	for round := range 15 {
		path := scratch(t, string(versions[0].Bytes))
		child := inChild(t, path)
		progress, err := child.StdoutPipe()
		must(t, err, child.Start())
		_, err = progress.Read(make([]byte, 1))
		time.Sleep(time.Duration(round) * 300 * time.Microsecond)
		must(t, err, child.Process.Kill())
		_ = child.Wait()
		if got, err := Read(path); !got.Equal(versions[0]) && !got.Equal(versions[1]) {
			t.Fatalf("got %d bytes, %v", len(got.Bytes), err)
		}
	}
}

func TestFullDiskLeavesTheOldContent(t *testing.T) {
	if path := os.Getenv(victimVariable); path != "" {
		signal.Ignore(syscall.SIGXFSZ)
		must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 18, Max: 1 << 18}))
		file, err := os.OpenFile(path, os.O_RDWR, 0)
		must(t, err)
		_, inPlace := overwrite(file, text("old"), versions[0].Bytes)
		for _, err := range []error{Replace(path, text("old"), versions[0]), inPlace} {
			if !errors.Is(err, syscall.EFBIG) {
				t.Errorf("got %v", err)
			}
		}
		return
	}
	path := scratch(t, "old")
	if output, err := inChild(t, path).CombinedOutput(); err != nil || !bytes.Contains(output, []byte("PASS")) {
		t.Errorf("%v: %s", err, output)
	}
	holds(t, path, "old")
}

func TestADraftLeftByAKillIsRemoved(t *testing.T) {
	path := scratch(t, "old")
	abandon := func() {
		d, err := newDraft(path, text("new").Digest(), draftSuffix, 0o600)
		must(t, err)
		must(t, d.show(), d.Close())
	}
	abandon()
	Tidy(path, text("new").Digest())
	holds(t, path, "old")

	abandon()
	must(t, Replace(path, text("old"), text("new")))
	holds(t, path, "new")
}

func TestTidyMendsAFileThatAKillLeftPartWritten(t *testing.T) {
	const old = "the old text"
	for _, test := range []struct{ next, left, want string }{
		{"the much longer text", "the much" + old[8:], old},
		{"the much longer text", "the much longer", old},
		{"the end", "the end" + old[7:], old},
		{"the end", "the end", "the end"},
		{"the end", old, old},
	} {
		path, digest := scratch(t, test.left), text(test.next).Digest()
		must(t, os.WriteFile(draftPath(path, digest, draftSuffix), []byte(test.next), 0o600), os.WriteFile(draftPath(path, digest, oldSuffix), []byte(old), 0o600))
		Tidy(path, digest)
		holds(t, path, test.want)
	}

	path, digest := scratch(t, "what a person has made of it"), text("new").Digest()
	must(t, os.WriteFile(draftPath(path, digest, draftSuffix), []byte("new"), 0o600), os.WriteFile(draftPath(path, digest, oldSuffix), []byte(old), 0o600))
	Tidy(path, digest)
	must(t, expect(path, text("what a person has made of it")), expect(draftPath(path, digest, oldSuffix), text(old)))
}
