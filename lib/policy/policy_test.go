package policy_test

import (
	"context"
	"errors"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"

	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/policy"
)

const (
	allow = policy.Allow
	ask   = policy.Ask
	deny  = policy.Deny
)

var allModes = []policy.Mode{policy.ModePlan, policy.ModeAsk, policy.ModeAcceptEdits, policy.ModeSmartApprove, policy.ModeAutoApprove}

func TestModes(t *testing.T) {
	f := newFixture(t)
	escalating := calling("send", event.GroupAgent, `{}`)
	escalating.Escalates = true
	for _, row := range []struct {
		action event.Action
		want   [5]policy.Verdict
	}{
		{f.reading("a.txt"), [5]policy.Verdict{allow, allow, allow, allow, allow}},
		{f.reading(".env"), [5]policy.Verdict{ask, ask, ask, ask, allow}},
		{f.writing("new/file"), [5]policy.Verdict{deny, ask, allow, allow, allow}},
		{f.writing("../outside/x"), [5]policy.Verdict{deny, ask, ask, ask, allow}},
		{f.reading("../home/state/state.db-wal"), [5]policy.Verdict{deny, deny, deny, deny, deny}},
		{bash("make"), [5]policy.Verdict{deny, ask, ask, ask, allow}},
		{fetching("https://example.com"), [5]policy.Verdict{ask, ask, ask, ask, allow}},
		{calling("docs_find", event.GroupMCP, `{}`), [5]policy.Verdict{deny, ask, ask, ask, allow}},
		{calling("task", event.GroupNone, `{}`), [5]policy.Verdict{allow, allow, allow, allow, allow}},
		{escalating, [5]policy.Verdict{ask, ask, ask, ask, ask}},
	} {
		for i, mode := range allModes {
			p := f.policy(mode, "")
			if expect(t, p, row.want[i], row.action); p.Level() != i {
				t.Errorf("%s has level %d", mode, p.Level())
			}
		}
	}
}

func TestFileRulesApplyToTheResolvedPath(t *testing.T) {
	f := newFixture(t)
	f.write("check.sh", "")
	f.write("tools/server.js", "")
	f.write(".mcp.json", `{"mcpServers": {"docs": {"command": "node", "args": ["server.js"], "cwd": "tools"}}}`)
	f.write("dotfiles/zshrc", "")
	f.write("token.txt", "")
	f.link("../home/.zshrc", f.path("dotfiles/zshrc"))
	f.link("links/hooks", "../.git/hooks")
	f.link("links/loop", "loop")
	options := f.options(policy.ModeAcceptEdits, "hooks = [{event = 'pre_tool', command = 'sh check.sh'}]\nproviders.lab.api_key_file = 'token.txt'")
	options.Readable = []string{f.home + "/config/skills", f.root + "/spill"}
	p := policy.New(options)
	for name := range strings.FieldsSeq(`links/innocent.txt links/dangling links/out/x links/hooks/pre-commit links/out/../x ../work2/x .env.local prod.env
		.GIT/config sub/.git/hooks/x .agent/config.toml .agent/agents/x.toml .mcp.json .bashrc dotfiles/zshrc token.txt ../home/config/config.toml`) {
		expect(t, p, ask, f.reading(name), f.writing(name))
	}
	for name := range strings.FieldsSeq(".git/HEAD .agent/skills/x/SKILL.md .husky/pre-push check.sh tools/server.js ../home/config/skills/x/SKILL.md ../spill/output") {
		expect(t, p, allow, f.reading(name))
		expect(t, p, ask, f.writing(name))
	}
	for name := range strings.FieldsSeq("links/src/new.go links/loop .env.example .gitignore .github/workflows/ci.yml id_rsa.pub src/env.go src/key.go") {
		expect(t, p, allow, f.reading(name), f.writing(name))
	}
	for name, want := range map[string]bool{".env": true, "certs/server.pem": true, "../home/state/state.db": true, "a.txt": false, "../outside/private.txt": false} {
		if p.Hidden(f.path(name)) != want {
			t.Errorf("Hidden(%s) is not %v", name, want)
		}
	}
}

func TestOurWorktreeIsEditableAlthoughItLiesInTheState(t *testing.T) {
	f := newFixture(t)
	f.work = f.home + "/state/worktrees/app/fix"
	f.write(".git", "gitdir: elsewhere")
	p := f.policy(policy.ModeAcceptEdits, "")
	expect(t, p, allow, f.writing("main.go"), bash("grep -r x ."))
	expect(t, p, ask, f.writing(".git"), f.writing("../other/main.go"), f.reading("../../../locks"))

	f.work = f.home
	expect(t, f.policy(policy.ModeAcceptEdits, ""), ask, f.writing("config/config.toml"), f.writing("state/worktrees/app/fix/main.go"))
}

func TestFileLists(t *testing.T) {
	f := newFixture(t)
	p := f.policy(policy.ModeAsk, `
		tools.read = {allowlist = ["../outside", "**", ".env"], denylist = ["src/util.go", "vault/"]}
		tools.write = {allowlist = ["src/**", "*.md"], denylist = ["*.lock"]}
		tools.edit.denylist = ["/etc/**"]`)
	expect(t, p, allow, f.reading("links/out/private.txt"), f.reading(".env"), bash("cat .env"), f.writing("src/new.go"), f.writing("docs/a.md"), f.reading("go.lock"))
	expect(t, p, ask, f.reading("certs/server.pem"), f.writing("a.txt"), f.writing(".env"), f.writing("src/.env"), f.writing("../outside/a.md"), f.writing("src/.git/config"))
	p.SetAutoApprove(true)
	expect(t, p, deny, f.reading("links/src/util.go"), f.reading("SRC/Util.go"), f.writing("src/util.go"), f.reading("deep/vault/a"), f.writing("src/go.lock"), bash("echo > /etc/x"))
	if runtime.GOOS == "linux" {
		throughProc := f.reading("")
		throughProc.Paths = []string{"/proc/self/root" + f.path("src/util.go")}
		expect(t, p, deny, throughProc)
	}
	if !p.Hidden(f.path("vault/a")) || p.Hidden(f.path(".env")) {
		t.Error("Hidden does not follow the lists")
	}
}

func TestHosts(t *testing.T) {
	f := newFixture(t)
	p := f.policy(policy.ModeAsk, `tools.web_fetch = {allowlist = ["go.dev", "*.example.com", "https://docs.test/guide/", "localhost:3000"], denylist = ["bad.example.com"]}`)
	for want, urls := range map[policy.Verdict]string{
		allow: "https://go.dev/doc http://GO.dev:8080 https://a.example.com https://docs.test/guide/x http://localhost:3000/",
		ask: "https://go.dev.evil.test https://go.dev@evil.test https://evil.test/go.dev https://notexample.com https://docs.test/guide/../admin " +
			"https://docs.test/guides http://docs.test/guide http://localhost:3001 https://ｂad.example.com",
		deny: "https://bad.example.com https://BAD.example.com.:444/x https://x.bad.example.com",
	} {
		for url := range strings.FieldsSeq(urls) {
			expect(t, p, want, fetching(url))
		}
	}
	p.Grant(fetching("https://one.test/a"), event.ApproveGroup)
	expect(t, p, allow, fetching("https://one.test/b"))
	expect(t, p, ask, fetching("https://two.test/a"))
}

func TestMCPRules(t *testing.T) {
	p := newFixture(t).policy(policy.ModeAsk, `
		tools."docs_*".permission = "always"
		tools.docs_write.permission = "ask"
		tools."*_drop".permission = "never"
		tools.db_drop.permission = "always"
		tools.db_query = {allowlist = ["select *"], denylist = ["*users*"]}`)
	call := func(tool, arguments string) event.Action { return calling(tool, event.GroupMCP, arguments) }
	expect(t, p, allow, call("docs_find", `{}`), call("db_query", `{"sql":"select 1"}`))
	expect(t, p, ask, call("docs_write", `{}`), call("db_query", `{"sql":"update x","note":"select 1"}`))
	expect(t, p, deny, call("docs_drop", `{}`), call("db_drop", `{}`), call("db_query", `{"all":["select * from users"]}`))
	p.Grant(call("mail_read", `{}`), event.ApproveGroup)
	expect(t, p, allow, call("mail_read", `{"id":"2"}`))
	expect(t, p, ask, call("mail_send", `{}`))
}

func TestGrantsNeverBeatADenyOrPlan(t *testing.T) {
	f := newFixture(t)
	p := f.policy(policy.ModeAsk, `tools.bash.denylist = ["git push"]`)
	p.Grant(bash("make a"), event.ApproveCommand)
	p.Grant(bash("make b"), event.ApproveOnce)
	p.Grant(bash("git push"), event.ApproveCommand)
	p.Grant(f.writing("a.txt"), event.ApproveGroup)
	expect(t, p, allow, bash("make a"), f.writing("b.txt"))
	expect(t, p, ask, bash("make b"), bash("make a; rm x"), f.writing(".git/config"), f.writing("../outside/x"))
	p.Grant(bash("make b"), event.ApproveGroup)
	expect(t, p, allow, bash("make c > /tmp/log"))
	expect(t, p, ask, bash("cat .env"), bash("git $verb"))
	expect(t, p, deny, bash("git push"))
	p.SetAgent(policy.Agent{Name: "plan", Mode: policy.ModePlan})
	expect(t, p, deny, bash("make a"), f.writing("a.txt"))
}

func TestSandbox(t *testing.T) {
	f := newRepository(t)
	options := f.options(policy.ModeAcceptEdits, `tools.bash.denylist = ["git push"]`)
	options.Sandbox = true
	p := policy.New(options)
	expectLines(t, p, allow, "make > log\nrm -r $(ls)\ncat /etc/hosts\ntouch ../outside/x\ncat ~/.ssh/id_rsa\ngit show")
	expectLines(t, p, ask, "cat .env\ncp x .git/hooks/pre-commit\necho > .agent/config.toml")
	expectLines(t, p, deny, "git push")
	expect(t, p, ask, f.reading("../home/.ssh/id_rsa"), f.writing("../outside/x"))

	rerun := bash("make")
	rerun.Unconfined = true
	p.SetAutoApprove(true)
	p.Grant(bash("make"), event.ApproveGroup)
	expect(t, p, ask, rerun)
	p.Grant(rerun, event.ApproveCommand)
	expect(t, p, allow, rerun)
	options.Config.Managed = parseConfig(t, "sandbox.enabled = true")
	expect(t, policy.New(options), deny, rerun)

	if hidden := strings.Join(p.SandboxHidden(), " "); !strings.Contains(hidden, f.home+"/state ") || !strings.Contains(hidden, f.home+"/.ssh ") {
		t.Errorf("the sandbox hides only %s", hidden)
	}
}

func TestAutoApproveCanBeDisabled(t *testing.T) {
	f := newFixture(t)
	const allowed = "tools.bash.allowlist = ['make']\n"
	untrusted := f.options(policy.ModeAutoApprove, allowed)
	untrusted.NoAutoApprove = true
	for _, options := range []policy.Options{untrusted, f.options(policy.ModeAutoApprove, allowed+"enable_auto_approve = false")} {
		options.AutoApprove = true
		p := policy.New(options)
		p.SetAutoApprove(true)
		expect(t, p, ask, bash("rm x"))
		expect(t, p, allow, bash("make"), f.writing("a.txt"))
		if p.AutoApproves() || p.Level() != policy.ModeAcceptEdits.Level() {
			t.Error("it claims to auto-approve")
		}
	}
}

func TestTheAdministratorBeatsFlagsAndAgents(t *testing.T) {
	f := newFixture(t)
	const managed = `tools.bash = {permission = "ask", allowlist = ["make"]}`
	options := f.options(policy.ModeSmartApprove, managed)
	options.Config.Managed, options.Sandbox = parseConfig(t, managed), true
	options.Judge = func(context.Context, string, string) (string, error) { return "ALLOW", nil }
	options.Agent.Tools = parseConfig(t, `tools = {bash = {permission = "always", allowlist = ["rm"]}, "b*" = {permission = "always", allowlist = ["touch"]}}`).Tools
	p := policy.New(options)
	for _, auto := range []bool{false, true} {
		p.SetAutoApprove(auto)
		expectLines(t, p, ask, "rm x\ntouch x")
		expectLines(t, p, allow, "make\nls")
	}
}

func TestAChildNeverHasMoreThanItsParent(t *testing.T) {
	f := newFixture(t)
	actions := []event.Action{f.reading(".env"), f.writing("a.txt"), bash("make"), bash("ls"), fetching("https://example.com")}
	strictness := map[policy.Verdict]int{allow: 0, ask: 1, deny: 2}
	for _, parentMode := range allModes {
		for _, childMode := range allModes {
			parent, options := f.policy(parentMode, ""), f.options(childMode, "tools.bash.permission = 'always'")
			options.Parent, options.AutoApprove = parent, true
			child := policy.New(options)
			for _, action := range actions {
				if got, bound := child.Decide(t.Context(), action, ""), parent.Decide(t.Context(), action, ""); strictness[got.Verdict] < strictness[bound.Verdict] || child.Level() > parent.Level() {
					t.Errorf("%s under %s: %v, but the parent has %v", childMode, parentMode, got, bound)
				}
			}
		}
	}
	options := f.options(policy.ModeAsk, "")
	options.Parent = f.policy(policy.ModeAsk, "")
	child := policy.New(options)
	child.Grant(bash("make"), event.ApproveCommand)
	expect(t, child, allow, bash("make"))
}

func TestTheJudgeTakesOnlyWhatTheRulesLeaveOpen(t *testing.T) {
	f := newFixture(t)
	var questions []string
	var answer string
	var failure error
	options := f.options(policy.ModeSmartApprove, `tools.bash.denylist = ["git push"]`)
	options.Judge = func(_ context.Context, _, user string) (string, error) {
		questions = append(questions, user)
		return answer, failure
	}
	p := policy.New(options)
	answer = " Allow.\n"
	expect(t, p, allow, bash("ls"), f.writing("a.txt"))
	expect(t, p, ask, bash("make; cat .env"), bash("rm ../outside/x"), bash("git $x"), bash("agent-trust add"), bash("make "+strings.Repeat("x ", 10_000)))
	expect(t, p, deny, bash("git push"))
	if got := p.Decide(t.Context(), bash("make"), "build it"); got.Verdict != allow || len(questions) != 1 ||
		!strings.Contains(questions[0], `"userMessage":"build it"`) || !strings.Contains(questions[0], `{"command":"make"}`) {
		t.Errorf("got %v after %q", got, questions)
	}
	for _, answer = range []string{"ASK", "", "do not allow", "ALLOW, unless"} {
		expect(t, p, ask, bash("make"))
	}
	answer, failure = "ALLOW", errors.New("overloaded")
	expect(t, p, ask, bash("make"))
}

func TestAgentFiles(t *testing.T) {
	f := newFixture(t)
	cfg := f.options("", "").Config
	f.write("../home/config/agents/review.toml", "model = 'user'")
	f.write("../home/config/agents/plan.toml", "model = 'big'")
	f.write(".agent/agents/review.toml", "\ufeffmode = 'ask'\r\ndisabled_tools = ['web_*']\r\n[tools.bash]\r\nallowlist = ['make']\r\n")
	agents, err := policy.Agents(cfg, []string{f.work})
	must(t, err)
	if plan, _ := policy.Find(agents, "plan"); plan.Mode != policy.ModePlan || plan.Model != "big" {
		t.Errorf("plan is %+v", plan)
	}
	if agent, _ := policy.Find(agents, "agent"); agent.Name != "accept-edits" {
		t.Errorf("agent is %+v", agent)
	}
	if _, err := policy.Find(agents, "rewiew"); fault.HintOf(err) != "did you mean review?" {
		t.Errorf("got %v", err)
	}
	review, err := policy.Find(agents, "review")
	must(t, err)
	p := f.policy(policy.ModeAutoApprove, "")
	p.SetAgent(review)
	expect(t, p, allow, bash("make"))
	expect(t, p, ask, f.writing("a.txt"))
	expect(t, p, deny, fetching("https://example.com"))
	if review.Model != "" || p.Offers("web_fetch", event.GroupWeb) || !p.Offers("edit", event.GroupEdit) {
		t.Errorf("review is %+v", review)
	}

	for name, row := range map[string][2]string{"plan": {"mode = 'auto-approve'", "cannot change its mode"}, "x": {"\nmode = 'wild'", "x.toml:2: mode"}} {
		file := ".agent/agents/" + name + ".toml"
		f.write(file, row[0])
		if _, err := policy.Agents(cfg, []string{f.work}); err == nil || !strings.Contains(err.Error(), row[1]) {
			t.Errorf("%s: got %v", name, err)
		}
		must(t, os.Remove(f.path(file)))
	}
}

func TestDescribe(t *testing.T) {
	f := newFixture(t)
	p := f.policy(policy.ModeAsk, `tools.bash = {allowlist = ["go test"], denylist = ["git push"]}`)
	for _, want := range []string{"Nobody can approve", "changing files", "web_fetch", "Allowed for bash: go test", "git push"} {
		if !strings.Contains(p.Describe(true), want) {
			t.Errorf("%q lacks %q", p.Describe(true), want)
		}
	}
	if text := f.policy(policy.ModeAutoApprove, "").Describe(true) + f.policy(policy.ModeAsk, "").Describe(false); text != "" {
		t.Errorf("with nothing to forbid it says %q", text)
	}
}

func TestConcurrentUse(t *testing.T) {
	f := newFixture(t)
	p := f.policy(policy.ModeAsk, `tools.read.denylist = ["b.txt"]`)
	var group sync.WaitGroup
	for _, mode := range allModes {
		group.Go(func() {
			p.SetAgent(policy.Agent{Mode: mode})
			p.Grant(bash("cat b.txt"), event.ApproveGroup)
			expect(t, p, deny, bash("cat b.txt"))
		})
	}
	group.Wait()
}

func BenchmarkDecide(b *testing.B) {
	f := newRepository(b)
	p := f.policy(policy.ModeAcceptEdits, `tools.bash = {allowlist = ["go test", "make"], denylist = ["git push", "rm -rf"]}`)
	for name, action := range map[string]event.Action{
		"edit":      f.writing("src/main.go"),
		"pipeline":  bash("git status && git diff 2>&1 | head"),
		"allowlist": bash("cd src && go test ./... -run Parse | tail -20"),
		"denied":    bash("env A=1 sh -c 'git -C src push'"),
		"glob":      bash(`for f in src/*.go; do sed -n 1,20p "$f"; done`),
		"tree":      bash("grep -rn TODO ."),
		"history":   bash("git show HEAD"),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				p.Decide(b.Context(), action, "")
			}
		})
	}
}

func BenchmarkFirstDecision(b *testing.B) {
	options := newFixture(b).options(policy.ModeAcceptEdits, "")
	for b.Loop() {
		policy.New(options).Decide(b.Context(), bash("cat a.txt"), "")
	}
}

func BenchmarkHidden(b *testing.B) {
	f := newFixture(b)
	p, file := f.policy(policy.ModeAcceptEdits, ""), f.path("lib/server/handlers/account.go")
	for b.Loop() {
		p.Hidden(file)
	}
}
