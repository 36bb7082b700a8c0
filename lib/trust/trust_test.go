package trust_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"agentutils/lib/config"
	"agentutils/lib/store"
	"agentutils/lib/trust"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// repository makes a project with the given files, and returns its root.
func repository(t testing.TB, files map[string]string) (*store.Store, config.Paths, string) {
	home, err := config.Workspace(t.TempDir())
	must(t, err)
	paths, root := config.Paths{Home: home, Config: home + "/.agent", State: home + "/.agent"}, home+"/app"
	files[".git/HEAD"], files["api/main.go"] = "", ""
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o644))
	}
	st, err := store.Open(paths.State)
	must(t, err)
	t.Cleanup(func() { _ = st.Close() })
	return st, paths, root
}

func TestWhatLoadsInEachState(t *testing.T) {
	st, paths, root := repository(t, map[string]string{"AGENTS.md": "", "api/.agent/config.toml": "default_agent = 'ask'"})
	api := root + "/api"
	check := func(forThisRun bool, text, settings, skipped []string, needsDecision, autoApprove bool) trust.Folder {
		t.Helper()
		f, err := trust.Load(st, paths, api, forThisRun)
		must(t, err)
		if !slices.Equal(f.TextDirs, text) || !slices.Equal(f.SettingDirs, settings) || !slices.Equal(f.Skipped, skipped) ||
			f.NeedsDecision() != needsDecision || f.AllowsAutoApprove() != autoApprove || (f.Warning() == "") != (skipped == nil) {
			t.Errorf("got %+v", f)
		}
		return f
	}
	both, all := []string{root, api}, []string{"../AGENTS.md", ".agent/config.toml"}
	check(true, both, both, nil, false, true)
	check(false, nil, nil, all, true, false)

	must(t, trust.Decide(st, paths, root, true))
	check(false, both, both[:1], all[1:], true, false)
	must(t, trust.Decide(st, paths, api, true))
	must(t, trust.Decide(st, paths, api+"/vendor", false))
	if f := check(false, both, both, nil, false, true); f.Trusts(api+"/vendor/x") || !f.Trusts(api+"/src") {
		t.Error("a denied folder below the workspace is not told apart")
	}
	must(t, trust.Decide(st, paths, root, false))
	check(false, both[1:], both[1:], all[:1], false, true)
	must(t, trust.Decide(st, paths, api, false))
	check(false, nil, nil, all, false, false)
}

func TestAFolderWithoutProjectFilesNeedsNoDecision(t *testing.T) {
	st, paths, root := repository(t, map[string]string{"../.agent/config.toml": "", "../.agents/skills/x/SKILL.md": ""})
	for _, dir := range []string{root, paths.Home} {
		f, err := trust.Load(st, paths, dir, false)
		if must(t, err); f.State != trust.Undecided || f.NeedsDecision() || !f.AllowsAutoApprove() || f.TextDirs != nil {
			t.Errorf("got %+v", f)
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	st, paths, root := repository(b, map[string]string{})
	for b.Loop() {
		_, err := trust.Load(st, paths, root, false)
		must(b, err)
	}
}
