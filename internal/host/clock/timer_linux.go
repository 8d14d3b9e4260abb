package clock

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

func kernelTimer(ring func()) (Timer, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return Timer{}, err
	}
	file := os.NewFile(uintptr(fd), "timer")
	go func() {
		for expiries := make([]byte, 8); ; ring() {
			if _, err := file.Read(expiries); err != nil {
				return
			}
		}
	}()
	reset := func(d time.Duration) {
		// Zero would disarm it. The call fails only for a bad descriptor or time.
		_ = unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(max(d, 1)))}, nil)
	}
	return Timer{Reset: reset, Stop: func() { _ = file.Close() }}, nil
}
