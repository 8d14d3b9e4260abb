package lease

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/host/self"
)

const (
	// Title is the keeper's name among processes. Its argument is the lock directory.
	Title = "devtop-leases"
	// StarterTitle is that of the go-between, which keeps a job from having a strange child.
	StarterTitle = Title + "-start"
)

// Has reports whether the user has a lease or a booking.
func Has(locks *lockfile.Dir) bool {
	leases, _ := locks.Scan(lockfile.Lease, lockfile.Booking) // whatever needs the locks reports their faults
	return slices.ContainsFunc(leases, func(e lockfile.Entry) bool { return e.Granted && e.UID == os.Geteuid() })
}

// Start starts the user's keeper, unless it runs.
func Start(locks *lockfile.Dir) error {
	if locks.LeaseKeepers() > 0 {
		return nil
	}
	return command(StarterTitle, locks).Run()
}

// Detach is the go-between's work. The keeper must not have a job's lock or a shell's pipe open.
func Detach(locks *lockfile.Dir) error {
	_ = self.KeepDescriptors()
	return command(Title, locks).Start()
}

func command(title string, locks *lockfile.Dir) *exec.Cmd {
	cmd := self.Command(title, locks.Path())
	// With a job's marks, the keeper would be ended as part of that job.
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "DEVTOP_CLAIM=") || strings.HasPrefix(variable, "DEVTOP_JOB_")
	}), "GOMAXPROCS=1")
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	return cmd
}
