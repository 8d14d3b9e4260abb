package model

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/pages"
	"github.com/devtop/devtop/internal/ui/screen"
)

const (
	noticeLifetime    = 6 * time.Second
	maxWaitingActions = 64
)

// actionQueue runs actions one at a time, in the order of their keys.
type actionQueue struct {
	// waiting starts with the one that is running.
	waiting  []request
	quitting bool
	// failures are those of the present burst of keys, which a later success must not hide.
	failures []string
}

type request struct {
	work    pages.Work
	host    int
	subject string
}

type outcome struct {
	message string
	err     error
}

type noticeExpired int

// Err returns what went wrong with the last keys, if the monitor ended before it could show that.
func (m *Model) Err() error {
	failures := slices.Clone(m.actions.failures)
	if len(m.actions.waiting) > 0 {
		failures = append(failures, "quit while working on "+m.actions.waiting[0].subject+", so that may or may not have been done")
	}
	if len(failures) == 0 {
		return nil
	}
	return errors.New(strings.Join(failures, "\n"))
}

// Request queues actions as one. If one of them fails, the others are still tried.
func (m *Model) Request(subject string, actions ...machine.Action) tea.Cmd {
	service := m.options.Hosts[m.state.HostCursor.Index].Service
	return m.Enqueue(subject, func(ctx context.Context) (string, error) {
		var done, failed []string
		for _, a := range actions {
			if message, err := service.Perform(ctx, a); err != nil {
				failed = append(failed, err.Error())
			} else {
				done = append(done, message)
			}
		}
		if len(failed) > 0 {
			return "", errors.New(strings.Join(append(failed, done...), "; "))
		}
		return strings.Join(done, "; "), nil
	})
}

// Enqueue runs work after that which was requested before.
func (m *Model) Enqueue(subject string, work pages.Work) tea.Cmd {
	q := &m.actions
	if len(q.waiting) >= maxWaitingActions {
		return m.Notify("too many actions are waiting", screen.Danger)
	}
	if q.waiting = append(q.waiting, request{work, m.state.HostCursor.Index, subject}); len(q.waiting) > 1 {
		return nil
	}
	m.notices++
	m.state.Notice = screen.Phrase{Text: "working on " + subject + "…", Tone: screen.Muted}
	return m.perform(q.waiting[0])
}

func (m *Model) perform(r request) tea.Cmd {
	ctx := m.ctx
	return func() tea.Msg {
		message, err := r.work(ctx)
		return outcome{message, err}
	}
}

func (m *Model) finished(o outcome) tea.Cmd {
	q := &m.actions
	host, tone := q.waiting[0].host, screen.Good
	q.waiting = q.waiting[1:]
	m.refreshHost(host)
	if o.err != nil {
		o.message = o.err.Error()
	}
	if name := m.options.Hosts[host].Name; name != "" {
		o.message = name + ": " + o.message
	}
	if o.err != nil {
		q.failures = append(q.failures, o.message)
	}
	if len(q.failures) > 0 {
		o.message, tone = strings.Join(q.failures, "; "), screen.Danger
	}
	notice := m.Notify(o.message, tone)
	switch {
	case len(q.waiting) > 0:
		return tea.Batch(notice, m.perform(q.waiting[0]))
	case q.quitting:
		return tea.Quit
	}
	q.failures = nil
	return notice
}

// Quit lets the actions finish first, unless it is asked twice.
func (m *Model) Quit() tea.Cmd {
	if len(m.actions.waiting) == 0 || m.actions.quitting {
		return tea.Quit
	}
	m.actions.quitting = true
	return m.Notify("finishing; "+m.state.Keys.Key(keymap.Quit)+" again quits at once", screen.Muted)
}

// Notify shows a message on the last line for a while.
func (m *Model) Notify(message string, tone screen.Tone) tea.Cmd {
	m.notices++
	m.state.Notice = screen.Phrase{Text: message, Tone: tone}
	expired := noticeExpired(m.notices)
	return tea.Tick(noticeLifetime, func(time.Time) tea.Msg { return expired })
}
