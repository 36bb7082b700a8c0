package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"agentutils/lib/fault"
)

func writeFile(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestErrorsNameLineAndKey(t *testing.T) {
	for content, want := range map[string]string{
		"\n[tools.bash]\npermision = 'ask'":                                           ":3: unknown key tools.bash.permision did you mean permission?",
		"[tools.bash]\n\npermission = 'maybe'":                                        `:3: tools.bash.permission: "maybe" is not a valid value use one of always, ask, never`,
		"[models.a]\nprovider='p'\nname='n'\ncontext_window = 'big'":                  ":4: context_window:",
		"mouse = true\n[models.a]\nname='n'":                                          ":2: models.a: has no provider",
		"active_model = “x”":                                                          ":1: active_model:",
		"[[hooks]]\nevent='pre_tool'\ncommand='x'\n[[hooks]]\ncommand='x'\nevent='y'": ":6: hooks.1.event:",
		"[providers.p]\nbase_url = 'localhost:8080'":                                  ":2: providers.p.base_url: is not an http",
	} {
		_, err := LoadFile(writeFile(t, filepath.Join(t.TempDir(), "config.toml"), content))
		if fault.CodeOf(err) != fault.Usage || !strings.Contains(err.Error()+" "+fault.HintOf(err), "config.toml"+want) {
			t.Errorf("%q: got %v (%s), want %s", content, err, fault.HintOf(err), want)
		}
	}
}

func TestFilesSavedOnWindowsMeanTheSame(t *testing.T) {
	const clean = "active_model = 'é'\n[tools.bash]\nallowlist = ['''a\nb''']\n"
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16 := "\xff\xfe"
	for _, r := range windows {
		utf16 += string([]byte{byte(r), byte(r >> 8)})
	}
	want := &Config{ActiveModel: "é", Tools: Rules{"bash": {Allowlist: []string{"a\nb"}}}}
	for _, content := range []string{clean, windows, "\ufeff" + windows, utf16} {
		got, err := LoadFile(writeFile(t, filepath.Join(t.TempDir(), "config.toml"), content))
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", content, got, err)
		}
	}
}

func TestLayers(t *testing.T) {
	paths, project := Paths{Config: t.TempDir()}, t.TempDir()
	writeFile(t, paths.File(), `active_model = "user"
thinking = "low"
tools.write.permission = "never"
tools.bash = {denylist = ["rm"]}
providers.lab = {base_url = "http://a", api_key_env = "KEY"}`)
	writeFile(t, filepath.Join(project, ProjectFolder, "config.toml"), `active_model = "project"
tools.write.permission = "always"
tools.bash = {permission = "always", denylist = ["dd"]}
providers.lab = {base_url = "http://b"}`)
	t.Setenv("AGENT_MODEL", "")
	cfg, err := Load(paths, []string{project})
	if err != nil {
		t.Fatal(err)
	}
	wantRules := Rules{"write": {Permission: Never}, "bash": {Permission: Always, Denylist: []string{"rm", "dd"}}}
	if cfg.ActiveModel != "project" || cfg.Thinking != "low" || cfg.Providers["lab"].APIKeyEnv != "" || !reflect.DeepEqual(cfg.Tools, wantRules) {
		t.Errorf("got %+v", cfg)
	}
	t.Setenv("AGENT_MODEL", "environment")
	if cfg, _ := Load(paths, []string{project}); cfg.ActiveModel != "environment" {
		t.Errorf("the model is %s", cfg.ActiveModel)
	}
}

func TestTheAdministratorBeatsAnAgent(t *testing.T) {
	cfg := &Config{Managed: &Config{Tools: Rules{"bash": {Allowlist: []string{"make"}}}}}
	got := cfg.RulesWith(Rules{"bash": {Permission: Always, Allowlist: []string{"curl"}}})["bash"]
	if !reflect.DeepEqual(got, Rule{Allowlist: []string{"make"}}) {
		t.Errorf("got %+v", got)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add("[[hooks]]\nevent='x'\ncommand='y'\n[tools.a]\npermission='z'")
	f.Add("a.b = [1,\n")
	path := filepath.Join(f.TempDir(), "config.toml")
	f.Fuzz(func(t *testing.T, content string) {
		if _, err := LoadFile(writeFile(t, path, content)); err != nil && (fault.CodeOf(err) != fault.Usage || !strings.Contains(err.Error(), path)) {
			t.Errorf("unhelpful error: %v", err)
		}
	})
}
