//go:build linux && cgo

package nvidia

import (
	"fmt"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/devtop/devtop/devices"
)

const (
	// The driver never says that an Xid is over, and lasting faults also show in other readings.
	xidDegradesFor = 10 * time.Minute
	// A failing GPU can raise Xids without end.
	maxXidsPerSample = 32
)

// xidWatch collects one GPU's Xid events. The driver queues them, so no thread has to wait.
type xidWatch struct {
	samples   int
	set       nvml.EventSet // nil unless it is watching
	count     int
	latest    string
	fault     string
	faultEnds time.Time
}

// poll adds the events so far to s and returns the fault, if any. It starts watching at the second
// sample: earlier events are never delivered, so a one-shot command would pay for nothing.
func (w *xidWatch) poll(g *gpu, s *devices.Sample) string {
	if w.samples++; w.samples == 2 {
		w.start(g)
	}
	if w.set == nil {
		return ""
	}
	for range maxXidsPerSample {
		event, ok := ask(g.calls, "nvmlEventSetWait_v2", with(w.set.Wait, 0))
		if !ok {
			break
		}
		meaning, harmless := explainXid(event.EventData)
		w.count, w.latest = w.count+1, fmt.Sprintf("Xid %d (%s)", event.EventData, meaning)
		if !harmless {
			w.fault, w.faultEnds = w.latest, time.Now().Add(xidDegradesFor)
		}
	}
	put(s.Extra, "xid_events", devices.Known(float64(w.count)))
	if w.latest != "" {
		s.Labels["last_xid"] = w.latest
	}
	if w.fault != "" && time.Now().After(w.faultEnds) {
		w.fault = ""
	}
	return w.fault
}

func (w *xidWatch) start(g *gpu) {
	if !g.driver.has("nvmlEventSetFree") || !g.driver.has("nvmlEventSetWait_v2") {
		return
	}
	w.set, _ = ask(g.calls, "nvmlEventSetCreate", g.driver.api.EventSetCreate)
	register := func() nvml.Return { return g.device.RegisterEvents(nvml.EventTypeXidCriticalError, w.set) }
	if w.set != nil && !g.calls.do("nvmlDeviceRegisterEvents", register) {
		w.stop()
	}
}

func (w *xidWatch) stop() {
	if w.set != nil {
		_ = w.set.Free() // nothing is left to do with a set that cannot be freed
		w.set = nil
	}
}

// explainXid also says whether the Xid leaves the GPU fit for other jobs.
func explainXid(xid uint64) (meaning string, harmless bool) {
	switch xid {
	case 13, 31, 43, 45, 68, 109:
		return "a program's fault", true
	case 48, 95:
		return "uncorrected ECC error", false
	case 74:
		return "NVLink error", false
	case 79:
		return "fell off the bus", false
	case 119:
		return "GSP timeout", false
	}
	return "see dmesg", false
}
