package terminal

import (
	"context"
	"errors"
	"io"
	"runtime/pprof"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/ui/canvas"
)

// leaving ends at the first key.
type leaving struct{ end tea.Cmd }

func (leaving) Init() tea.Cmd            { return nil }
func (leaving) View() string             { return "" }
func (leaving) Draw(onto *canvas.Canvas) { onto.Reset(1, 1, noColours) }

func (l leaving) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	if _, isKey := msg.(tea.KeyMsg); isKey {
		return l, l.end
	}
	return l, nil
}

// A reader that stayed would take what is typed for the shell. The many rounds are for the race detector.
func TestNothingReadsKeysAfterTheEnd(t *testing.T) {
	master, slave, err := testrig.OpenPty(80, 24)
	if err != nil {
		t.Fatal(err)
	}
	defer master.Close() // the other end stays open, as it does in devtop
	go func() { _, _ = io.Copy(io.Discard, master) }()

	for round := range 200 {
		ctx, cancel := context.WithCancel(t.Context())
		model, want := leaving{end: tea.Quit}, error(nil)
		if round%2 == 1 {
			model.end, want = func() tea.Msg { cancel(); return nil }, context.Canceled // as a signal does
		}
		_, _ = master.WriteString("q")
		if err := (&Terminal{in: slave, out: slave}).Run(ctx, model); !errors.Is(err, want) {
			t.Fatalf("round %d ended with %v, want %v", round, err, want)
		}
		cancel()
		testrig.Eventually(t, "the reading of keys to end", func() bool {
			var stacks strings.Builder
			_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1)
			return !strings.Contains(stacks.String(), "bubbletea")
		})
	}
}
