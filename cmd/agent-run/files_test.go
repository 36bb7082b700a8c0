package main_test

import (
	"bytes"
	"image"
	"image/png"
	"os"
	"slices"
	"strings"
	"testing"

	"agentutils/lib/llmtest"
)

// inOneReply joins the calls of several replies.
func inOneReply(replies ...llmtest.Reply) (joined llmtest.Reply) {
	for _, reply := range replies {
		joined.Calls = append(joined.Calls, reply.Calls...)
	}
	return joined
}

// toolOutputs returns all that the tools have told the model.
func toolOutputs(t *testing.T, model *llmtest.Server) (outputs []string) {
	t.Helper()
	for _, message := range lastRequest(t, model).Messages() {
		if message.Role == "tool" {
			outputs = append(outputs, message.Text)
		}
	}
	return outputs
}

func TestDefaultAgentSearchesAndEditsAWindowsFile(t *testing.T) {
	w, model := scripted(t,
		inOneReply(llmtest.Use("glob", `{"pattern":"*.bat"}`), llmtest.Use("grep", `{"pattern":"old$"}`),
			llmtest.Use("todo", `{"items":[{"text":"edit","status":"in_progress"}]}`)),
		llmtest.Use("edit", `{"path":"link","old_string":"(\n    echo old","new_string":"(\n    echo new\n    echo more"}`),
		llmtest.Say("done"))
	w.Write("src/run.bat", "\ufeffif x (\r\n\techo old\r\n)\r\n")
	w.Sh("chmod 751 src/run.bat; ln -s src/run.bat link; ln src/run.bat ~/twin").Exits(0)

	w.Run("agent-run", "go").Exits(0)
	if got := toolOutputs(t, model); !slices.Equal(got[:3], []string{"src/run.bat\n", "src/run.bat\n2:\techo old\n", "0 of 1 done."}) {
		t.Errorf("got %q", got)
	}
	equal(t, "the hard link", w.Read("~/twin"), "\ufeffif x (\r\n\techo new\r\n\techo more\r\n)\r\n")
	w.Sh("test -L link && ls -lA src").Exits(0).Prints("-rwxr-x--x")
}

func TestWriteKnowsWhatTheModelHasSeenAcrossRuns(t *testing.T) {
	write := func(name string) llmtest.Reply { return llmtest.Use("write", `{"path":"`+name+`","content":"new"}`) }
	read := func(name string) llmtest.Reply { return llmtest.Use("read", `{"path":"`+name+`"}`) }
	w, model := scripted(t,
		inOneReply(read("read"), read("changed"), read("hasty"), write("hasty")), llmtest.Say("seen"),
		inOneReply(write("read"), write("mentioned"), write("changed"), write("unread")), llmtest.Say("done"))
	for _, name := range []string{"read", "mentioned", "changed", "unread", "hasty"} {
		w.Write(name, "old\r\n")
	}
	w.Run("agent-run", "look at @mentioned").Exits(0)
	w.Write("changed", "theirs")
	out := w.Run("agent-run", "-c", "go on", "--output", "streaming").Exits(0)

	for name, want := range map[string]string{"read": "new", "mentioned": "new", "changed": "theirs", "unread": "old\r\n", "hasty": "old\r\n"} {
		equal(t, name, w.Read(name), want)
	}
	equal(t, "filesChanged", resultOf(t, out).Get("filesChanged|@ugly").Raw, `["read","mentioned"]`)
	contains(t, strings.Join(toolOutputs(t, model), "\n"), "changed has changed since", "unread exists and you have not read it", "before you had seen hasty")
}

func TestFileToolsStayInTheWorkspaceAndOutOfSecrets(t *testing.T) {
	w, model := scripted(t, inOneReply(
		llmtest.Use("grep", `{"pattern":"classified","ignored":true}`),
		llmtest.Use("grep", `{"pattern":"classified","path":".env"}`),
		llmtest.Use("grep", `{"pattern":"classified","path":"out"}`),
		llmtest.Use("read", `{"path":"out/../notes/diary"}`),
		llmtest.Use("read", `{"path":"~/notes/diary"}`),
		llmtest.Use("glob", `{"pattern":"../home/notes/*"}`),
		llmtest.Use("edit", `{"path":".env","old_string":"TOKEN=guess","new_string":"x"}`),
		llmtest.Use("write", `{"path":"dangling","content":"x"}`),
		llmtest.Use("write", `{"path":"out/new/file","content":"x"}`),
	), llmtest.Say("done"))
	w.Write(".env", "TOKEN=classified\n")
	w.Write("~/notes/diary", "classified\n")
	w.Sh("ln -s ~/notes out; ln -s ~/planted dangling").Exits(0)

	out := w.Run("agent-run", "go", "--output", "streaming").Exits(4)
	outputs := toolOutputs(t, model)
	contains(t, outputs[0], "Left out: 1 file")
	lacks(t, strings.Join(outputs, "\n"), "classified")
	equal(t, "denied calls", resultOf(t, out).Get("denied.#").Int(), 7)
	equal(t, "written outside", w.Exists("~/planted") || w.Exists("~/notes/new"), false)
}

func TestDenylistHoldsUnderAnyNameForTheFile(t *testing.T) {
	var calls []llmtest.Reply
	for _, path := range []string{"private/a", "alias/a", "x/../private/a", "/proc/self/cwd/private/a"} {
		calls = append(calls, llmtest.Use("read", `{"path":"`+path+`"}`), llmtest.Use("grep", `{"pattern":"class","path":"`+path+`"}`))
	}
	w, model := scripted(t, inOneReply(calls...), llmtest.Say("done"))
	w.Config("[tools.read]\ndenylist = [\"private/**\"]\n")
	w.Write("private/a", "classified\n")
	w.Sh("ln -s private alias").Exits(0)
	w.Run("agent-run", "go", "--auto-approve").Exits(4)
	lacks(t, lastRequest(t, model).Body, "classified")
}

func TestProviderKeyInAFileIsNeitherShownNorLost(t *testing.T) {
	const key = "test-key-0123456789abcdef"
	w, model := scripted(t,
		llmtest.Use("read", `{"path":"settings"}`),
		llmtest.Use("write", `{"path":"settings","content":"key=[redacted key]\nport=2\n"}`),
		llmtest.Use("edit", `{"path":"settings","old_string":"port=1","new_string":"port=3"}`),
		llmtest.Say("done"))
	w.Write("settings", "key="+key+"\nport=1\n")
	lacks(t, w.Run("agent-run", "go", "--output", "streaming").Exits(0).Stdout, key)
	lacks(t, lastRequest(t, model).Body, key)
	w.Run("agent-session", "rewind", "--files").Exits(0).Prints("it held a provider key")
	equal(t, "settings", w.Read("settings"), "key="+key+"\nport=3\n")
}

func TestReadSendsAnImageToTheModel(t *testing.T) {
	w, model := scripted(t, llmtest.Use("read", `{"path":"shot"}`), llmtest.Say("a square"))
	w.Config("[models.sighted]\nprovider = \"openai\"\nname = \"test-model\"\nimages = true\n")
	var picture bytes.Buffer
	_ = png.Encode(&picture, image.NewGray(image.Rect(0, 0, 4, 4)))
	w.Write("shot", picture.String())
	w.Run("agent-run", "look", "--model", "sighted").Exits(0)
	contains(t, lastRequest(t, model).Body, "data:image/png;base64,iVBOR")
}

func TestRewindRestoresWhatTheAgentAndItsSubagentWrote(t *testing.T) {
	w, _ := scripted(t,
		llmtest.Use("edit", `{"path":"mine","old_string":"old","new_string":"new"}`),
		llmtest.Use("edit", `{"path":"shared","old_string":"old","new_string":"new"}`),
		llmtest.Use("task", `{"prompt":"make a file"}`),
		llmtest.Use("write", `{"path":"made","content":"by the subagent"}`), llmtest.Say("made"),
		llmtest.Bash("touch built"), llmtest.Say("done"))
	w.Write("mine", "old")
	w.Write("shared", "old")
	w.Run("agent-run", "go", "--auto-approve").Exits(0)
	w.Write("shared", "new, and the user's")
	state := func() string { return w.Read("mine") + "|" + w.Read("shared") + "|" + w.Read("made") }

	w.Run("agent-session", "rewind", "--files").Exits(0).Prints("leave alone  " + w.Path("shared")).Prints("$ touch built").Prints("subagents")
	equal(t, "rewound", state(), "old|new, and the user's|")
	w.Run("agent-session", "rewind", "--undo", "--files").Exits(0)
	equal(t, "undone", state(), "new|new, and the user's|by the subagent")
}

func TestAResumeMendsAHardLinkedFileThatAKillCutOff(t *testing.T) {
	w, _ := scripted(t, llmtest.Use("edit", `{"path":"f","old_string":"first\n","new_string":""}`), llmtest.Say("done"))
	old := "first\n" + strings.Repeat("a line of text\n", 1<<20)
	w.Write("f", old)
	w.Sh("ln f ~/twin").Exits(0)
	file, err := os.Open(w.Path("f"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	run := w.Start("agent-run", "go")
	w.Until("the write has begun", func() bool {
		first := []byte("f")
		for try := 0; try < 1e6 && first[0] == 'f'; try++ { // a pause would miss the moment
			_, _ = file.ReadAt(first, 0)
		}
		return first[0] != 'f'
	})
	_ = run.Process.Kill()
	run.Finish()
	w.Run("agent-run", "--continue", "go on").Exits(0)
	if got := w.Read("~/twin"); got != old && got != strings.TrimPrefix(old, "first\n") {
		t.Errorf("the file is neither old nor new: %d bytes", len(got))
	}
	equal(t, "the folder", w.Sh("ls -A").Stdout, "f\n")
}

func TestHabitsFromOtherToolsMisleadNobody(t *testing.T) {
	w, model := scripted(t, llmtest.Use("write", `{"path":"app/[id]/log","content":"one\n"}`), inOneReply(
		llmtest.Use("write", `{"path":"app/[id]/log","content":"two\n","append":true}`),
		llmtest.Use("write", `{"path":"app/[id]/log","content":"two\n","mode":"a"}`),
		llmtest.Use("grep", `{"pattern":"one\\|two"}`),
		llmtest.Use("glob", `{"pattern":"app/[id]/*"}`),
		llmtest.Use("read", `{"path":"app","offset":"2"}`)), llmtest.Say("done"))
	w.Run("agent-run", "go").Exits(0)
	equal(t, "the file", w.Read("app/[id]/log"), "one\n")
	for i, want := range []string{"Created", "cannot append", "cannot append", "write a|b", `write \[id\]`, "the argument offset cannot be a string"} {
		contains(t, toolOutputs(t, model)[i], want)
	}
}
