package supervisor

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/usage/stacks"
)

func TestAHangIsSavedAndAnnouncedOnce(t *testing.T) {
	t.Parallel()
	type readings struct{ load, sm, dram float64 }
	idle, spins, works := readings{}, readings{100, 12, 0}, readings{100, 85, 30}
	for name, c := range map[string]struct {
		devices          []readings
		printsUntil      time.Duration
		evidence         string
		earliest, latest time.Duration
	}{
		"one rank spins":        {[]readings{idle, spins}, time.Hour, "stuck", 3 * time.Minute, 4 * time.Minute},
		"all is quiet":          {[]readings{idle, idle}, 5 * time.Minute, "silent for 10m", 14 * time.Minute, 16 * time.Minute},
		"it prints on the host": {devices: []readings{idle}, printsUntil: time.Hour},
		"it works in silence":   {devices: []readings{idle, works}},
	} {
		log, err := os.Create(filepath.Join(t.TempDir(), "log"))
		if err != nil {
			t.Fatal(err)
		}
		defer log.Close()
		var told []string
		s := &stackSaver{log: log, results: store.Store{Dir: t.TempDir()}.Results(1, 1), ctx: t.Context(), keys: []string{"0", "1"}[:len(c.devices)]}
		s.announce = func(evidence string, _ stacks.Saved) { told = append(told, evidence) }
		var found time.Duration
		for age, began := time.Duration(0), time.Now(); age < 30*time.Minute; age += longestPause {
			snapshot := devices.Snapshot{Time: began.Add(age), Devices: make([]devices.Status, len(c.devices))}
			for i, r := range c.devices {
				d := &snapshot.Devices[i]
				d.ID, d.Key = "cuda:"+s.keys[i], s.keys[i]
				d.UtilizationPercent, d.Extra = devices.Known(r.load), map[string]float64{"sm_active_percent": r.sm, "dram_active_percent": r.dram}
			}
			if age < c.printsUntil {
				_ = os.Chtimes(log.Name(), snapshot.Time, snapshot.Time)
			}
			if s.observe(&snapshot); s.hung && found == 0 {
				found = age
			}
		}
		s.working.Wait()
		want := min(len(c.evidence), 1)
		if len(told) != want || len(s.results.Stacks()) != want || !strings.Contains(strings.Join(told, ""), c.evidence) || found < c.earliest || found > c.latest {
			t.Errorf("%s: %q after %v, with %v", name, told, found, s.results.Stacks())
		}
	}
}
