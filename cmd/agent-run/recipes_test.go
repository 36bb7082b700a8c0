package main_test

import (
	"os"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"agentutils/lib/clitest"
	"agentutils/lib/llmtest"
)

// recipes returns the code of each recipe by its heading.
func recipes(t *testing.T) map[string]string {
	page, err := os.ReadFile("../../docs/recipes.md")
	if err != nil {
		t.Fatal(err)
	}
	found := map[string]string{}
	for _, section := range strings.Split(string(page), "\n## ")[1:] {
		heading, _, _ := strings.Cut(section, "\n")
		_, found[heading], _ = strings.Cut(strings.Split(section, "```")[1], "\n")
	}
	return found
}

func TestRecipes(t *testing.T) {
	type recipe struct {
		replies []llmtest.Reply
		try     func(t *testing.T, w *clitest.World, model *llmtest.Server, code string)
	}
	tests := map[string]recipe{
		"Review a diff": {nil, func(t *testing.T, w *clitest.World, model *llmtest.Server, code string) {
			w.Sh(code).Exits(0).Prints("done")
			contains(t, lastRequest(t, model).Last(), "+echo new")
		}},
		"Write a commit message": {[]llmtest.Reply{llmtest.Say("Say new")}, func(_ *testing.T, w *clitest.World, _ *llmtest.Server, code string) {
			w.Sh(code).Exits(0)
			w.Sh("git log -1 --format=%s").Prints("Say new")
			w.Sh(code).Exits(1).Says("stdin is empty")
		}},
		"Triage issues into JSON": {[]llmtest.Reply{llmtest.Say(`{"label":"bug"}`)}, func(t *testing.T, w *clitest.World, model *llmtest.Server, code string) {
			w.Write("issues.ndjson", `{"number":7,"title":"Crash","body":"On start"}`+"\n")
			for range 2 {
				equal(t, "labels", w.Sh(code).Exits(0).Stdout, `{"number":7,"label":"bug"}`+"\n")
			}
			equal(t, "requests", len(model.Requests()), 1)
		}},
		"Fix until the tests pass": {[]llmtest.Reply{llmtest.Say("looks fine"), llmtest.Bash("touch fixed"), llmtest.Say("fixed")}, func(t *testing.T, w *clitest.World, _ *llmtest.Server, code string) {
			w.Sh(code).Exits(0).Prints("fixed")
			equal(t, "the checkout changed", w.Exists("fixed"), false)
		}},
		"A nightly job": {nil, func(t *testing.T, w *clitest.World, model *llmtest.Server, code string) {
			w.Write("~/shop/README", "")
			for range 2 {
				w.Run("sh", "-c", strings.SplitN(code, " ", 6)[5]).Exits(0)
			}
			equal(t, "reports", w.Read("~/nightly.md"), "done\ndone\n")
			equal(t, "messages", len(lastRequest(t, model).Messages()), 3)
		}},
		"A GitHub Actions step": {nil, func(t *testing.T, w *clitest.World, _ *llmtest.Server, code string) {
			var steps []struct{ Run string }
			equal(t, "parsing", yaml.Unmarshal([]byte(code), &steps), nil)
			w.Env = append(w.Env, "GITHUB_BASE_REF=main", "RUNNER_TEMP="+w.Home, "GITHUB_STEP_SUMMARY="+w.Path("~/summary"))
			w.Sh("git update-ref refs/remotes/origin/main main && " + steps[0].Run).Exits(0)
			equal(t, "summary", w.Read("~/summary"), "done\n")
			contains(t, w.Read("~/review/export.json"), "finished")
		}},
		"Fan out and gather": {nil, func(t *testing.T, w *clitest.World, model *llmtest.Server, code string) {
			w.Sh(code).Exits(0).Prints("done")
			contains(t, lastRequest(t, model).Last(), "## a.sh\ndone\n## b.sh\ndone")
		}},
	}
	for heading, code := range recipes(t) {
		t.Run(heading, func(t *testing.T) {
			test, ok := tests[heading]
			if !ok {
				t.Fatal("this recipe has no test")
			}
			w, model := scripted(t, test.replies...)
			w.Env = append(w.Env, "AGENT_MODEL=priced")
			w.Config("[models.priced]\nprovider = 'openai'\nname = 'test-model'\ninput_price = 1\noutput_price = 1\n")
			w.Write("Makefile", "test:\n\ttest -e fixed\n")
			w.Sh("git init -q -b main && touch a.sh b.sh && git add . && git commit -qm start && echo 'echo new' > a.sh && git add a.sh").Exits(0)
			test.try(t, w, model, code)
		})
	}
}
