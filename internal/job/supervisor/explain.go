package supervisor

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/job/joblog"
	"github.com/devtop/devtop/internal/job/store"
)

// explain names the cause of a failure, or returns "" if there is only the exit code.
func explain(end store.End, last joblog.Cause, checkRoom func() error, fault func() string) string {
	signal := end.Signal
	if code := end.ExitCode.Or(0); code > 128 { // a shell's way to say that its command was killed
		signal = unix.SignalName(syscall.Signal(code - 128))
	}
	// A program that was killed from outside has said nothing about it, but may have outlived an earlier error.
	// One that crashed may have said why, but a mere complaint before that is no cause.
	if signal == "SIGKILL" || signal == "SIGTERM" || signal != "" && !last.Fatal {
		last = joblog.Cause{}
	}
	if last.Common {
		return last.Text
	}
	// Many errors follow from these two, and do not name them.
	if err := checkRoom(); errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return joblog.DiskFull
	}
	switch fault := fault(); {
	case fault != "":
		return "GPU fault: " + fault
	case last.Text == "" && signal != "":
		return joblog.KilledBy(signal)
	}
	return last.Text
}
