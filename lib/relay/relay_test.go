package relay

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func serve(t *testing.T, answer func(context.Context, string) string) (dir string, stop func()) {
	t.Helper()
	dir = t.TempDir()
	stop, err := Serve(dir, answer)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return dir, stop
}

func shout(_ context.Context, request string) string { return strings.ToUpper(request) }

func TestConcurrentCallsGetTheirOwnAnswers(t *testing.T) {
	dir, stop := serve(t, shout)
	var calls sync.WaitGroup
	for _, letter := range "abcdefgh" {
		calls.Go(func() {
			request := strings.Repeat(string(letter), 300_000)
			if answer, err := Call[string, string](dir, request); err != nil || answer != strings.ToUpper(request) {
				t.Errorf("%c: %.20s, %v", letter, answer, err)
			}
		})
	}
	calls.Wait()
	stop()
	if _, err := Call[string, string](dir, "late"); !errors.Is(err, ErrClosed) {
		t.Errorf("after the end: %v", err)
	}
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("left behind: %v", left)
	}
}

func TestCallEndsWithItsCaller(t *testing.T) {
	ended := make(chan struct{})
	dir, _ := serve(t, func(ctx context.Context, _ string) string {
		<-ctx.Done()
		close(ended)
		return ""
	})
	in, out, err := connect(dir)
	if err != nil {
		t.Fatal(err)
	}
	_, _ = in.WriteString(`"wait"` + "\n")
	in.Close()
	out.Close()
	<-ended
}

func TestOnlyFIFOsAreWritten(t *testing.T) {
	dir, stop := serve(t, shout)
	outside := filepath.Join(t.TempDir(), "file")
	in, err := Listen(filepath.Join(dir, "x.in"))
	if err := errors.Join(err, os.WriteFile(outside, nil, 0o600), os.Symlink(outside, filepath.Join(dir, "x.out"))); err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	_, _ = in.WriteString(`"hi"`)
	_ = Knock(filepath.Join(dir, door), "x\n")
	if answer, err := Call[string, string](dir, "next"); answer != "NEXT" {
		t.Fatal(answer, err)
	}
	stop()
	if content, _ := os.ReadFile(outside); len(content) > 0 {
		t.Fatalf("the file holds %q", content)
	}
}
