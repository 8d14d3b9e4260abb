package machine

import (
	"context"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
)

// Idleness is the processes of one host that hold a device's memory and do nothing.
type Idleness struct {
	Version   int           `json:"version"`
	Host      string        `json:"host"`
	Time      time.Time     `json:"time"`
	Simulated string        `json:"simulated,omitempty"`
	Idle      []IdleProcess `json:"idle"`
}

// IdleProcess is one of them.
type IdleProcess struct {
	PID         int                     `json:"pid"`
	User        devices.Reading[string] `json:"user"`
	Command     devices.Reading[string] `json:"command"`
	Device      string                  `json:"device"`
	MemoryBytes devices.Reading[uint64] `json:"memory_bytes"`
	// Since is unknown if nobody has watched it.
	Since devices.Reading[time.Time] `json:"since"`
	// Waiting counts the waiters that would take its device.
	Waiting int `json:"waiting"`
}

// NudgeRequest is a message for those who have a device.
type NudgeRequest struct{ Device, Note string }

// Nudged says who was told.
type Nudged struct {
	Version   int      `json:"version"`
	Host      string   `json:"host"`
	Simulated string   `json:"simulated,omitempty"`
	Device    string   `json:"device"`
	Users     []string `json:"users"`
}

func (n Nudged) String() string {
	return "told " + strings.Join(n.Users, " and ") + " that you are waiting for " + n.Device
}

// Idle implements [Service].
func (f *Fleet) Idle(ctx context.Context) ([]Idleness, error) {
	return gather(ctx, f, Service.Idle, func(i *Idleness, host string) { i.Host = host })
}

// Nudge implements [Service].
func (f *Fleet) Nudge(ctx context.Context, r NudgeRequest) (Nudged, error) {
	if len(f.Members) != 1 {
		return Nudged{}, Invalidf("name the one host that has the device")
	}
	nudged, err := onOne(ctx, f, with(Service.Nudge, r))
	nudged.Host = f.Members[0].Name
	return nudged, err
}
