package machine

import "time"

// ActionKind says what to do.
type ActionKind string

// The actions. A toggle is decided by the host from the state at that moment, so that
// keys pressed faster than the screen refreshes still do what they say.
const (
	MakeDefault   ActionKind = "default"
	ToggleExclude ActionKind = "toggle-exclude"
	ToggleLease   ActionKind = "toggle-lease" // Duration
	Lease         ActionKind = "lease"        // Duration, Note; renews an existing one
	Adopt         ActionKind = "adopt"        // PID, Birth
	Nudge         ActionKind = "nudge"        // Note
	Signal        ActionKind = "signal"       // PID, Birth, Signal
)

// Action is what one of the monitor's keys does.
type Action struct {
	Kind ActionKind `json:"kind"`
	// Device is the device's key.
	Device   string        `json:"device,omitempty"`
	Duration time.Duration `json:"duration,omitempty"`
	Note     string        `json:"note,omitempty"`
	PID      int           `json:"pid,omitempty"`
	Birth    uint64        `json:"birth,omitempty"`
	// Key is the key that asked for a toggle, so that the answer can say how to undo it.
	Key string `json:"key,omitempty"`
	// Signal is TERM, KILL, INT, STOP or CONT.
	Signal string `json:"signal,omitempty"`
}
