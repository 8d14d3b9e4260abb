package devices

import (
	"errors"
	"fmt"
	"strings"

	"github.com/devtop/devtop/internal/format/text"
)

// Errors from reading a device's name.
var (
	ErrEmptyName     = errors.New("empty device name")
	ErrMalformedName = errors.New("malformed device name")
	ErrUnknownType   = errors.New("unknown device type")
	ErrIndexRange    = errors.New("device index out of range")
)

// Errors from choosing and locking. Match them with errors.Is.
var (
	// ErrNotFound means that the machine has no such device.
	ErrNotFound = errors.New("no such device")
	// ErrBusy means that nothing suitable is free. The error is a [*BusyError].
	ErrBusy = errors.New("nothing suitable is free")
	// ErrCancelled means that root has taken a request out of the queue.
	ErrCancelled = errors.New("root has taken this request out of the queue")
	// ErrExcluded means that a named device is excluded.
	ErrExcluded = errors.New("device is excluded")
	// ErrLocked means that someone else has locked a named device.
	ErrLocked = errors.New("device is locked")
	// ErrNotLockable means that the device is the CPU.
	ErrNotLockable = errors.New("the CPU cannot be locked")
	// ErrFrozen means that [UseDefault] has fixed the process's default.
	ErrFrozen = errors.New("the default device is frozen")
	// ErrInvalid means that an argument makes no sense, whatever the machine's state.
	ErrInvalid = errors.New("invalid request")
	// ErrAbsent means that the machine has no hardware or driver for a back end.
	ErrAbsent = errors.New("not present")
	// ErrClosed means that the [System] was closed.
	ErrClosed = errors.New("the device system is closed")
)

// BackendError says why a back end cannot be used.
type BackendError struct {
	Backend string
	Err     error
}

func (e *BackendError) Error() string { return e.Backend + ": " + e.Err.Error() }

// Unwrap returns the cause.
func (e *BackendError) Unwrap() error { return e.Err }

// Obstacle is what keeps one device from a request.
type Obstacle struct {
	// ID names the device.
	ID     string
	State  State
	Reason string
	// Holders are the locks in the way.
	Holders []Claim
	// Booked says that the reason is a booking that has not started.
	Booked bool
}

// BusyError is a refusal. It matches [ErrBusy], and also [ErrExcluded] or [ErrLocked] if that
// is what is in the way of some device.
type BusyError struct {
	// Summary says what was asked for.
	Summary   string
	Obstacles []Obstacle
	// Impossible says that no end of other jobs would serve the request, as when it asks for more
	// devices than there are.
	Impossible bool
	// ID is that of the request's [Waiter], or "" if it has none.
	ID string
	// Place is the position in which the request will be served, from 1, or 0 if it is not waiting.
	Place int
	// SameAhead is about how many equal requests of the same user, as in a sweep, come before it.
	SameAhead int
	// Fault, if not nil, is what keeps a waiting request from any device for now, such as a full
	// disk. Summary then has its text.
	Fault error
}

func (e *BusyError) Error() string {
	var b strings.Builder
	b.WriteString(e.Summary)
	for _, o := range e.Obstacles {
		b.WriteString("\n  " + text.Clean(o.ID+": "+o.Reason))
	}
	return b.String()
}

// Unwrap returns the sentinel errors that e matches.
func (e *BusyError) Unwrap() []error {
	matches := []error{ErrBusy}
	for _, o := range e.Obstacles {
		if o.State == StateExcluded {
			matches = append(matches, ErrExcluded)
		} else if len(o.Holders) > 0 {
			matches = append(matches, ErrLocked)
		}
	}
	return matches
}

// classified is an error that matches a sentinel without repeating the sentinel's words.
type classified struct {
	class   error
	message string
}

func (e classified) Error() string { return e.message }
func (e classified) Unwrap() error { return e.class }

func invalid(format string, args ...any) error {
	return classified{ErrInvalid, fmt.Sprintf(format, args...)}
}
