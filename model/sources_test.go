package model

import (
	"errors"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/ui/screen/screentest"
)

func TestSilentSourceGoesStaleAndIsNeverFree(t *testing.T) {
	monitor(t, Options{}, func(r *rig) {
		first := screentest.Idle(2, 0)
		r.show(first)
		r.see("cuda:1", "free")
		r.pass(9 * time.Second)
		r.see("stale", "no answer")
		r.see("cuda:1", "stale")
		r.seeNo("free")
		if !first.Devices[1].Free {
			t.Error("the snapshot itself was changed")
		}
		r.show(screentest.Idle(2, 9))
		r.seeNo("stale")
	})
}

func TestHostsOverview(t *testing.T) {
	monitor(t, Options{Hosts: []Host{{Name: "dead"}, {Name: "alpha"}, {Name: "beta"}}}, func(r *rig) {
		r.feed(1, screentest.Shared(8, 0), nil)
		r.feed(2, screentest.Idle(2, 0), nil)
		r.see("dead", "connecting")
		r.see("alpha", "2/8", "8×H100")
		r.see("4/10 free on 2 of 3 hosts")

		r.press("l")
		r.see("open a host first")
		r.press("enter", "l", "tab", "enter", "esc", "esc", "jj", "enter", "jl")
		r.see("beta: did toggle-lease")
		r.did(0)
		r.did(1)
		r.did(2, machine.Action{Kind: machine.ToggleLease, Device: "GPU-1", Duration: 4 * time.Hour, Key: "l"})

		r.press("esc")
		r.feed(2, devices.Snapshot{}, errors.New("connection reset"))
		r.pass(3 * time.Second)
		r.see("beta", "stale 3s: connection reset")
		r.seeNo("● free", "cuda:")
		r.feed(2, screentest.Idle(2, 3), nil)
		r.see("beta", "2/2")
	})
}
