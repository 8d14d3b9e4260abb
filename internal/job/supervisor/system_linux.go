package supervisor

import (
	"bytes"
	"os"
	"strconv"
	"time"
	"unsafe"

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

// pidfdInfo is the first version of the kernel's struct pidfd_info.
type pidfdInfo struct {
	mask, _  uint64
	_        [11]uint32
	exitCode int32
}

const pidfdGetInfo, pidfdInfoExit = 0xc040ff0b, 1 << 3

// watchFailure returns a function that says, once a process that is not a child has ended, whether
// it is known to have failed. Linux tells until the parent has collected it, and from 6.15 on for good.
func watchFailure(pid int) func() bool {
	fd, _ := unix.PidfdOpen(pid, 0)
	stat, _ := os.Open("/proc/" + strconv.Itoa(pid) + "/stat") // this stays with the process if its PID passes on
	return func() bool {
		line := make([]byte, 2048)
		if n, _ := stat.ReadAt(line, 0); n > 0 {
			fields := bytes.Fields(line[bytes.LastIndexByte(line[:n], ')')+1 : n])
			const exitCode = 49
			if len(fields) > exitCode && string(fields[exitCode]) != "0" {
				return true
			}
		}
		info := pidfdInfo{mask: pidfdInfoExit}
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), pidfdGetInfo, uintptr(unsafe.Pointer(&info)))
		return errno == 0 && info.mask&pidfdInfoExit != 0 && info.exitCode != 0
	}
}

// adoptOrphans makes this process the parent of each descendant whose own parent ends, so that
// none can leave its tree. The caller must collect them.
func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }
