package config

import (
	"os"
	"path/filepath"
	"testing"
)

// FuzzSave wants a file that was good to be good afterwards, with the new value or as it was.
func FuzzSave(f *testing.F) {
	f.Add("# mine\ntheme = 'dark' # why\n[sandbox]\nenabled = true\n", "light")
	f.Add("sandbox.enabled = false\r\ntheme = \"\"\"\na\"\"\"", "a\"b")
	f.Fuzz(func(t *testing.T, text, theme string) {
		path := filepath.Join(t.TempDir(), "config.toml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		before, err := LoadFile(path)
		if err != nil {
			return
		}
		if Save(path, Set(theme, "theme")) != nil {
			theme = before.Theme
		}
		if after, err := LoadFile(path); err != nil || after.Theme != string([]rune(theme)) {
			t.Fatalf("got %+v, %v", after, err)
		}
	})
}
