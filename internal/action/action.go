// Package action describes what the monitor's keys do, as data that can also cross an SSH link.
package action

import (
	"context"
	"time"
)

// Kind says what to do.
type Kind string

// The actions. A toggle is decided by the performer from the state at that moment, so that
// keys pressed faster than the screen refreshes still do what they say.
const (
	MakeDefault   Kind = "default"
	ToggleExclude Kind = "toggle-exclude"
	ToggleLease   Kind = "toggle-lease" // Duration
	Lease         Kind = "lease"        // Duration, Note; renews an existing one
	Adopt         Kind = "adopt"        // PID, Birth
	Signal        Kind = "signal"       // PID, Birth, Signal
)

// Action is one request.
type Action struct {
	Kind Kind `json:"kind"`
	// Device is the device's key.
	Device   string        `json:"device,omitempty"`
	Duration time.Duration `json:"duration,omitempty"`
	Note     string        `json:"note,omitempty"`
	PID      int           `json:"pid,omitempty"`
	Birth    uint64        `json:"birth,omitempty"`
	// Signal is TERM, KILL, INT, STOP or CONT.
	Signal string `json:"signal,omitempty"`
}

// Performer carries out actions on one host.
type Performer interface {
	// Perform returns one line that says what happened, or an error that says why not.
	Perform(ctx context.Context, a Action) (string, error)
}
