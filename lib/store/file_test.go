package store

import (
	"bufio"
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"agentutils/lib/fault"
)

// TestMain lets the test binary stand in for another process that uses the store.
func TestMain(m *testing.M) {
	role, dir := os.Getenv("STORE_TEST_ROLE"), os.Getenv("STORE_TEST_DIR")
	if role == "" {
		os.Exit(m.Run())
	}
	if err := play(role, dir); err != nil {
		fmt.Println(err, "hint:", fault.HintOf(err))
		os.Exit(int(fault.CodeOf(err)))
	}
}

const appendsEach = 10

func play(role, dir string) error {
	switch role {
	case "limited", "cramped": // the kernel refuses to grow a file, as on a full disk
		signal.Ignore(syscall.SIGXFSZ)
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 600_000, Max: 600_000}); err != nil {
			return err
		}
	case "unprivileged":
		_ = syscall.Setuid(65534) // only root can, and only root needs to
	case "endless":
		DeferSuspension()
	case "racer":
		_, _ = os.Stdin.Read(make([]byte, 1)) // the starting gun
	}
	s, err := Open(dir)
	if err != nil {
		return err
	}
	defer s.Close()
	if role == "cramped" {
		return s.Remove(os.Args[1:]...)
	}
	session := Session{}
	if err := s.Create(&session); err != nil {
		return err
	}
	ownership, err := s.Own(session.ID)
	if err != nil {
		return err
	}
	defer ownership.Release()
	for i := 1; role != "racer" || i <= appendsEach; i++ {
		if err := s.Append(session.ID, answer(strings.Repeat("text ", 400), 1)); err != nil {
			return err
		}
		fmt.Println(session.ID, i)
	}
	return nil
}

func player(t *testing.T, role, dir string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), must(os.Executable()))
	cmd.Env = []string{"STORE_TEST_ROLE=" + role, "STORE_TEST_DIR=" + dir}
	return cmd
}

func checkIntegrity(t *testing.T, s *Store) {
	t.Helper()
	var verdict string
	if check(t, s.db.Get(&verdict, "PRAGMA integrity_check")); verdict != "ok" {
		t.Fatal(verdict)
	}
}

func Test64ProcessesOnAFreshStore(t *testing.T) {
	const processes = 64
	dir := filepath.Join(t.TempDir(), "new", "state")
	gun, trigger, err := os.Pipe()
	check(t, err)
	defer gun.Close()
	var running sync.WaitGroup
	for range processes {
		var output bytes.Buffer
		cmd := player(t, "racer", dir)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = gun, &output, &output
		check(t, cmd.Start())
		running.Go(func() {
			if err := cmd.Wait(); err != nil {
				t.Errorf("%v: %s", err, &output)
			}
		})
	}
	check(t, trigger.Close())
	running.Wait()

	s := openAt(t, dir)
	checkIntegrity(t, s)
	hits := must(s.Search(Query{Text: "text", Every: true}))
	if sessions := must(s.List(Filter{})); len(sessions) != processes || len(hits) != processes*appendsEach {
		t.Fatalf("%d sessions and %d messages", len(sessions), len(hits))
	}
}

func TestAKilledWriterKeepsWhatItStoredAndOwnsNothing(t *testing.T) {
	dir := t.TempDir()
	for _, killAt := range []int{1, 40, blockSize - 45} {
		cmd := player(t, "endless", dir)
		lines := bufio.NewReader(must(cmd.StdoutPipe()))
		check(t, cmd.Start())
		var id string
		for stored := 0; stored < killAt; {
			must(fmt.Fscanln(lines, &id, &stored))
		}
		s := openAt(t, dir)
		wasLive := s.Live(id)
		_, _ = cmd.Process.Kill(), cmd.Wait()
		if log := must(s.Log(id, 0)); !wasLive || s.Live(id) || len(log) < killAt || must(s.TreeTotal(id, 0)).Requests != len(log) {
			t.Fatalf("live %v then %v, with %d events after %d", wasLive, s.Live(id), len(log), killAt)
		}
		checkIntegrity(t, s)
		check(t, s.Close())
	}
}

func TestCtrlZNeverStopsAProcessWithinATransaction(t *testing.T) {
	dir := t.TempDir()
	cmd := player(t, "endless", dir)
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	check(t, cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	lines.Scan()
	s := openAt(t, dir)
	for range 10 {
		check(t, cmd.Process.Signal(syscall.SIGTSTP))
		var status syscall.WaitStatus
		if must(syscall.Wait4(cmd.Process.Pid, &status, syscall.WUNTRACED, nil)); !s.emptyWAL(0) {
			t.Fatal("the suspended process holds a lock")
		}
		check(t, cmd.Process.Signal(syscall.SIGCONT))
		for sizeOf(s.path+"-wal") == 0 && lines.Scan() { // until it is at work again
		}
	}
}

func TestAWriterGivesUpOnALockThatIsNeverReleased(t *testing.T) {
	dir := t.TempDir()
	writer, other := openAt(t, dir), openAt(t, dir)
	must(writer.db.Exec("PRAGMA busy_timeout = 20"))
	must(other.db.Exec("BEGIN IMMEDIATE"))
	fails(t, writer.Create(&Session{}), fault.Failure, "suspended")
}

func TestAFullDiskDestroysNothing(t *testing.T) {
	dir := t.TempDir()
	output, _ := player(t, "limited", dir).Output()
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	if last := lines[len(lines)-1]; len(lines) < 2 || !strings.Contains(last, "no space left") || !strings.Contains(last, "free some space") {
		t.Fatalf("got %s", output)
	}
	s := openAt(t, dir)
	checkIntegrity(t, s)
	id := strings.Fields(lines[0])[0]
	if log := must(s.Log(id, 0)); len(log) != len(lines)-1 {
		t.Fatalf("%d appends succeeded, and %d events are there", len(lines)-1, len(log))
	}

	check(t, s.Append(id, prompt("room")))
	must(s.db.Exec("PRAGMA max_page_count = 1")) // SQLite's own way to be full
	fails(t, s.Append(id, prompt(strings.Repeat("x", 100_000))), fault.Failure, "no space left")
	must(s.db.Exec("PRAGMA max_page_count = 100000"))
	check(t, s.Append(id, prompt("room again")))
}

func TestRemovalOnAFullDisk(t *testing.T) {
	dir := t.TempDir()
	output, _ := player(t, "limited", dir).Output() // leaves the log as long as it can get
	remover := player(t, "cramped", dir)
	remover.Args = append(remover.Args, strings.Fields(string(output))[0])
	if output, err := remover.Output(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	if bytes.Contains(onDisk(dir), []byte("text text")) {
		t.Error("the text is still there")
	}
	checkIntegrity(t, openAt(t, dir))
}

func TestRemovalDoesNotIndexOtherSessions(t *testing.T) {
	s := open(t)
	var numbers strings.Builder
	for i := range 50_000 {
		fmt.Fprintln(&numbers, i)
	}
	create(t, s, Session{}, prompt(numbers.String()))
	id := create(t, s, Session{}, prompt("short"))
	s.flush(0)
	size := s.Size()
	if check(t, s.Remove(id)); s.Size() > size {
		t.Errorf("the store grew from %d to %d bytes", size, s.Size())
	}
}

func TestARestoredBackupTakesManyWriters(t *testing.T) {
	s, dir := open(t), t.TempDir()
	id := create(t, s, Session{}, prompt("saved"))
	must(s.db.Exec("VACUUM INTO ?", filepath.Join(dir, FileName)))
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			if output, err := player(t, "racer", dir).Output(); err != nil {
				t.Errorf("%v: %s", err, output)
			}
		})
	}
	writers.Wait()
	restored := openAt(t, dir)
	if log := must(restored.Log(id, 0)); !restored.hasWAL() || len(log) != 1 {
		t.Errorf("WAL mode is %v, with %d events", restored.hasWAL(), len(log))
	}
}

func TestAReadOnlyHome(t *testing.T) {
	dir := t.TempDir()
	check(t, os.Chmod(dir, 0o500))
	output, _ := player(t, "unprivileged", dir+"/state").Output()
	if !strings.Contains(string(output), "cannot keep state in "+dir) || !strings.Contains(string(output), "XDG_STATE_HOME") {
		t.Fatalf("got %s", output)
	}
}

func TestStateIsPrivate(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	dir := filepath.Join(t.TempDir(), "odd ?#%41 name")
	shortRun(t, dir)
	check(t, os.Chmod(filepath.Join(dir, FileName), 0o644))
	shortRun(t, dir)
	for _, name := range []string{"", FileName, FileName + "-wal", FileName + "-shm", FileName + "-owners"} {
		if mode := must(os.Stat(filepath.Join(dir, name))).Mode(); mode.Perm()&0o077 != 0 {
			t.Errorf("%q has mode %v", name, mode)
		}
	}
}

func TestUnusableFilesAreRefusedUntouched(t *testing.T) {
	execute := func(statement string) func(string) {
		return func(path string) {
			db := must(sql.Open("sqlite3", path))
			must(db.Exec(statement))
			check(t, db.Close())
		}
	}
	overwrite := func(content string) func(string) {
		return func(path string) { check(t, os.WriteFile(path, []byte(content), 0o600)) }
	}
	for name, c := range map[string]struct {
		spoil func(path string)
		want  string
	}{
		"newer":   {execute("PRAGMA user_version = 999"), "from a newer agentutils"},
		"foreign": {execute("PRAGMA application_id = 0; PRAGMA user_version = 0"), "another program's"},
		"emptied": {overwrite(""), "is damaged"},
		"garbage": {func(path string) {
			execute("PRAGMA wal_checkpoint(TRUNCATE)")(path)
			overwrite(strings.Repeat("not a database ", 500))(path)
		}, "is damaged"},
		"cut short": {func(path string) {
			execute("PRAGMA wal_checkpoint(TRUNCATE)")(path)
			check(t, os.Truncate(path, 10_000))
		}, "is damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			shortRun(t, dir)
			c.spoil(filepath.Join(dir, FileName))
			before := onDisk(dir)
			_, err := Open(dir)
			if fails(t, err, fault.Failure, c.want); !bytes.Equal(onDisk(dir), before) {
				t.Error("the file changed")
			}
		})
	}
}

func TestADamagedEventSpoilsOnlyItsSession(t *testing.T) {
	s := open(t)
	spoilt, sound := create(t, s, Session{}, prompt("word")), create(t, s, Session{}, prompt("word"))
	must(s.db.Exec("UPDATE events SET packed = substr(packed, 1, 20) WHERE id = 1"))
	_, err := s.Log(spoilt, 0)
	fails(t, err, fault.Failure, "is damaged")
	finishBlock(t, s)
	if hits := must(s.Search(Query{Text: "word"})); len(hits) != 1 || hits[0].Session.ID != sound {
		t.Errorf("found %+v", hits)
	}
	check(t, s.Remove(spoilt))
}

func TestTheLastSessionToEndEmptiesTheWAL(t *testing.T) {
	dir := t.TempDir()
	wal, last := filepath.Join(dir, FileName+"-wal"), openAt(t, dir)
	id := create(t, last, Session{})
	ownership := must(last.Own(id))
	check(t, last.Append(id, prompt(strings.Repeat(" ", walLimitAtClose))))
	if shortRun(t, dir); sizeOf(wal) < walLimitAtClose {
		t.Fatal("a short run held up a live session to empty the log")
	}
	ownership.Release()
	if check(t, last.Close()); sizeOf(wal) >= walLimitAtClose {
		t.Fatalf("%d bytes are left", sizeOf(wal))
	}
}

func TestTheWALStaysShort(t *testing.T) {
	dir := t.TempDir()
	wal := filepath.Join(dir, FileName+"-wal")
	for range 30 {
		if shortRun(t, dir); sizeOf(wal) >= walLimitAtClose {
			t.Fatalf("a run left %d bytes", sizeOf(wal))
		}
	}
	// Not even a query from outside that never finishes may hold a writer up for long.
	s, outside := openAt(t, dir), must(sql.Open("sqlite3", filepath.Join(dir, FileName)))
	defer outside.Close()
	rows := must(outside.Query("SELECT id FROM sessions"))
	rows.Next()
	id := create(t, s, Session{})
	megabytes := func(n int) {
		for range n {
			check(t, s.Append(id, prompt(strings.Repeat(" ", 1<<20))))
		}
	}
	megabytes(18)
	check(t, rows.Close())
	if megabytes(6); sizeOf(wal) >= walLimitWhileOpen {
		t.Fatalf("%d bytes after the reader has finished", sizeOf(wal))
	}
}
