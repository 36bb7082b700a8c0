package markdown

import (
	"fmt"
	"math/rand"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"agentutils/lib/tui/style"
)

var colour = regexp.MustCompile("\x1b\\[[0-9;]*m")

func plain(lines []string) string { return colour.ReplaceAllString(strings.Join(lines, "\n"), "") }

func TestRender(t *testing.T) {
	t.Setenv("NO_COLOR", "")
	for _, test := range []struct{ source, want string }{
		{"\n\n# Title\n\n\n\ntext\n\n", "Title\n\ntext"},
		{"**bold** *it* ~~no~~ `a*b*` snake_case_name List<T> \\*", "bold it no a*b*\nsnake_case_name List<T>\n*"},
		{"[docs](http://x.test)", "docs (http://x.test)"},
		{"* one two three four five six\n  10. deep", "- one two three four\n  five six\n  10. deep"},
		{"> quoted words that go on and on", "│ quoted words that go\n│ on and on"},
		{"日本語日本語日本語日本語日本語", "日本語日本語日本語日本語\n日本語"},
		{"1. run\n   ```sh\n   # **not** a heading, nor ever wrapped\n   ```\nafter", "1. run\n┌─ sh\n# **not** a heading, nor ever wrapped\n└─\nafter"},
		{"1. ```sh\n   rm *.o\n   ```\n**after**", "1. ┌─ sh\nrm *.o\n└─\nafter"},
		{"> ```\n> *p*\n>   > x\n> ```\n> ```\n*after*", "┌─\n*p*\n  > x\n└─\n┌─\n└─\nafter"},
		{"code:\n\n    a = *b* c\n- item\n\n    *more*", "code:\n\n    a = *b* c\n- item\n\n    more"},
		{"a/**/*.go b/**/*.c\n*_test.go or test_*\n**/help** **src/**. *so*.", "a/**/*.go b/**/*.c\n*_test.go or test_*\n/help src/. so."},
		{`\d\.\[ C:\.x \\host` + "\nMax[int](a)", `\d\.\[ C:\.x \\host` + "\nMax[int](a)"},
		{"see https://x.test/a/long/path/to/click now", "see\nhttps://x.test/a/long/path/to/click\nnow"},
		{"|a|b|\n|-|-|\n|`x | y`|1|", "a      b\n─────  ─\nx | y  1"},
		{"````\n```\n````", "┌─\n```\n└─"},
		{"2*3*4, x**2+y**2 in __init__.py, **真**的 _so_", "2*3*4, x**2+y**2 in\n__init__.py, 真的 so"},
		{"| a | n |\n|---|--:|\n| x \\| y | 10 |\nafter", "a       n\n─────  ──\nx | y  10\nafter"},
		{"a | b\nnot a table", "a | b\nnot a table"},
		{"|a|b|c|\n|-|-|-|\n|long long long|long long long|long long long|", "a: long long long\nb: long long long\nc: long long long"},
		{"&#27;[2J \x1b]0;x\a", "␛[2J ␛]0;x␇"},
	} {
		if got := plain(Render(test.source, 24)); got != test.want {
			t.Errorf("%q:\n%s\nwant:\n%s", test.source, got, test.want)
		}
	}
}

func TestHighlight(t *testing.T) {
	got := Render("```go\nif f(\"a\\\"//\") /* x\ny */ 1 // z", 80)[1:]
	want := []string{
		style.Keyword.Paint("if") + " " + style.Name.Paint("f") + "(" + style.Good.Paint(`"a\"//"`) + ") " + style.Dim.Paint("/* x"),
		style.Dim.Paint("y */") + " " + style.Accent.Paint("1") + " " + style.Dim.Paint("// z"),
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPaintDiff(t *testing.T) {
	diff := PaintDiff("--- a\n+++ a\n@@ -9,2 +9,2 @@\n same\n--- old comment\n+a line that is too long\n@@ -20 +20 @@\n-x\n", 24)
	want := "   9   same\n  10 - -- old comment\n  10 + a line that is\n     ↪ too long\n   ⋮\n  20 - x"
	if got := plain(diff.Lines); got != want || diff.Added != 1 || diff.Removed != 2 {
		t.Errorf("got +%d -%d\n%s", diff.Added, diff.Removed, got)
	}
}

// leftToTheTerminal finds code and URLs, which are not wrapped.
var leftToTheTerminal = regexp.MustCompile("(?m)```|~~~|^    |://")

// checkStream holds for any text: how it is divided makes no difference, and it cannot steer the terminal.
func checkStream(t *testing.T, source string, width, chunk int) {
	var s Stream
	var streamed, previews []string
	for part := range slices.Chunk([]byte(source), chunk) {
		streamed = append(streamed, s.Write(string(part), width)...)
		previews = append(previews, s.Preview(width, 3)...)
	}
	if streamed = append(streamed, s.Close(width)...); !slices.Equal(streamed, Render(source, width)) {
		t.Fatalf("%q streams as %q", source, streamed)
	}
	for _, line := range slices.Concat(streamed, previews, PaintDiff(source, width).Lines) {
		if strings.ContainsFunc(plain([]string{line}), unicode.IsControl) {
			t.Fatalf("%q gives %q", source, line)
		}
		if !leftToTheTerminal.MatchString(style.Clean(source)) && slices.Contains(streamed, line) && style.Width(line) > width {
			t.Fatalf("%q gives %q, wider than %d", source, line, width)
		}
	}
}

func TestAnyTextStreams(t *testing.T) {
	parts := []string{"\n", "\n", " ", "word", "語", "é", "**", "`", "```go", "|", "|-|-|", "- ", "1. ", "> ", "# ", "[a](b)", "\x1b[31m", "&#7;", "\u009b", "\r", "\t", "\"", "/*", "\\", "@@ -1 +1 @@", "+"}
	random := rand.New(rand.NewSource(1))
	for range 600 {
		var source strings.Builder
		for range random.Intn(40) {
			source.WriteString(parts[random.Intn(len(parts))])
		}
		checkStream(t, source.String(), 10+random.Intn(60), 1+random.Intn(20))
	}
}

func FuzzStream(f *testing.F) {
	f.Add("# a\n| a | b |\n|-|-|\n```go\n/* x", uint8(3))
	f.Fuzz(func(t *testing.T, source string, chunk uint8) { checkStream(t, source, 40, 1+int(chunk)) })
}

// BenchmarkLongAnswer streams answers of growing length, with a preview after
// each piece. The rate in MB/s stays level if the cost is linear.
func BenchmarkLongAnswer(b *testing.B) {
	for _, shape := range []struct{ name, start, repeated string }{
		{"mixed", "", "## Step\n\nSome **bold** text and `code` in a sentence.\n\n- one\n- two\n\n```go\nfunc main() {}\n```\n\n"},
		{"code", "```go\n", "if err := run(\"x\", 1); err != nil { return err } // why\n"},
		{"table", "| a | b |\n|---|---|\n", "| some words in a cell | 12345 |\n"},
		{"line", "", "words that never end "},
	} {
		for _, size := range []int{16 << 10, 256 << 10} {
			source := []byte(shape.start + strings.Repeat(shape.repeated, size/len(shape.repeated)))
			b.Run(fmt.Sprintf("%s/%dKB", shape.name, size>>10), func(b *testing.B) {
				b.SetBytes(int64(len(source)))
				for b.Loop() {
					var s Stream
					for part := range slices.Chunk(source, 256) {
						s.Write(string(part), 100)
						s.Preview(100, 12)
					}
					s.Close(100)
				}
			})
		}
	}
}
