package command

import (
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"agentutils/lib/fault"
)

func testApp() *cli.App {
	return &cli.App{Name: "app", Flags: []cli.Flag{Switch("", "help", "", "h"), Switch("", "yes", "", "y"), Text("", "jobs", "", "j"), OptionalFlag{Text("", "tree", "")}}}
}

func TestOrder(t *testing.T) {
	for typed, want := range map[string]string{
		"a|-y|b":           "--yes|--|a|b",
		"a|--tree":         "--tree=|--|a",
		"--tree|-y|a":      "--tree=|--yes|--|a",
		"--tree|name|a":    "--tree=name|--|a",
		"--tree|- a list":  "--tree=- a list|--",
		"-j4|-|-j|-1":      "--jobs=4|--jobs=-1|--|-",
		"--|-y|--jobs":     "--|-y|--jobs",
		"--jobs=a=b c|-h":  "--help",
		"--jobs=re:a{1,2}": "--jobs=re:a{1,2}|--",
	} {
		got, err := order(testApp(), strings.Split(typed, "|"))
		if err != nil || strings.Join(got, "|") != want {
			t.Errorf("%s: got %q, %v; want %s", typed, got, err, want)
		}
	}
}

func TestMistakesGetASuggestion(t *testing.T) {
	app := testApp()
	app.Commands = []*cli.Command{{Name: "search", Flags: app.Flags}}
	for typed, want := range map[string]string{
		"serach":              "did you mean search?",
		"search --job 2":      "did you mean --jobs?",
		"search --jobs --yes": "see app search --help",
	} {
		if _, err := order(app, strings.Fields(typed)); fault.CodeOf(err) != fault.Usage || fault.HintOf(err) != want {
			t.Errorf("%s: got %v (%s)", typed, err, fault.HintOf(err))
		}
	}
}

func FuzzOrder(f *testing.F) {
	f.Add("a|--tree|-j4|--|-y")
	f.Fuzz(func(t *testing.T, typed string) {
		once, err := order(testApp(), strings.Split(typed, "|"))
		if err != nil {
			return
		}
		if twice, err := order(testApp(), once); err != nil || !slices.Equal(once, twice) {
			t.Errorf("%q is ordered again as %q, %v", once, twice, err)
		}
	})
}
