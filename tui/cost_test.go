package tui

import (
	"testing"
	"time"

	"github.com/devtop/devtop/internal/ui/screen/screentest"
)

// BenchmarkSnapshot is all that the monitor does with a snapshot of eight jobs, before it draws.
func BenchmarkSnapshot(b *testing.B) {
	host, snapshot := busyHost(8), screentest.Shared(8, 90)
	snapshot.Jobs = snapshot.AllJobs()
	state := stateOf(host)
	state.Width, state.Height = 160, 50
	for b.Loop() {
		snapshot.Time = snapshot.Time.Add(time.Second)
		host.Show(snapshot, snapshot.Time)
		host.History.Add(&host.Snapshot)
		state.Refresh()
		state.Settle()
	}
}
