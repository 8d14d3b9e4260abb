package model

import (
	"slices"
	"strings"
	"unicode/utf8"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/ui/screen"
)

const maxAnswerRunes = 200

// question says what becomes of the answer to the prompt. Either function may be nil.
type question struct {
	// changed follows the typing, and gets "" if the prompt is cancelled.
	changed func(answer string)
	// accept takes the answer. After an error the prompt stays.
	accept func(answer string) (tea.Cmd, error)
}

func (m *Model) ask(prompt screen.Prompt, q question) {
	prompt.Cursor = utf8.RuneCountInString(prompt.Value)
	m.state.Prompt, m.question = &prompt, &q
}

// confirm asks a question to which only y is yes.
func (m *Model) confirm(label string, then func() tea.Cmd) {
	m.state.Prompt = &screen.Prompt{Label: label, Hint: "y/N", Cursor: -1}
	m.question = &question{accept: func(string) (tea.Cmd, error) { return then(), nil }}
}

func (m *Model) answer(key tea.KeyMsg) tea.Cmd {
	prompt, q := m.state.Prompt, m.question
	yesOrNo := prompt.Cursor < 0
	switch {
	case yesOrNo && strings.EqualFold(key.String(), "y"), !yesOrNo && key.Type == tea.KeyEnter:
		m.state.Prompt, m.question = nil, nil
		if q.accept == nil {
			return nil
		}
		cmd, err := q.accept(strings.TrimSpace(prompt.Value))
		if err != nil {
			m.state.Prompt, m.question, prompt.Fault = prompt, q, err.Error()
		}
		return cmd
	case yesOrNo || key.Type == tea.KeyEscape:
		m.state.Prompt, m.question, prompt.Value = nil, nil, ""
		if q.changed == nil {
			return m.notify("cancelled", screen.Muted)
		}
	default:
		edit(prompt, key)
	}
	if q.changed != nil {
		q.changed(prompt.Value)
	}
	return nil
}

// edit stands in for Bubbles' text input, whose clipboard package searches PATH whenever devtop starts.
func edit(p *screen.Prompt, key tea.KeyMsg) {
	runes, at := []rune(p.Value), p.Cursor
	switch key.Type {
	case tea.KeyRunes, tea.KeySpace:
		added := []rune(text.Clean(string(key.Runes)))
		added = added[:min(len(added), max(maxAnswerRunes-len(runes), 0))]
		runes, at = slices.Insert(runes, at, added...), at+len(added)
	case tea.KeyBackspace, tea.KeyCtrlH:
		runes, at = slices.Delete(runes, max(at-1, 0), at), at-1
	case tea.KeyDelete:
		runes = slices.Delete(runes, at, min(at+1, len(runes)))
	case tea.KeyCtrlU:
		runes, at = runes[at:], 0
	case tea.KeyLeft:
		at--
	case tea.KeyRight:
		at++
	case tea.KeyHome, tea.KeyCtrlA:
		at = 0
	case tea.KeyEnd, tea.KeyCtrlE:
		at = len(runes)
	}
	p.Value, p.Cursor, p.Fault = string(runes), min(max(at, 0), len(runes)), ""
}
