package model

import (
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/joblog"
	"github.com/devtop/devtop/internal/ui/screen/screentest"
)

// holding is a machine on which the viewer holds cuda:2.
func holding() devices.Snapshot {
	s := screentest.Idle(8, 0)
	d := &s.Devices[3]
	d.State, d.Free = devices.StateLocked, false
	d.Locks = []devices.Claim{{ID: "a", Kind: devices.ClaimHold, User: s.User, Since: s.Time}}
	return s
}

func (r *rig) watch(snapshot devices.Snapshot, seconds int) {
	for range seconds {
		time.Sleep(time.Second)
		r.show(snapshot)
	}
}

func TestADeviceShowsHowFarItsJobIs(t *testing.T) {
	t.Parallel()
	monitor(t, Options{Hosts: []Host{{Service: newSweep()}}}, func(r *rig) {
		r.show(holding())
		r.see("cuda:2", "◆ job 3", "60% 33m left")
		r.seeNo("cuda:3", "job 3") // its lock is gone
		r.see("J jobs", "tab procs", "q quit")
		r.send(tea.WindowSizeMsg{Width: 160, Height: 50})
		r.see("job 3 lr ━━━━━··· 60% 33m left lr=0.3")
	})
}

func TestAFailureIsAnnouncedOnce(t *testing.T) {
	t.Parallel()
	s := newSweep()
	monitor(t, Options{Hosts: []Host{{Service: s}}}, func(r *rig) {
		s.jobs[1].Ended = devices.Known(screentest.Start.Add(-time.Second))
		r.watch(holding(), 3)
		r.seeNo("failed") // that was before the monitor opened
		s.jobs[2].Diverged = &joblog.Divergence{Metric: "loss", Progress: devices.Known(0.2)}
		r.watch(holding(), 2)
		r.see("job 3 (lr) diverged at 20%")
		r.see("cuda:2", "diverged")
		r.press("/")
		s.jobs[2].State = job.Done
		s.jobs[3].State, s.jobs[3].Reason = job.Failed, "KeyError: 'lr'"
		r.watch(holding(), 9)
		r.press("enter")
		r.watch(holding(), 2)
		r.see("✗ job 4 (lr) failed: KeyError: 'lr'")
		r.press("j")
		for range 10 {
			r.watch(holding(), 1)
			r.seeNo("(lr)")
		}
	})
}

func TestSomeoneWithNoJobsIsSeldomAskedForThem(t *testing.T) {
	t.Parallel()
	s := &sweep{}
	monitor(t, Options{Hosts: []Host{{Service: s}}}, func(r *rig) {
		if r.watch(screentest.Idle(2, 0), 10); s.asked > 0 {
			t.Error("the start waited for a listing")
		}
		if r.watch(screentest.Idle(2, 0), 50); s.asked > 4 {
			t.Errorf("%d listings in a minute", s.asked)
		}
		s.jobs = []job.Job{{ID: 1, State: job.Failed, Reason: "no such file"}} // between two snapshots
		for i := 0; i < 16 && r.lineWith("job 1 failed") < 0; i++ {
			r.watch(screentest.Idle(2, 0), 1)
		}
		r.see("job 1 failed: no such file")
	})
}
