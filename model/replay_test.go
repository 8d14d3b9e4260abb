package model

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/ui/replay"
	"github.com/devtop/devtop/internal/ui/screen/screentest"
)

// tape has a snapshot every second from 11:00, of which the eighth is damaged.
type tape struct {
	length, reads atomic.Int64
	growing       bool
}

func newTape(length int64) *tape {
	t := new(tape)
	t.length.Store(length)
	return t
}

func (t *tape) Len() (int, bool)   { return int(t.length.Load()), !t.growing }
func (*tape) Time(i int) time.Time { return screentest.Start.Add(time.Duration(i) * time.Second) }
func (*tape) Warnings() []string   { return nil }

func (t *tape) Search(at time.Time) int {
	return min(max(int(at.Sub(screentest.Start)/time.Second), 0), int(t.length.Load())-1)
}

func (t *tape) Frame(i int) (devices.Snapshot, error) {
	if t.reads.Add(1); i == 7 {
		return devices.Snapshot{}, errors.New("line 8 is damaged")
	}
	return screentest.Shared(2, i), nil
}

func TestReplayKeys(t *testing.T) {
	monitor(t, Options{Recording: newTape(24 * 3600)}, func(r *rig) {
		r.see("2026-01-02 11:00:00")
		r.pass(3 * time.Second)
		r.press(" ")
		r.pass(3 * time.Second)
		r.see("paused")
		for _, step := range [][2]string{
			{"", "02 11:00:03"}, {"..", "02 11:00:05"}, {",", "02 11:00:04"}, {"]]", "02 11:02:04"}, {"[", "02 11:01:04"}, {"}", "02 12:01:04"},
			{"{{", "02 11:00:00"}, {"g3:15", "03 03:15:00"}, {"g2026-01-02  12:00:30", "02 12:00:30"}, {"g100 %", "03 10:59:59"},
		} {
			if step[0] != "" {
				r.press(step[0])
			}
			if strings.HasPrefix(step[0], "g") {
				r.press("enter")
			}
			r.see("2026-01-" + step[1])
		}
		r.see(strings.Repeat("⣿", 40))
		for typed, complaint := range map[string]string{"noon": "give a time", "NaN%": "0% to 100%", "2027-01-01 00:00": "it runs from"} {
			r.press("g"+typed, "enter")
			r.see(complaint)
			r.press("esc")
		}
		r.press("l")
		r.see("actions are off")
	})
}

func TestFastReplaySkipsSnapshotsAndStopsAtTheEnd(t *testing.T) {
	recording := newTape(7200)
	monitor(t, Options{Recording: recording}, func(r *rig) {
		r.press("++++++++++")
		r.pass(time.Second)
		r.see("12:00:00", "replay")
		r.pass(2 * time.Second)
		r.see("ended", "3600×", "7200/7200")
		if reads := recording.reads.Load(); reads > 100 {
			t.Errorf("it read %d snapshots", reads)
		}
	})
}

func TestReplayFollowsAGrowingRecordingPastDamage(t *testing.T) {
	recording := newTape(1)
	recording.growing = true
	monitor(t, Options{Recording: recording}, func(r *rig) {
		r.pass(2 * time.Second)
		recording.length.Store(10)
		r.pass(7 * time.Second)
		r.see("line 8 is damaged")
		r.pass(5 * time.Second)
		r.see("11:00:09")
		r.see("10/10+")
		r.press("g0%", "enter")
		recording.length.Store(20)
		r.pass(replay.GrowthPoll)
		r.see(" 1/20+")
	})
}
