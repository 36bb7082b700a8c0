package search

import (
	"fmt"
	"math"
	"math/rand"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentutils/lib/plaintext"
)

func writeFiles(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// naive is the definition of a search: package regexp on one line after another.
func naive(expression, text string, context int) (kept []Line) {
	re := regexp.MustCompile(expression)
	var lines []Line
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		lines = append(lines, Line{Number: len(lines) + 1, Text: line, Matches: re.MatchString(line)})
	}
	for i, line := range lines {
		if slices.ContainsFunc(lines[max(0, i-context):min(len(lines), i+context+1)], func(l Line) bool { return l.Matches }) {
			kept = append(kept, line)
		}
	}
	return kept
}

func grepText(t testing.TB, dir string, q Query, text string) Found {
	t.Helper()
	writeFiles(t, dir, map[string]string{"f": text})
	found, err := q.Grep(t.Context(), dir, []string{"f"})
	if err != nil {
		t.Fatal(err)
	}
	return append(found, Found{})[0]
}

func query(t testing.TB, expression string, context int) Query {
	t.Helper()
	pattern, err := Compile(expression)
	if err != nil {
		t.Fatal(err)
	}
	return Query{Pattern: pattern, Context: context, Limit: math.MaxInt}
}

func randomExpression(r *rand.Rand, depth int) string {
	atoms := []string{"a", "b", "zq", "qzk", "Zs", "ask", "é", "Éz", "日本", "_", " ", `\r`, ".", `\w`, `\W`, `\s`, `\d`, "[a-q]", "[^a]",
		`\b`, `\B`, "^", "$", `\A`, `\z`, `\pL`, `\x{FFFD}`, `@\[`}
	if depth == 0 {
		return atoms[r.Intn(len(atoms))]
	}
	a, b := randomExpression(r, r.Intn(depth)), randomExpression(r, depth-1)
	forms := []string{a + b, a + b, a + b, "(" + a + "|" + b + ")", "(?i:" + b + ")", "(?i:" + a + b + ")", "(?s:" + b + ")", "(?m:" + b + ")",
		"(" + a + ")*" + b, "(" + b + ")+", a + "(" + b + ")?", "(" + b + "){2,3}"}
	return forms[r.Intn(len(forms))]
}

func randomText(r *rand.Rand, pieces int) string {
	alphabet := []string{"a", "b", "zq", "ZQ", "qzk", "QZ\u212a", "z\u017f", "Zs", "ask", "é", "Éz", "éZ", "日本", "_", " ", "1", "\xff", "\xe6", "@[", "`{",
		"\r", "\r\n", "\n", "\n", "\n", "\n"}
	var text strings.Builder
	for range pieces {
		text.WriteString(alphabet[r.Intn(len(alphabet))])
	}
	return "éééééé\n" + text.String() // so that it passes for UTF-8
}

func TestGrepAgreesWithRegexp(t *testing.T) {
	r, dir := rand.New(rand.NewSource(1)), t.TempDir()
	probed := 0
	for i := range 3000 {
		expression, text, context := randomExpression(r, r.Intn(5)), randomText(r, r.Intn(300)), r.Intn(3)
		if i%200 == 0 {
			text = randomText(r, chunkBytes*2)
		}
		q := query(t, expression, context)
		if q.Pattern.probes != nil {
			probed++
		}
		if got, want := grepText(t, dir, q, text).Lines, naive(expression, text, context); !reflect.DeepEqual(got, want) {
			t.Fatalf("%s with %d lines of context in %.300q:\ngot  %.500s\nwant %.500s", expression, context, text, fmt.Sprint(got), fmt.Sprint(want))
		}
	}
	if probed < 500 {
		t.Errorf("only %d patterns used probes, too few to test them", probed)
	}
}

func TestAnyStringThatAPatternDescribesIsFound(t *testing.T) {
	dir := t.TempDir()
	for _, expression := range []string{`(?i)kiosk|ΣΊΣΥΦΟΣ|straße`, `func \(\w+ \*?[A-Z]\w*\) (Get|Set)Z+`, `[0-9a-f]{8}-(xy|zq){2}`} {
		rapid.Check(t, func(rt *rapid.T) {
			line := rapid.StringMatching(expression).Draw(rt, "line")
			if lines := grepText(t, dir, query(t, expression, 0), "-\n"+line).Lines; len(lines) != 1 || lines[0].Number != 2 {
				rt.Fatalf("%s in %q: got %v", expression, line, lines)
			}
		})
	}
}

func FuzzGrep(f *testing.F) {
	f.Add(`(?i)\bk+$|^é`, "a K\r\nÉ\n")
	f.Fuzz(func(t *testing.T, expression, text string) {
		pattern, err := Compile(expression)
		if err != nil || len(text) > shownBytes || strings.Contains(text, "\x00") || hasByteOrderMark([]byte(text)) ||
			!plaintext.MostlyUTF8([]byte(text)) {
			t.Skip()
		}
		got := grepText(t, t.TempDir(), Query{Pattern: pattern, Context: 1, Limit: math.MaxInt}, text).Lines
		if want := naive(expression, text, 1); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestPatternWithTooManyStatesStaysRight(t *testing.T) {
	r := rand.New(rand.NewSource(2))
	text := make([]byte, 40_000)
	for i := range text {
		if text[i] = "ab"[r.Intn(2)]; i%100 == 99 {
			text[i] = '\n'
		}
	}
	const expression = `a[ab]{14}$`
	if got := grepText(t, t.TempDir(), query(t, expression, 0), string(text)).Lines; !reflect.DeepEqual(got, naive(expression, string(text), 0)) {
		t.Errorf("got %d other lines than package regexp", len(got))
	}
}

func TestGrepReadsWhatPeopleSave(t *testing.T) {
	for name, text := range map[string]string{
		"marked":     "\ufeffhé\n",
		"Latin-1":    "h\xe9\n",
		"windows":    "hé\r\n",
		"UTF-16":     "\xff\xfeh\x00\xe9\x00\r\x00\n\x00",
		"big-endian": "\xfe\xff\x00h\x00\xe9",
	} {
		if got := grepText(t, t.TempDir(), query(t, "^hé$", 0), text).Lines; !slices.Equal(got, []Line{{1, "hé", true}}) {
			t.Errorf("%s: got %v", name, got)
		}
	}
	if got := grepText(t, t.TempDir(), query(t, "a", 0), "a\x00"); !got.Binary || got.Lines != nil {
		t.Errorf("binary: got %v", got)
	}
}

func TestLongLineIsShownAroundItsMatch(t *testing.T) {
	padding := strings.Repeat("x", 3*chunkBytes)
	lines := grepText(t, t.TempDir(), query(t, "needle", 0), "\n"+padding+"needle"+padding+"\nneedle").Lines
	if len(lines) != 2 || lines[1].Number != 3 || !strings.Contains(lines[0].Text, "xneedlex") || len(lines[0].Text) > 2*shownBytes {
		t.Errorf("got %.600v", lines)
	}
}

func TestPatternsThatCannotMatchAreRefused(t *testing.T) {
	for _, expression := range []string{`a\nb`, `(`, `a(?=b)`, strings.Repeat(`\w{1000}`, 30)} {
		if _, err := Compile(expression); err == nil {
			t.Errorf("%.20s compiled", expression)
		}
	}
}
