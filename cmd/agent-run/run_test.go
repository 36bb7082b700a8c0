package main_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"agentutils/lib/clitest"
	"agentutils/lib/event"
	"agentutils/lib/llmtest"
)

// scripted returns a world whose model gives these replies.
func scripted(t *testing.T, replies ...llmtest.Reply) (*clitest.World, *llmtest.Server) {
	t.Helper()
	t.Parallel()
	w, model := clitest.New(t), llmtest.New(t, replies...)
	w.UseModel(model.URL)
	return w, model
}

// responsive returns a world whose model answers with a function.
func responsive(t *testing.T, answer func(llmtest.Request) llmtest.Reply) (*clitest.World, *llmtest.Server) {
	t.Helper()
	t.Parallel()
	w, model := clitest.New(t), llmtest.NewFunc(t, answer)
	w.UseModel(model.URL)
	return w, model
}

func lastRequest(t *testing.T, model *llmtest.Server) llmtest.Request {
	t.Helper()
	requests := model.Requests()
	if len(requests) == 0 {
		t.Fatal("the model was never asked")
	}
	return requests[len(requests)-1]
}

// resultOf returns the last record of streaming output.
func resultOf(t *testing.T, out clitest.Output) gjson.Result {
	t.Helper()
	records := out.Records()
	if len(records) == 0 || records[len(records)-1].Get("type").Str != "result" {
		t.Fatalf("the last record is no result: %s\n%s", out.Stdout, out.Stderr)
	}
	return records[len(records)-1]
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%.3000s", part, text)
		}
	}
}

func lacks(t *testing.T, text, part string) {
	t.Helper()
	if strings.Contains(text, part) {
		t.Errorf("want no %q in:\n%.3000s", part, text)
	}
}

func TestFixesAFailingTest(t *testing.T) {
	w, model := scripted(t,
		llmtest.Bash("sh test.sh"),
		llmtest.Use("read", `{"path":"sum.sh"}`),
		llmtest.Use("edit", `{"path":"sum.sh","old_string":"$1 - $2","new_string":"$1 + $2"}`),
		llmtest.Bash("sh test.sh"),
		llmtest.Say("Fixed the sign."))
	w.Write("sum.sh", "echo $(($1 - $2))\n")
	w.Write("test.sh", `[ "$(sh sum.sh 2 3)" = 5 ] && echo PASS || { echo FAIL; exit 1; }`)
	w.Sh("git init -q").Exits(0)

	out := w.Run("agent-run", "fix the failing test", "--auto-approve").Exits(0)
	equal(t, "stdout", out.Stdout, "Fixed the sign.\n")
	equal(t, "stderr", out.Stderr, "")
	equal(t, "sum.sh", w.Read("sum.sh"), "echo $(($1 + $2))\n")
	contains(t, model.Requests()[1].Last(), "FAIL")
	contains(t, lastRequest(t, model).Last(), "PASS")
	if size := len(model.Requests()[0].Body); size > 8000 {
		t.Errorf("the first request has %d bytes", size)
	}
}

func TestPromptSources(t *testing.T) {
	w, model := scripted(t)
	w.Write("task.txt", "\ufefffrom a file\r\n")
	w.Write("secret.txt", "not for you")
	for script, want := range map[string]string{
		`agent-run two words`:                           "two words",
		`agent-run -p "by flag"`:                        "by flag",
		`agent-run "- a list item"`:                     "- a list item",
		`agent-run --prompt-file task.txt`:              "from a file",
		`echo piped | agent-run -p`:                     "piped\n",
		`echo piped | agent-run`:                        "piped\n",
		`echo @secret.txt | agent-run look`:             "look\n\n<stdin>\n@secret.txt\n</stdin>",
		`echo ignored | (agent-run -n alone; cat)`:      "alone",
		`(echo a; sleep 0.2; echo b) | agent-run see -`: "see\n\n<stdin>\na\nb\n</stdin>",
	} {
		w.Sh(script).Exits(0)
		equal(t, script, lastRequest(t, model).Last(), want)
	}
}

func TestSilentStdinIsNamed(t *testing.T) {
	w, model := scripted(t)
	w.Sh(`(until grep -q -e -n err; do sleep 0.05; done; echo late) 2>/dev/null | agent-run go 2>err`).Exits(0)
	contains(t, lastRequest(t, model).Last(), "late")
}

func TestBadUsageStartsNothing(t *testing.T) {
	w, model := scripted(t)
	w.Write("empty.txt", " \n")
	for script, want := range map[string]string{
		`agent-run`:                                  "no prompt",
		`agent-run hi --max-turn 3`:                  "did you mean --max-turns?",
		`agent-run hi --max-turns 0`:                 `--max-turns cannot be "0"`,
		`agent-run hi --max-turns`:                   "--max-turns needs a value",
		`agent-run hi --time-limit soon`:             "such as 10m",
		`agent-run hi --output xml`:                  "text, json, streaming",
		`agent-run hi --log-level loud`:              "unknown log level",
		`agent-run hi --model nowhere/x`:             "nowhere",
		`agent-run hi --agent nobody`:                "nobody",
		`agent-run hi --cwd missing`:                 "cannot work in missing",
		`agent-run hi --disabled-tools bsah`:         "did you mean bash?",
		`agent-run hi --enabled-tools 're:('`:        "bad tool pattern",
		`agent-run hi --resume`:                      "--resume needs a session",
		`agent-run hi --resume f00`:                  "f00",
		`agent-run hi -c`:                            "no session",
		`agent-run hi --session ''`:                  "--session is empty",
		`agent-run hi -p there`:                      "more than one prompt",
		`agent-run hi - </dev/null`:                  "stdin is empty",
		`agent-run --prompt-file empty.txt`:          "is empty",
		`agent-run --prompt-file missing.txt`:        "missing.txt",
		`printf 'a\0b' | agent-run`:                  "not text",
		`(yes || true) | agent-run hi`:               "limit of 16 MB",
		`agent-run hi --max-cost 1`:                  "price of openai/test-model",
		`agent-run hi --daily-cost 1`:                "--session NAME",
		`agent-run hi --system-prompt-file none.txt`: "none.txt",
		`env -u AGENT_MODEL -u OPENAI_API_KEY -u OPENAI_BASE_URL agent-run hi`: "_API_KEY",
	} {
		out := w.Sh(script).Exits(1).Says(want).Says("\nhint: ")
		equal(t, script+": stdout", out.Stdout, "")
		equal(t, script+": lines on stderr", strings.Count(out.Stderr, "\n"), 2)
	}
	equal(t, "requests", len(model.Requests()), 0)
	equal(t, "sessions", w.Run("agent-session", "ls", "-A").Exits(0).Stdout, "")
}

func TestBadConfigNamesFileLineAndKey(t *testing.T) {
	w, _ := scripted(t)
	w.Config("# mine\nactive_mode = \"x\"\n")
	w.Run("agent-run", "hi").Exits(1).Says("config.toml:2: unknown key active_mode").Says("did you mean active_model?")
}

func TestOutputFormats(t *testing.T) {
	w, _ := responsive(t, func(r llmtest.Request) llmtest.Reply {
		if len(r.Messages()) == 1 {
			return llmtest.Use("write", `{"path":"a.txt","content":"<a>"}`)
		}
		return llmtest.Say("written")
	})
	out := w.Run("agent-run", "go", "--output", "streaming").Exits(0)
	records := out.Records()
	equal(t, "records", len(records), 5)
	equal(t, "call", records[1].Get("toolCalls.0.arguments.content").Str, "<a>")
	equal(t, "result", resultOf(t, out).Get(`[outcome,exitCode,text,turns,usage,costUsd,denied,filesChanged]`).Raw,
		`["finished",0,"written",2,{"input":200,"output":20,"cacheRead":0,"cacheWrite":0},null,[],["a.txt"]]`)

	whole := w.Run("agent-run", "go", "--output", "json").Exits(0).Stdout
	equal(t, "valid", gjson.Valid(whole), true)
	equal(t, "types", gjson.Get(whole, "#.type").Raw, `["message","message","message","message","result"]`)

	failed := w.Run("agent-run", "go", "--output", "json", "--model", "nowhere/x").Exits(1).Stdout
	equal(t, "failure", gjson.Get(failed, "#.[type,exitCode]").Raw, `[["result",1]]`)
}

func TestExitCodesTellTheTruth(t *testing.T) {
	again := llmtest.Use("glob", `{"pattern":"*"}`)
	for _, c := range []struct {
		reason string
		code   int
		reply  llmtest.Reply
		flags  []string
	}{
		{"key_refused", 1, llmtest.Reply{Status: 401}, nil},
		{"error", 2, llmtest.Reply{Status: 500}, nil},
		{"max_turns", 3, again, []string{"--max-turns", "2"}},
		{"max_tokens", 3, again, []string{"--max-tokens", "300"}},
		{"time_limit", 3, llmtest.Reply{Text: "so far", Stall: true}, []string{"--time-limit", "0.3"}},
		{"length", 3, llmtest.Reply{Text: "cut", Stop: event.StopLength}, nil},
		{"refusal", 3, llmtest.Reply{Text: "no", Stop: event.StopRefusal}, nil},
		{"gave_up", 5, llmtest.Use("give_up", `{"reason":"no database"}`), nil},
		{"stuck", 5, llmtest.Use("read", `{"path":"missing"}`), nil},
		{"no_answer", 5, llmtest.Say(""), nil},
	} {
		t.Run(c.reason, func(t *testing.T) {
			w, _ := scripted(t, c.reply)
			w.Config("[providers.openai]\nmax_retries = 0\n")
			out := w.Run("agent-run", append(c.flags, "go", "--output=streaming", "--output-dir=out")...).Exits(c.code)
			equal(t, "stopReason", resultOf(t, out).Get("stopReason").Str, c.reason)
			equal(t, "export", gjson.Get(w.Read("out/export.json"), "exitCode").Int(), int64(c.code))
		})
	}
}

func TestDeniedCallExits4AfterTheAnswer(t *testing.T) {
	w, _ := responsive(t, func(r llmtest.Request) llmtest.Reply {
		if len(r.Messages()) == 1 {
			return llmtest.Bash("python3 -c 'open(\"ran\",\"w\")'")
		}
		return llmtest.Say("I could not run it.")
	})
	w.Run("agent-run", "go").Exits(4).Prints("I could not run it.").Says("denied bash")
	result := resultOf(t, w.Run("agent-run", "go", "--on-approval", "ignore", "--output", "streaming").Exits(0))
	equal(t, "denied", result.Get("denied.#.name").Raw, `["bash"]`)
	equal(t, "ran", w.Exists("ran"), false)
}

func TestBadCallsGoBackToTheModel(t *testing.T) {
	w, model := scripted(t, llmtest.Reply{Calls: []llmtest.Call{
		{Name: "bash", Arguments: `{"command":"touch ran" oops`},
		{Name: "shell", Arguments: `{}`},
		{Name: "read", Arguments: `{"file":"x"}`},
		{Name: "read", Arguments: `{"path":3}`},
	}}, llmtest.Say("sorry"))
	w.Run("agent-run", "go", "--yolo").Exits(0)
	contains(t, lastRequest(t, model).Body, "not a valid JSON object", "The tools are: bash, read", "argument path is missing", "cannot be a number")
	equal(t, "ran", w.Exists("ran"), false)
}

func TestToolFilters(t *testing.T) {
	w, model := scripted(t)
	for flags, want := range map[string]string{
		"--enabled-tools read --enabled-tools 'g*' --disabled-tools give_up": "read grep glob",
		"--enabled-tools 're:^(ba.{1,2}|edit)$'":                             "bash edit",
		"--enabled-tools read,todo":                                          "read todo",
		"--disabled-tools '*'":                                               "",
	} {
		w.Sh("agent-run go " + flags).Exits(0)
		equal(t, flags, strings.Join(lastRequest(t, model).Tools(), " "), want)
	}
}

func TestKeysStayOutOfEverything(t *testing.T) {
	const key = "test-key-0123456789abcdef"
	w, model := scripted(t,
		llmtest.Bash("env; cat notes.txt"),
		llmtest.Use("edit", `{"path":"notes.txt","old_string":"note","new_string":"memo"}`),
		llmtest.Say("done"))
	w.Env = append(w.Env, "COPY=Bearer "+key)
	w.Write("notes.txt", "note\n"+key+"\n")
	out := w.Run("agent-run", "my key is "+key, "--yolo", "--output=streaming", "--output-dir=out").Exits(0)
	contains(t, lastRequest(t, model).Body, "AGENT_SESSION=", "[redacted key]")
	lacks(t, lastRequest(t, model).Body, "OPENAI_API_KEY")
	lacks(t, lastRequest(t, model).Body+out.Stdout+out.Stderr, key)
	equal(t, "notes.txt", w.Read("notes.txt"), "memo\n"+key+"\n")
	w.Run("grep", "-r", key, w.Home, "out").Exits(1)
}

func TestExport(t *testing.T) {
	w, _ := scripted(t, llmtest.Say("the answer"))
	w.Config("[models.m]\nprovider='openai'\nname='test-model'\ninput_price=1000\noutput_price=10000\n")
	w.Run("agent-run", "the question", "--model", "m", "--output-dir", "deep/out").Exits(0)
	export := w.Read("deep/out/export.json")
	equal(t, "export", gjson.Get(export, "[outcome,stopReason,usage.input,costUsd,config.model,config.agent,subagents.#]").Raw,
		`["finished","done",100,0.2,"m","accept-edits",0]`)
	contains(t, w.Read("deep/out/session.ndjson"), "the question", "the answer")

	w.Run("agent-run", "--output-dir", "early").Exits(1)
	equal(t, "early failure", gjson.Get(w.Read("early/export.json"), "error").Str, "no prompt")
}

func TestSigtermStopsResumably(t *testing.T) {
	w, model := scripted(t, llmtest.Reply{Calls: []llmtest.Call{
		{Name: "bash", Arguments: `{"command":"echo begun; touch started; sleep 600"}`},
		{Name: "bash", Arguments: `{"command":"touch second"}`},
	}}, llmtest.Say("resumed"))
	run := w.Start("agent-run", "go", "--yolo", "--output-dir", "out")
	w.Until("the command runs", func() bool { return w.Exists("started") })
	_ = run.Process.Signal(syscall.SIGTERM)
	run.Finish().Exits(3).Says("stopped by SIGTERM")
	equal(t, "stopReason", gjson.Get(w.Read("out/export.json"), "stopReason").Str, "signal")

	w.Run("agent-run", "-c").Exits(0).Prints("resumed")
	contains(t, lastRequest(t, model).Body, "begun", "Not run")
	equal(t, "second ran", w.Exists("second"), false)
	w.Run("agent-run", "-c").Exits(1).Says("nothing unfinished")
}

func TestReaders(t *testing.T) {
	long := strings.Repeat("a-rather-long-line-of-the-answer\n", 20000)
	w, _ := scripted(t, llmtest.Say(long))
	equal(t, "bytes for a slow reader", strings.TrimSpace(w.Sh("agent-run go | (sleep 0.5; wc -c)").Exits(0).Stdout), "660000")
	equal(t, "stderr under head", w.Sh("agent-run go | head -1").Exits(0).Stderr, "")
	if _, err := os.Stat("/dev/full"); err == nil {
		w.Sh("agent-run go >/dev/full").Exits(2).Says("cannot write the output")
	}
}

func TestAMistypedFlagIsReportedAsTheResult(t *testing.T) {
	w, model := scripted(t)
	for _, mistake := range []string{"--max-trns", "--sandbox=maybe", "--log-level=maybe", "--check"} {
		out := w.Run("agent-run", "go", mistake, "--output", "streaming", "--output-dir", "report").Exits(1)
		equal(t, "outcome", resultOf(t, out).Get("outcome").Str, "invalid")
		contains(t, w.Read("report/export.json"), `"exitCode": 1`)
		w.Sh("rm -r report").Exits(0)
	}
	equal(t, "requests", len(model.Requests()), 0)
}

func TestTheTimeLimitCoversAFileThatNeverComes(t *testing.T) {
	w, _ := scripted(t)
	w.Sh("mkfifo pipe; agent-run --prompt-file pipe --time-limit 0.1").Exits(3).Says("time limit")
}
