package lease

import (
	"os"
	"slices"
	"strings"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/host/self"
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
	cmd := self.Leases.Command(locks.Path())
	// With a job's marks, the keeper would count as part of that job.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "DEVTOP_CLAIM=") || strings.HasPrefix(variable, "DEVTOP_JOB_")
	})
	return self.Detach(cmd)
}
