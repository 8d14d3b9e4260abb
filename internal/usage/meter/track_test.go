package meter

import (
	"fmt"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/usage/ledger"
)

func TestEnergyUsedWhileADeviceWasMissingIsNotAddedToTheNextSample(t *testing.T) {
	const watts = 300
	origin := time.Unix(1e9, 0)
	track := newTrack(ledger.Entry{Start: origin})
	var done []ledger.Entry
	for minute := 1; minute <= 5; minute++ {
		d := &devices.Status{Sample: devices.Sample{PowerWatts: devices.Known[float64](watts), Extra: map[string]float64{"energy_joules": float64(watts * 60 * minute)}}}
		if minute == 3 {
			d = nil
		}
		done = track.observe(d, origin.Add(time.Duration(minute)*time.Minute), time.Time{}, done)
	}
	done = track.cut(done)
	if last := done[len(done)-1]; last.End.Sub(last.Start) != 2*time.Minute || last.Watts != watts {
		t.Errorf("%+v", done)
	}
}

func TestEntriesAreCutAtJobsAndAtGaps(t *testing.T) {
	origin := time.Unix(1e9, 0)
	at := func(seconds int) time.Time { return origin.Add(time.Duration(seconds) * time.Second) }
	idle := &devices.Status{Sample: devices.Sample{UtilizationPercent: devices.Known(0.0)}}
	busy := &devices.Status{Sample: devices.Sample{UtilizationPercent: devices.Known(90.0), Processes: []devices.Process{{PID: 1}}}}
	track := newTrack(ledger.Entry{Start: origin})
	done := track.observe(idle, at(60), time.Time{}, nil)
	done = track.observe(busy, at(120), at(100), done) // its job began at 100
	done = track.observe(nil, at(180), time.Time{}, done)
	done = track.observe(busy, at(240), time.Time{}, done)
	done = track.observe(busy, at(4000), time.Time{}, done) // after a sleep
	got := ""
	for _, e := range track.close(at(4030), done) {
		got += fmt.Sprintf("%v:%v ", e.End.Sub(origin).Seconds(), e.Busy)
	}
	if want := "60:0 100:0 120:1 180:-1 240:1 4000:-1 4030:1 "; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
