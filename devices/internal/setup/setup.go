// Package setup passes a System's options to the project's own back ends, whose factories take none.
package setup

import (
	"log/slog"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/naming/mask"
)

// Options is what a back end may need to know of its System.
type Options struct {
	// Locks is where faults are noted for other processes. If it is nil, they are not shared.
	Locks *lockfile.Dir
	// Env holds the inherited visibility masks.
	Env mask.Env
	// NoCounters leaves the performance counters alone.
	NoCounters bool
	// CallLog, unless it is nil, gets each driver call with its time, at CallLevel.
	CallLog *slog.Logger
}

// CallLevel lies below debug, since a monitor makes dozens of calls a second.
const CallLevel = slog.LevelDebug - 4

// Backend is a back end that takes options. SetOptions is called once, before Probe.
type Backend interface {
	SetOptions(Options)
}
