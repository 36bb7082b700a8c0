package markdown

import (
	"strings"
	"sync"

	"agentutils/lib/tui/style"
)

// language is as much of a grammar as five colours need.
type language struct {
	comment    string // starts one that runs to the end of the line
	enclosures []enclosure
	nameEnd    string // follows a name that stands out: a function's or a key's
	keywords   map[string]bool
	foldCase   bool
	isDiff     bool
}

// enclosure is a kind of string or block comment.
type enclosure struct {
	start, end         string
	style              style.Style
	escapes, multiline bool
}

// languages maps the names used on code fences to their grammars.
var languages = sync.OnceValue(func() map[string]*language {
	var (
		double = enclosure{`"`, `"`, style.Good, true, false}
		single = enclosure{`'`, `'`, style.Good, true, false}
		raw    = enclosure{"`", "`", style.Good, false, true}
		triple = enclosure{`"""`, `"""`, style.Good, true, true}
		block  = enclosure{"/*", "*/", style.Dim, false, true}
	)
	like := func(comment, nameEnd string, enclosures ...enclosure) language {
		return language{comment: comment, nameEnd: nameEnd, enclosures: enclosures}
	}
	all := map[string]*language{}
	add := func(names string, l language, keywords string) {
		l.keywords = map[string]bool{}
		for word := range strings.FieldsSeq(keywords) {
			l.keywords[word] = true
		}
		for name := range strings.FieldsSeq(names) {
			all[name] = &l
		}
	}
	const flow = "if else for while do break continue return switch case default true false "
	const objects = flow + "class interface enum extends implements new this super null try catch finally throw import public private protected static void "

	add("go golang", like("//", "(", block, double, single, raw),
		"if else for break continue return switch case default true false chan const defer fallthrough func go goto import interface iota map nil package range select struct type var")
	add("rust rs", like("//", "(", block, enclosure{`'"'`, "", style.Good, false, false}, double),
		"if else for while break continue return true false as async await const crate dyn enum extern fn impl in let loop match mod move mut pub ref self Self static struct trait type unsafe use where")
	add("javascript js jsx mjs typescript ts tsx", like("//", "(", block, double, single, raw),
		objects+"as async await const delete export from function in instanceof let of readonly type typeof undefined var yield")
	add("c h cpp c++ cc hpp objc", like("//", "(", block, double, single),
		objects+"NULL auto bool char const constexpr define delete double endif extern float goto ifdef ifndef include inline int long namespace nullptr short sizeof struct template typedef typename union unsigned using virtual")
	add("java kotlin kt scala csharp cs c# dart swift php zig proto", like("//", "(", block, triple, double, single),
		objects+"abstract async await bool boolean const def double final float fn foreach fun func function guard in int is let long namespace nil object override package record struct throws using val var when")
	add("python py python3", like("#", "(", triple, enclosure{"'''", "'''", style.Good, true, true}, double, single),
		"False None True and as assert async await break case class continue def del elif else except finally for from global if import in is lambda match nonlocal not or pass raise return try while with yield")
	add("ruby rb elixir ex perl r", like("#", "(", double, single),
		flow+"and begin class def defmodule defp elsif end ensure fn function module my nil not or require rescue self sub then unless until use when yield")
	add("sh bash zsh shell console fish make makefile", like("#", "", double, enclosure{"'", "'", style.Good, false, false}),
		"case do done elif else esac export fi for function if in local return then until while")
	add("dockerfile docker", like("#", "", double), "ADD ARG AS CMD COPY ENTRYPOINT ENV EXPOSE FROM LABEL RUN USER VOLUME WORKDIR")
	add("lua", like("--", "(", double, single), flow+"and elseif end function in local nil not or repeat then until")
	add("haskell hs elm", like("--", "", double), "case class data deriving do else if import in instance let module newtype of then type where")
	add("json jsonc jsonl ndjson", like("//", "", double), "true false null")
	add("yaml yml", like("#", ":", double), "true false null")
	add("toml ini hcl terraform tf", like("#", " =", triple, double, single), "true false")
	add("css scss less", like("", ": ", block, double, single), "important media import")
	add("html xml svg vue", like("", "=", enclosure{"<!--", "-->", style.Dim, false, true}, double), "")
	add("diff patch", language{isDiff: true}, "")
	sql := like("--", "(", block, single)
	sql.foldCase = true
	add("sql sqlite postgresql mysql", sql,
		"all alter and as asc begin between by case commit create default delete desc distinct drop else end exists from group having in index inner insert into is join key left like limit not null on or order primary references select set table then union unique update values when where with")
	return all
})
