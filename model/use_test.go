package model

import (
	"errors"
	"slices"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/ui/screen/screentest"
)

func signalTo(name string, pids ...int) []machine.Action {
	var signals []machine.Action
	for _, pid := range pids {
		signals = append(signals, machine.Action{Kind: machine.Signal, PID: pid, Birth: uint64(pid), Signal: name})
	}
	return signals
}

func TestAVerdictShowsOnceItHasSettledAndNotOnOldReadings(t *testing.T) {
	monitor(t, Options{}, func(r *rig) {
		r.send(tea.WindowSizeMsg{Width: 160, Height: 50})
		r.show(screentest.Training(2, 0))
		r.see("load", "100%", "true 30%")
		r.seeNo("starved")
		for second := range 40 {
			r.show(screentest.Training(2, 1+second))
		}
		r.see("cuda:0", "held up", "cuda:1", "starved: straggler, cpu")
		r.pass(9 * time.Second)
		r.seeNo("starved")
		r.seeNo("true")
	})
}

func TestAJobIsOneRowWithAPageOfItsRanks(t *testing.T) {
	monitor(t, Options{}, func(r *rig) {
		r.show(screentest.Training(3, 0))
		r.see("5000", "cuda:0-2", "180G", "318%", "torchrun")
		r.seeNo("5200")
		r.press("tab", "/5200", "enter")
		r.see(">", "torchrun")
		r.press("S")
		r.see("send STOP to 3 processes of userv? train.py: 5100 5200 5300")
		r.press("y")
		r.did(0, signalTo("STOP", 5100, 5200, 5300)...)

		r.press("enter", "end", "C", "y")
		r.did(0, signalTo("CONT", 5300)...)
		r.see(">", "5300", "cuda:2", "198%", "2/2 busy")
		if !slices.Contains(r.machines[0].focuses, "GPU-0") {
			t.Errorf("the workers were not asked for: %q", r.machines[0].focuses)
		}
		r.press("enter")
		r.see("5302", "pt_data_worker", "CPU 99%")

		r.press("esc")
		r.show(screentest.Training(2, 1))
		r.see(">", "5200")
		r.show(screentest.Idle(2, 2))
		r.see("no longer listed")
		r.press("K", "y")
		r.did(0)
	})
}

func TestASignalGoesToTheTaggedProcessesThatAreInView(t *testing.T) {
	monitor(t, Options{}, func(r *rig) {
		r.show(screentest.Shared(8, 0))
		r.press("tab", "mmm", "k", "k", "m", "T")
		r.see("send TERM to 2 processes of usera, userb? train.py, ipykernel: 4000 4004")
		r.press("y")
		r.did(0, signalTo("TERM", 4000, 4004)...)

		r.press("/userb", "enter", "K", "y")
		r.did(0, signalTo("KILL", 4004)...)

		reused := screentest.Shared(8, 1)
		reused.Devices[5].Processes[0].Birth++
		r.show(reused)
		r.seeNo("tagged")
		r.press("esc", "m")
		r.see("1 tagged")
		r.press("esc")
		r.seeNo("tagged")
	})
}

func TestOneFailedSignalDoesNotSpareTheOthers(t *testing.T) {
	monitor(t, Options{}, func(r *rig) {
		r.machines[0].gate = make(chan error, 2)
		r.machines[0].gate <- errors.New("5100 has ended")
		close(r.machines[0].gate)
		r.show(screentest.Training(2, 0))
		r.press("tab", "T", "y")
		r.did(0, signalTo("TERM", 5100, 5200)...)
		r.see("✗ 5100 has ended; did signal")
	})
}
