package meter

import (
	"fmt"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/usage/ledger"
)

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
