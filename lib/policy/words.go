package policy

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const maxWords = 10_000

// word is one argument as a program would get it. The zero word is unknown: it
// may be any text, and any number of arguments.
type word struct {
	text    string // if not known, how it starts
	known   bool
	single  bool   // not known, but exactly one argument
	number  bool   // not known, but an integer
	pattern string // the glob that it came from, which may match other files by the time it runs
	// under is set for the {} of find, which stands for the files below a folder.
	under *tree
}

func known(text string) word { return word{text: text, known: true} }

// mayBeFlag reports whether a word that is not known could be an option.
func (a word) mayBeFlag() bool {
	return !a.known && !a.number && (!a.single || a.text == "" || a.text[0] == '-')
}

// field builds a word from its parts.
type field struct {
	text, pattern  string // in the pattern, quoted characters are escaped
	isGlob         bool
	present        bool // even if empty
	unknown        bool
	splits         bool
	parts, numbers int // how many were added, and how many of those are someNumber
}

func (f *field) quoted(text string) {
	f.present, f.parts = true, f.parts+1
	if !f.unknown {
		f.text += text
		f.pattern += escapeGlob(text)
	}
}

func (f *field) bare(text string) {
	f.parts++
	for text != "" && !f.unknown {
		head, rest, escaped := strings.Cut(text, `\`)
		f.text, f.pattern, f.present = f.text+head, f.pattern+head, true
		f.isGlob = f.isGlob || strings.ContainsAny(head, "*?[")
		if text = rest; escaped && rest == "" {
			f.quoted(`\`)
		} else if escaped {
			f.quoted(rest[:1])
			text = rest[1:]
		}
	}
	f.splits = f.splits || strings.ContainsAny(text, "*?[")
}

func (f *field) add(value word, inQuotes bool) {
	f.parts++
	switch {
	case value.number:
		f.unknown, f.numbers = true, f.numbers+1
	case !value.known || !inQuotes && strings.ContainsAny(value.text, " \t\n*?[\\"):
		f.unknown, f.splits = true, f.splits || !inQuotes
	case inQuotes || value.text != "":
		f.quoted(value.text)
	}
}

func (f *field) word() word {
	if f.parts == 1 && f.numbers == 1 {
		return someNumber()
	}
	return word{text: f.text, known: !f.unknown, single: f.unknown && !f.splits && !f.isGlob}
}

func (w *walker) expandAll(words []*syntax.Word, s scope) []word {
	all := make([]word, 0, len(words))
	for _, written := range words {
		all = append(all, w.expand(written, s)...)
	}
	return all
}

// expand applies braces, ~, variables and globs to a word, and judges the commands in it.
func (w *walker) expand(written *syntax.Word, s scope) []word {
	variants, ok := w.braces(written)
	if w.entries += len(variants); !ok || w.entries > maxEntries || w.hasLateTilde(written) {
		w.value(written, s)
		return []word{{}}
	}
	var words []word
	for _, parts := range variants {
		f := w.build(parts, s, false)
		switch {
		case f.isGlob && !f.unknown:
			words = append(words, w.glob(s.dirs[0], f)...)
		case f.present || f.unknown:
			words = append(words, f.word())
		}
	}
	return words
}

// value expands a word where bash neither splits nor globs it.
func (w *walker) value(written *syntax.Word, s scope) word {
	if len(s.dirs) > 1 {
		s = s.in("")
	}
	f := w.build(written.Parts, s, true)
	return f.word()
}

// hasLateTilde finds name=~/x, in which bash expands the tilde although it is an argument.
func (w *walker) hasLateTilde(written *syntax.Word) bool {
	text := w.text(written)
	name, _, _ := strings.Cut(text, "=")
	return (strings.Contains(text, "=~") || strings.Contains(text, ":~")) && name != text && isName(strings.TrimSuffix(name, "+"))
}

func (w *walker) build(parts []syntax.WordPart, s scope, whole bool) *field {
	f := &field{}
	for i, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			text := p.Value
			if rest, found := strings.CutPrefix(text, "~"); found && i == 0 {
				home := word{}
				if strings.HasPrefix(rest, "/") || rest == "" && len(parts) == 1 {
					home = w.variable("HOME", s)
				}
				f.add(home, true)
				text = rest
			}
			f.bare(text)
		case *syntax.SglQuoted:
			f.add(word{text: p.Value, known: !p.Dollar || !strings.Contains(p.Value, `\`)}, true)
		case *syntax.DblQuoted:
			f.present = true
			w.doubleQuoted(f, p.Parts, s)
		default:
			f.add(w.substitute(part, s), whole)
		}
	}
	return f
}

func (w *walker) doubleQuoted(f *field, parts []syntax.WordPart, s scope) {
	for _, part := range parts {
		if literal, ok := part.(*syntax.Lit); ok {
			f.quoted(unescapeQuoted(literal.Value))
			continue
		}
		f.add(w.substitute(part, s), true)
		if _, ok := part.(*syntax.ParamExp); ok && strings.Contains(w.text(part), "@") {
			f.splits = true
		}
	}
}

func unescapeQuoted(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	return strings.NewReplacer(`\\`, `\`, `\$`, "$", "\\`", "`", `\"`, `"`, "\\\n", "").Replace(text)
}

// substitute judges an expansion and returns its value.
func (w *walker) substitute(part syntax.WordPart, s scope) word {
	switch p := part.(type) {
	case *syntax.ParamExp:
		return w.parameter(p, s)
	case *syntax.CmdSubst:
		if p.TempFile || p.ReplyVar || p.Backquotes && strings.ContainsAny(w.text(p), "\\#'\n") {
			w.opaque("it uses " + w.quote(p))
		}
		w.subshell(func() { w.statements(p.Stmts, s) })
		return w.output(p, s)
	case *syntax.ProcSubst:
		w.subshell(func() { w.statements(p.Stmts, s) })
		if p.Op == syntax.CmdOut {
			return known("/dev/stdout")
		}
		return known("/dev/stdin")
	case *syntax.ArithmExp:
		if w.isPlainSum(p.X, s) {
			return someNumber()
		}
	}
	w.unknownSyntax(part, s)
	w.unsure = true // it may assign
	return word{}
}

func (w *walker) parameter(p *syntax.ParamExp, s scope) word {
	if p.Param != nil {
		name := p.Param.Value
		written := strings.Trim(w.text(p), "${}")
		if p.Short && p.Index == nil && among("? # $ !", name) {
			if name == "!" {
				w.note(unlisted, "$! may be empty, so the line cannot be judged")
			}
			return someNumber()
		} else if p.Short && p.Index == nil || written == name {
			return w.variable(name, s)
		}
		// Lengths, defaults, trimming and replacing, with plain text alone.
		operation, _ := strings.CutPrefix(written, name)
		if sign, other, _ := strings.Cut(operation, "$"); among(":- -", sign) && isName(other) {
			operation = sign
			w.variable(other, s)
		}
		plain := p.Repl != nil || p.Exp != nil && strings.ContainsAny(operation[:1], ":-+#%^,") && !strings.Contains(operation, "=")
		if written == "#"+name || written == name+"[@]" || written == name+"[0]" || plain && !p.Excl && p.Index == nil && !strings.ContainsAny(operation, "$`'\"\\(") {
			w.variable(name, s)
			return word{}
		}
	}
	w.unknownSyntax(p, s)
	w.unsure = true
	return word{}
}

// output knows what two substitutions print: $(pwd), and the $(cat <<EOF … EOF) that quotes a long text.
func (w *walker) output(p *syntax.CmdSubst, s scope) word {
	if len(p.Stmts) != 1 || w.unsure {
		return word{}
	}
	stmt := p.Stmts[0]
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	switch {
	case !ok:
	case w.text(stmt) == "pwd":
		return w.variable("PWD", s)
	case w.text(call) == "cat" && len(stmt.Redirs) == 1 && stmt.Redirs[0].Op == syntax.Hdoc && stmt.Redirs[0].N == nil:
		text := w.document(stmt.Redirs[0], s)
		text.text = strings.TrimRight(text.text, "\n")
		return text
	}
	return word{}
}

// braces returns the variants of a word with {a,b}. It takes only the plain
// case, with no nesting, ranges, backslashes or expansions beside it.
func (w *walker) braces(written *syntax.Word) (variants [][]syntax.WordPart, ok bool) {
	var bare strings.Builder
	plain := true
	for _, part := range written.Parts {
		if literal, isLiteral := part.(*syntax.Lit); isLiteral {
			bare.WriteString(literal.Value)
		} else {
			plain = false
		}
	}
	text := bare.String()
	start, end := strings.Index(text, "{"), strings.LastIndex(text, "}")
	if start < 0 || end < start || !strings.Contains(text[start:end], ",") && !strings.Contains(text[start:end], "..") {
		return [][]syntax.WordPart{written.Parts}, true
	}
	if !plain || strings.ContainsAny(text, `\$`) {
		return nil, false
	}
	texts := []string{""}
	for text != "" {
		head, rest, opened := strings.Cut(text, "{")
		inside, tail, closed := strings.Cut(rest, "}")
		choices := strings.Split(inside, ",")
		if opened && (!closed || len(choices) < 2 || strings.Contains(inside, "{")) || len(texts)*len(choices) > maxWords {
			return nil, false
		}
		var longer []string
		for _, before := range texts {
			for _, choice := range choices {
				longer = append(longer, before+head+choice)
			}
		}
		texts, text = longer, tail
	}
	for _, text := range slices.DeleteFunc(texts, func(text string) bool { return text == "" }) {
		variants = append(variants, []syntax.WordPart{&syntax.Lit{Value: text}})
	}
	return variants, true
}
