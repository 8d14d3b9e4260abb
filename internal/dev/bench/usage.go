//go:build linux && cgo

package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/host/sysfs"
)

// cpuTime adds up all threads of the processes, on the clock of clock_getcpuclockid(3), which has no 10 ms ticks.
func cpuTime(pids ...int) (total time.Duration, err error) {
	for _, pid := range pids {
		if _, err := status(pid, "VmHWM"); err != nil { // one that has ended would look thrifty
			return 0, err
		}
		var spent unix.Timespec
		if err := unix.ClockGettime(int32(^pid<<3|2), &spent); err != nil {
			return 0, err
		}
		total += time.Duration(spent.Nano())
	}
	return total, nil
}

// status returns a number from /proc/PID/status.
func status(pid int, field string) (float64, error) {
	text := sysfs.Dir("/proc/"+strconv.Itoa(pid)).Pairs("status", ":")[field]
	if text == "" {
		return 0, fmt.Errorf("process %d has ended", pid)
	}
	return strconv.ParseFloat(strings.TrimSuffix(text, " kB"), 64)
}
