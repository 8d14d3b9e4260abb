package meter

import (
	"fmt"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/format/units"
)

const (
	// maxStill is how many processes fit a status file.
	maxStill = 100
	// A process with less memory is in nobody's way, and one with more CPU is preparing its work.
	leastIdleBytes = 64 * units.MiB
	mostIdleCPU    = 10
)

// ProcessKey names a process on a device in a status file.
func ProcessKey(d *devices.Status, p *devices.Process) string {
	return fmt.Sprint(d.Key, " ", p.PID, " ", p.Birth)
}

// Idle reports whether a process holds memory and is known to do nothing.
func Idle(d *devices.Status, p *devices.Process) bool {
	return !p.Graphics && !d.Device().IsCPU() && d.State != devices.StateSplit && p.MemoryBytes.Or(leastIdleBytes) >= leastIdleBytes &&
		p.UtilizationPercent.Or(d.UtilizationPercent.Or(1)) == 0 && p.CPUPercent.Or(0) < mostIdleCPU
}

// stillAfter returns what is known of each process that has been seen idle, after one more snapshot.
// A gap in the watching starts it anew.
func stillAfter(before map[string]lockfile.Stillness, s *devices.Snapshot, gap time.Duration) (after map[string]lockfile.Stillness) {
	for i := range s.Devices {
		d := &s.Devices[i]
		for j := 0; j < len(d.Processes) && len(after) < maxStill && (i > 0 || !d.Device().IsCPU()); j++ {
			p := &d.Processes[j]
			idle := Idle(d, p)
			if !idle && len(before) == 0 {
				continue
			}
			key := ProcessKey(d, p)
			still, known := before[key]
			switch {
			case !idle && !known:
				continue
			case !idle:
				still = lockfile.Stillness{Since: s.Time, Worked: true}
			case !known || gap > longestGap:
				still = lockfile.Stillness{Since: s.Time}
			}
			if after == nil {
				after = map[string]lockfile.Stillness{}
			}
			after[key] = still
		}
	}
	return after
}

// IdleSince returns since when the watchers have seen a process idle, or the zero time if none has.
func IdleSince(samples []lockfile.LastSample, key string) time.Time {
	var earliest, worked time.Time
	for _, sample := range samples {
		still, seen := sample.Processes[key]
		if seen && (earliest.IsZero() || still.Since.Before(earliest)) {
			earliest = still.Since
		}
		if still.Worked && still.Since.After(worked) {
			worked = still.Since
		}
	}
	if worked.After(earliest) {
		return worked
	}
	return earliest
}
