package policy

import "strings"

// needlesOf returns texts of which every line that the patterns match must hold
// one, in any dialect of regular expressions, or nil if it cannot tell.
func needlesOf(patterns []word) []string {
	var needles []string
	for _, pattern := range patterns {
		// With no group that is optional, a match takes in all that lies between some two bars.
		if !pattern.known || containsAny(strings.ReplaceAll(pattern.text, `\`, ""), "(? (* )? )* ){ )+") {
			return nil
		}
		alternatives := strings.Split(strings.ReplaceAll(pattern.text, "\n", "|"), "|")
		for _, alternative := range alternatives {
			if len(alternatives) > 1 { // the bar may have been inside the brackets
				alternative, _, _ = strings.Cut(alternative, "[")
			}
			needle := longestLiteral(alternative)
			if needle == "" {
				return nil
			}
			needles = append(needles, strings.ToLower(needle))
		}
	}
	return needles
}

func longestLiteral(pattern string) (longest string) {
	for pattern != "" {
		rest := strings.TrimLeftFunc(pattern, func(c rune) bool {
			return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || strings.ContainsRune(digits+` _-:="'/,@#<>`, c)
		})
		literal := pattern[:len(pattern)-len(rest)]
		rest, escaped := strings.CutPrefix(rest, `\`)
		if rest != "" && literal != "" && strings.ContainsAny(rest[:1], "*?+{") {
			literal = literal[:len(literal)-1]
		}
		if len(literal) > len(longest) {
			longest = literal
		}
		switch {
		case rest == "" || escaped && !strings.ContainsAny(rest[:1], `wWsSdDbB<>.(){}[]*?+$^\/-"'`): // as in \x41, the next letters are not literal
			return longest
		case rest[0] == '[':
			pattern = afterLast(rest, "]")
		case rest[0] == '{':
			pattern = afterLast(rest, "}")
			if strings.Contains(rest, "[") {
				return longest
			}
		default:
			pattern = rest[1:]
		}
	}
	return longest
}

func afterLast(text, end string) string {
	if at := strings.LastIndex(text, end); at >= 0 {
		return text[at+1:]
	}
	return ""
}
