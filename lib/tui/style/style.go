// Package style colours and wraps text. Everything that it paints is made safe
// first, so its own colours are the only escape sequences in what it returns.
package style

import (
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"agentutils/lib/plaintext"
)

// Style is at most one colour, with any attributes.
type Style uint16

// The colours, named for their use. The theme says what they look like.
const (
	Plain Style = iota
	Accent
	Good
	Bad
	Keyword
	Name
	Added
	Removed
	colours
)

// The attributes.
const (
	Bold Style = 1 << (4 + iota)
	Dim
	Italic
	Underline
	Strike

	colourMask = Bold - 1
)

var attributeCodes = [...]string{"1", "2", "3", "4", "9"}

// Theme gives each colour its SGR parameters.
type Theme struct {
	Name, Description string
	AccentColour      string // Accent again, as a palette number for forms
	codes             [colours]string
}

// Themes are the values of the theme setting. The first is the default.
var Themes = []Theme{
	{"terminal", "your terminal's own colours", "6", [colours]string{"", "36", "32", "31", "35", "34", "32", "31"}},
	{"dark", "for a dark background, with tinted diffs", "80",
		[colours]string{"", "38;5;80", "38;5;114", "38;5;203", "38;5;176", "38;5;111", "38;5;194;48;5;22", "38;5;224;48;5;52"}},
	{"light", "for a light background, with tinted diffs", "24",
		[colours]string{"", "38;5;24", "38;5;28", "38;5;160", "38;5;90", "38;5;26", "38;5;22;48;5;194", "38;5;88;48;5;224"}},
	noColour,
}

var noColour = Theme{Name: "mono", Description: "no colour"}

// current is global because a process has one terminal.
var current = &Themes[0]

// Current returns the theme in use.
func Current() Theme { return *current }

// Use switches to the named theme, or the default for "", and reports whether
// there is one. NO_COLOR beats every theme.
func Use(name string) (known bool) {
	for i, theme := range Themes {
		if !known && (name == theme.Name || name == "") {
			current, known = &Themes[i], true
		}
	}
	if os.Getenv("NO_COLOR") != "" {
		current = &noColour
	}
	return known
}

// In returns s with another colour.
func (s Style) In(colour Style) Style { return s&^colourMask | colour }

// Paint returns one line of text in this style.
func (s Style) Paint(text string) string {
	text = strings.ReplaceAll(Clean(text), "\n", " ")
	codes := current.codes[s&colourMask]
	for i, code := range attributeCodes {
		if s&(Bold<<i) != 0 {
			codes += ";" + code
		}
	}
	if codes == "" || text == "" {
		return text
	}
	return "\x1b[" + strings.TrimPrefix(codes, ";") + "m" + text + "\x1b[0m"
}

// Clean makes text safe to show and gives its tabs a known width.
func Clean(text string) string { return strings.ReplaceAll(plaintext.Safe(text), "\t", "    ") }

// Width returns the columns that a painted line takes.
func Width(line string) int { return ansi.StringWidth(line) }

// Fit cuts a painted line to a width.
func Fit(line string, width int) string { return ansi.Truncate(line, max(1, width), "…") }

// Pad fills a painted line with spaces up to a width.
func Pad(line string, width int) string { return line + strings.Repeat(" ", max(0, width-Width(line))) }

// Hang puts first before the first line and rest before the others.
func Hang(first, rest string, lines []string) []string {
	for i := range lines {
		lines[i], first = first+lines[i], rest
	}
	return lines
}
