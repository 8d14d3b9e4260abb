package terminal

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/muesli/cancelreader"

	"github.com/devtop/devtop/internal/ui/canvas"
)

const (
	// frameGap paces the frames that no key asked for, so that many hosts share them.
	frameGap = 50 * time.Millisecond
	// The first frame waits this long for a snapshot, since drawing an empty one would delay it.
	firstFrameWait = 20 * time.Millisecond
)

// Model is a Bubble Tea model that updates in place and draws on a canvas.
type Model interface {
	tea.Model
	Draw(onto *canvas.Canvas)
}

// session is the model as Bubble Tea sees it. Frames are drawn and written by a goroutine of their
// own, so that a slow link drops frames and never delays keys or the exit.
type session struct {
	*Terminal
	modelMu        sync.Mutex
	model          Model
	input, updated chan struct{}
	suspend        chan struct{}
	first          tea.Cmd
}

// Run shows model until it quits, ctx ends or the terminal goes away, and then restores the terminal.
func (t *Terminal) Run(ctx context.Context, model Model) error {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGWINCH, syscall.SIGCONT, syscall.SIGQUIT)
	defer signal.Stop(signals)
	s := &session{Terminal: t, model: model, input: make(chan struct{}, 1), updated: make(chan struct{}, 1), suspend: make(chan struct{}, 1)}
	// The model's sources start now, and work while the terminal is set up.
	_, resized := model.Update(t.size())
	s.first = tea.Batch(s.guard(resized), s.guard(model.Init()))

	if err := t.enter(); err != nil {
		return err
	}
	defer t.leave()
	keys, err := cancelreader.NewReader(t.in)
	if err != nil {
		return err
	}
	defer keys.Cancel() // what is typed next is the shell's; Close would race with the last read
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)

	defer time.AfterFunc(firstFrameWait, func() { notify(s.input) }).Stop()
	program := tea.NewProgram(s, tea.WithContext(ctx), tea.WithInput(keyboard{keys}),
		tea.WithoutRenderer(), tea.WithoutSignalHandler(), tea.WithoutCatchPanics())
	go func() { end(s.paint(ctx)) }()
	go s.followSignals(ctx, signals, program)
	_, err = program.Run()
	if errors.Is(err, tea.ErrProgramKilled) && ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return errClosed // reading keys is all that can fail
	}
	return nil
}

func (s *session) Init() tea.Cmd { return s.first }

func (s *session) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	wake := s.updated
	switch msg := msg.(type) {
	case tea.KeyMsg:
		if wake = s.input; msg.Type == tea.KeyCtrlZ {
			notify(s.suspend)
			return s, nil
		} else if msg.Type == tea.KeyCtrlL {
			s.wiped.Store(true)
		}
	case tea.MouseMsg, tea.WindowSizeMsg:
		wake = s.input
	}
	s.modelMu.Lock()
	defer s.modelMu.Unlock()
	_, cmd := s.model.Update(msg)
	notify(wake)
	return s, s.guard(cmd)
}

func (*session) View() string { return "" }

func notify(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// guard makes a command, and those that it batches, restore the terminal if they panic.
func (s *session) guard(cmd tea.Cmd) tea.Cmd {
	if cmd == nil {
		return nil
	}
	return func() tea.Msg {
		defer s.leaveOnPanic()
		msg := cmd()
		if batch, ok := msg.(tea.BatchMsg); ok {
			for i := range batch {
				batch[i] = s.guard(batch[i])
			}
		}
		return msg
	}
}

func (s *session) paint(ctx context.Context) error {
	defer s.leaveOnPanic()
	shown, next := new(canvas.Canvas), new(canvas.Canvas)
	out := make([]byte, 0, 32<<10) // a whole frame, so that the first need not grow
	var lastUpdate time.Time
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-s.input:
		case <-s.updated:
			if early := frameGap - time.Since(lastUpdate); early > 0 {
				select {
				case <-s.input:
				case <-time.After(early):
				}
			}
			lastUpdate = time.Now()
		}
		s.modelMu.Lock()
		s.model.Draw(next)
		s.modelMu.Unlock()

		s.mu.Lock()
		if s.wiped.Swap(false) {
			*shown = canvas.Canvas{}
		}
		var err error
		if out = next.AppendDiff(out[:0], shown); s.entered && len(out) > 0 {
			_, err = s.out.Write(out)
		}
		s.mu.Unlock()
		if err != nil {
			return errClosed
		}
		shown, next = next, shown
	}
}
