package policy

import (
	"strings"
	"sync"
)

// reader checks that a command only reads. It returns "", or the argument that makes it do more.
type reader func(*inspection) (objection string)

// notReading is the objection to a command that does more than read in a way that an allowlist entry covers.
const notReading = "\x00"

// inspection collects what a reader touches. That counts only once the whole command is understood.
type inspection struct {
	command
	walker  *walker
	touches []func()
	found   []tree // what find lists
}

func (in *inspection) touch(how use, paths ...word) {
	for _, path := range paths {
		in.touches = append(in.touches, func() { in.walker.path(in.dir, path, how) })
	}
}

func (in *inspection) apply() {
	for _, touch := range in.touches {
		touch()
	}
}

// parse is flags.parse for the whole command. The order of a glob's matches
// depends on the locale, so there is no telling which would be the pattern or script.
func (in *inspection) parse(spec flags) (arguments, string) {
	parsed, objection := spec.parse(in.args[1:], in.allowance)
	if len(parsed.operands) > 1 && parsed.operands[0].pattern != "" && among("grep egrep fgrep rg fd sed awk", in.name()) {
		return parsed, computed
	}
	return parsed, objection
}

const (
	digits    = "0123456789"
	fileTests = "-a -b -c -d -e -f -g -h -k -L -p -r -s -S -u -w -x -O -G -N"
)

// readerTable is built on first use.
var readerTable struct {
	sync.Once
	byName map[string]reader
}

// readers are the commands that run unasked.
func readers() map[string]reader {
	readerTable.Do(func() { readerTable.byName = makeReaders() })
	return readerTable.byName
}

func makeReaders() map[string]reader {
	table := map[string]reader{
		"cat":      files(reads, "AbeEnstTuv", "number number-nonblank show-all show-ends show-tabs squeeze-blank"),
		"tac":      files(reads, "", ""),
		"rev":      files(reads, "", ""),
		"nl":       files(reads, "b:n:s:v:w:i:", ""),
		"head":     files(reads, "n:c:qvz"+digits, "lines= bytes= quiet verbose"),
		"tail":     files(reads, "n:c:qvzrfF"+digits, "lines= bytes= quiet verbose"),
		"cut":      files(reads, "b:c:d:f:nsz", "bytes= characters= delimiter= fields= complement only-delimited output-delimiter="),
		"paste":    files(reads, "d:sz", "delimiters= serial"),
		"comm":     files(reads, "123i", ""),
		"cmp":      files(reads, "blsn:", "silent quiet"),
		"column":   files(reads, "tnxs:c:", "table separator="),
		"fold":     files(reads, "bsw:", "width= spaces"),
		"expand":   files(reads, "t:", "tabs="),
		"od":       files(reads, "A:j:N:t:abcdovx", ""),
		"hexdump":  files(reads, "Cbcdovxn:s:", ""),
		"base64":   files(reads, "dDw:", "decode wrap="),
		"file":     files(lists, "bLhiI", "brief mime mime-type mime-encoding"),
		"sort":     files(reads, "bdfghiMnRrsuVzcCk:t:", "key= field-separator= numeric-sort human-numeric-sort version-sort reverse unique ignore-case stable check"),
		"wc":       files(lists, "clmwL", "bytes chars lines words max-line-length"),
		"stat":     files(lists, "Ltxfc:", "format= printf= dereference terse"),
		"readlink": files(lists, "efmn", "canonicalize"),
		"realpath": files(lists, "emsq", "relative-to="),
		"df":       files(lists, "hHikmPT", "human-readable"),
		"du":       listing("achHkmsxbd:", "all total human-readable summarize apparent-size max-depth= exclude="),
		"ls":       listing("1aABcCdfFgGhHiklmnopqQrRsStuUvxXw", "all almost-all color classify directory human-readable recursive reverse group-directories-first full-time sort= time= time-style= ignore="),
		"tree":     treeListing,
		"uniq":     limited(1, files(reads, "cdDuizf:s:w:", "count repeated unique ignore-case")), // a second operand is written to
		"xxd":      limited(1, files(reads, "bpul:s:c:g:", "")),
		"hostname": limited(0, text("sf", "")),
		"uname":    text("amnoprsvi", "all"),
		"id":       text("gGnru", ""),
		"nproc":    text("", "all"),
		"uptime":   limited(0, text("ps", "")),
		"free":     text("bkmght", "human"),
		"which":    text("as", ""),
		"type":     text("aptP", ""),
		"command":  lookup,
		"date":     date,
		"printf":   printf,
		"test":     test,
		"[":        test,
		"sed":      sed,
		"awk":      awk,
		"jq":       jq,
		"diff":     diff,
		"find":     find,
		"fd":       fd,
		"rg":       ripgrep,
		"git":      git,
	}
	for name := range strings.FieldsSeq("echo true false : pwd whoami basename dirname seq sleep tr expr exit") {
		table[name] = func(*inspection) string { return "" }
	}
	for name := range strings.FieldsSeq("md5sum sha1sum sha256sum sha512sum shasum cksum") {
		table[name] = files(reads, "bta:", "tag")
	}
	for name := range strings.FieldsSeq("grep egrep fgrep") {
		table[name] = grep
	}
	for name := range strings.FieldsSeq("node npm python python3 pip pip3 ruby java gcc g++ clang make cmake") {
		table[name] = version
	}
	return table
}

// files is a program whose operands are all files.
func files(how use, short, long string) reader {
	return func(in *inspection) string {
		parsed, objection := in.parse(flags{short: short, long: long + " version help"})
		in.touch(how, parsed.operands...)
		// Where flags end at the first operand, as on macOS, the value of a later flag is a file.
		for _, o := range parsed.options {
			if o.late && len(o.value.text) > 1 {
				in.touch(how, o.value)
			}
		}
		return objection
	}
}

// listing is a program that shows the names in folders, by default in the current one.
func listing(short, long string) reader {
	return func(in *inspection) string {
		parsed, objection := in.parse(flags{short: short, long: long + " version help"})
		in.touch(lists, orHere(parsed.operands)...)
		return objection
	}
}

// treeListing refuses -Lo 1 x, in which tree takes the next argument for -L and then reads on to -o.
func treeListing(in *inspection) string {
	for _, arg := range in.args[1:] {
		if at := strings.IndexAny(arg.text, "LIP"); isOption(arg.text) && at > 0 && at+1 < len(arg.text) {
			return arg.text
		}
	}
	return listing("adfhipsugCDFJnrtL:I:P:", "dirsfirst noreport prune gitignore du charset= filelimit=")(in)
}

// fd takes a pattern, then folders.
func fd(in *inspection) string {
	parsed, objection := in.parse(flags{short: "HIsigFape:t:d:E:", long: "hidden no-ignore glob full-path absolute-path extension= type= max-depth= exclude="})
	in.touch(lists, orHere(parsed.operands[min(1, len(parsed.operands)):])...)
	return objection
}

func orHere(operands []word) []word {
	if len(operands) == 0 {
		return []word{known(".")}
	}
	return operands
}

// text is a program that opens no file.
func text(short, long string) reader {
	return func(in *inspection) string {
		_, objection := in.parse(flags{short: short, long: long})
		return objection
	}
}

// limited refuses more than a number of operands, and flags after one.
func limited(operands int, inner reader) reader {
	return func(in *inspection) string {
		objection := inner(in)
		for i, arg := range in.args[1:] {
			isValue := isNumber(arg.text) && among("-f -s -w -l -c -g", in.args[i].text) && (in.name() == "xxd" || in.args[i].text != "-c")
			if (!isOption(arg.text) || arg.text[0] == '+') && !isValue && i+1+operands < len(in.args) || !arg.known || arg.text == "--" {
				return in.args[len(in.args)-1].text + " as a further operand"
			}
		}
		return objection
	}
}

func lookup(in *inspection) string {
	if !isLookup(in.command) {
		return notReading
	}
	return ""
}

func version(in *inspection) string {
	short := map[string]string{"node": "-v", "npm": "-v", "ruby": "-v", "python": "-V", "python3": "-V", "java": "-version"}[in.name()]
	if len(in.args) == 2 && in.args[1].known && among("--version "+short, in.args[1].text) {
		return ""
	}
	return notReading
}

// date sets the clock when given an operand that is not a format.
func date(in *inspection) string {
	parsed, objection := in.parse(flags{short: "uRId:", long: "utc date= iso-8601 rfc-3339= rfc-email"})
	for _, operand := range parsed.operands {
		if !strings.HasPrefix(operand.text, "+") {
			return operand.text + " as the time to set"
		}
	}
	return objection
}

// printf assigns to a variable with -v and with %n.
func printf(in *inspection) string {
	args := in.args[1:]
	if len(args) > 1 && args[0] == known("--") {
		args = args[1:]
	} else if len(args) > 0 && strings.HasPrefix(args[0].text, "-") {
		return args[0].text
	}
	if len(args) == 0 || !args[0].known {
		return computed
	}
	for _, directive := range strings.Split(args[0].text, "%")[1:] {
		if strings.HasPrefix(strings.TrimLeft(directive, "#'-+ .*hjlLtz"+digits), "n") {
			return "%n"
		}
	}
	return ""
}

// test evaluates the subscript in -v 'a[…]', so no argument may turn out to be -v.
func test(in *inspection) string {
	args := in.args[1:]
	if in.name() == "[" && len(args) > 0 {
		args = args[:len(args)-1]
	}
	for i, arg := range args {
		operand := i > 0 && args[i-1].known && len(args) <= 3 && isOption(args[i-1].text) || len(args) == 3 && args[1].known && among("= == != -eq -ne -lt -le -gt -ge", args[1].text)
		switch {
		case arg.known && among("-v -R", arg.text):
			return arg.text
		case !arg.known && !arg.number && !(arg.single && operand):
			return computed
		case i > 0 && among(fileTests, args[i-1].text) && args[i-1].text != "-a":
			in.touch(lists, arg)
		}
	}
	return ""
}
