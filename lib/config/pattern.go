package config

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"agentutils/lib/plaintext"
)

// BuiltinTools are all our tools, whether or not a session has use for them.
var BuiltinTools = []string{"bash", "read", "write", "edit", "grep", "glob", "todo", "web_fetch", "skill", "task", "send", "ask_user", "give_up"}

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

// CheckPatterns refuses a pattern that can name no tool, which would leave a guard silently off.
// Any name with an underscore may be an MCP tool that another project has.
func CheckPatterns(texts []string, key ...string) *BadValue {
	for _, text := range texts {
		matches, err := ParsePattern(text)
		if err != nil {
			return &BadValue{key, err.Error(), PatternHint}
		}
		mayBeMCP := strings.ContainsAny(text, "_*?[") && !strings.ContainsAny(text, ".$+(){}|, ")
		if mayBeMCP || strings.HasPrefix(text, "re:") || slices.ContainsFunc(BuiltinTools, matches) {
			continue
		}
		hint := PatternHint
		if near := plaintext.Closest(strings.ToLower(text), BuiltinTools); near != "" {
			hint = fmt.Sprintf("did you mean %s?", near)
		}
		return &BadValue{key, fmt.Sprintf("names %q, which is no tool", text), hint}
	}
	return nil
}

// Patterns returns the alternatives of a hook's match.
func (h Hook) Patterns() []string {
	if strings.HasPrefix(h.Match, "re:") {
		return []string{h.Match}
	}
	return strings.FieldsFunc(h.Match, func(r rune) bool { return r == '|' || r == ',' || r == ' ' })
}
