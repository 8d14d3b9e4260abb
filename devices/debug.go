package devices

import (
	"context"
	"log/slog"
	"slices"
	"sync"
)

// WithLogger tells l, at the Debug level, why a device was chosen or passed over, why a request
// waits, and which driver calls were slow. At the Warn level it gets a sentence for the user when a
// driver is slow to start. Without it a [System] logs nothing.
func WithLogger(l *slog.Logger) Option { return func(o *options) { o.logger = l } }

// choiceLog logs only what has changed, since a waiter plans again and again.
type choiceLog struct {
	logger *slog.Logger

	mu   sync.Mutex
	last map[string]string // by device ID, or "" for the request
}

func (l *choiceLog) enabled() bool {
	return l != nil && l.logger.Enabled(context.Background(), slog.LevelDebug)
}

// isNew reports whether that is not what was last said of the subject.
func (l *choiceLog) isNew(subject, said string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	known := l.last[subject] == said
	l.last[subject] = said
	return !known
}

// logPlan says what stands against each device, and why the request waits if it does.
func (a *attempt) logPlan() {
	if !a.log.enabled() {
		return
	}
	for _, slot := range a.pool {
		if o, blocked := a.obstacle(slot); a.log.isNew(o.ID, o.Reason) && blocked {
			a.log.logger.Debug("passed over", "device", o.ID, "reason", o.Reason, "waiting_helps", a.candidate(slot).eligible())
		}
	}
	if a.turn.Open == nil && a.request.Wait && !a.impossible() {
		if summary := a.refusal().Summary; a.log.isNew("", summary) {
			a.log.logger.Debug("waiting", "reason", summary)
		}
	}
}

// logChoice says why the slots were preferred, and which others would have done.
func (a *attempt) logChoice(slots []int) {
	if !a.log.enabled() {
		return
	}
	for _, slot := range a.turn.Open {
		switch d := a.Devices[slot]; {
		case slices.Contains(slots, slot):
			a.log.logger.Debug("chosen", "device", d.ID, "reason", a.whyChosen(slot))
		case d.Slowdown != "":
			a.log.logger.Debug("passed over", "device", d.ID, "reason", "slowed down: "+d.Slowdown)
		default:
			a.log.logger.Debug("passed over", "device", d.ID, "reason", "usable, but another comes first")
		}
	}
}

func (a *attempt) whyChosen(slot int) string {
	switch {
	case a.adopting:
		return "the job already runs on it"
	case a.want.Named:
		return "it was named"
	case a.machine.Leased(a.uid, slot):
		return "it is leased to you"
	case a.request.Share > 0 && a.machine.Shared(slot):
		return "it is already shared, and has room"
	case a.Devices[slot].Default:
		return "it is your default"
	case a.want.Count > 1:
		return "it is in the closest group of free devices"
	}
	return "it is free, and first by type, speed and free memory"
}
