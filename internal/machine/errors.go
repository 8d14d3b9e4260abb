package machine

import (
	"errors"
	"fmt"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/job/launch"
)

// The exit codes of a request that fails.
const (
	ExitFailed = 1
	ExitUsage  = 2
	ExitBusy   = 75
)

// Error is a failure with its exit code, which is all of its kind that crosses to another host.
type Error struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Invalidf returns an error in what the user asked for.
func Invalidf(format string, args ...any) error {
	return &Error{ExitUsage, fmt.Sprintf(format, args...)}
}

// Failures is the errors of several hosts, each of which is reported by itself.
type Failures []error

func (f Failures) Error() string { return errors.Join(f...).Error() }

// Err returns nil if there are none.
func (f Failures) Err() error {
	if len(f) == 0 {
		return nil
	}
	return f
}

// ExitCode returns the code that a command ends with after err.
func ExitCode(err error) int {
	if several, ok := errors.AsType[Failures](err); ok {
		return ExitCode(several[0])
	}
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded.Code
	}
	if failure, ok := errors.AsType[*launch.Error](err); ok {
		return failure.ExitCode()
	}
	switch {
	case mistakeIn(err) != nil:
		return ExitUsage
	case errors.Is(err, devices.ErrBusy):
		return ExitBusy
	}
	return ExitFailed
}

// mistakeIn returns the kind of error if the request was at fault rather than the host, or else nil.
func mistakeIn(err error) error {
	for _, kind := range []error{devices.ErrNotFound, devices.ErrInvalid, devices.ErrMalformedName, devices.ErrNotLockable} {
		if errors.Is(err, kind) {
			return kind
		}
	}
	return nil
}
