package tui

import (
	"testing"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/ui/screen/screentest"
)

func TestADevicesStateGivesWayToItsTrouble(t *testing.T) {
	t.Parallel()
	host := watched(func(gpus, seconds int) devices.Snapshot {
		s := screentest.Training(gpus, seconds)
		locked := &s.Devices[gpus]
		locked.State, locked.Mismatch = devices.StateLocked, ""
		locked.Locks, locked.Waiting = []devices.Claim{{User: "userb", Kind: devices.ClaimHold}}, 2
		s.Devices[1].Processes[0].User = devices.Known("a-long-name")
		return s
	}, 32)
	for width, want := range map[int][2]string{
		80:  {"◐ no lock · held up", "■ userb · starved"},
		120: {"◐ in use by a-long-name, no lock · held up", "■ userb, 2 waiting · starved"},
	} {
		frame := frameOf(stateOf(host), width, 64)
		wantLine(t, frame, "cuda:0 ", want[0])
		wantLine(t, frame, "cuda:31 ", want[1])
	}
}
