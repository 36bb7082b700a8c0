package prompt

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
	"pgregory.net/rapid"
)

func folded(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestHeadersAsPeopleWriteThem(t *testing.T) {
	for written, want := range map[string]string{
		"description: Use when: the user asks":                         "Use when: the user asks",
		"description: [file] [line]":                                   "[file] [line]",
		"description: Fixes #12 in C#":                                 "Fixes #12 in C#",
		"description: `go vet` and *more*":                             "`go vet` and *more*",
		`description: "Quoted" at the start`:                           `"Quoted" at the start`,
		`description: "a \"b\" \u00e9" # note`:                         `a "b" é`,
		`description: "C:\dir"`:                                        `C:\dir`,
		"description: 'it''s'":                                         "it's",
		"Description:no space":                                         "no space",
		"description:\n\ttabbed\n\tlines":                              "tabbed lines",
		"description: >- # note\n  one\n\n  two: 2\n  ---\nother: x":   "one two: 2 ---",
		"description: \"one\nflush two\"":                              "one flush two",
		"# note\ntools:\n- a\n- b\ndescription: d":                     "d",
		"description: d\nmetadata:\n  description: nested":             "d",
		"metadata: {\n  \"a\": 1\n}\ndescription: d\nallowed tools: x": "d",
	} {
		head, err := readHeader("f", "\n--- \n"+written+"\n---\nbody")
		if got := folded(head.text("description")); err != nil || got != want {
			t.Errorf("%q gave %q, %v", written, got, err)
		}
	}
}

func TestValidYAMLReadsAsAYAMLLibraryWroteIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.StringOfN(rapid.RuneFrom([]rune("ab é😀:#'\"\\\n-|>[{")), 0, 150, -1).Draw(t, "description")
		written, err := yaml.Marshal(map[string]string{"a": want, "description": want, "z": want})
		if err != nil {
			t.Fatal(err)
		}
		head, err := readHeader("f", "---\n"+string(written)+"---\n")
		if got := head.text("description"); err != nil || folded(got) != folded(want) {
			t.Fatalf("%s gave %q, %v", written, got, err)
		}
	})
}

func FuzzHeader(f *testing.F) {
	f.Add("---\nname: a\ndescription: \"b\n c\"\n---\nbody")
	f.Add("---\na: |\n  b\nc: '\n")
	f.Fuzz(func(t *testing.T, text string) {
		head, _ := readHeader("f", text)
		for key := range head.fields {
			head.word(key)
		}
		if head.lines > strings.Count(text, "\n")+1 {
			t.Errorf("a header of %d lines", head.lines)
		}
	})
}
