package model

import (
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/bubbles/cursor"
	"github.com/charmbracelet/bubbles/key"
	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/ui/pages"
	"github.com/devtop/devtop/internal/ui/screen"
)

const maxAnswerRunes = 200

// question is the open prompt, with the text typed so far.
type question struct {
	pages.Question
	input textinput.Model
}

// Ask opens a prompt for a line of text.
func (m *Model) Ask(q pages.Question) {
	input := textinput.New()
	input.CharLimit = maxAnswerRunes
	input.KeyMap.Paste.SetEnabled(false)      // the terminal pastes; this would run another program
	input.Cursor.SetMode(cursor.CursorStatic) // blinking would wake the monitor
	input.Focus()
	input.SetValue(q.Value)
	m.question = &question{q, input}
	m.state.Prompt = &screen.Prompt{Label: q.Label, Hint: q.Hint, Value: q.Value, Cursor: input.Position()}
}

// Confirm asks a question to which only y is yes.
func (m *Model) Confirm(label string, then func() tea.Cmd) {
	m.state.Prompt = &screen.Prompt{Label: label, Hint: "y/N", Cursor: -1}
	m.question = &question{Question: pages.Question{Accept: func(string) (tea.Cmd, error) { return then(), nil }}}
}

// editsWith reports whether a key with Alt moves or deletes by words in the open prompt.
func (m *Model) editsWith(pressed tea.KeyMsg) bool {
	if m.question == nil {
		return false
	}
	k := &m.question.input.KeyMap
	return key.Matches(pressed, k.WordBackward, k.WordForward, k.DeleteWordBackward, k.DeleteWordForward)
}

func (m *Model) answer(pressed tea.KeyMsg) tea.Cmd {
	prompt, q := m.state.Prompt, m.question
	yesOrNo := prompt.Cursor < 0
	switch {
	case yesOrNo && strings.EqualFold(pressed.String(), "y"), !yesOrNo && pressed.Type == tea.KeyEnter:
		m.state.Prompt, m.question = nil, nil
		if q.Accept == nil {
			return nil
		}
		cmd, err := q.Accept(strings.TrimSpace(prompt.Value))
		if err != nil {
			m.state.Prompt, m.question, prompt.Fault = prompt, q, err.Error()
		}
		return cmd
	case yesOrNo || pressed.Type == tea.KeyEscape:
		m.state.Prompt, m.question, prompt.Value = nil, nil, ""
		if q.Changed == nil {
			return m.Notify("cancelled", screen.Muted)
		}
	default:
		q.edit(pressed)
		prompt.Value, prompt.Cursor, prompt.Fault = q.input.Value(), q.input.Position(), ""
	}
	if q.Changed != nil {
		q.Changed(prompt.Value)
	}
	return nil
}

func (q *question) edit(pressed tea.KeyMsg) {
	pressed.Runes = []rune(text.Clean(string(pressed.Runes)))
	// The text input reads past the end if the word to delete is the last character.
	if key.Matches(pressed, q.input.KeyMap.DeleteWordForward) && q.input.Position() == utf8.RuneCountInString(q.input.Value())-1 {
		pressed = tea.KeyMsg{Type: tea.KeyDelete}
	}
	q.input, _ = q.input.Update(pressed)
}
