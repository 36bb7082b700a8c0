package dialog

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/huh"
	"github.com/charmbracelet/lipgloss"

	"agentutils/lib/plaintext"
	"agentutils/lib/tui/console"
	_ "agentutils/lib/tui/noquery" // see its comment
	"agentutils/lib/tui/style"
)

const (
	selector        = "❯ "
	ticked          = "[x] "
	maxChoiceLength = 500
)

// Form is a question with choices, a line of text, or both. It drives huh's
// fields itself, so that each key has its effect before the next is read.
type Form struct {
	Title    string
	Choices  []string
	Multiple bool
	// TextLabel, if set, adds the line of text. Beside choices, Tab or typing opens it.
	TextLabel string
	Secret    bool
	// OnTyping is the choice that is selected when typing opens the text.
	OnTyping  int
	NeedsText bool // accepting OnTyping opens the text first

	Choice int   // the selected choice
	Chosen []int // with Multiple
	Text   string

	list, input huh.Field
	inText      bool
	width       int // that the choices were wrapped for
}

func (f *Form) build() {
	if f.input != nil {
		return
	}
	input := huh.NewInput().Prompt(f.TextLabel + ": ").Value(&f.Text)
	if f.Secret {
		input.EchoMode(huh.EchoModePassword)
	}
	f.input = themed(input)
	f.inText = len(f.Choices) == 0
	f.buildList()
}

func (f *Form) buildList() {
	var options []huh.Option[int]
	for i, choice := range f.Choices {
		number, room := fmt.Sprint(i+1, ". "), f.width-style.Width(selector)
		if f.Multiple {
			room -= len(ticked)
		}
		lines := style.Plain.Wrap(plaintext.Line(choice, maxChoiceLength), room-len(number))
		options = append(options, huh.NewOption(strings.Join(style.Hang(number, style.Pad("", len(number)), lines), "\n"), i))
	}
	// The value goes last: given first, it scrolls the choices before it out of sight.
	if f.Multiple {
		f.list = themed(huh.NewMultiSelect[int]().Options(options...).Value(&f.Chosen))
	} else {
		f.list = themed(huh.NewSelect[int]().Options(options...).Value(&f.Choice))
	}
}

func themed(field huh.Field) huh.Field {
	theme, accent := huh.ThemeBase(), lipgloss.NewStyle()
	if colour := style.Current().AccentColour; colour != "" {
		accent = accent.Foreground(lipgloss.Color(colour))
	}
	s := &theme.Focused
	s.Base, s.SelectedOption, s.TextInput.Prompt = lipgloss.NewStyle(), accent.Bold(true), accent
	s.SelectSelector, s.MultiSelectSelector = accent.SetString(selector), accent.SetString(selector)
	s.SelectedPrefix = accent.SetString(ticked)
	field.WithTheme(theme).WithKeyMap(huh.NewDefaultKeyMap()).Focus()
	return field
}

// InText reports whether keys go to the line of text.
func (f *Form) InText() bool { return f.inText || len(f.Choices) == 0 }

// Press implements Dialog.
func (f *Form) Press(key console.Key) State {
	f.build()
	number, _ := strconv.Atoi(key.Text)
	switch choosing := len(f.Choices) > 0; {
	case key.Name == "enter":
		return f.accept()
	case key.Name == "esc" || key.Name == "ctrl+c":
		return Cancelled
	case key.Name == "tab":
		f.inText = !choosing || !f.inText && f.TextLabel != ""
	case choosing && (key.Name == "up" || key.Name == "down"), f.Multiple && !f.inText && key.Text == " ":
		f.list.Update(teaKey(key))
	case f.inText:
		f.input.Update(teaKey(key))
	case key.Name == console.Text && 1 <= number && number <= len(f.Choices):
		return f.choose(number - 1)
	case key.Text != "" && f.TextLabel != "":
		f.inText, f.Choice = true, f.OnTyping
		f.buildList()
		f.input.Update(teaKey(key))
	}
	return Open
}

func (f *Form) accept() State {
	if f.NeedsText && f.Choice == f.OnTyping && f.Text == "" {
		f.inText = true
		return Open
	}
	return Accepted
}

func (f *Form) choose(choice int) State {
	if !f.Multiple {
		f.Choice = choice
		f.buildList()
		return f.accept()
	}
	if at, chosen := slices.BinarySearch(f.Chosen, choice); chosen {
		f.Chosen = slices.Delete(f.Chosen, at, at+1)
	} else {
		f.Chosen = slices.Insert(f.Chosen, at, choice)
	}
	f.buildList()
	return Open
}

// teaKey finds the key that bubbletea knows by the same name.
func teaKey(key console.Key) tea.KeyMsg {
	if key.Text != "" {
		return tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(plaintext.Safe(key.Text)), Paste: key.Name == console.Paste}
	}
	name, alt := strings.CutPrefix(key.Name, "alt+")
	for kind := tea.KeyF20; kind <= tea.KeyBackspace; kind++ {
		if kind.String() == name {
			return tea.KeyMsg{Type: kind, Alt: alt}
		}
	}
	return tea.KeyMsg{Type: tea.KeyNull}
}

// View implements Dialog. The hidden cursor marks the line that must stay on the screen.
func (f *Form) View(width, _ int) console.Frame {
	if f.build(); width != f.width {
		f.width = width
		f.buildList()
	}
	frame := console.Frame{Lines: style.Bold.Wrap(f.Title, width), HideCursor: true}
	add := func(field huh.Field) {
		field.WithWidth(max(width, 10)).Update(nil) // the update fits its height to the width
		for line := range strings.Lines(field.View()) {
			if strings.Contains(line, selector) || field == f.input && f.inText {
				frame.Row = len(frame.Lines)
			}
			frame.Lines = append(frame.Lines, strings.TrimRight(line, " \n"))
		}
	}
	if len(f.Choices) > 0 {
		add(f.list)
	}
	if f.inText || f.Text != "" {
		add(f.input)
	}
	return frame
}

// Hints implements Dialog.
func (f *Form) Hints() []string {
	hints := []string{"enter confirms"}
	if f.Multiple && !f.inText {
		hints = append(hints, "space ticks")
	}
	if f.TextLabel != "" && !f.InText() {
		hints = append(hints, "tab: "+strings.ToLower(f.TextLabel))
	}
	return append(hints, "esc cancels")
}
