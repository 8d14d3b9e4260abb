package model

import (
	"errors"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/ui/screen/screentest"
)

var pickExcludeLock = []machine.Action{
	{Kind: machine.MakeDefault, Device: "GPU-1"},
	{Kind: machine.ToggleExclude, Device: "GPU-2", Key: "x"},
	{Kind: machine.ToggleLease, Device: "GPU-3", Duration: 4 * time.Hour, Key: "l"},
}

func stillStarting() devices.Snapshot {
	s := screentest.Idle(0, 0)
	s.Problems = []devices.Problem{{Source: "nvidia", Pending: true}}
	return s
}

func TestKeysTypedAheadWaitForTheDevices(t *testing.T) {
	monitor(t, Options{}, func(r *rig) {
		r.press("jdjxjlq")
		r.show(stillStarting())
		r.did(0)
		r.see("drivers starting")
		r.show(screentest.Idle(8, 1))
		r.did(0, pickExcludeLock...)
		if !r.quit || r.model.Err() != nil {
			t.Errorf("quit: %v, error: %v", r.quit, r.model.Err())
		}
	})
}

func TestKeysTypedAheadAreDroppedIfNoDevicesCome(t *testing.T) {
	monitor(t, Options{}, func(r *rig) {
		r.press("jd")
		r.show(stillStarting())
		r.pass(earlyKeysTimeout)
		r.see("did nothing")
		r.show(screentest.Idle(8, 11))
		r.did(0)
	})
}

func TestHelpAndQuitWorkBeforeAnySnapshot(t *testing.T) {
	monitor(t, Options{}, func(r *rig) {
		r.press("?")
		r.see("make it your default")
		if r.press("j", "q"); !r.quit {
			t.Error("it did not quit")
		}
	})
}

func TestActionsRunInTurnAndQuitWaitsForThem(t *testing.T) {
	monitor(t, Options{}, func(r *rig) {
		gate := make(chan error)
		r.machines[0].gate = gate
		r.show(screentest.Idle(8, 0))
		r.press("jdjxjlq")
		for i, err := range []error{nil, errors.New("the file is damaged"), nil} {
			if r.did(0, pickExcludeLock[i]); r.quit {
				t.Fatal("it quit too early")
			}
			gate <- err
			r.settle()
		}
		if err := r.model.Err(); !r.quit || err == nil || err.Error() != "the file is damaged" {
			t.Errorf("quit: %v, error: %v", r.quit, err)
		}
	})
}

func TestAStuckActionBlocksNeitherKeysNorQuitting(t *testing.T) {
	for _, keys := range []string{"qq", "ctrl+c"} {
		monitor(t, Options{}, func(r *rig) {
			r.machines[0].gate = make(chan error)
			r.show(screentest.Idle(8, 0))
			r.press("l", "j")
			r.see(">", "cuda:1")
			r.see("working on cuda:0")
			if r.press(keys); !r.quit || r.model.Err() == nil || !strings.Contains(r.model.Err().Error(), "may or may not") {
				t.Errorf("%s: quit: %v, error: %v", keys, r.quit, r.model.Err())
			}
		})
	}
}

func TestAnOutcomeIsShownForAWhileAndBringsASnapshotForward(t *testing.T) {
	monitor(t, Options{}, func(r *rig) {
		r.show(screentest.Idle(8, 0))
		r.press("d")
		r.pass(noticeLifetime / 2)
		r.press("x")
		r.pass(noticeLifetime * 3 / 4)
		r.see("✓ did toggle-exclude")
		r.pass(noticeLifetime / 2)
		r.see("d default")
		if n := len(r.machines[0].focuses); n != 2 {
			t.Errorf("%d snapshots were asked for", n)
		}
	})
}

func TestActionsFollowTheDeviceWhenNumbersShift(t *testing.T) {
	monitor(t, Options{}, func(r *rig) {
		r.show(screentest.Idle(4, 0))
		r.press("jj")
		shifted := screentest.Idle(3, 1)
		shifted.Devices[1].Key, shifted.Devices[2].Key, shifted.Devices[3].Key = "GPU-1", "GPU-2", "GPU-3"
		r.show(shifted)
		r.see(">", "cuda:1")
		r.press("d")
		r.did(0, machine.Action{Kind: machine.MakeDefault, Device: "GPU-2"})
	})
}

func TestLeaseWithLengthAndNote(t *testing.T) {
	monitor(t, Options{}, func(r *rig) {
		r.show(screentest.Idle(2, 0))
		r.press("L", "soon", "enter")
		r.see("lease cuda:0 for: soon", `"soon"`)
		r.press("ctrl+u", "8d", "enter")
		r.see("at most 7d")
		r.press("backspace", "H", " ", "enter", "qx", "left", "left", "é")
		r.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("\x1b\nz"), Paste: true})
		r.press("delete", "enter")
		r.did(0, machine.Action{Kind: machine.Lease, Device: "GPU-0", Duration: 8 * time.Hour, Note: "é? zx"})
		r.press("L", "enter", "enter")
		r.did(0, machine.Action{Kind: machine.Lease, Device: "GPU-0", Duration: 4 * time.Hour})
		r.press("L", "enter", "esc")
		r.did(0)
	})
}

func TestSignalGoesOnlyToTheProcessShownAndConfirmed(t *testing.T) {
	monitor(t, Options{}, func(r *rig) {
		r.show(screentest.Shared(8, 0))
		r.press("K")
		r.see("choose a process first")
		r.press("tab", "K", "enter", "T", "n", "abcdefghijklmnoprstuvwxyz", "K")
		r.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("y"), Paste: true})
		r.did(0)
	})
	monitor(t, Options{}, func(r *rig) {
		r.show(screentest.Shared(8, 0))
		r.press("tab", "I")
		r.see("send INT to 4000 of usera?")
		later := screentest.Shared(8, 1)
		later.Devices[1].Processes[0].Birth++
		later.Devices[2].Processes[0].Birth = 0
		r.show(later)
		r.press("y")
		r.did(0, machine.Action{Kind: machine.Signal, PID: 4000, Birth: 4000, Signal: "INT"})
		r.press("j", "K")
		r.see("4001 cannot be identified")
		r.press("y")
		r.did(0)
	})
}

func TestAdoptTakesOnlyYourOwnJob(t *testing.T) {
	monitor(t, Options{}, func(r *rig) {
		r.show(screentest.Shared(8, 0))
		r.press("a")
		r.see("no job to adopt on cuda:0")
		r.press("tab", "a")
		r.see("only your own job")
		r.press("tab", "jj")
		r.see("a adopt")
		r.press("a")
		r.did(0, machine.Action{Kind: machine.Adopt, PID: 4002, Birth: 4002})
	})
}

func TestPastedTextAndAltKeysDoNotAct(t *testing.T) {
	monitor(t, Options{}, func(r *rig) {
		r.show(screentest.Idle(2, 0))
		r.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("dxlq"), Paste: true})
		r.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("x"), Alt: true})
		if r.did(0); r.quit {
			t.Error("it quit")
		}
	})
}

func TestReboundKeysActAndShowInTheHelp(t *testing.T) {
	monitor(t, Options{Keys: map[string][]string{"default": {"f2"}}}, func(r *rig) {
		r.show(screentest.Idle(2, 0))
		r.see("f2 default")
		r.press("d", "f2", "?")
		r.did(0, machine.Action{Kind: machine.MakeDefault, Device: "GPU-0"})
		r.see("f2", "make it your default")
	})
}

func TestALaterSuccessDoesNotHideAFailure(t *testing.T) {
	monitor(t, Options{}, func(r *rig) {
		gate := make(chan error, 3)
		gate <- errors.New("cuda:0 is lost")
		close(gate)
		r.machines[0].gate = gate
		r.show(screentest.Idle(8, 0))
		r.press("ljl")
		r.see("✗ cuda:0 is lost")
		r.press("d")
		r.see("✓ did default")
		if r.press("q"); r.model.Err() != nil {
			t.Errorf("a failure that was shown is reported again: %v", r.model.Err())
		}
	})
}

func TestAPromptEditsByWords(t *testing.T) {
	monitor(t, Options{}, func(r *rig) {
		r.show(screentest.Idle(2, 0))
		alt := func(char rune) { r.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{char}, Alt: true}) }
		r.press("L", "enter", "one two three four", "ctrl+w")
		alt('b')
		r.press("ctrl+k", "ctrl+a")
		alt('d')
		r.press("ctrl+e", "3", "left")
		alt('d')
		r.press("enter")
		r.did(0, machine.Action{Kind: machine.Lease, Device: "GPU-0", Duration: 4 * time.Hour, Note: "two"})
	})
}
