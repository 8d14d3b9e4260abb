package metrics

import (
	"strconv"
	"sync"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/usage"
)

// judge draws verdicts from the scrapes' own snapshots, so nothing is read between scrapes.
type judge struct {
	mu     sync.Mutex
	live   usage.Live
	latest time.Time
}

// add returns the diagnosis of each accelerator, by its key.
func (j *judge) add(s *devices.Snapshot) map[string]usage.Diagnosis {
	j.mu.Lock()
	defer j.mu.Unlock()
	// Scrapes at the same time may finish out of order. A larger step back is the clock's.
	if late := j.latest.Sub(s.Time); late <= 0 || late > time.Minute {
		j.latest = s.Time
		j.live.Add(s)
	}
	diagnoses := map[string]usage.Diagnosis{}
	for _, d := range s.Devices {
		if !d.Device().IsCPU() {
			diagnoses[d.Key] = j.live.Of(d.Key)
		}
	}
	return diagnoses
}

func collectDiagnosis(s scope, d devices.Sample, diagnosis usage.Diagnosis) {
	percent, estimated := d.TrueLoad()
	s.with("estimated", strconv.FormatBool(estimated)).
		reading("device_true_load_ratio", "Share of the SMs that were active, or an estimate of it from load and power.", ratio(percent))
	for _, verdict := range usage.Verdicts {
		s.with("verdict", string(verdict)).flag("device_verdict", "1 for the verdict on the device's use, 0 for the others.", verdict == diagnosis.Verdict)
	}
	for _, f := range diagnosis.Findings {
		s.with("kind", string(f.Kind)).gauge("device_finding", "1 for each cause or risk that was found.", 1)
	}
}
