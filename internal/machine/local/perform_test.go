package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/demo"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/machine"
)

func openOn(t *testing.T, backend devices.Backend) *devices.System {
	dir := t.TempDir()
	system := devices.Open(devices.WithBackend("demo", backend), devices.WithEnviron(nil),
		devices.WithLockDir(dir+"/locks"), devices.WithStateDir(dir), devices.WithSystemDir(dir+"/system"))
	t.Cleanup(func() { _ = system.Close() })
	return system
}

func performerOn(t *testing.T, system *devices.System) func(a machine.Action, want string) {
	return func(a machine.Action, want string) {
		t.Helper()
		got, err := (&Machine{system: system, locks: t.TempDir()}).Perform(t.Context(), a)
		if err != nil {
			got += "error: " + err.Error()
		}
		if !strings.HasPrefix(got, want) || strings.Contains(got, "\n") {
			t.Errorf("%+v: got %q, want %q", a, got, want)
		}
	}
}

func TestTogglesFollowTheStateAndRefusalsAreOneLine(t *testing.T) {
	perform := performerOn(t, openOn(t, demo.Backend()))
	on := func(kind machine.ActionKind) machine.Action {
		return machine.Action{Kind: kind, Device: "cuda:1", Duration: 4 * time.Hour}
	}
	perform(on(machine.MakeDefault), "default is now cuda:1")
	perform(on(machine.ToggleExclude), "cuda:1 is excluded, and no longer your default")
	perform(on(machine.ToggleLease), "error: cuda:1 is excluded")
	perform(on(machine.ToggleExclude), "cuda:1 is included again")
	perform(on(machine.ToggleLease), "leased cuda:1 for 4h")
	perform(on(machine.Lease), "leased cuda:1 for 4h")
	perform(on(machine.ToggleLease), "ended")
	perform(machine.Action{Kind: machine.ToggleExclude, Device: "cuda:2", Key: "x"}, "cuda:2 is excluded; press x again to undo it")
	perform(machine.Action{Kind: machine.Lease, Device: "cuda:1"}, "error: a lease needs a duration")
	perform(on("defragment"), "error: this devtop does not know")
}

func TestOnlyTheProcessShownIsSignalled(t *testing.T) {
	perform, child := performerOn(t, openOn(t, demo.Backend())), exec.CommandContext(t.Context(), "sleep", "600")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	pid := child.Process.Pid
	found, _ := procinfo.Find(pid)
	perform(machine.Action{Kind: machine.Signal, PID: pid, Signal: "KILL"}, "error: cannot tell which process")
	perform(machine.Action{Kind: machine.Signal, PID: pid, Birth: found.Birth + 1, Signal: "KILL"}, "error: ")
	perform(machine.Action{Kind: machine.Signal, PID: pid, Birth: found.Birth, Signal: "HUP"}, "error: ")
	perform(machine.Action{Kind: machine.Signal, PID: pid, Birth: found.Birth, Signal: "TERM"}, "sent SIGTERM")
	if got := fmt.Sprint(child.Wait()); got != "signal: terminated" {
		t.Error(got)
	}
}

// renamed gives the demo's GPUs keys that read like other devices' names.
type renamed struct{ devices.Backend }

func (r renamed) Sample(ctx context.Context, device devices.Info, detail devices.Detail) (devices.Sample, error) {
	s, err := r.Backend.Sample(ctx, device, detail)
	s.Key = cmp.Or(map[string]string{"cuda:2": "1", "cuda:3": "cuda:1", "cuda:5": "rack 4, slot 0-1"}[device.ID], s.Key)
	return s, err
}

func TestAKeyIsNeverReadAsATypedName(t *testing.T) {
	perform := performerOn(t, openOn(t, renamed{demo.Backend()}))
	for key, id := range map[string]string{"1": "cuda:2", "cuda:1": "cuda:3", "rack 4, slot 0-1": "cuda:5"} {
		perform(machine.Action{Kind: machine.MakeDefault, Device: key}, "default is now "+id)
		perform(machine.Action{Kind: machine.ToggleLease, Device: key, Duration: time.Hour}, "leased "+id)
		perform(machine.Action{Kind: machine.ToggleExclude, Device: key}, id+" is excluded")
	}
	perform(machine.Action{Kind: machine.ToggleLease, Device: "4", Duration: time.Hour}, "error: the device 4 is gone")
}

func TestADeviceExcludedForEveryoneKeepsYourOwnExclusion(t *testing.T) {
	system := openOn(t, demo.Backend())
	mine, everyones := devices.Exclusion{Devices: []string{"1"}}, devices.Exclusion{Devices: []string{"1"}, ForAll: true}
	_, mineErr := system.Exclude(t.Context(), mine)
	_, everyonesErr := system.Exclude(t.Context(), everyones)
	performerOn(t, system)(machine.Action{Kind: machine.ToggleExclude, Device: "cuda:1"}, "error: cuda:1 is excluded for everyone")
	_, includeErr := system.Include(t.Context(), everyones)
	found, err := system.Find(t.Context(), "1")
	if err = errors.Join(mineErr, everyonesErr, includeErr, err); err != nil || !found[0].Excluded {
		t.Errorf("%v, %+v", err, found)
	}
}
