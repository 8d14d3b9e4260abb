package model

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/sampler"
)

func TestMain(m *testing.M) {
	time.Local = time.UTC
	os.Exit(m.Run())
}

// fakeHost is a host that says what the test tells it to, and notes what it is asked.
type fakeHost struct {
	machine.Service
	updates chan sampler.Update
	// gate, if set, holds each action until it is given the action's error.
	gate chan error

	mu      sync.Mutex
	actions []machine.Action
	focuses []string
}

func (m *fakeHost) Next(ctx context.Context) (devices.Snapshot, error) {
	select {
	case u := <-m.updates:
		return u.Snapshot, u.Err
	case <-ctx.Done():
		return devices.Snapshot{}, ctx.Err()
	}
}

func (*fakeHost) Close() error { return nil }

func (m *fakeHost) Focus(keys ...string) { m.focuses = append(m.focuses, strings.Join(keys, ",")) }

func (m *fakeHost) Perform(ctx context.Context, a machine.Action) (message string, err error) {
	m.mu.Lock()
	m.actions = append(m.actions, a)
	m.mu.Unlock()
	if m.gate != nil {
		select {
		case err = <-m.gate:
		case <-ctx.Done():
		}
	}
	return fmt.Sprint("did ", a.Kind), err
}

// rig runs a model as Bubble Tea would, on a clock that moves only when told to.
type rig struct {
	*testing.T
	model    *Model
	machines []*fakeHost
	messages chan tea.Msg
	quit     bool
}

// monitor runs test on an 80x24 monitor of this machine, or of the hosts or recording in options.
func monitor(t *testing.T, options Options, test func(r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, messages: make(chan tea.Msg, 1024)}
		if options.Hosts == nil && options.Recording == nil {
			options.Hosts = []Host{{}}
		}
		for i := range options.Hosts {
			m := &fakeHost{Service: options.Hosts[i].Service, updates: make(chan sampler.Update)}
			r.machines, options.Hosts[i].Source, options.Hosts[i].Service = append(r.machines, m), m, m
		}
		options.Interval, options.Lease = time.Second, 4*time.Hour
		ctx, cancel := context.WithCancel(t.Context())
		defer time.Sleep(time.Minute) // for the timers still out
		defer cancel()
		r.model = New(ctx, options)
		r.start(r.model.Init())
		r.send(tea.WindowSizeMsg{Width: 80, Height: 24})
		test(r)
	})
}

func (r *rig) start(cmd tea.Cmd) {
	if cmd != nil {
		go func() { r.messages <- cmd() }()
	}
}

func (r *rig) send(msg tea.Msg) {
	r.messages <- msg
	r.settle()
}

func (r *rig) settle() {
	for synctest.Wait(); len(r.messages) > 0; synctest.Wait() {
		switch msg := (<-r.messages).(type) {
		case tea.QuitMsg:
			r.quit = true
		case tea.BatchMsg:
			for _, cmd := range msg {
				r.start(cmd)
			}
		default:
			_, cmd := r.model.Update(msg)
			r.start(cmd)
		}
	}
}

func (r *rig) pass(d time.Duration) {
	const step = 50 * time.Millisecond
	for range d / step {
		time.Sleep(step)
		r.settle()
	}
}

func (r *rig) feed(host int, snapshot devices.Snapshot, err error) {
	r.machines[host].updates <- sampler.Update{Snapshot: snapshot, Err: err}
	r.settle()
}

func (r *rig) show(snapshot devices.Snapshot) { r.feed(0, snapshot, nil) }

// press sends each argument as one read: the name of a key, or some characters.
func (r *rig) press(reads ...string) {
	for _, read := range reads {
		key := tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(read)}
		for kind := tea.KeyF20; kind <= tea.KeyBackspace; kind++ {
			if kind != tea.KeyRunes && kind.String() == read {
				key.Type = kind
			}
		}
		if key.Type != tea.KeyRunes && key.Type != tea.KeySpace {
			key.Runes = nil
		}
		r.send(key)
	}
}

func (r *rig) screen() string { return ansi.Strip(r.model.View()) }

func (r *rig) lineWith(words ...string) int {
	return slices.IndexFunc(strings.Split(r.screen(), "\n"), func(line string) bool {
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(line, word) })
	})
}

// see wants a line with all the words, and returns its number.
func (r *rig) see(words ...string) int {
	r.Helper()
	line := r.lineWith(words...)
	if line < 0 {
		r.Fatalf("no line has %q:\n%s", words, r.screen())
	}
	return line
}

func (r *rig) seeNo(words ...string) {
	r.Helper()
	if r.lineWith(words...) >= 0 {
		r.Fatalf("a line has %q:\n%s", words, r.screen())
	}
}

// did wants exactly these actions on a host since the last call.
func (r *rig) did(host int, want ...machine.Action) {
	r.Helper()
	m := r.machines[host]
	if !slices.Equal(m.actions, want) {
		r.Fatalf("got actions %+v, want %+v", m.actions, want)
	}
	m.actions = nil
}
