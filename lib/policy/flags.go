package policy

import "strings"

// flags are the options of a program that are known to be harmless. Any other
// spelling, an abbreviation included, is refused.
type flags struct {
	short         string // as for getopt: a letter, then ":" if it takes a value
	long          string // names between spaces, then "=" if one takes a value
	stopAtOperand bool
}

type option struct {
	name  string
	value word
	late  bool // it follows an operand
}

type arguments struct {
	options  []option
	operands []word
}

// computed is the objection to an argument that is only known when it runs.
const computed = "an argument that is computed"

// parse splits arguments as getopt does. The objection is the first argument that is not known to be harmless.
func (f flags) parse(args []word, allowed allowance) (parsed arguments, objection string) {
	for i := 0; i < len(args); i++ {
		arg := args[i]
		isFlag := len(arg.text) > 1 && arg.text[0] == '-'
		switch {
		case arg.known && arg.text == "--":
			parsed.operands = append(parsed.operands, args[i+1:]...)
			return parsed, objection
		case !isFlag && f.stopAtOperand:
			parsed.operands = args[i:]
			return parsed, objection
		case arg.mayBeFlag():
			return parsed, computed
		case !isFlag:
			parsed.operands = append(parsed.operands, arg)
			continue
		}
		options, wantsValue, ok := f.read(arg.text)
		if wantsValue && i+1 < len(args) {
			i++
			options[len(options)-1].late = len(parsed.operands) > 0
			if options[len(options)-1].value = args[i]; !args[i].known && !args[i].single || args[i].pattern != "" || args[i].under != nil {
				return parsed, computed
			}
		}
		if !ok && !allowed.names(arg.text) {
			return parsed, arg.text
		} else if !ok {
			objection = notReading
		}
		parsed.options = append(parsed.options, options...)
	}
	return parsed, objection
}

// read returns the options in one argument, and whether the last takes the next as its value.
func (f flags) read(arg string) (options []option, wantsValue, ok bool) {
	if long, isLong := strings.CutPrefix(arg, "--"); isLong {
		name, value, hasValue := strings.Cut(long, "=")
		valued := among(f.long, name+"=")
		return []option{{name: "--" + name, value: known(value)}}, valued && !hasValue, valued || among(f.long, name)
	}
	for i := 1; i < len(arg); i++ {
		at := strings.IndexByte(f.short, arg[i])
		if at < 0 || arg[i] == ':' {
			return nil, false, false
		}
		if strings.HasPrefix(f.short[at+1:], ":") {
			return append(options, option{name: "-" + arg[i:i+1], value: known(arg[i+1:])}), i+1 == len(arg), true
		}
		options = append(options, option{name: "-" + arg[i:i+1]})
	}
	return options, false, true
}

// values returns what was given to any of the named options.
func (a arguments) values(names string) []word {
	var values []word
	for _, o := range a.options {
		if among(names, o.name) {
			values = append(values, o.value)
		}
	}
	return values
}

func (a arguments) has(names string) bool { return len(a.values(names)) > 0 }
