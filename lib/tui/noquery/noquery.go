// Package noquery keeps bubbletea, which huh imports, from asking the terminal
// for its background at start-up and waiting five seconds for an answer.
//
// Go initialises ready packages in the order of their paths, so this one runs
// before bubbletea as long as it imports nothing that lipgloss does not.
package noquery

import (
	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"
)

func init() {
	lipgloss.SetHasDarkBackground(true)       // no colour of ours depends on it
	lipgloss.SetColorProfile(termenv.ANSI256) // the theme decides which colours are used, if any
}
