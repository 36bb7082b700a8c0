package search

import (
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

// FuzzIgnoreRule checks that the shortcut of a rule's ending never turns a match away.
func FuzzIgnoreRule(f *testing.F) {
	f.Add("!/a/**/*.{o}\\ \n", "a/b/c.{o} ")
	f.Add("[a-c]?.log", "b1.log")
	f.Fuzz(func(t *testing.T, line, path string) {
		r, ok := parseRule(line)
		plain := strings.ToValidUTF8(line+"\n"+path, "") == line+"\n"+path
		if ok && plain && len(line) < 40 && doublestar.MatchUnvalidated(r.glob, path) && !strings.HasSuffix(path, r.ending) {
			t.Fatalf("%+v matches", r)
		}
	})
}
