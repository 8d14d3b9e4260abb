package action_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/action"
	"github.com/devtop/devtop/internal/demo"
	"github.com/devtop/devtop/internal/host/procinfo"
)

func performer(t *testing.T) func(a action.Action, want string) {
	dir := t.TempDir()
	system := devices.Open(devices.WithBackend("demo", demo.Backend()), devices.WithEnviron(nil),
		devices.WithLockDir(dir+"/locks"), devices.WithStateDir(dir), devices.WithSystemDir(dir))
	t.Cleanup(func() { _ = system.Close() })
	return func(a action.Action, want string) {
		t.Helper()
		got, err := action.Local(system).Perform(t.Context(), a)
		if err != nil {
			got += "error: " + err.Error()
		}
		if !strings.HasPrefix(got, want) || strings.Contains(got, "\n") {
			t.Errorf("%+v: got %q, want %q", a, got, want)
		}
	}
}

func TestTogglesFollowTheStateAndRefusalsAreOneLine(t *testing.T) {
	perform := performer(t)
	on := func(kind action.Kind) action.Action {
		return action.Action{Kind: kind, Device: "cuda:1", Duration: 4 * time.Hour}
	}
	perform(on(action.MakeDefault), "default is now cuda:1")
	perform(on(action.ToggleExclude), "cuda:1 is excluded, and no longer your default")
	perform(on(action.ToggleLease), "error: cuda:1 is excluded")
	perform(on(action.ToggleExclude), "cuda:1 is included again")
	perform(on(action.ToggleLease), "leased cuda:1 for 4h")
	perform(on(action.Lease), "leased cuda:1 for 4h")
	perform(on(action.ToggleLease), "ended")
	perform(action.Action{Kind: action.Lease, Device: "cuda:1"}, "error: a lease needs a duration")
	perform(on("defragment"), "error: this devtop does not know")
}

func TestOnlyTheProcessShownIsSignalled(t *testing.T) {
	perform, child := performer(t), exec.CommandContext(t.Context(), "sleep", "600")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	pid := child.Process.Pid
	found, _ := procinfo.Find(pid)
	perform(action.Action{Kind: action.Signal, PID: pid, Signal: "KILL"}, "error: cannot tell which process")
	perform(action.Action{Kind: action.Signal, PID: pid, Birth: found.Birth + 1, Signal: "KILL"}, "error: ")
	perform(action.Action{Kind: action.Signal, PID: pid, Birth: found.Birth, Signal: "HUP"}, "error: ")
	perform(action.Action{Kind: action.Signal, PID: pid, Birth: found.Birth, Signal: "TERM"}, "sent SIGTERM")
	if got := fmt.Sprint(child.Wait()); got != "signal: terminated" {
		t.Error(got)
	}
}
