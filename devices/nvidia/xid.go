//go:build linux && cgo

package nvidia

import (
	"fmt"
	"slices"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/naming"
)

// A failing GPU can raise Xids without end.
const maxXidsPerSample = 32

// xidWatch collects one GPU's Xid events. The driver queues them, so no thread has to wait.
type xidWatch struct {
	locks *lockfile.Dir // nil if notes are not shared
	// inbox holds the events about this GPU, whichever GPU's sample received them.
	inbox   chan xid
	started bool
	set     nvml.EventSet // nil unless it is watching
	count   int
	latest  string
	// energy is the last reading before the new events. A sick GPU may give none with them.
	energy float64
	// unshared holds the notes that could not be published.
	unshared []lockfile.XidNote
}

// receiveXids moves the driver's events to the inboxes.
func (g *gpu) receiveXids() {
	w := &g.xids
	if !w.started {
		w.start(g)
	}
	for i := 0; w.set != nil && i < maxXidsPerSample; i++ {
		event, ok := ask(g.calls, "nvmlEventSetWait_v2", with(w.set.Wait, 0))
		if !ok {
			break
		}
		select {
		case g.owner(event.Device).xids.inbox <- xid(event.EventData):
		default:
		}
	}
}

// owner returns the GPU that an event is about. One that names none is about the GPU that registered.
func (g *gpu) owner(device nvml.Device) *gpu {
	for _, other := range g.backend.gpus {
		if handle := other.identified.Load(); handle != nil && *handle == device {
			return other
		}
	}
	return g
}

func (w *xidWatch) start(g *gpu) {
	w.started = true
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

// judge notes the new events, and describes the gravest note that counts, whoever wrote it.
func (w *xidWatch) judge(s *devices.Sample, recovering bool) (fault string, needsReset bool) {
	gravest := w.gravestNote(s, recovering)
	for range len(w.inbox) {
		x := <-w.inbox
		w.count, w.latest = w.count+1, x.String()
		note := lockfile.XidNote{Device: s.Key, Xid: uint64(x), EnergyJoules: w.energy, Recovery: recovering, Seen: time.Now()}
		// A repeated Xid adds no file until half of the last one's time is over.
		if lasts := x.keepsJobsOff(); lasts > 0 && time.Until(noteEnds(gravest)) < lasts/2 {
			if gravest = note; w.locks == nil || w.locks.NoteXid(note) != nil {
				w.unshared = append(w.unshared, note)
			}
		}
	}
	if energy, known := s.Extra[energyJoules]; known {
		w.energy = energy
	}
	if w.set != nil {
		s.Extra["xid_events"] = float64(w.count)
	}
	if w.latest != "" {
		s.Labels["last_xid"] = w.latest
	}
	if gravest.Seen.IsZero() {
		return "", false
	}
	x, now := xid(gravest.Xid), time.Now()
	s.Labels[naming.NotedXid] = x.String()
	seen, ends := units.Clock(gravest.Seen, now), units.Clock(noteEnds(gravest), now)
	if x.remedy() == resetGPU {
		return fmt.Sprintf("%v at %s: avoided until a reset, a reboot or %s", x, seen, ends), true
	}
	return fmt.Sprintf("%v at %s: avoided until %s", x, seen, ends), false
}

// gravestNote returns the note that lasts longest, or a zero one. It removes those that are over.
func (w *xidWatch) gravestNote(s *devices.Sample, recovering bool) (gravest lockfile.XidNote) {
	isOver := func(note lockfile.XidNote) bool {
		if time.Now().After(noteEnds(note)) || wasReset(note, s, recovering) {
			return true
		}
		if noteEnds(note).After(noteEnds(gravest)) {
			gravest = note
		}
		return false
	}
	w.unshared = slices.DeleteFunc(w.unshared, isOver)
	if w.locks != nil {
		for _, note := range w.locks.XidNotes(s.Key) {
			if isOver(note) {
				_ = note.Remove() // another user's stays, and every reader judges it alike
			}
		}
	}
	return gravest
}

func noteEnds(note lockfile.XidNote) time.Time { return note.Seen.Add(xid(note.Xid).keepsJobsOff()) }

// wasReset goes by what a reset changes, since the driver does not count resets. The energy counter
// starts again from 0; it can also step back a little by itself. Without persistence mode it may
// start again whenever the last program leaves, which proves nothing.
func wasReset(note lockfile.XidNote, s *devices.Sample, recovering bool) bool {
	energy, hasEnergy := s.Extra[energyJoules]
	hasEnergy = hasEnergy && s.Labels[naming.PersistenceMode] == naming.Enabled
	_, hasRecovery := s.Labels[naming.RecoveryAction]
	return hasEnergy && energy < note.EnergyJoules/2 || hasRecovery && note.Recovery && !recovering
}
