package tool

import (
	"fmt"
	"math/rand"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func editOf(old, replacement string) with {
	return with{"path": "f", "old_string": old, "new_string": replacement}
}

func TestEditChangesOnlyTheMatch(t *testing.T) {
	for _, c := range []struct{ name, before, old, replacement, after string }{
		{"no final newline", "a\nb", "b", "c", "a\nc"},
		{"CRLF", "a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc\r\n"},
		{"CRLF, one line grows", "a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		{"CRLF, line removed", "a\r\nb\r\nc\r\n", "\nb", "", "a\r\nc\r\n"},
		{"mixed endings", "a\r\nb\nc\r\nd\n", "a\nb\nc\nd\n", "a\nB\nc\nd\n", "a\r\nB\nc\r\nd\n"},
		{"mixed endings, line added", "a\r\nb\nc\r\n", "a\nb\nc\n", "a\nx\nb\nc\n", "a\r\nx\r\nb\nc\r\n"},
		{"endings changed on purpose", "a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"},
		{"CRLF quoted in an LF file", "a\nb\n", "a\r\nb", "a\r\nc", "a\nc\n"},
		{"BOM", "\ufeffa\n", "a", "é", "\ufeffé\n"},
		{"UTF-16", "\xff\xfea\x00\r\x00\n\x00b\x00", "a\nb", "é\n😀", "\xff\xfe\xe9\x00\r\x00\n\x00\x3d\xd8\x00\xde"},
		{"UTF-16 big-endian", "\xfe\xff\x00a\x00b", "b", "c", "\xfe\xff\x00a\x00c"},
		{"Windows-1252", "caf\xe9 \x81 5\n", "café", "thé €", "th\xe9 \x80 \x81 5\n"},
		{"Shift JIS", "\x93\xfa\x96\x7b\x8c\xea = 1\n", "= 1", "= 2", "\x93\xfa\x96\x7b\x8c\xea = 2\n"},
		{"a stray byte", "é\xff a\n", "a", "日", "é\xff 日\n"},

		{"trailing spaces", "a  \nb\t\nc\n", "a\nb\nc", "a\nB\nc", "a  \nB\nc\n"},
		{"spaces for tabs", "f {\n\tif x {\n\t\ty\n\t}\n}\n", "    if x {\n        y\n    }", "    if x {\n        for {\n            z\n        }\n    }",
			"f {\n\tif x {\n\t\tfor {\n\t\t\tz\n\t\t}\n\t}\n}\n"},
		{"tabs for spaces", "def f():\n  a\n  b\n", "\ta\n\tb\n", "\tif c:\n\t\ta\n\tb\n", "def f():\n  if c:\n    a\n  b\n"},
		{"block quoted flush left", "class A:\n    def f():\n        a\n", "def f():\n    a\n", "def f():\n    if b:\n        a\n\ndef g():\n    c\n",
			"class A:\n    def f():\n        if b:\n            a\n\n    def g():\n        c\n"},
		{"first line without its indentation", "\t\ta \n\t\tb\n", "a\n\t\tb", "x\n\t\tb\n\t\tc", "\t\tx\n\t\tb\n\t\tc\n"},
		{"one line, too deep", "    a = 1\n", "        a = 1", "        if x:\n            a = 2", "    if x:\n        a = 2\n"},
		{"spacing inside a line", "x = f(a,b)  # note\n", "f(a, b)", "f(a, c)", "x = f(a, c)  # note\n"},
		{"a blank line not quoted", "a\n\nb\nc\n", "a\nb\nc", "a\nb\nC", "a\n\nb\nC\n"},
		{"a blank line too many", "a\nb\nc\n", "a\n\nb\nc", "a\n\nb\nC", "a\nb\nC\n"},
		{"a final newline that is not there", "a\nb", "a\nb\n", "a\nc\n", "a\nc"},
		{"lines removed", "a\n\tb \n\tc\nd\n", "  b\n  c\n", "", "a\nd\n"},
		{"broken differently", "x\n\tf(a,\n\t\tb)\ny\n", "    f(a, b)\n", "    f(a, c)\n", "x\n\tf(a, c)\ny\n"},
		{"no-break space", "a\u00a0b\n", "a b", "a c", "a c\n"},
		{"exact before loose", "a  b\na b\n", "a b", "c", "a  b\nc\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := newDesk(t)
			d.put("f", c.before)
			d.gives("edit", editOf(c.old, c.replacement), "Edited f")
			d.holds("f", c.after)
		})
	}
}

func TestEditRefusesAndLeavesTheFile(t *testing.T) {
	for _, c := range []struct{ before, old, replacement, want string }{
		{"a\nb\na\n", "a", "c", "at lines 1, 3"},
		{"aaa", "aa", "c", "more than once"},
		{"a\r\nb\na\nb\n", "a\nb", "c", "more than once"},
		{"a  b\na\tb\n", "a b", "c", "other whitespace it is at lines 1, 2"},
		{"foobar\n", "foo bar", "c", "not in f"},
		{"xa  by\n", "a b", "c", "not in f"},
		{"i--\n", "i- -", "c", "not in f"},
		{"a; b\n", "a;\n", "c", "not in f"},
		{"one\nfunc total(items []int) int {\n\treturn 0\n}\n", "func total(item []int) int {\n\treturn 1", "c", "2\tfunc total(items []int) int {\n3\t\treturn 0\n"},
		{"caf\xe9\n", "caf", "日", "cannot hold"},
		{"a\x00", "a", "b", "binary"},
		{"\xff\xfe\x00\xd8a\x00", "a", "b", "binary"},
		{"a", "", "b", "use write"},
		{"a", "a", "a", "the same"},
		{"KEY=sk-0123456789\n", "KEY=" + Redacted, "K=" + Redacted, "stands for a key"},
	} {
		d := newDesk(t)
		d.put("f", c.before)
		d.fails("edit", editOf(c.old, c.replacement), c.want)
		if d.holds("f", c.before); d.changes != nil {
			t.Errorf("a change to %q was stored", c.before)
		}
	}
	newDesk(t).fails("edit", editOf("a", "b"), "does not exist")
}

func TestReplaceAll(t *testing.T) {
	d := newDesk(t)
	d.put("f", "a\r\nb aaa\nc")
	d.gives("edit", with{"path": "f", "old_string": "a", "new_string": "x\ny", "replace_all": true}, "4 places")
	d.holds("f", "x\r\ny\r\nb x\nyx\nyx\ny\nc")
}

func TestEditNeverQuotesAHiddenFile(t *testing.T) {
	d := newDesk(t)
	d.Hidden = func(string) bool { return true }
	d.put("f", "PASSWORD =  hunter2\n")
	refusal := d.fails("edit", editOf("PASSWORD = guess", "x"), "not in f")
	if said := refusal + d.gives("edit", editOf("PASSWORD=", "PASS="), "Edited").Text; strings.Contains(said, "hunter2") {
		t.Errorf("got %q", said)
	}
}

func TestEditsOfOneFileAtOnceAllLand(t *testing.T) {
	d := newDesk(t)
	d.put("f", "0 1 2 3 4 5 6 7")
	var editors sync.WaitGroup
	for i := range 8 {
		other := &desk{Workspace: &Workspace{Dir: d.Dir}, t: t}
		editors.Go(func() { _, _ = other.call("edit", editOf(fmt.Sprint(i), "x")) })
	}
	editors.Wait()
	d.holds("f", "x x x x x x x x")
}

func TestEveryDocumentEncodesToItsBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		content := rapid.SampledFrom([]string{"", "\ufeff", "\xff\xfe", "\xfe\xff"}).Draw(t, "mark") + string(rapid.SliceOf(rapid.Byte()).Draw(t, "body"))
		if doc, isText := decodeDocument([]byte(content)); isText {
			if again, err := doc.encode(doc.text); err != nil || string(again) != content {
				t.Fatalf("%q became %q, %v", content, again, err)
			}
		}
	})
}

// checkEdit holds any edit to its promise: whitespace aside it is the edit that was asked for,
// and if old is there as the model sees it, it is exactly that.
func checkEdit(t *testing.T, text, old, replacement string) (edited bool) {
	r, err := editArguments{Old: old, New: replacement}.revise("f", text, true)
	if err != nil || old == "" || strings.Contains(unixLines(text)+old+replacement, "\r") {
		return false
	}
	if before, after, exact := strings.Cut(unixLines(text), old); exact {
		match := findExact(text, old, true)[0]
		if unixLines(r.text) != before+replacement+after || !strings.HasPrefix(r.text, text[:match.start]) || !strings.HasSuffix(r.text, text[match.end:]) {
			t.Fatalf("%q to %q in %q gave %q", old, replacement, text, r.text)
		}
		return true
	}
	solid := func(s string) string { return strings.Join(strings.Fields(s), "") }
	match := findLoose(text, old)[0]
	if solid(text[match.start:match.end]) != solid(old) || solid(r.text) != solid(text[:match.start]+replacement+text[match.end:]) {
		t.Fatalf("loosely, %q to %q in %q gave %q", old, replacement, text, r.text)
	}
	return true
}

func TestRandomEdits(t *testing.T) {
	r := rand.New(rand.NewSource(1))
	pieces := []string{"a", "b", "cd", "é", "(", ")", "=", " ", "  ", "\t", "\n", "\n", "\n\t", "\r\n"}
	random := func(length int) (text string) {
		for range length {
			text += pieces[r.Intn(len(pieces))]
		}
		return text
	}
	respace := []*strings.Replacer{strings.NewReplacer(), strings.NewReplacer("\t", "    "), strings.NewReplacer(" \n", "\n", "\n\n", "\n", "=", " = "), strings.NewReplacer("\n", " \n\n")}
	edited := 0
	for range 20_000 {
		head, tail := random(1+r.Intn(6)), random(r.Intn(6))
		space := respace[r.Intn(len(respace))]
		text := random(r.Intn(8)) + head + tail + random(r.Intn(8))
		head, tail = space.Replace(unixLines(head)), space.Replace(unixLines(tail))
		if checkEdit(t, text, head+tail, head[:len(head)*r.Intn(2)]+unixLines(random(r.Intn(4)))+tail) {
			edited++
		}
	}
	if edited < 10_000 {
		t.Errorf("only %d edits were made", edited)
	}
}

func FuzzEdit(f *testing.F) {
	f.Add("if x {\r\n\ty\n}", "if x {\n  y\n", "if z {\n  y\n    w\n")
	f.Fuzz(func(t *testing.T, text, old, replacement string) {
		if old == "" || !utf8.ValidString(old+" "+replacement) {
			t.Skip()
		}
		checkEdit(t, text, old, replacement)
	})
}

func BenchmarkEdit(b *testing.B) {
	for _, lines := range []int{1000, 100_000} {
		var text strings.Builder
		for i := range lines {
			fmt.Fprintf(&text, "\tvalue%d := compute(input, %d)\n", i, i)
		}
		for _, c := range []struct{ name, old string }{{"exact", "\tvalue500 :="}, {"loose", "    value500 :="}, {"missing", "value500 := compote(input"}} {
			b.Run(fmt.Sprintf("%s-%d-lines", c.name, lines), func(b *testing.B) {
				d := newDesk(b)
				d.BeforeWrite = nil
				for b.Loop() {
					b.StopTimer()
					d.put("f", text.String())
					b.StartTimer()
					_, _ = d.call("edit", editOf(c.old, "\tother :="))
				}
			})
		}
	}
}
