package supervisor

import (
	"time"

	"golang.org/x/sys/unix"
)

// watchExit returns a function that waits for the process to exit, for at most a timeout.
func watchExit(pid int) (func(time.Duration) bool, error) {
	fd, err := unix.PidfdOpen(pid, 0)
	return func(timeout time.Duration) bool {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(timeout.Milliseconds()))
		return err == nil && n > 0
	}, err
}
