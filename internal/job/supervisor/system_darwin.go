package supervisor

import (
	"time"

	"golang.org/x/sys/unix"
)

// watchExit returns a function that waits for the process to exit, for at most a timeout.
func watchExit(pid int) (func(time.Duration) bool, error) {
	queue, err := unix.Kqueue()
	if err == nil {
		exit := unix.Kevent_t{Ident: uint64(pid), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT}
		_, err = unix.Kevent(queue, []unix.Kevent_t{exit}, nil, nil)
	}
	return func(timeout time.Duration) bool {
		limit := unix.NsecToTimespec(int64(timeout))
		n, err := unix.Kevent(queue, nil, make([]unix.Kevent_t, 1), &limit)
		return err == nil && n > 0
	}, err
}

// watchFailure never knows of one. macOS lists no process on a device either.
func watchFailure(int) func() bool { return func() bool { return false } }

// adoptOrphans does nothing: macOS gives every orphan to launchd.
func adoptOrphans() error { return nil }
