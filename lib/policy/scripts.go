package policy

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// sedScript matches scripts that only select and substitute: without w, r, e, or the w and e flags of s.
var sedScript = sync.OnceValue(func() *regexp.Regexp {
	// Versions of sed disagree on a delimiter inside brackets, so none may stand there.
	expression := func(delimiter string) string {
		member := `(?:\[:[a-z]+:\]|[^\]\[\n` + delimiter + `])`
		return `(?:[^\\\[\n` + delimiter + `]|\\[^\nc]|\[(?:\^` + member + `|\[:[a-z]+:\]|[^\]\[\n^` + delimiter + `])` + member + `*\])*`
	}
	address := `(?:\d+(?:~\d+)?|\$|\+\d+|/` + expression("/") + `/)`
	action := `[pdq=nN]`
	for _, d := range []string{"/", `\|`, "#", ","} {
		action += `|s` + d + expression(d) + d + `(?:[^\\\n` + d + `]|\\.)*` + d + `[gpIi\d]*`
	}
	return regexp.MustCompile(`^(?:[\s;}]*(?:` + address + `(?:, ?` + address + `)? *!? *)?(?:\{|(?:` + action + `) *(?:[;\n}]|$)))*[\s;}]*$`)
})

func sed(in *inspection) string {
	parsed, objection := in.parse(flags{short: "nErsuze:", long: "quiet silent regexp-extended expression= null-data"})
	scripts, operands := parsed.values("-e --expression"), parsed.operands
	if len(scripts) == 0 && len(operands) > 0 {
		scripts, operands = operands[:1], operands[1:]
	} else if len(operands) > 0 && slices.ContainsFunc(parsed.options, func(o option) bool { return o.late && o.value.known }) {
		return "-e after an operand" // which some versions take for the script
	}
	in.touch(reads, operands...)
	for _, script := range scripts {
		if !script.known || !isLineRange(script.text) && !sedScript().MatchString(script.text) && !in.allowance.names(script.text) {
			return "the script " + script.text
		}
	}
	return objection
}

// isLineRange spares the commonest script the cost of compiling sedScript.
func isLineRange(script string) bool { return strings.TrimLeft(script, digits+",$") == "p" }

func awk(in *inspection) string {
	parsed, objection := in.parse(flags{short: "F:v:", stopAtOperand: true})
	if len(parsed.operands) == 0 || !parsed.operands[0].known {
		return computed
	}
	program := strings.ReplaceAll(parsed.operands[0].text, "||", "")
	_, printing, _ := strings.Cut(program, "print")
	in.touch(reads, parsed.operands[1:]...)
	// Only print and getline can take a pipe.
	if containsAny(printing, "> |") || containsAny(program, "@ system getline ENVIRON ARGV SYMTAB extension") || strings.Contains(program, "\\\n") {
		return "the program " + program
	}
	return objection
}

func containsAny(text, list string) bool {
	return slices.ContainsFunc(strings.Fields(list), func(part string) bool { return strings.Contains(text, part) })
}

// jq may take any operand for its filter or for a file, since --arg takes two values.
func jq(in *inspection) string {
	parsed, objection := in.parse(flags{short: "rcnesSjaCMR", long: "raw-output compact-output null-input exit-status slurp sort-keys join-output raw-input tab indent= arg argjson version"})
	for _, operand := range parsed.operands {
		if !operand.known || containsAny(strings.ReplaceAll(operand.text, ".env", ""), "env ENV import include modulemeta") || strings.Contains(operand.text, "..env") {
			return "the filter " + operand.text
		}
		if _, err := os.Lstat(from(in.dir, operand.text)); err == nil || in.dir == "" {
			in.touch(reads, operand)
		}
	}
	return objection
}
