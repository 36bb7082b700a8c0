package config

import (
	"path"
	"regexp"
	"strings"
)

// PatternHint says how a Pattern is written.
const PatternHint = "use a tool's name, a glob such as 'docs_*', or a regular expression such as 're:^docs_'"

// Pattern matches tool names.
type Pattern func(name string) bool

// ParsePattern reads a name, a glob, or a regular expression after "re:". Case does not count.
func ParsePattern(text string) (Pattern, error) {
	if expression, ok := strings.CutPrefix(text, "re:"); ok {
		re, err := regexp.Compile("(?i)" + expression)
		if err != nil {
			return nil, err
		}
		return re.MatchString, nil
	}
	glob := strings.ToLower(text)
	if _, err := path.Match(glob, ""); err != nil {
		return nil, err
	}
	return func(name string) bool {
		matched, _ := path.Match(glob, strings.ToLower(name))
		return matched
	}, nil
}
