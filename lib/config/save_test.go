package config

import (
	"os"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"
)

func TestSave(t *testing.T) {
	theme, keyFile := Set("dark", "theme"), Set("/k", "providers", "lab", "api_key_file")
	for name, test := range map[string]struct {
		before  string
		setting Setting
		after   string
	}{
		"empty file":       {"", theme, "theme = 'dark'\n"},
		"keeps comments":   {"# mine\ntheme  =  \"x\" # why\nmouse = true", theme, "# mine\ntheme  =  'dark' # why\nmouse = true\n"},
		"above the tables": {"mouse = true # on\n\n[sandbox]\n", theme, "mouse = true # on\ntheme = 'dark'\n\n[sandbox]\n"},
		"only tables":      {"[sandbox]\n", theme, "theme = 'dark'\n[sandbox]\n"},
		"switch":           {"\"mouse\" = true\n", Set(false, "mouse"), "\"mouse\" = false\n"},
		"key in a string":  {"active_model = '''\ntheme = 1\n'''\n", theme, "active_model = '''\ntheme = 1\n'''\ntheme = 'dark'\n"},
		"same key below":   {"[models.a]\nprovider='p'\nname='n'\nthinking='low'\n", Set("max", "thinking"), "thinking = 'max'\n[models.a]\nprovider='p'\nname='n'\nthinking='low'\n"},
		"existing table":   {"[providers.lab]\napi='chat'\n[sandbox]\n", keyFile, "[providers.lab]\napi='chat'\napi_key_file = '/k'\n[sandbox]\n"},
		"new table":        {"mouse = true\n", keyFile, "mouse = true\n\n[providers.lab]\napi_key_file = '/k'\n"},
		"from Windows":     {"\ufeffmouse = true\r\n", theme, "mouse = true\r\ntheme = 'dark'\r\n"},
		"broken file":      {"mouse = \n", theme, ""},
		"bad value":        {"mouse = true\n", Set("much", "thinking"), ""},
		"inline table":     {"providers = {lab = {api = 'chat'}}\n", keyFile, ""},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "config.toml")
			if err := os.WriteFile(path, []byte(test.before), 0o600); err != nil {
				t.Fatal(err)
			}
			err, want := Save(path, test.setting), test.after
			if (err != nil) != (want == "") {
				t.Fatalf("got the error %v", err)
			}
			if err != nil {
				want = test.before
			}
			if got, _ := os.ReadFile(path); string(got) != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestAnySavedTextLoadsBack(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "config.toml")
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.String().Draw(t, "value")
		if err := Save(path, Set(value, "active_model")); err != nil {
			t.Fatal(err)
		}
		if loaded, err := LoadFile(path); err != nil || loaded.ActiveModel != value {
			t.Fatalf("got %+v, %v", loaded, err)
		}
	})
}
