package main_test

import (
	"fmt"
	"strings"
	"testing"

	"agentutils/lib/clitest"
	"agentutils/lib/llmtest"
	"agentutils/lib/safefile"
)

// repeating makes the call that a prompt "TOOL ARGUMENTS" names, and answers with its result.
func repeating(r llmtest.Request) llmtest.Reply {
	if name, arguments, _ := strings.Cut(r.Last(), " "); strings.HasPrefix(arguments, "{") {
		return llmtest.Use(name, arguments)
	}
	return echoing(r)
}

// onSmallDisk runs a script that has a private file system at $DISK. In it, `fill` uses
// up its space, and `try COMMAND` prints the command's exit code after its output.
func onSmallDisk(t *testing.T, w *clitest.World, script string) clitest.Output {
	t.Helper()
	return administered(t, w, `DISK=$HOME/disk; mkdir $DISK; mount -t tmpfs -o size=4m none $DISK
		fill() { cat /dev/zero > $DISK/filler 2>/dev/null || true; }
		try() { "$@" 2>&1 && echo "$1 exits 0" || echo "$1 exits $?"; }`, script)
}

func TestFullStateDiskLosesNothing(t *testing.T) {
	w, _ := responsive(t, repeating)
	out := onSmallDisk(t, w, `export AGENT_HOME=$DISK
		agent-run --session job first-words >/dev/null
		try agent-run --session job --yolo 'bash {"command":"cat /dev/zero > '$DISK'/filler; seq 20000"}'
		try agent-run "$(seq 20000)"
		try agent-send job "$(seq 20000)"
		agent-session export job | grep -m1 first-words
		rm $DISK/filler
		agent-run --session job --yolo recovered`).Exits(0)
	equal(t, "failed runs", strings.Count(out.Stdout, "agent-run exits 2"), 2)
	equal(t, "remedies", strings.Count(out.Stdout, "free some space") >= 3, true)
	contains(t, out.Stdout, "agent-send exits 2", "first-words", "recovered")
}

func TestFullWorkspaceKeepsItsFiles(t *testing.T) {
	w, _ := responsive(t, repeating)
	onSmallDisk(t, w, `cd $DISK; echo old > kept; fill
		agent-run 'edit {"path":"kept","old_string":"old","new_string":"new"}'
		agent-run 'write {"path":"fresh","content":"new"}'
		try agent-run --output-dir out answer
		echo "holds $(cat kept):" $(ls -A)`).Exits(0).
		Prints("kept: no space left").Prints("fresh: no space left").Prints("agent-run exits 2").Prints("holds old: filler kept out\n")
}

func TestFullTempFolderStillRunsCommands(t *testing.T) {
	w, _ := responsive(t, repeating)
	out := onSmallDisk(t, w, `fill; TMPDIR=$DISK agent-run --yolo 'bash {"command":"seq 100000"}'; echo left: $(ls -A $DISK)`)
	out.Exits(0).Prints("1\n2\n").Prints("100000").Prints("left: filler\n")
}

func TestReadOnlyHome(t *testing.T) {
	w, _ := responsive(t, repeating)
	out := onSmallDisk(t, w, `unset AGENT_HOME; export HOME=$DISK
		agent-run --session job first-words >/dev/null
		mount -o remount,ro $DISK
		try agent-run more; try agent-send job more; try agent-trust add; try agent-session show job
		XDG_STATE_HOME=$TMPDIR agent-run elsewhere`).Exits(0)
	equal(t, "remedies", strings.Count(out.Stdout, "set XDG_STATE_HOME"), 3)
	contains(t, out.Stdout, "agent-run exits 2", "agent-send exits 2", "agent-trust exits 2", "first-words", "agent-session exits 0", "elsewhere")
}

func TestWorkingFolderDeletedBefore(t *testing.T) {
	w, _ := responsive(t, echoing)
	w.Run("agent-run", "--session", "job", "first-words").Exits(0)
	const gone = "mkdir gone && cd gone && rmdir ../gone && "
	for _, line := range []string{"agent-run go", "agent-session ls", "agent-trust add"} {
		w.Sh(gone + line).Exits(1).Says("no such file")
	}
	for _, line := range []string{"agent-session ls -A", "agent-session show job", "agent-session ps", "agent-send job more", "agent-trust ls"} {
		w.Sh(gone + line).Exits(0)
	}
}

func TestWorkingFolderDeletedDuringARun(t *testing.T) {
	w, model := scripted(t, llmtest.Bash(`rmdir "$PWD"`), llmtest.Use("write", `{"path":"new","content":"x"}`), llmtest.Bash("echo ran"), llmtest.Say("done"))
	w.Sh("mkdir project && cd project && agent-run --yolo --session job go").Exits(0)
	contains(t, model.Requests()[2].Last(), "working folder is gone")
	contains(t, model.Requests()[3].Last(), "project")
	equal(t, "brought back", w.Exists("project"), false)
	w.Run("agent-run", "--session", "job", "more").Exits(0).Says("moves from")
}

func TestClosedStreamsHarmNoState(t *testing.T) {
	w, _ := responsive(t, echoing)
	w.Run("agent-run", "--session", "job", "first-words").Exits(0)
	w.Run("agent-trust", "add").Exits(0)
	for _, line := range []string{"agent-run go", "agent-session export job", "agent-send job more", "agent-trust ls"} {
		for _, closed := range []string{"<&-", ">&-", "2>&-", "<&- >&- 2>&-"} {
			w.Sh(line + " " + closed).Exits(0)
		}
		w.Sh(line + " 1</dev/null").Exits(2).Says("bad file descriptor") // open, but not for writing
	}
	w.Sh("agent-chat <&-").Exits(1).Says("needs a terminal")
	w.Run("agent-session", "export", "job").Exits(0).Prints("first-words")
}

func TestTextInAnotherEncodingIsNeverMangled(t *testing.T) {
	w, model := responsive(t, echoing)
	w.Write("latin1", "# one\n# caf\xe9\n")
	for _, flags := range []string{"--prompt-file latin1", "go --system-prompt-file latin1", "go --schema latin1"} {
		w.Sh("agent-run " + flags).Exits(1).Says("latin1:2: the byte 0xE9 is not UTF-8")
	}
	w.Run("agent-run", "caf\xe9").Exits(1).Says("not UTF-8")
	equal(t, "requests", len(model.Requests()), 0)

	w.Sh("agent-run < latin1").Exits(0).Prints(`caf\xE9`).Says("not all UTF-8")
	equal(t, "items", column(w.Sh("agent-run --each '{{.}}' < latin1").Exits(1).Says("line 2: the byte 0xE9"), "text"), "# one|")
	w.Sh("agent-run --session job go && agent-send job < latin1 && agent-run --session job").Exits(0).Prints(`caf\xE9`)
	w.Write("utf16", "\xff\xfec\x00a\x00f\x00\xe9\x00\r\x00x\x00")
	w.Sh("agent-run --prompt-file utf16").Exits(0).Prints("café\nx")
	w.Config("theme = 'caf\xe9'")
	w.Run("agent-run", "go").Exits(1).Says("config.toml:1: the byte 0xE9")
}

func TestUnusableInputIsRefusedBeforeAnyRequest(t *testing.T) {
	w, model := responsive(t, echoing)
	w.Write("indented", "[\n  {\"a\": 1}\n]\n")
	w.Write("deep", strings.Repeat(`{"items":`, 300)+"{}"+strings.Repeat("}", 300))
	w.Write("loop", `{"properties":{"a":{"$ref":"#/$defs/a"}},"$defs":{"a":{"anyOf":[{"$ref":"#/$defs/a"}]}}}`)
	w.Write("wide", fmt.Sprintf(`{"a":"%s"}`, strings.Repeat("x", 1<<20)))
	for line, cause := range map[string]string{
		"agent-run --each go < indented":                                   "several lines",
		`echo '[{"a":1}]' | agent-run --each '{{a}}'`:                      "jq -c",
		`printf 'a\rb\r' | agent-run --each go`:                            "carriage return",
		"agent-run --each '" + strings.Repeat("{{a}}", 17) + "' < wide":    "limit of 16 MB",
		`head -c 9000000 /dev/zero | tr '\0' '[' | agent-run --each {{a}}`: "not JSON",
		"agent-run go --schema deep":                                       "limit of 200",
		"agent-run go --schema loop":                                       "leads back to itself",
		"agent-run go --schema /dev/zero":                                  "limit of 1 MB",
		"agent-run go --system-prompt-file /dev/zero":                      "limit of 1 MB",
		"agent-run go --system-prompt-file /dev/null":                      "is empty",
		"agent-run --prompt-file /dev/zero":                                "limit of 16 MB",
		"agent-run go < /dev/zero":                                         "limit of 16 MB",
		"agent-send job < /dev/zero":                                       "limit of 1 MB",
		"mkfifo config.toml; AGENT_HOME=. agent-run go":                    "is a pipe",
	} {
		w.Sh(line).Exits(1).Says(cause)
	}
	w.Sh("mkfifo silent; agent-run --prompt-file silent --time-limit 0.1").Exits(3)
	equal(t, "requests", len(model.Requests()), 0)
}

func TestResumeRemovesTheDraftOfAKilledEdit(t *testing.T) {
	for _, line := range []string{"agent-run --session job --yolo go", "echo item | agent-run --session job --yolo --each go"} {
		t.Run(line, func(t *testing.T) {
			w, _ := scripted(t, llmtest.Use("write", `{"path":"f","content":"new"}`), llmtest.Bash("kill -9 $PPID"), llmtest.Say("done"))
			w.Sh(line + "; true").Exits(0)
			// No test can aim at the moment when the draft has a name, so it is put there afterwards.
			draft := ".agent-" + safefile.Digest([]byte("f" + safefile.Digest([]byte("new"))))[:12] + ".tmp"
			w.Write(draft, "new")
			w.Sh(line).Exits(0)
			equal(t, "the draft is there", w.Exists(draft), false)
		})
	}
}
