package supervisor

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/job/tree"
)

// driverFiles are open in a forked worker, which keeps its dead parent's memory and is not listed.
var driverFiles = []string{"/dev/nvidia", "/dev/kfd"}

// isInteractive reports whether a command is a shell that was given nothing to run.
func isInteractive(args []string) bool {
	return tree.IsShell(filepath.Base(args[0])) && !slices.ContainsFunc(args[1:], func(arg string) bool { return !strings.HasPrefix(arg, "-") })
}

// origin is the process group and the session in which a job's command started.
type origin struct{ group, session int }

func originOf(pid int) (o origin) {
	o.group, _ = unix.Getpgid(pid)
	o.session, _ = unix.Getsid(pid)
	return o
}

// wasTyped reports whether an interactive shell within the job has started the process. Such a
// shell gives each command a group, where a launcher such as torchrun gives each worker a session.
func (o origin) wasTyped(pid int) bool {
	own := originOf(pid)
	return own.group != o.group && own.group != own.session
}

// endWorkers ends what a failed command has left on its devices, except what was meant to outlive it.
func (s *supervision) endWorkers(from origin) {
	left := slices.DeleteFunc(s.job.Members(), func(p tree.Process) bool { return procinfo.Ignores(p.PID, syscall.SIGHUP) || from.wasTyped(p.PID) })
	if len(left) == 0 {
		return
	}
	snapshot := s.readings.read(context.Background())
	tree.EndEach(slices.DeleteFunc(left, func(p tree.Process) bool {
		_, a := onDevices(snapshot, s.hold.Devices, []int{p.PID})
		return !a.onDevice && len(procinfo.OpenFiles(p.PID, driverFiles...)) == 0
	}))
}
