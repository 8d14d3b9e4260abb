package model

import (
	"context"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/ui/pages"
	"github.com/devtop/devtop/internal/ui/screen"
)

// services is the model as the pages see it. It keeps these methods out of the public API.
type services struct{ m *Model }

func (s services) Notify(message string, tone screen.Tone) tea.Cmd { return s.m.notify(message, tone) }
func (s services) Ask(q pages.Question)                            { s.m.ask(q) }
func (s services) Confirm(label string, then func() tea.Cmd)       { s.m.confirm(label, then) }
func (s services) Request(subject string, a ...machine.Action) tea.Cmd {
	return s.m.request(subject, a...)
}
func (s services) NextTheme() tea.Cmd { return s.m.nextTheme() }
func (s services) Quit() tea.Cmd      { return s.m.quit() }

func (s services) Enqueue(subject string, work pages.Work) tea.Cmd { return s.m.enqueue(subject, work) }
func (s services) Context() context.Context                        { return s.m.ctx }
