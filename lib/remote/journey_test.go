package remote_test

import (
	"fmt"
	"strings"
	"testing"

	"agentutils/lib/clitest"
)

func TestTheCheckoutArrivesAsItIs(t *testing.T) {
	const odd = "it's \"$(touch owned)\" `id` \\ ; * é -n"
	for _, transport := range []string{"exec", "ssh"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			if transport == "ssh" {
				w.useSSH()
			}
			w.Env = append(w.Env, "ANTHROPIC_API_KEY=sk-local-0123456789abcdef")
			w.Sh(`mkdir sub dir; touch sub/keep dir/inner gone moved; echo old > .env; git add .; git commit -qm more
				echo staged > a.txt; git add a.txt; echo unstaged >> a.txt; rm -r gone dir; echo file > dir; git mv moved renamed
				echo new > $'odd \n*name'; ln -s a.txt link; printf '\0\1' > tool; chmod +x tool`).Exits(0)
			status := "git status --porcelain; git diff --cached; git diff; git ls-files -o --exclude-standard -z | xargs -0 cksum; git rev-parse HEAD"
			want := w.Sh(status).Stdout
			w.Sh(`echo private >> .env; echo private > x.log; echo private > id_rsa; git add id_rsa; git init -q nested
				echo private $ANTHROPIC_API_KEY > notes; cp notes was; git add was; echo clean > was`).Exits(0)
			before := w.checkout()

			sent := w.Run("agent-run", "--remote", "build", "--cwd", "sub", odd+" sk-local-0123456789abcdef").Exits(0).
				Says(".env (may hold secrets)").Says("id_rsa (may").Says("notes (holds a provider key)").Says("was (holds").Says("nested/").Says("go as committed: .env")
			link := strings.TrimSpace(sent.Stdout)
			pulled := w.finish(link)
			equal(t, "the prompt", strings.HasSuffix(pulled.Get("result.text").Str, odd+" [redacted key]"), true)
			there := strings.TrimPrefix(w.far.Run("agent-session", "ls", "--all-workspaces").Exits(0).Records()[0].Get("workspace").Str, "file://")
			equal(t, "the folder", strings.HasSuffix(there, "/sub"), true)
			equal(t, "the checkout there", w.far.Sh("cd "+there+"/..; "+status).Stdout, want)
			w.far.Sh("cd " + there + "; git cat-file --batch-all-objects --batch | grep -ac private").Prints("0\n")
			equal(t, "the checkout here", w.checkout(), before)
		})
	}
}

func TestWhatGitOnlyPointsToIsNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	// Like Git LFS, this filter stores a pointer, and fails where it cannot fetch the content.
	const filter = "git config --global filter.lfs.required true; git config --global filter.lfs.clean 'cat >/dev/null; echo pointer'; git config --global filter.lfs.smudge false"
	w.far.Sh(filter).Exits(0)
	w.Sh(filter + `; echo '*.bin filter=lfs' > .gitattributes; echo content > old.bin; git add .
		mkdir dep; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),dep; git commit -qm more; echo content > new.bin`).Exits(0)

	sent := w.Run("agent-run", "--remote", "build", "--auto-approve", "RUN cat old.bin; echo made > made.bin; echo work > dep/file").Exits(0).
		Says("left out the submodules dep").Says("go as pointers: new.bin, old.bin")
	link := strings.TrimSpace(sent.Stdout)
	pulled := w.finish(link)
	equal(t, "the file there", pulled.Get("result.text").Str, "heard: pointer\n")
	for _, told := range []string{"the submodules dep", "go as pointers: new.bin, old.bin"} {
		equal(t, "the model hears of "+told, strings.Contains(w.model.Requests()[0].Body, told), true)
	}
	w.Sh("git cat-file blob " + pulled.Get("branch").Str + ":made.bin").Prints("made\n")
	w.Run("agent-session", "pull", link).Exits(0).Says("left out what is in the submodules dep")
}

func TestAnUnfinishedMergeIsNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Sh("git checkout -qb other; echo theirs > a.txt; git commit -qam theirs; git checkout -q main; echo ours > a.txt; git commit -qam ours; git merge other").Exits(1)
	sent := w.Run("agent-run", "--remote", "build", "RUN cat a.txt").Exits(0).Says("left out git's record of the unfinished merge")
	equal(t, "the conflict", strings.Contains(w.finish(strings.TrimSpace(sent.Stdout)).Get("result.text").Str, "ours\n=======\ntheirs"), true)
}

func TestLocalVerbsRefuseALink(t *testing.T) {
	t.Parallel()
	const link = "agent://build/6e51cc17-34d9-4f95-93d9-88053d742da4"
	w := clitest.New(t)
	for _, args := range [][]string{{"rm", link}, {"resume", link}, {"move", "--to", ".", "--session", link}} {
		w.Run("agent-session", args...).Exits(1).Says(args[0] + " takes a session of this machine, not a link")
	}
}

func TestPullOnlyAdds(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write("mine", "uncommitted\n")
	before := w.checkout()
	link := w.send("--auto-approve", "RUN echo two > b.txt; git add b.txt; git commit -qm 'Add b'; echo three > c.txt; echo x > .env; echo y > y.log")
	first := w.finish(link)
	branch, id := first.Get("branch").Str, first.Get("session").Str
	equal(t, "files", w.Sh("git ls-tree --name-only "+branch).Stdout, ".gitignore\na.txt\nb.txt\nc.txt\nmine\n")
	w.Sh("git log --format=%s " + branch).Prints("Add b")
	equal(t, "a second pull", w.pull(link).Raw, first.Raw)

	more := func(line string) {
		w.Run("agent-send", "--wake", "--wait", link, "RUN "+line).Exits(0).Prints("heard")
	}
	more("rm c.txt; git commit -q --amend -m Reworded")
	second := w.finish(link)
	equal(t, "the branch and the session", second.Get("[branch,session]").Raw, first.Get("[branch,session]").Raw)
	w.Sh("git merge-base --is-ancestor " + first.Get("commit").Str + " " + branch + " && ! git cat-file -e " + branch + ":c.txt").Exits(0)
	w.Run("agent-session", "show", id).Exits(0).Prints("Add b").Prints("Reworded")

	w.UseModel(w.model.URL)
	w.Run("agent-run", "--resume", id, "--worktree", branch, "RUN cat b.txt").Exits(0).Prints("two")
	more("touch d.txt")
	third := w.finish(link)
	equal(t, "the branch beside one that is checked out", third.Get("branch").Str, branch+"-2")
	equal(t, "the old branch", strings.TrimSpace(w.Sh("git rev-parse "+branch).Stdout), second.Get("commit").Str)
	w.Run("agent-session", "show", id).Prints("cat b.txt")
	w.Run("agent-session", "show", third.Get("session").Str).Prints("touch d.txt")
	equal(t, "another pull", w.pull(link).Raw, third.Raw)
	equal(t, "the checkout", w.checkout(), before)

	w.Sh("mkdir ~/other && cd ~/other && git init -q && agent-session pull " + link).Exits(1).Says("lacks the commit")
}

func TestTheConversationGoesAlong(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.UseModel(w.model.URL)
	w.Run("agent-run", "remember the walrus").Exits(0)
	local := w.Run("agent-session", "export", "latest").Stdout
	w.finish(w.send("-c", "look at @a.txt"))
	request := w.model.Requests()[1]
	equal(t, "the history", request.Messages()[0].Text, "remember the walrus")
	equal(t, "the mention", strings.Contains(request.Last(), "one"), true)
	equal(t, "the system prompt's folder", strings.Contains(request.System(), w.far.Home), true)
	equal(t, "the session here", w.Sh("agent-session ls --get id | tail -1 | agent-session export -").Stdout, local)
}

func TestAmpersandInTheChat(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.UseModel(w.model.URL)
	chat := w.onTerminal("agent-chat", "--agent", "ask")
	chat.shows("test-model")
	chat.types("& RUN touch made")
	chat.shows("agent://build/")
	link := "agent://build/" + w.far.Run("agent-session", "ls", "--all-workspaces").Records()[0].Get("id").Str
	equal(t, "why it stopped", w.finish(link).Get("result.stopReason").Str, "paused")
	w.Run("agent-session", "show", link).Exits(0).Prints("agent-session approve " + link)
	w.Run("agent-session", "tail", link).Exits(0).Prints("agent-session approve " + link)
	w.Run("agent-session", "approve", link).Exits(0).Says("approved")
	w.Sh("git cat-file -e " + w.finish(link).Get("branch").Str + ":made").Exits(0)
}

func TestAPausedCallGoesAlong(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.UseModel(w.model.URL)
	w.Run("agent-run", "--agent", "ask", "--on-approval", "pause", "RUN touch made").Exits(4)
	link := w.send("-c", "SAY afterwards")
	w.Run("agent-session", "show", link).Prints("waits for approval")
	w.Run("agent-session", "reject", link).Exits(0)
	equal(t, "the answer", w.finish(link).Get("result.text").Str, "afterwards")
}

func TestAPulledSessionBringsNoCheckToRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.UseModel(w.model.URL)
	link := w.send("--agent", "ask", "--on-approval", "pause", "--check", "touch checked", "RUN touch made")
	w.finish(link)
	id := link[len(link)-36:]
	w.Run("agent-session", "pull", link)
	w.Run("agent-session", "reject", id).Exits(0)
	w.Run("agent-run", "--resume", id).Exits(0)
	equal(t, "the check ran here", w.Exists("checked"), false)
}

// BenchmarkSend starts a run of a project that the remote has seen before, up to its link.
func BenchmarkSend(b *testing.B) {
	w := newWorld(b)
	w.Sh("mkdir src && for n in $(seq 2000); do echo $n > src/$n; done && git add . && git commit -qm files && echo new > new").Exits(0)
	w.send("hello")
	for b.Loop() {
		w.send("hello")
	}
}

func TestFlagsAreCarried(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write("~/schema.json", `{"type":"object","required":["ok"]}`)
	w.Write("~/system", "Be a parrot.")
	for want, args := range map[string][]string{
		"done":           {"--schema", w.Path("~/schema.json"), "--system-prompt-file", w.Path("~/system"), "--check", `test "$(cat 'a.txt')" = one`, `SAY {"ok":true}`},
		"schema_not_met": {"--schema", w.Path("~/schema.json"), "SAY no"},
		"check_failed":   {"--check", "false", "hello"},
		"max_turns":      {"--max-turns", "1", "RUN ls"},
	} {
		equal(t, "why it stopped", w.finish(w.send(args...)).Get("result.stopReason").Str, want)
	}
	systems := ""
	for _, request := range w.model.Requests() {
		systems += request.System()
	}
	equal(t, "own system prompts", strings.Count(systems, "Be a parrot."), 1)
}

func TestShallowClone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Sh("git commit -q --allow-empty -m second && git clone -q --depth 1 file://$PWD ~/shallow").Exits(0)
	w.Work = w.Path("~/shallow")
	for range 2 {
		pulled := w.finish(w.send("--auto-approve", "RUN git log --format=%s; touch new"))
		equal(t, "the log", strings.TrimSpace(pulled.Get("result.text").Str), "heard: second")
	}
}

func TestTheManualsExamples(t *testing.T) {
	t.Parallel()
	clitest.Need(t, "make")
	clitest.Need(t, "parallel")
	w := newWorld(t)
	w.useSSH()
	w.Write("Makefile", "test:\n\techo passed > result\n")
	w.Sh("set -e\n" + documented(t, "Send, watch and pull")).Exits(0).Prints("heard: fix the failing tests").Prints("+passed")

	var issues strings.Builder
	for n := range 120 {
		fmt.Fprintf(&issues, `{"number":%d,"title":"it's $HOME {}"}`+"\n", n)
	}
	w.Write("issues.ndjson", issues.String())
	w.Sh(documented(t, "Batches over several machines")).Exits(0)
	records := w.Sh("cat labels.ndjson").Records()
	equal(t, "records", len(records), 120)
	for n, line := range strings.Split(strings.TrimSpace(issues.String()), "\n") {
		equal(t, "an answer", records[n].Get("text").Str, "heard: Label this issue as bug or feature: "+line)
	}
}

func TestManyAtOnceInAConflict(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Sh(`git switch -qc side; echo side > a.txt; git commit -qam side; git switch -q main; echo main > a.txt; git commit -qam main
		git merge side; echo kept > forced.log; git add -f forced.log`).Exits(0)
	var sends []*clitest.Process
	for n := range 3 {
		sends = append(sends, w.Start("agent-run", "--remote", "build", fmt.Sprint("SAY ", n)))
	}
	for n, send := range sends {
		pulled := w.finish(strings.TrimSpace(send.Finish().Exits(0).Stdout))
		equal(t, "the answer", pulled.Get("result.text").Str, fmt.Sprint(n))
		branch := pulled.Get("branch").Str
		equal(t, "the files", w.Sh("git show "+branch+":a.txt "+branch+":forced.log").Stdout, w.Read("a.txt")+"kept\n")
	}
}
